"""Reads a column's cells as its field's type, once the whole column has shown how numbers and dates are written."""

import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import datetime, time, tzinfo
from decimal import Decimal

from vorgang.core import exact_json
from vorgang.core.errors import shorten, suggest
from vorgang.core.event_types import is_file, is_prose, main_type
from vorgang.core.exact_json import Data, Json
from vorgang.formats.tables import cells
from vorgang.formats.tables.options import Options
from vorgang.formats.tables.rows import Cell, Flaw, Number, Unreadable

_WORDS = {"comma": "a decimal comma", "point": "a decimal point", "dmy": "the day first", "mdy": "the month first"}
_OPTIONS = {"decimal": "--decimal comma or --decimal point", "dates": "--dates dmy or --dates mdy"}

Witness = tuple[int, str]  # a row's number, and what its cell says

_TICKS = ("x", "✓", "✔")
_TRUTH = dict.fromkeys(("ja", "j", "yes", "y", "wahr", "true", "1", *_TICKS), True)
_TRUTH |= dict.fromkeys(("nein", "n", "no", "falsch", "false", "0"), False)
# Where commas are part of many a value ("1,5", "March 3, 2026"), not every comma separates the entries of a list.
_LIST_COMMAS = {"number": r",\s"} | dict.fromkeys(("date", "date-time"), r",(?! ?\d{4}\b(?![-/.]))")
_BETWEEN = re.compile(r"[\n;|]")


@dataclass
class Notation:
    """What a column's cells have shown about its decimal mark or its order of day and month."""

    option: str
    given: str | None
    only: dict[str, Witness] = field(default_factory=dict)  # the first cell that fits this convention alone
    either: Witness | None = None  # the first cell whose value depends on the convention
    short_year: Witness | None = None
    currencies: dict[str, Witness] = field(default_factory=dict)

    def see(self, readings: Mapping[str, object], witness: Witness) -> None:
        if len(readings) == 1:
            self.only.setdefault(next(iter(readings)), witness)
        elif not self.either and len(set(readings.values())) > 1:
            self.either = witness

    @property
    def convention(self) -> str:
        return self.given or next(iter(self.only), "point" if self.option == "decimal" else "dmy")

    def doubt(self) -> tuple[int, str] | None:
        """The row and the cause, if the column cannot be read without guessing."""
        if len(self.currencies) > 1:
            (row, text), (other_row, other), *_ = self.currencies.values()
            return other_row, f'"{other}" is in another currency than "{text}" in row {row}. Convert one of them.'
        if self.given:
            return None
        settle = f"Say which with {_OPTIONS[self.option]}."
        if len(self.only) > 1:
            (one, (row, text)), (two, (other_row, other)) = self.only.items()
            cause = f'"{other}" has {_WORDS[two]}, but "{text}" in row {row} has {_WORDS[one]}.'
            return other_row, f"{cause} Only one can be right. {settle}"
        if self.either and not self.only:
            ways = "a decimal comma or a decimal point" if self.option == "decimal" else "the day or the month first"
            return self.either[0], f'"{self.either[1]}" can be read with {ways}, and no other row tells. {settle}'
        if self.short_year:
            row, text = self.short_year
            rule = f"Write four digits, or pass {_OPTIONS['dates']} to read 00 to 29 as 20xx and the rest as 19xx."
            return row, f'"{text}" has no century. {rule}'
        return None


def _caseless(word: str) -> str:
    return " ".join(unicodedata.normalize("NFC", word).casefold().split())


def _cell_type(schema: Data) -> str:
    json_type = main_type(schema)
    if is_file(schema):
        return "text"
    if json_type in ("number", "integer", "boolean", "object", "array"):
        return {"integer": "number", "array": "object"}.get(json_type, json_type)
    if "enum" in schema:
        return "choice"
    return str(schema["format"]) if schema.get("format") in ("date", "date-time", "email", "iban") else "text"


class Column:
    """Reads the cells of one column. `entry` is the schema of each entry, if the field is a list."""

    def __init__(self, name: str, schema: Data, entry: Data | None, options: Options, zone: tzinfo) -> None:
        self.name = name
        self.listed = entry is not None
        self._zone = zone
        self._schema = schema if entry is None else entry
        self.cell_type = _cell_type(self._schema)
        self.prose = is_prose(self._schema) or not self._schema
        self.as_is = cells.folded(name) in map(cells.folded, options.as_is)
        self.notation = Notation("dates", options.dates)
        if self.cell_type == "number":
            self.notation = Notation("decimal", options.decimal)
        self.ticked = False  # it has an "x", so an empty cell is a no
        self._commas_separate = True
        self._swappable: Witness | None = None  # the first date cell that would be another with day and month swapped
        self._left_as_text: Witness | None = None
        choices = [choice for choice in self._schema.get("enum", ()) if choice is not None]
        self._choices = {choice if isinstance(choice, str) else exact_json.dumps(choice): choice for choice in choices}

    def _entries(self, cell: Cell) -> Iterator[Cell]:
        if not self.listed or not isinstance(cell, str) or cell in self._choices:
            yield cell
            return
        comma = _LIST_COMMAS.get(self.cell_type, ",")
        parts = re.split(comma, cell) if self._commas_separate and not _BETWEEN.search(cell) else _BETWEEN.split(cell)
        yield from filter(None, map(str.strip, parts))

    def _is_json(self, cell: str) -> bool:
        return self.cell_type == "object" or (self.listed and cell.startswith("[") and cell.endswith("]"))

    def see(self, cell: Cell, row: int) -> None:
        """Notes how a cell is written. Every cell must be seen before the first is read."""
        if isinstance(cell, datetime) and cell.month != cell.day <= 12:
            self._swappable = self._swappable or (row, cells.shown(cell))
        if not isinstance(cell, str) or not cell or self._is_json(cell):
            return
        if self.listed and self.prose and _BETWEEN.search(cell):
            self._commas_separate = False
        for entry in map(str, self._entries(cell)):
            if self.cell_type == "number":
                values, currency = cells.numbers(entry)
                self.notation.see(values, (row, entry))
                if currency and values:
                    self.notation.currencies.setdefault(currency, (row, entry))
            elif self.cell_type in ("date", "date-time"):
                days, short = cells.moments(entry)
                self.notation.see(days, (row, entry))
                if days and re.match(r"\d\d?[./-]\d", entry):
                    self._left_as_text = self._left_as_text or (row, entry)
                if short and not self.notation.short_year:
                    self.notation.short_year = (row, entry)
            elif self.cell_type == "boolean":
                self.ticked = self.ticked or entry.lower() in _TICKS

    def doubt(self) -> tuple[int, str] | None:
        """The row and the cause, if the column cannot be read without guessing."""
        if not (self._swappable and self._left_as_text) or self.as_is:
            return self.notation.doubt()
        (row, day), (text_row, text) = self._swappable, self._left_as_text
        return row, (
            f'This is the date {day}, and "{text}" in row {text_row} is text. A spreadsheet leaves that when it has '
            f'swapped day and month where it could. Are the dates right? Then use --as-is "{self.name}". '
            "If not, import the file that this one was made from."
        )

    def read(self, cell: Cell) -> Json:
        """Returns the cell's value, or raises Unreadable."""
        if isinstance(cell, Flaw):
            raise Unreadable(cell.cause)
        if isinstance(cell, str) and self._is_json(cell):
            try:
                return exact_json.parse(cell)
            except exact_json.JsonError as error:
                raise Unreadable(f"this cell must hold JSON: {error}") from None
        return [self._one(entry) for entry in self._entries(cell)] if self.listed else self._one(cell)

    def _one(self, cell: Cell) -> Json:
        if self.cell_type == "number":
            return self._number(cell)
        if self.cell_type in ("date", "date-time"):
            return self._moment(cell)
        if self.cell_type == "boolean":
            if (truth := _TRUTH.get(cells.shown(cell).lower())) is None:
                raise self._is_not(cell, "yes or no")
            return truth
        if self.cell_type == "choice":
            return self._choice(cells.shown(cell))
        return cells.text(cell, self.name, self.as_is)

    def _is_not(self, cell: Cell, wanted: str) -> Unreadable:
        return Unreadable(f'"{shorten(cells.shown(cell), 60)}" is not {wanted}')

    def _choice(self, word: str) -> Json:
        if word in self._choices:
            return self._choices[word]
        if len(alike := [name for name in self._choices if _caseless(name) == _caseless(word)]) == 1:
            return self._choices[alike[0]]
        # Only letters may be spelled differently: "A+" is not "A-".
        alike = [name for name in self._choices if name.isalpha() and cells.folded(name) == cells.folded(word)]
        if len(alike) == 1 and _caseless(word).isalpha():
            return self._choices[alike[0]]
        raise self._is_not(word, f"one of the choices.{suggest(word[:100], self._choices)}")

    def _number(self, cell: Cell) -> int | Decimal:
        values = cells.numbers(cell)[0] if isinstance(cell, str) else {}
        value = cell.value if isinstance(cell, Number) else values.get(self.notation.convention)
        if value is None and cells.ROUNDED.fullmatch(cells.shown(cell)):
            raise self._is_not(cell, "exact: a spreadsheet has rounded it. Enter all its digits")
        if value is None:
            raise self._is_not(cell, f"a number with {_WORDS[self.notation.convention]}" if values else "a number")
        whole = value == value.to_integral_value()
        if main_type(self._schema) == "integer" and not whole:
            raise self._is_not(cell, "a whole number")
        return int(value) if whole and (main_type(self._schema) == "integer" or "." not in f"{value:f}") else value

    def _moment(self, cell: Cell) -> str:
        values = cells.moments(cell)[0] if isinstance(cell, str) else {}
        value = cell if isinstance(cell, datetime) else values.get(self.notation.convention)
        if value is None and isinstance(cell, Number):
            raise self._is_not(cell, "a date, but a number. Format the cell as a date")
        if value is None:
            wanted = f"with {_WORDS[self.notation.convention]}" if values else "such as 24.03.2026 or 2026-03-24"
            raise self._is_not(cell, f"a date {wanted}")
        if self.cell_type == "date":
            if value.time() != time():
                raise self._is_not(cell, "a plain date: the field has no room for the time of day")
            return value.date().isoformat()
        if value.tzinfo is None:
            value = value.replace(tzinfo=self._zone)
            if value.utcoffset() != value.replace(fold=1).utcoffset():
                raise self._is_not(cell, "one moment, since the clocks changed in that hour. Add its offset, as +01:00")
        return value.isoformat()
