"""A cell as text, unless a spreadsheet has already damaged it."""

import re
import unicodedata
from datetime import datetime, time

from vorgang.core.errors import shorten
from vorgang.formats.tables.parts import Cell, Flaw, Number, Unreadable
from vorgang.formats.tables.spellings import ROUNDED

_ERROR = re.compile(r"#(N/A|NV|DIV/0!|(VALUE|WERT|REF|BEZUG|NUM|ZAHL|NULL|SPILL|ÜBERLAUF)!|NAME\?|#{4,})")
_GARBLED = re.compile("Ã[\xa1-\xbfŸ„–œ‰\x80-\x9f]|â‚¬|â€|Â[\xa0°§]|√[§∂ºüÑñú]|\ufffd")
_TEMPLATE = re.compile(r'"([^"]*)"|\\(.)|([-/ ()+])|(0)|(.)')
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


def folded(name: str) -> str:
    """A name less its letter case, spaces, punctuation and the spelling of its umlauts."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold().translate(_UMLAUTS)) or name


def _padded(digits: str, code: str) -> str:
    """Under a format such as 00000 or "K-"0000, the zeros and letters are part of what the user sees."""
    tokens = _TEMPLATE.findall(code.partition(";")[0])
    places = sum(bool(token[3]) for token in tokens)
    if not places or any(token[4] for token in tokens):
        return digits
    digits = digits.zfill(places)
    split = len(digits) - places + 1
    pieces = iter([digits[:split], *digits[split:]])
    return "".join(next(pieces) if token[3] else "".join(token) for token in tokens)


def shown(cell: Cell) -> str:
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
    value = shown(cell)
    if not as_is and (cause := _damage(cell)):
        raise Unreadable(f'"{shorten(value, 60)}" {cause}. Enter it again as text, or take it with --as-is "{column}"')
    # Exports write ="01067" so that Excel keeps the zero.
    return value[2:-1] if value.startswith('="') and value.endswith('"') and value.count('"') == 2 else value
