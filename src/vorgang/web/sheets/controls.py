"""Which control a schema gets, and the words beside it."""

import re
from dataclasses import dataclass, field
from datetime import date, datetime
from decimal import Decimal
from zoneinfo import ZoneInfo

from vorgang.core import exact_json
from vorgang.core.event_types import is_file, is_prose, main_type
from vorgang.core.exact_json import Data, Json
from vorgang.intake.attachments import Upload
from vorgang.web.names import field_name
from vorgang.web.pages import Tongue

_FORMATS = ("date", "date-time", "email", "iban")
_ABBREVIATION = re.compile(r"\w|\d+|Nr|No|Dr|Str|ca|bzw|ggf|evtl|inkl|incl|max|mind|zzgl")
_SHORT = 200  # characters that one line is enough for


@dataclass(kw_only=True)
class Field:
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
        """A browser's date picker would drop any other spelling without a word."""
        return bool(re.fullmatch(r"(\d{4}-\d\d-\d\d(T\d\d:\d\d(:\d\d)?)?)?", "".join(self.typed)))

    @property
    def blank(self) -> bool:
        return not (self.files or any(map(str.strip, self.typed)) or any(not p.blank for p in self.parts.values()))


def control_for(schema: Data) -> str:
    kind = main_type(schema)
    if is_file(schema):
        return "file"
    if kind == "boolean" or "enum" in schema or "const" in schema:
        return "choice"
    if schema.keys() & {"anyOf", "oneOf"} and kind != "object":
        return "json"
    if kind in ("number", "integer"):
        return "money" if schema.get("x-type") == "money" else kind
    if kind == "string" and schema.get("format") in _FORMATS:
        return str(schema["format"])
    if kind == "string":
        return "prose" if is_prose(schema) and schema.get("maxLength", _SHORT + 1) > _SHORT else "line"
    return "group" if kind in ("object", None) and schema.get("properties") else "json"


def options_for(t: Tongue, schema: Data) -> dict[str, tuple[str, Json]]:
    def label(value: Json) -> str:
        if isinstance(value, bool):
            return t("Yes", "Ja") if value else t("No", "Nein")
        return field_name(value) if isinstance(value, str) else exact_json.dumps(value)

    values = [schema["const"]] if "const" in schema else schema.get("enum", [True, False])
    return {posted_as(value): (label(value), value) for value in values if value is not None}


def posted_as(value: Json) -> str:
    return value if isinstance(value, str) and value.strip() else exact_json.dumps(value)


def headed(text: str) -> tuple[str, str]:
    """A description's first sentence, and the rest. "z. B." ends none."""
    text = text.strip()
    ends = re.finditer(r"\b(\w*)\W?([.?!])\s+(?=[A-ZÄÖÜ])", text)
    end = next((f.end() for f in ends if f[2] != "." or not _ABBREVIATION.fullmatch(f[1])), len(text))
    return text[:end].strip().removesuffix("."), text[end:]


def spelled(t: Tongue, zone: ZoneInfo, control: str, value: Json) -> str:
    """A value as it stands in its control."""
    if control in ("number", "money", "integer") and isinstance(value, int | Decimal):
        return format(Decimal(value), "f").replace(".", t(".", ","))
    if control == "date-time" and isinstance(value, str):
        try:
            return datetime.fromisoformat(value).astimezone(zone).replace(tzinfo=None).isoformat(timespec="seconds")
        except (ValueError, OverflowError):
            return value
    return exact_json.dumps(value, spaced=True) if control == "json" else posted_as(value)


def day_bound(schema: Data, key: str, today: date) -> date | None:
    return today if schema.get(key) == "today" else date.fromisoformat(schema[key]) if key in schema else None


def hints_for(t: Tongue, control: str, schema: Data, listed: Data | None) -> list[str]:
    def between(low: Json, high: Json) -> str:
        if low is not None and high is not None:
            return t("{} to {}", "{} bis {}", t.number(low), t.number(high))
        least = t("At least {}", "Mindestens {}") if high is None else t("At most {}", "Höchstens {}")
        return least.format(t.number(low if high is None else high))

    hints = []
    if listed is not None and control not in ("choice", "file", "group"):
        hints.append(t("One per line.", "Ein Eintrag je Zeile."))
        if control in ("date", "date-time"):
            hints.append(t("Such as 2026-03-24{}.", "Etwa 24.03.2026{}.", " 09:30" * (control == "date-time")))
    if control == "money":
        hints.append(t("For example 1,200.50", "Zum Beispiel 1.200,50"))
    if control == "json":
        hints.append(t("As JSON.", "Als JSON."))
    for bounded, low, high, unit in (
        (schema, "minimum", "maximum", "."),
        (schema, "minLength", "maxLength", t(" characters.", " Zeichen.")),
        (listed or {}, "minItems", "maxItems", "."),
    ):
        if bounded.keys() & {low, high}:
            count = t("Number: ", "Anzahl: ") if low == "minItems" else ""
            hints.append(count + between(bounded.get(low), bounded.get(high)) + unit)
    return hints
