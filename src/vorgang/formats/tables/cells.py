"""Reads one cell of a table as a number, a date or text, and notices text that a spreadsheet has damaged."""

import re
import unicodedata
from contextlib import suppress
from datetime import datetime, time
from decimal import Decimal

from vorgang.core.errors import shorten
from vorgang.formats.tables.rows import Cell, Flaw, Number, Unreadable

_CURRENCY = r"[€$£¥]|(?i:euro?)|US\$|USD|GBP|CHF|Fr\.|PLN|CZK|DKK|SEK|NOK|HUF|JPY"
_AMOUNT = re.compile(  # "-1.200,50 €", "CHF 12.-", "1.5E3"
    rf"([-+]?) ?(?:({_CURRENCY}) ?)?([-+]?)([0-9.,][0-9.,' ]*?)([.,]--?|[eE][-+]?\d\d?)?(-?) ?({_CURRENCY})?"
)
_PLAIN = str.maketrans("\xa0\u202f\u2009’−–０１２３４５６７８９．，", "   '--0123456789.,")
_SYMBOLS = {"€": "EUR", "EURO": "EUR", "$": "USD", "US$": "USD", "£": "GBP", "FR.": "CHF", "¥": "JPY"}
_DIGITS = {  # "1.200,50" for "comma", "1,200.50" for "point"
    name: re.compile(rf"([0-9]*|[1-9][0-9]{{0,2}}([{group}' ])[0-9]{{3}}(?:\2[0-9]{{3}})*)(?:[{mark}]([0-9]+))?")
    for name, mark, group in (("comma", ",", "."), ("point", ".", ","))
}
# As Excel writes a long number into a CSV file, with all but its first digits lost.
ROUNDED = re.compile(r"-?\d([.,]\d+)?E\+(1[1-9]|[2-9]\d)", re.I)

_MONTH_NAMES = (
    "jan januar january jän jänner",
    "feb februar february",
    "mar mär mrz märz maerz march",
    "apr april",
    "mai may",
    "jun juni june",
    "jul juli july",
    "aug august",
    "sep sept september",
    "okt oct oktober october",
    "nov november",
    "dez dec dezember december",
)
_MONTHS = {name: month for month, names in enumerate(_MONTH_NAMES, 1) for name in names.split()}
_TIME = re.compile(  # "24.03.2026 14:30 Uhr", "2026-03-24T14:30:00Z"
    r"(.*?)(?:,? +|T)(\d\d?):(\d\d)(?::(\d\d)([.,]\d+)?)? ?(?:([AP]M)|Uhr)? ?(Z|UTC|[-+][\d:]{2,5})?", re.I
)
_YEAR_FIRST = re.compile(r"(\d{4})([-/.]?)(\d\d|(?<=\D)\d)\2(\d\d|(?<=\D)\d)")  # "2026-03-24", "20260324"
_YEAR_LAST = re.compile(r"(\d\d?)([-/.]) ?(\d\d?)\2 ?(\d{4}|\d\d)")  # "24.03.2026", "3/24/26"
_WORDED = (  # "24. März 2026", "March 24th, 2026"
    re.compile(r"(?P<day>\d\d?)[-. ]+(?P<month>[^\W\d]+)[-., ]+(?P<year>\d{4}|\d\d)"),
    re.compile(r"(?P<month>[^\W\d]+)\.? (?P<day>\d\d?)(?:st|nd|rd|th)?,? (?P<year>\d{4})"),
)

# "#NV", "#REF!"
_ERROR = re.compile(r"#(N/A|NV|DIV/0!|(VALUE|WERT|REF|BEZUG|NUM|ZAHL|NULL|SPILL|ÜBERLAUF)!|NAME\?|#{4,})")
_GARBLED = re.compile("Ã[\xa1-\xbfŸ„–œ‰\x80-\x9f]|â‚¬|â€|Â[\xa0°§]|√[§∂ºüÑñú]|\ufffd")  # "Ã¤" for "ä"
_TEMPLATE = re.compile(r'"([^"]*)"|\\(.)|([-/ ()+])|(0)|(.)')  # the pieces of a number format such as "K-"0000
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


def numbers(text: str) -> tuple[dict[str, Decimal], str | None]:
    """Returns the value with a decimal "comma" and with a "point", as far as each fits, and the currency."""
    if len(text) > 120 or ROUNDED.fullmatch(text):
        return {}, None
    text = text.translate(_PLAIN)
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    if not (found := _AMOUNT.fullmatch(text)):
        return {}, None
    first, before, second, digits, tail, last, after = found.groups("")
    sign = first + second + last
    if len(sign) > 1 or (before and after):
        return {}, None
    digits, exponent = (digits, tail) if tail[:1] in "eE" else (f"{digits}{tail[0]}00", "")
    values = {}
    for name, pattern in _DIGITS.items():
        if parts := pattern.fullmatch(digits):
            whole = parts[1].replace(parts[2], "") if parts[2] else parts[1]
            values[name] = Decimal(f"{sign}{whole}.{parts[3] or ''}{exponent}")
    currency = (before or after).upper()
    return values, _SYMBOLS.get(currency, currency) or None


def _days(text: str) -> dict[str, tuple[str, int, int]]:
    if found := _YEAR_FIRST.fullmatch(text):
        return dict.fromkeys(("dmy", "mdy"), (found[1], int(found[3]), int(found[4])))
    if found := _YEAR_LAST.fullmatch(text):
        day_first = (found[4], int(found[3]), int(found[1]))
        return {"dmy": day_first, "mdy": day_first if found[2] == "." else (found[4], int(found[1]), int(found[3]))}
    for pattern in _WORDED:
        if (found := pattern.fullmatch(text)) and (month := _MONTHS.get(found["month"].lower())):
            return dict.fromkeys(("dmy", "mdy"), (found["year"], month, int(found["day"])))
    return {}


def moments(text: str) -> tuple[dict[str, datetime], bool]:
    """Returns the date in the orders "dmy" and "mdy", as far as each fits, and whether its year has two digits."""
    clock = "00:00"
    if len(text) > 60:
        return {}, False
    text = text.translate(_PLAIN)
    if found := _TIME.fullmatch(text):
        text, hour, minute, second, fraction, half, offset = found.groups("")
        if half and not 1 <= int(hour) <= 12:
            return {}, False
        hours = int(hour) % 12 if half else int(hour)
        if half.upper() == "PM":
            hours += 12
        clock = f"{hours:02}:{minute}:{second or '00'}{fraction}{offset.upper().replace('UTC', 'Z')}"
    values, short = {}, False
    for order, (year, month, day) in _days(text).items():
        if short := len(year) == 2:
            year = f"{20 if int(year) < 30 else 19}{year}"  # as Excel reads it
        with suppress(ValueError):
            values[order] = datetime.fromisoformat(f"{year}-{month:02}-{day:02}T{clock}")
    return values, short and bool(values)


def folded(name: str) -> str:
    """A name less its letter case, spaces, punctuation and the spelling of its umlauts."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold().translate(_UMLAUTS)) or name


def _padded(digits: str, code: str) -> str:
    """Applies a number format such as 00000 or "K-"0000, whose zeros and letters are part of what the user sees."""
    tokens = _TEMPLATE.findall(code.partition(";")[0])
    places = sum(bool(token[3]) for token in tokens)
    if not places or any(token[4] for token in tokens):
        return digits
    digits = digits.zfill(places)
    split = len(digits) - places + 1
    pieces = iter([digits[:split], *digits[split:]])
    return "".join(next(pieces) if token[3] else "".join(token) for token in tokens)


def shown(cell: Cell) -> str:
    """Returns the cell as text, close to how a spreadsheet shows it."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, Number):
        digits = format(cell.value, "f")
        return _padded(digits, cell.format) if digits.isdigit() else digits
    if isinstance(cell, datetime):
        return cell.date().isoformat() if cell.time() == time() else cell.isoformat(" ")
    return "" if isinstance(cell, Flaw) else str(cell).upper()


def _damage(cell: Cell) -> str | None:
    if isinstance(cell, Number):
        if cell.value.adjusted() >= 15:
            return "is stored as a number, of which Excel keeps only 15 digits"
        if "%" in cell.format or cell.value != cell.value.to_integral_value():
            return "is stored as a fraction, and may have been typed differently"
        return None
    if not isinstance(cell, str):
        return f"is stored as {'a date' if isinstance(cell, datetime) else 'yes or no'}, not as text"
    if ROUNDED.fullmatch(cell):
        return "is a long number that a spreadsheet has rounded"
    if _ERROR.fullmatch(cell):
        return "is a spreadsheet's error"
    found = None if cell.isascii() else _GARBLED.search(cell)
    return f'has garbled letters ("{found[0]}"): it was once opened in the wrong encoding' if found else None


def text(cell: Cell, column: str, as_is: bool) -> str:
    """Returns the cell for a text field. Raises Unreadable if a spreadsheet has damaged it, unless `as_is`."""
    value = shown(cell)
    if not as_is and (cause := _damage(cell)):
        raise Unreadable(f'"{shorten(value, 60)}" {cause}. Enter it again as text, or take it with --as-is "{column}"')
    # Exports write ="01067" so that Excel keeps the zero.
    return value[2:-1] if value.startswith('="') and value.endswith('"') and value.count('"') == 2 else value
