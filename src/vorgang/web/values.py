"""What `values.html` needs to know of a value. In a template this module is `shown`."""

import re
from datetime import date, datetime
from decimal import Decimal, InvalidOperation
from urllib.parse import quote

from vorgang.core.event import files_in, holds_file
from vorgang.core.exact_json import Data, Json
from vorgang.core.exact_json import child as child  # for the templates
from vorgang.core.masking import Hidden
from vorgang.web.names import choice_label
from vorgang.web.translator import Translator

PREVIEWED = ("application/pdf", "image/heic", "image/heif", "image/tiff", "image/bmp")
PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp", "image/avif")  # never SVG, which can hold a script
MAX_ENTRIES = 200  # of one list or object; a page with more could be neither sent in time nor read
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[Tt]\d\d:\d\d:\d\d(\.\d+)?([Zz]|[+-]\d\d:\d\d)")


def is_file(value: Json) -> bool:
    """Whether a value describes a file in full. An open schema lets anybody write one that only looks so."""
    if not holds_file(value) or type(value["size"]) is not int or not isinstance(value["name"], str):
        return False
    return isinstance(value["sha256"], str) and bool(re.fullmatch("[0-9a-f]{64}", value["sha256"]))


def is_hidden(value: Json) -> bool:
    return isinstance(value, Hidden)


def file_url(sha256: str, name: str) -> str:
    return f"/files/{sha256}?name={quote(name, safe='')}"


def size(t: Translator, count: int) -> str:
    return f"{t.number(count / 1e6, 1)} MB" if count >= 1e6 else f"{t.number(max(count / 1e3, 1), 0)} kB"


def below(schema: Data | None, key: str | int) -> Data | None:
    """The schema of an object's field or a list's entries, if there is one."""
    schema = schema or {}
    found = schema.get("items") if isinstance(key, int) else schema.get("properties", {}).get(key)
    return found if isinstance(found, dict) else None


def spelled(t: Translator, value: Json, schema: Data | None) -> str | None:
    """Spells a choice, a yes or no, a number or a date in the reader's language. Returns None for any other text."""
    if label := choice_label(t, value, schema):
        return label
    if isinstance(value, bool):
        return t("yes") if value else t("no")
    if isinstance(value, int | float | Decimal):
        if schema and schema.get("x-type") == "money" and -(10**20) < value < 10**20 and value * 100 % 1 == 0:
            return t.in_currency(t.number(value, 2))
        # A whole number may be a year or a reference, and a very long one would be rounded.
        plain = format(Decimal(str(value)), "f")
        return plain if isinstance(value, int) or len(plain) > 25 else t.number(value)
    try:
        if isinstance(value, str) and _MOMENT.fullmatch(value):
            value = datetime.fromisoformat(value.upper())
        elif isinstance(value, str) and _DAY.fullmatch(value) and (not schema or "format" in schema):
            value = date.fromisoformat(value)
        if isinstance(value, datetime):
            return t.time(value)
        return t.day(value) if isinstance(value, date) else None
    except (ValueError, OverflowError):
        return None


def amount(t: Translator, digits: str) -> str:
    """Spells an amount that is stored as text. One that is masked stays as it is."""
    try:
        return t.number(Decimal(digits), len(digits.partition(".")[2]))
    except InvalidOperation:
        return digits


def file_names(data: Json) -> dict[str, str]:
    return {file["sha256"]: file["name"] for file in files_in(data)}
