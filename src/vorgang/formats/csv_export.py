"""Values as cells of a CSV file that Excel opens by a double click, and in which text stays text."""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from vorgang.core.exact_json import Json, dumps

MAX_CELL = 32_767  # Excel's limit, in UTF-16 units. The rest would spill into rows of its own
_DIGITS = 15  # Excel makes zeros of any further ones
_DAY = re.compile(r"\d{4}-\d\d-\d\d", re.A)
_TIME = re.compile(r"\d{4}-\d\d-\d\dT[\d:.]{5,20}(?:Z|[+-]\d\d:\d\d)", re.A)
_COUNT = re.compile(r"0|[1-9]\d{0,10}", re.A)  # these alone are shown as they are written
_FIGURES = re.compile(r"(?=\D*\d)[\d\s.,:/%()€$£+-]+(?:[eE][+-]?\d+| ?[aApP][mM])?")
_MONTH = r"(?:jan|feb|m[aä]r|mrz|apr|ma[iy]|jun|jul|aug|sep|o[ck]t|nov|de[cz])[a-z]{0,6}"
_MONTH_DAY = re.compile(rf"(?=\D*\d)[\d .,/-]{{0,4}}{_MONTH}[\d .,/-]{{0,11}}", re.I)
# Excel in another language splits at the other delimiter and ignores our quotes, so a cell can begin here too.
_INNER_FORMULA = re.compile(r'(?<=[,;\n])(?=[" \t]*(?:=|[-+@][^\n,;]*(?:\w\(|\|)))')


def _would_be_converted(text: str) -> bool:
    """Whether a spreadsheet would take it for a formula, a number or a date."""
    first = unicodedata.normalize("NFKC", text[:1])
    if first.startswith((*"=+-@'\u2212", " ")) or not first.isprintable():
        return True
    return bool(
        len(text) < 400 and not _COUNT.fullmatch(text) and (_FIGURES.fullmatch(text) or _MONTH_DAY.fullmatch(text))
    )


def as_text(text: str) -> str:
    """A cell that a spreadsheet shows as text and never runs as a formula, cut to Excel's limit."""
    cell = _INNER_FORMULA.sub("'", text[: 2 * MAX_CELL])
    if _would_be_converted(text):
        cell = "'" + cell
    if len(units := cell.encode("utf-16-le")) <= 2 * MAX_CELL:
        return cell
    mark = f" [cut: the whole has {len(text)} characters]"
    return units[: 2 * (MAX_CELL - len(mark))].decode("utf-16-le", "ignore") + mark


class Cells:
    """Writes numbers, times and truth values as Excel in one language reads them."""

    def __init__(self, language: str, zone: ZoneInfo) -> None:
        self._german = language == "de"
        self._zone = zone
        self.delimiter = ";" if self._german else ","

    def typed(self, value: Json) -> str | None:
        """The cell for a number, a time or a truth value. None for all that is to be text."""
        if value is None:
            return ""
        if isinstance(value, bool):
            true, false = ("WAHR", "FALSCH") if self._german else ("TRUE", "FALSE")
            return true if value else false
        if isinstance(value, int | float | Decimal):
            digits = format(Decimal(str(value)), "f").replace(".", "," if self._german else ".")
            return digits if abs(value) < 10**_DIGITS else f"'{digits}"
        with suppress(ValueError, OverflowError):  # it only looks like a date
            if isinstance(value, str) and _TIME.fullmatch(value):
                value = datetime.fromisoformat(value)
            if isinstance(value, datetime):
                local = value.astimezone(self._zone)
                return f"{self._day(local.date())} {local:%H:%M:%S}"
            if isinstance(value, str) and _DAY.fullmatch(value):
                return self._day(date.fromisoformat(value))
        return None

    def _day(self, day: date) -> str:
        return f"{day:%d.%m}.{day.year:04}" if self._german else day.isoformat()


def words(value: Json) -> str:
    """A value as plain text: a list with one entry on each line, and a file as its name."""
    if isinstance(value, list):
        return "\n".join(map(words, value))
    if isinstance(value, dict) and value.keys() == {"name", "type", "size", "sha256"}:
        return str(value["name"])
    return value if isinstance(value, str) else dumps(value, spaced=True)
