"""Lays a schema out as fields, filled with what was posted or with a draft's values."""

import re
from dataclasses import dataclass
from urllib.parse import quote
from zoneinfo import ZoneInfo

from vorgang.core.event import holds_file
from vorgang.core.event_types import EventType, main_type
from vorgang.core.exact_json import Data, Json
from vorgang.web.names import field_name
from vorgang.web.pages import Tongue
from vorgang.web.sheets import controls
from vorgang.web.sheets.controls import Field
from vorgang.web.sheets.posts import Post

MAX_ROWS = 50  # of a list of groups
MAX_DEPTH = 4  # below that a schema, which may refer to itself, is asked for as JSON
Path = tuple[str | int, ...]


def _below(name: str, key: str) -> str:
    """Browsers mangle quotes and line breaks in a name, and a dot separates."""
    own = re.sub(r'[%"\\\x00-\x1f]', lambda found: quote(found[0]), key).replace(".", "%2E")
    return f"{name}.{own}" if name else own


@dataclass(frozen=True, kw_only=True)
class Layout:
    kind: EventType
    t: Tongue
    zone: ZoneInfo
    post: Post | None
    public: bool  # descriptions are written for its reader, and not for a model

    def _schema(self, path: Path) -> tuple[Data, bool]:
        """Less the branch that only allows null, and whether null is allowed."""
        schema = self.kind.schema_at(*path)
        branches = schema.get("anyOf") or schema.get("oneOf") or []
        if len(real := [one for one in branches if one != {"type": "null"}]) == 1 and isinstance(real[0], dict):
            rest = {key: value for key, value in schema.items() if key not in ("anyOf", "oneOf", "type")}
            return rest | real[0], len(branches) > 1
        return schema, "null" in schema.get("type", ())

    def field(self, path: Path, name: str, value: Json, required: bool = True, within: bool = True) -> Field:
        """`within`: the group that it is in has to be filled in."""
        (schema, nullable), listed, key = self._schema(path), None, str(path[-1]) if path else ""
        description = str(schema.get("description") or "") if path else ""
        if main_type(schema) == "array" and controls.control_for(entry := self._schema((*path, 0))[0]) != "json":
            listed, schema = schema, entry
        control = controls.control_for(schema)
        if control == "group" and len(path) > MAX_DEPTH:
            control, schema, listed = "json", listed or schema, None
        if not path and not schema.get("properties") and not self.kind.open:
            control = "group"
        label, hint = controls.headed(description) if self.public and description else (field_name(key), description)
        demanded = required and within and not nullable and (listed is None or listed.get("minItems", 0) > 0)
        field = Field(
            name=name or ("" if control == "group" else ".data"),
            label=label or self.t("Details", "Angaben"),
            control=control,
            schema=schema,
            listed=listed,
            required=required,
            demanded=demanded and bool(path or control == "group"),
            nullable=nullable,
            hints=[*filter(None, [hint]), *controls.hints_for(self.t, control, schema, listed)],
            options=controls.options_for(self.t, schema) if control == "choice" else {},
        )
        if control != "group":
            self._fill(field, value)
        elif listed is None:
            field.parts = self._parts(path, field, value)
        else:
            field.parts = self._rows(path, field, value if isinstance(value, list) else [])
        return field

    def _parts(self, path: Path, group: Field, value: Json) -> dict[str, Field]:
        known, needed = value if isinstance(value, dict) else {}, group.schema.get("required", ())
        return {
            key: self.field((*path, key), _below(group.name, key), known.get(key), key in needed, group.demanded)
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
            count = max(count, min(posted + (self.post.one(".more") == rows.name), MAX_ROWS))
        found = {}
        for index in range(min(count, rows.listed.get("maxItems") or count)):
            value = values[index] if index < len(values) else None
            found[str(index)] = row = self.field((*path, index), f"{rows.name}.{index}", value, required=False)
            row.label, row.hints = f"{rows.label} {index + 1}", []
        return found

    def _fill(self, field: Field, value: Json) -> None:
        entries = [] if value is None else value if field.listed is not None and isinstance(value, list) else [value]
        if field.control == "file":
            field.kept = [entry for entry in entries if holds_file(entry)]
            field.typed = [file["sha256"] for file in field.kept]
        else:
            field.typed = [controls.spelled(self.t, self.zone, field.control, entry) for entry in entries]
        if self.post:
            field.typed = self.post.texts.get(field.name, [])
            field.files = self.post.files.get(field.name, []) if field.control == "file" else []
        if field.control == "file":
            field.typed = [file["sha256"] for file in field.kept if file["sha256"] in field.typed]
