"""The fields of one form, and the data that they hold."""

from collections.abc import Iterator
from datetime import datetime
from itertools import islice

from vorgang.core.event_types import EventType
from vorgang.core.exact_json import Data, Json
from vorgang.core.settings import Settings
from vorgang.intake.attachments import MAX_FILE, Upload
from vorgang.ports import Store
from vorgang.web.guard import MAX_BODY
from vorgang.web.pages import Tongue
from vorgang.web.sheets import controls, entries
from vorgang.web.sheets.controls import Field
from vorgang.web.sheets.layout import MAX_ROWS, Layout, Path
from vorgang.web.sheets.posts import MAX_FIELDS, Post

_ABSENT = object()


def _described(value: Json) -> Json:
    """For the schema's rules, which know a file by its description."""
    if isinstance(value, Upload):
        return {"name": value.name, "type": "", "size": len(value.content), "sha256": "0" * 64}
    if isinstance(value, dict):
        return {key: _described(entry) for key, entry in value.items()}
    return [_described(entry) for entry in value] if isinstance(value, list) else value


def _within(field: Field) -> Iterator[Field]:
    yield field
    for part in field.parts.values():
        yield from _within(part)


class Sheet:
    limits, max_rows = (MAX_FILE, MAX_BODY), MAX_ROWS

    def __init__(
        self,
        kind: EventType,
        t: Tongue,
        settings: Settings,
        now: datetime,
        *,
        post: Post | None = None,
        draft: Data | None = None,
        public: bool = False,
    ) -> None:
        self._kind, self._t, self._zone, self._today = kind, t, settings.timezone, settings.day_of(now)
        self.root = Layout(kind=kind, t=t, zone=self._zone, post=post, public=public).field((), "", draft)
        self.fields = list(_within(self.root))
        self._places: dict[Path, Field] = {}

    @property
    def errors(self) -> list[Field]:
        return [field for field in self.fields if field.error]

    def bound(self, field: Field, key: str) -> str:
        return str(controls.day_bound(field.schema, key, self._today) or "")

    async def take_over_files(self, store: Store) -> None:
        """Those of the draft that are still ticked. A new file takes the place of a single one."""
        for field in (field for field in self.fields if field.listed is not None or not field.files):
            for file in reversed([file for file in field.kept if file["sha256"] in field.typed]):
                field.files = [Upload(file["name"], await store.file(file["sha256"]) or b""), *field.files]

    def read(self) -> Json:
        """The data, if there are no `errors` afterwards."""
        data = self._value(self.root, ())
        data = {} if data is _ABSENT else data
        for error in islice(self._kind.validator.iter_errors(_described(data)), 1000):
            path, keyword, facts = tuple(error.instance_path), error.kind.name, error.kind.as_dict()
            path = (*path, str(facts["property"])) if keyword == "required" else path
            field = next(self._places[path[:end]] for end in range(len(path), -1, -1) if path[:end] in self._places)
            # A value that could not be read is missing from the data, and has its message already.
            if not any(part.error for part in _within(field)):
                fits = path in self._places or keyword != "required"
                field.error = entries.broken(self._t, keyword if fits else "", facts, field)
        return data

    def _value(self, field: Field, path: Path) -> Json:
        self._places[path] = field
        if field.blank and path:
            if not field.required or field.nullable:
                return None if field.required else _ABSENT
            if field.listed is not None and not field.listed.get("minItems"):
                return []
            if field.control != "group" or field.listed is not None:
                field.error = entries.missing(self._t, field)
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
                raise entries.Unfit(self._t("Please give only one.", "Hier ist nur eine Angabe möglich."))
        except entries.Unfit as error:
            field.error = str(error)
            return _ABSENT
        return found if field.listed is not None else next(iter(found), _ABSENT)

    def _entries(self, field: Field) -> list[Json]:
        t, texts = self._t, field.typed
        if field.control == "file":
            return [entries.checked_file(t, file) for file in field.files]
        if field.listed is not None and field.control != "choice":
            texts = [line for text in texts for line in text.split("\n")]
        if len(texts) > MAX_FIELDS:
            raise entries.Unfit(entries.broken(t, "maxItems", {"limit": MAX_FIELDS}, field))
        found = [entries.value_of(t, self._zone, field, text) for text in texts if text.strip()]
        if field.control == "date" and found:
            first, last = (controls.day_bound(field.schema, key, self._today) for key in ("x-earliest", "x-latest"))
            if first and min(found) < first.isoformat():
                raise entries.Unfit(
                    t("It cannot be before {}.", "Das Datum darf nicht vor dem {} liegen.", t.day(first))
                )
            if last and max(found) > last.isoformat():
                raise entries.Unfit(
                    t("It cannot be after {}.", "Das Datum darf nicht nach dem {} liegen.", t.day(last))
                )
        return found
