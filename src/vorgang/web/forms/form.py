"""A form: an event type's schema laid out as fields, and the data that they hold."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import islice
from urllib.parse import quote

from vorgang.core.event import holds_file
from vorgang.core.event_types import LABEL, EventType, main_type
from vorgang.core.exact_json import Data, Json
from vorgang.core.masking import DOTS, Mask
from vorgang.core.settings import Settings
from vorgang.formats.files import MAX_FILE
from vorgang.intake.attachments import Upload
from vorgang.ports import Store
from vorgang.web.forms import fields
from vorgang.web.forms.fields import Field
from vorgang.web.forms.posts import MAX_FIELDS, Post
from vorgang.web.forms.typed import MOMENTS, NUMBERS, Oversized, Typing, Unfit, uncovered
from vorgang.web.names import field_name, in_language, split_heading
from vorgang.web.security import MAX_BODY
from vorgang.web.translator import Translator

MAX_ROWS = 50  # of a list of groups
MAX_DEPTH = 4  # below that a schema, which may refer to itself, is asked for as JSON
HINT = "x-hint"  # in a schema that a page has made: a sentence below the field's label
Path = tuple[str | int, ...]
_ABSENT = object()  # a value that is left out of the data, which None is not


def _part_name(name: str, key: str) -> str:
    """The name of a group's part. It is escaped: browsers mangle quotes and line breaks, and a dot separates."""
    own = re.sub(r'[%"\\\x00-\x1f]', lambda found: quote(found[0]), key).replace(".", "%2E")
    return f"{name}.{own}" if name else own


@dataclass(frozen=True, kw_only=True)
class Layout:
    """Makes the fields for a schema, filled with what was posted or with a draft's values."""

    event_type: EventType
    t: Translator
    typing: Typing
    post: Post | None
    mask: Mask | None

    def _schema(self, path: Path) -> tuple[Data, bool]:
        """Returns the schema at a path without its branch for null, and whether null is allowed."""
        schema = self.event_type.schema_at(*path)
        branches = schema.get("anyOf") or schema.get("oneOf") or []
        if len(real := [one for one in branches if one != {"type": "null"}]) == 1 and isinstance(real[0], dict):
            rest = {key: value for key, value in schema.items() if key not in ("anyOf", "oneOf", "type")}
            return rest | real[0], len(branches) > 1
        return schema, "null" in schema.get("type", ())

    def field(self, path: Path, name: str, value: Json, required: bool = True, within: bool = True) -> Field:
        """Makes the field for a path, with its parts. `within` says that its group has to be filled in."""
        schema, nullable = self._schema(path)
        listed = None
        key = str(path[-1]) if path else ""
        # Only an outside type's descriptions are written for people. All others are a model's instructions.
        description = str(schema.get("description") or "") if self.event_type.outside else ""
        label, hint = split_heading(in_language(self.t, schema.get(LABEL)) or description) if path else ("", "")
        if main_type(schema) == "array" and fields.control_for(entry := self._schema((*path, 0))[0]) != "json":
            listed, schema = schema, entry
        control = fields.control_for(schema)
        if control == "group" and len(path) > MAX_DEPTH:
            control, schema, listed = "json", listed or schema, None
        if not path and not schema.get("properties") and not self.event_type.open:
            control = "group"
        demanded = required and within and not nullable and (listed is None or listed.get("minItems", 0) > 0)
        field = Field(
            name=name or ("" if control == "group" else ".data"),
            label=label or field_name(key) or self.t("Details"),
            control=control,
            schema=schema,
            listed=listed,
            required=required,
            demanded=demanded and bool(path or control == "group"),
            nullable=nullable,
            hints=[*filter(None, [hint, schema.get(HINT)]), *fields.hints_for(self.t, control, schema, listed)],
            options=fields.options_for(self.t, schema) if control == "choice" else {},
        )
        if control != "group":
            self._fill(field, value)
        elif listed is None:
            field.parts = self._parts(path, field, value)
        else:
            field.parts = self._rows(path, field, value if isinstance(value, list) else [])
        return field

    def _parts(self, path: Path, group: Field, value: Json) -> dict[str, Field]:
        known = value if isinstance(value, dict) else {}
        needed = group.schema.get("required", ())
        return {
            key: self.field((*path, key), _part_name(group.name, key), known.get(key), key in needed, group.demanded)
            for key in group.schema.get("properties", {})
        }

    def _rows(self, path: Path, rows: Field, values: list[Json]) -> dict[str, Field]:
        assert rows.listed is not None
        count = max(len(values) + 1, rows.listed.get("minItems", 0))
        if self.post:
            sent = (
                re.match(rf"{re.escape(rows.name)}\.(\d{{1,3}})\.", name)
                for name in (*self.post.texts, *self.post.files)
            )
            posted = max((int(found[1]) + 1 for found in sent if found), default=0)
            if self.post.one(".more") == rows.name:
                posted += 1
            count = max(count, min(posted, MAX_ROWS))
        found = {}
        for index in range(min(count, rows.listed.get("maxItems") or count)):
            value = values[index] if index < len(values) else None
            found[str(index)] = row = self.field((*path, index), f"{rows.name}.{index}", value, required=False)
            row.label, row.hints = f"{rows.label} {index + 1}", []
        return found

    def _fill(self, field: Field, value: Json) -> None:
        entries = [] if value is None else [value]
        if field.listed is not None and isinstance(value, list):
            entries = value
        if field.control == "file":
            field.kept = [entry for entry in entries if holds_file(entry)]
            field.typed = [file["sha256"] for file in field.kept]
        elif entries and field.schema.get("x-sensitive"):
            field.withheld, field.demanded = value, False
            field.hints.append(self.t("The value is hidden. Leave this empty to keep it."))
        else:
            field.given = {self.typing.spelled(field.control, entry): entry for entry in entries}
            for text in (self.typing.spelled(field.control, entry) for entry in entries):
                shown = self.mask.text(text) if self.mask and field.control != "choice" else text
                field.covered += [text[slice(*dots.span())] for dots in DOTS.finditer(shown)]
                field.typed.append(shown)
        if self.post:
            field.typed = self.post.texts.get(field.name, [])
            field.files = self.post.files.get(field.name, []) if field.control == "file" else []
        if field.control == "file":
            field.typed = [file["sha256"] for file in field.kept if file["sha256"] in field.typed]


def _described(value: Json) -> Json:
    """Replaces each upload by a description, which is how the schema's rules know a file."""
    if isinstance(value, Upload):
        return {"name": value.name, "type": "", "size": len(value.content), "sha256": "0" * 64}
    if isinstance(value, dict):
        return {key: _described(entry) for key, entry in value.items()}
    return [_described(entry) for entry in value] if isinstance(value, list) else value


def _within(field: Field) -> Iterator[Field]:
    yield field
    for part in field.parts.values():
        yield from _within(part)


class Form:
    """The fields for one event type. `read` turns them into the event's data."""

    limits = (MAX_FILE, MAX_BODY)
    max_rows = MAX_ROWS

    def __init__(
        self,
        event_type: EventType,
        t: Translator,
        settings: Settings,
        now: datetime,
        *,
        post: Post | None = None,
        draft: Data | None = None,
        mask: Mask | None = None,
        public: bool = False,
    ) -> None:
        self._event_type = event_type
        self._t = t
        self._public = public
        self._today = settings.day_of(now)
        self._typing = Typing(t, self._today)
        self.root = Layout(event_type=event_type, t=t, typing=self._typing, post=post, mask=mask).field((), "", draft)
        self.fields = list(_within(self.root))
        self._places: dict[Path, Field] = {}
        self.status = 422  # of the answer, if `read` finds errors

    @property
    def errors(self) -> list[Field]:
        return [field for field in self.fields if field.error]

    def respell(self, before: Translator) -> None:
        """Spells the numbers and dates that were typed in another language in this one, where 1.200 means otherwise."""
        earlier = replace(self._typing, t=before)
        for field in (field for field in self.fields if field.control in (*NUMBERS, *MOMENTS)):
            with suppress(Unfit):
                lines = (line for text in field.typed for line in text.split("\n") if line.strip())
                field.typed = [self._typing.spelled(field.control, earlier.read(field.control, line)) for line in lines]

    async def take_over_files(self, store: Store) -> None:
        """Loads the draft's files that are still ticked. Where only one fits, a new file takes its place."""
        for field in (field for field in self.fields if field.listed is not None or not field.files):
            for file in reversed([file for file in field.kept if file["sha256"] in field.typed]):
                field.files = [Upload(file["name"], await store.file(file["sha256"]) or b""), *field.files]

    def read(self) -> Json:
        """Returns the data, and notes each mistake on its field. The data is valid if there are no `errors` then."""
        data = self._value(self.root, ())
        data = {} if data is _ABSENT else data
        for error in islice(self._event_type.validator.iter_errors(_described(data)), 1000):
            path, keyword, facts = tuple(error.instance_path), error.kind.name, error.kind.as_dict()
            path = (*path, str(facts["property"])) if keyword == "required" else path
            field = next(self._places[path[:end]] for end in range(len(path), -1, -1) if path[:end] in self._places)
            # A value that could not be read is missing from the data, and has its message already.
            if not any(part.error for part in _within(field)):
                fits = path in self._places or keyword != "required"
                field.error = fields.rule_message(self._t, keyword if fits else "", facts, field)
        return data

    def _value(self, field: Field, path: Path) -> Json:
        self._places[path] = field
        if field.withheld is not None and not field.is_typed:
            return field.withheld
        if field.blank and path:
            if not field.required or field.nullable:
                return None if field.required else _ABSENT
            if field.listed is not None and not field.listed.get("minItems"):
                return []
            if field.control != "group" or field.listed is not None:
                field.error = fields.missing_message(self._t, field)
                return _ABSENT
        if field.control == "group" and field.listed is not None:
            filled = [row for row in field.parts.values() if not row.blank]
            return [self._value(row, (*path, index)) for index, row in enumerate(filled)]
        if field.control == "group":
            values = {key: self._value(part, (*path, key)) for key, part in field.parts.items()}
            return {key: value for key, value in values.items() if value is not _ABSENT}
        try:
            found = self._entries(field)
            if field.listed is None and len(found) > 1:
                raise Unfit(self._t("Please give only one."))
        except Unfit as error:
            field.error = str(error)
            if isinstance(error, Oversized):
                self.status = 413
            return _ABSENT
        return found if field.listed is not None else next(iter(found), _ABSENT)

    def _entry(self, field: Field, text: str) -> Json:
        if field.control == "choice":
            if text not in field.options:
                raise Unfit(self._t("Please choose from what is offered."))
            return field.options[text][1]
        if text in field.given:  # as the draft had it, though nobody could type it so
            return field.given[text]
        value = self._typing.read(field.control, text)
        if field.control in MOMENTS and (spelled := self._typing.spelled(field.control, value)) in field.given:
            return field.given[spelled]  # a control shows no fraction of a second, and that is no change
        if self._public and field.control == "money" and value < 0 <= field.schema.get("minimum", 0):
            raise Unfit(self._t("Please give the amount with no minus sign."))
        return value

    def _entries(self, field: Field) -> list[Json]:
        t, texts = self._t, field.typed
        if field.control == "file":
            return [fields.checked_file(t, file, field.schema) for file in field.files]
        if not self._public and field.control != "choice":
            texts = [uncovered(t, text, field.covered) for text in texts]
        if field.listed is not None and field.control != "choice":
            texts = [line for text in texts for line in text.split("\n")]
        if len(texts) > MAX_FIELDS:
            raise Oversized(fields.rule_message(t, "maxItems", {"limit": MAX_FIELDS}, field))
        found = [self._entry(field, text) for text in texts if text.strip()]
        if field.control == "date" and found:
            first, last = (fields.day_bound(field.schema, key, self._today) for key in ("x-earliest", "x-latest"))
            if first and min(map(str, found)) < first.isoformat():
                raise Unfit(t("It cannot be before {}.", t.day(first)))
            if last and max(map(str, found)) > last.isoformat():
                raise Unfit(t("It cannot be after {}.", t.day(last)))
        return found
