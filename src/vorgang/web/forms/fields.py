"""One field of a form: its control, and the words beside it."""

from dataclasses import dataclass, field
from datetime import date

from vorgang.core import exact_json
from vorgang.core.errors import shorten
from vorgang.core.event_types import PICTURES_ONLY, is_file, is_prose, main_type
from vorgang.core.exact_json import Data, Json
from vorgang.formats.files import MAX_FILE, type_of
from vorgang.intake.attachments import Upload
from vorgang.web.forms.typed import Oversized, Unfit, posted_as
from vorgang.web.names import choice_label, field_name
from vorgang.web.translator import Translator

_FORMATS = ("date", "date-time", "email", "iban")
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
    given: dict[str, Json] = field(default_factory=dict)  # a draft's values, by how they were spelled
    withheld: Json = None  # a draft's sensitive value. It stays unless another is typed
    covered: list[str] = field(default_factory=list)  # what the rows of dots in a draft's text stand for
    error: str | None = None

    @property
    def is_typed(self) -> bool:
        return any(map(str.strip, self.typed))

    @property
    def blank(self) -> bool:
        filled = self.files or self.is_typed or self.withheld is not None
        return not (filled or any(not part.blank for part in self.parts.values()))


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
        plain = field_name(value) if isinstance(value, str) else exact_json.dumps(value)
        return choice_label(t, value, schema) or plain

    values = [schema["const"]] if "const" in schema else schema.get("enum", [True, False])
    return {posted_as(value): (label(value), value) for value in values if value is not None}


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
        hints.append(t("For example 24 Mar 2026{}", ", 09:30" if control == "date-time" else ""))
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


def checked_file(t: Translator, file: Upload, schema: Data) -> Upload:
    """Returns the file, or raises `Unfit` if it is empty, too large, or not the picture that is asked for."""
    name = shorten(file.name, 80)
    if not file.content:
        raise Unfit(t("“{}” is empty.", name))
    if len(file.content) > MAX_FILE:
        raise Oversized(t("“{}” is larger than {} MB.", name, MAX_FILE // 10**6))
    if schema.get(PICTURES_ONLY) and not type_of(file.content).startswith("image/"):
        raise Unfit(t("“{}” is not a picture. Please choose a photo, such as a JPEG file.", name))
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
