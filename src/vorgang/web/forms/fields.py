"""One field of a form: its control, the words beside it, and how what was typed into it is read."""

import re
from dataclasses import dataclass, field
from datetime import date, datetime, time
from decimal import Decimal
from zoneinfo import ZoneInfo

from vorgang.core import exact_json
from vorgang.core.errors import VorgangError, shorten
from vorgang.core.event_types import is_file, is_prose, main_type
from vorgang.core.exact_json import Data, Json
from vorgang.formats.files import MAX_FILE
from vorgang.formats.tables import cells
from vorgang.intake.attachments import Upload
from vorgang.intake.submit import refuse_described_files
from vorgang.web.names import field_name
from vorgang.web.translator import Translator

_FORMATS = ("date", "date-time", "email", "iban")
_ABBREVIATION = re.compile(r"\w|\d+|Nr|No|Dr|Str|ca|bzw|ggf|evtl|inkl|incl|max|mind|zzgl")
_SHORT = 200  # characters that one line is enough for


@dataclass(kw_only=True)
class Field:
    """A control or a group of controls, with what it holds."""

    name: str  # in the HTML form
    label: str
    control: str
    schema: Data  # of each entry, if it is a list
    listed: Data | None  # the list's own schema
    required: bool  # by the schema
    demanded: bool  # and it cannot be left empty, nor the group that it is in
    nullable: bool
    hints: list[str] = field(default_factory=list)
    options: dict[str, tuple[str, Json]] = field(default_factory=dict)  # by what is posted: the label and the value
    typed: list[str] = field(default_factory=list)
    files: list[Upload] = field(default_factory=list)
    kept: list[Data] = field(default_factory=list)  # the files of a draft, which can be taken over
    parts: dict[str, "Field"] = field(default_factory=dict)  # of a group, or its rows
    error: str | None = None

    @property
    def pickable(self) -> bool:
        """Whether a browser's date picker can show what was typed. It would silently drop any other spelling."""
        return bool(re.fullmatch(r"(\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d)?)?)?", "".join(self.typed)))

    @property
    def blank(self) -> bool:
        return not (self.files or any(map(str.strip, self.typed)) or any(not p.blank for p in self.parts.values()))


def control_for(schema: Data) -> str:
    """Names the control for a schema. What fits no other is asked for as "json"."""
    json_type = main_type(schema)
    if is_file(schema):
        return "file"
    if json_type == "boolean" or "enum" in schema or "const" in schema:
        return "choice"
    if schema.keys() & {"anyOf", "oneOf"} and json_type != "object":
        return "json"
    if json_type in ("number", "integer"):
        return "money" if schema.get("x-type") == "money" else json_type
    if json_type == "string" and schema.get("format") in _FORMATS:
        return str(schema["format"])
    if json_type == "string":
        return "prose" if is_prose(schema) and schema.get("maxLength", _SHORT + 1) > _SHORT else "line"
    return "group" if json_type in ("object", None) and schema.get("properties") else "json"


def options_for(t: Translator, schema: Data) -> dict[str, tuple[str, Json]]:
    """The label and value of each choice, by the text that the browser posts for it."""

    def label(value: Json) -> str:
        if isinstance(value, bool):
            return t("Yes") if value else t("No")
        return field_name(value) if isinstance(value, str) else exact_json.dumps(value)

    values = [schema["const"]] if "const" in schema else schema.get("enum", [True, False])
    return {posted_as(value): (label(value), value) for value in values if value is not None}


def posted_as(value: Json) -> str:
    return value if isinstance(value, str) and value.strip() else exact_json.dumps(value)


def split_heading(text: str) -> tuple[str, str]:
    """Splits a description into its first sentence and the rest. "z. B." ends no sentence."""
    text = text.strip()
    ends = re.finditer(r"\b(\w*)\W?([.?!])\s+(?=[A-ZÄÖÜ])", text)
    end = next((f.end() for f in ends if f[2] != "." or not _ABBREVIATION.fullmatch(f[1])), len(text))
    return text[:end].strip().removesuffix("."), text[end:]


def spelled(t: Translator, zone: ZoneInfo, control: str, value: Json) -> str:
    """A value as it stands in its control."""
    if control in ("number", "money", "integer") and isinstance(value, int | Decimal):
        return format(Decimal(value), "f").replace(".", t("."))
    if control == "date-time" and isinstance(value, str):
        try:
            return datetime.fromisoformat(value).astimezone(zone).replace(tzinfo=None).isoformat(timespec="seconds")
        except (ValueError, OverflowError):
            return value
    return exact_json.dumps(value, spaced=True) if control == "json" else posted_as(value)


def day_bound(schema: Data, key: str, today: date) -> date | None:
    """The day that "x-earliest" or "x-latest" names, if the schema has that key."""
    if key not in schema:
        return None
    return today if schema[key] == "today" else date.fromisoformat(schema[key])


def hints_for(t: Translator, control: str, schema: Data, listed: Data | None) -> list[str]:
    """The sentences that tell a field's format and limits."""

    def between(low: Json, high: Json) -> str:
        if low is not None and high is not None:
            return t("{} to {}", t.number(low), t.number(high))
        return t("At least {}", t.number(low)) if high is None else t("At most {}", t.number(high))

    hints = []
    if listed is not None and control not in ("choice", "file", "group"):
        hints.append(t("One per line."))
        if control in ("date", "date-time"):
            hints.append(t("Such as 2026-03-24{}.", " 09:30" if control == "date-time" else ""))
    if control == "money":
        hints.append(t("For example 1,200.50"))
    if control == "json":
        hints.append(t("As JSON."))
    for bounded, low, high, unit in (
        (schema, "minimum", "maximum", "."),
        (schema, "minLength", "maxLength", t(" characters.")),
        (listed or {}, "minItems", "maxItems", "."),
    ):
        if bounded.keys() & {low, high}:
            count = t("Number: ") if low == "minItems" else ""
            hints.append(count + between(bounded.get(low), bounded.get(high)) + unit)
    return hints


class Unfit(Exception):
    """What was typed cannot be used. The message is for the person at the form."""


def _number(t: Translator, text: str, control: str) -> int | Decimal:
    values, currency = cells.numbers(text)
    if not values:
        raise Unfit(t("“{}” is not a number.", shorten(text, 40)))
    if currency:  # the process names none, so dropping it could turn dollars into euros
        raise Unfit(t("Please give only the number, with no currency."))
    value = values.get(t("point"), next(iter(values.values())))
    whole = value == value.to_integral_value()
    # Three decimals in an amount are more likely the other language's thousands.
    if control != "number" and len(set(values.values())) > 1 and value == min(values.values(), key=abs):
        raise Unfit(t("“{}” can be read in two ways. Write 1200 or 1.20.", text))
    if control == "integer" and not whole:
        raise Unfit(t("Please give a whole number."))
    return int(value) if whole and (control == "integer" or "." not in f"{value:f}") else value


def _moment(t: Translator, zone: ZoneInfo, text: str, control: str) -> str:
    values, short_year = cells.moments(text)
    value = values.get("dmy")
    unclear = short_year or (t.language == "en" and len(set(values.values())) > 1)
    if control == "date":
        if value is None or unclear or value.time() != time():
            raise Unfit(t("Please give a date such as 2026-03-24."))
        return value.date().isoformat()
    if value is None or unclear or ":" not in text or not 1900 <= value.year <= 9000:
        raise Unfit(t("Please give a day and a time, such as 2026-03-24 09:30."))
    return value.replace(tzinfo=value.tzinfo or zone).isoformat()


def value_of(t: Translator, zone: ZoneInfo, field: Field, text: str) -> Json:
    """Reads one typed text as the field's value, or raises `Unfit`."""
    if field.control == "choice":
        if text not in field.options:
            raise Unfit(t("Please choose from what is offered."))
        return field.options[text][1]
    text = text.strip()
    value: Json = text
    if field.control in ("number", "money", "integer"):
        value = _number(t, text, field.control)
    elif field.control in ("date", "date-time"):
        value = _moment(t, zone, text, field.control)
    elif field.control == "iban":
        value = "".join(text.split()).upper()
    try:
        value = exact_json.plain(exact_json.parse(text) if field.control == "json" else value)
        refuse_described_files(value, "")
        return value
    except VorgangError:
        raise Unfit(t("A file cannot be given here.")) from None
    except exact_json.JsonError:
        if field.control == "json":
            raise Unfit(t("This is not valid JSON.")) from None
        raise Unfit(t("This holds something that cannot be stored.")) from None


class Oversized(Unfit):
    """The entry is past one of the server's limits, and not only against its field's rules."""


def checked_file(t: Translator, file: Upload) -> Upload:
    """Returns the file, or raises `Unfit` if it is empty or too large."""
    name = shorten(file.name, 80)
    if not file.content:
        raise Unfit(t("“{}” is empty.", name))
    if len(file.content) > MAX_FILE:
        raise Oversized(t("“{}” is larger than {} MB.", name, MAX_FILE // 10**6))
    return file


def missing_message(t: Translator, field: Field) -> str:
    if field.control == "file":
        return t("Please attach a file.")
    if field.control == "choice":
        return t("Please choose.")
    return t("Please fill this in.")


def rule_message(t: Translator, keyword: str, facts: Data, field: Field) -> str:
    """The message for a value that breaks this keyword of its schema."""
    if keyword == "required":
        return missing_message(t, field)
    if keyword == "format" and field.control == "email":
        return t("Please give one e-mail address, such as name@example.org.")
    if keyword == "format" and field.control == "iban":
        return t("This IBAN is not right. Please check each digit.")
    said = {
        "minimum": t("It must be at least {}."),
        "maximum": t("It must be at most {}."),
        "exclusiveMinimum": t("It must be more than {}."),
        "exclusiveMaximum": t("It must be less than {}."),
        "minLength": t("Please write at least {} characters."),
        "maxLength": t("Please write at most {} characters."),
        "minItems": t("Please give at least {}."),
        "maxItems": t("Please give at most {}."),
    }
    if keyword in said:
        return said[keyword].format(t.number(facts["limit"]))
    return t("This does not have the expected form.")
