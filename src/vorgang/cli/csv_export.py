"""`log`, `report` and `inbox` as CSV."""

import codecs
import csv
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from vorgang.cli.options import events_of
from vorgang.cli.output import safe, say
from vorgang.cli.timeline import unread
from vorgang.core import engine_events
from vorgang.core.event import Event
from vorgang.core.exact_json import Data, Json
from vorgang.core.settings import Settings
from vorgang.formats.csv_export import Cells, as_text, words

if TYPE_CHECKING:
    import vorgang

MAX_FIELDS = 200  # a type with an open schema can have any number
EXCEL_ROWS = 1_048_576
_FIRST, _LAST = ("case", "version", "time", "type", "by"), ("other", "remarks", "id", "cause", "correlation")
_ITEM = ("id", "case", "kind", "step", "reason", "detail", "time", "role", "due")
_SUPERVISION = (
    "promise",
    "autonomous",
    "answers",
    "unseen",
    "spot_checks",
    "accuracy",
    "accuracy_low",
    "accuracy_high",
)
_TALLIES = ("event_types", "run_ends", "call_outcomes", "open_items", "drafts_held")
_NAMES = {"case", "id", "cause", "correlation", "type", "by", "step", "name", "model", "file_version"}


class _Table:
    """Writes CSV to standard output, in the way that Excel reads it in the process's language."""

    def __init__(self, settings: Settings, header: Sequence[str]) -> None:
        self._cells = Cells(settings.language, settings.timezone)
        self._rows = 0
        self._named = [column in _NAMES for column in header]  # a case called 2026-03-24 is no date
        sys.stdout.buffer.write(codecs.BOM_UTF8)  # without it, Excel garbles umlauts
        self._writer = csv.writer(codecs.getwriter("utf-8")(sys.stdout.buffer), delimiter=self._cells.delimiter)
        self._writer.writerow(map(self._text, header))

    def _text(self, value: Json) -> str:
        return as_text(safe(words(value).replace("\r\n", "\n").replace("\r", "\n")))

    def add(self, values: Iterable[Json]) -> None:
        cells = []
        for value, named in zip(values, self._named, strict=True):
            typed = None if named and value else self._cells.typed(value)
            cells.append(self._text(value) if typed is None else typed)
        self._writer.writerow(cells)
        self._rows += 1
        if self._rows == EXCEL_ROWS:
            say(f"Excel shows only {EXCEL_ROWS} rows, and this file has more.", colour="yellow", err=True)


def _own(event: Event) -> Data:
    """Returns the fields that get columns. The engine's own events have none, or they would bury the process's."""
    return {} if event.type.startswith(engine_events.PREFIX) else event.data


async def log(process: "vorgang.Vorgang", case: str | None, settings: Settings) -> None:
    # A first reading finds the columns: old events can have fields that events.yaml no longer declares.
    fields: dict[str, None] = {}
    async for event in events_of(process, case):
        fields |= dict.fromkeys([name for name in _own(event) if name not in fields][: MAX_FIELDS - len(fields)])
    titles = [f"data.{name}" if name in (*_FIRST, *_LAST) else name for name in fields]
    table = _Table(settings, [*_FIRST, *titles, *_LAST])
    async for event in events_of(process, case):
        own = _own(event)
        other = {name: value for name, value in event.data.items() if name not in own or name not in fields}
        remarks = ["erased"] if event.notes.get("erased") else list(unread(event))
        first = (getattr(event, column) for column in _FIRST)
        table.add([*first, *map(own.get, fields), other or None, remarks, event.id, event.cause, event.correlation])


def report(figures: Data, settings: Settings) -> None:
    total = {name: value for name, value in figures.items() if not isinstance(value, dict | list)}
    rows = [{"section": "total", **total}]
    for section in ("agents", "effects", "waiting", "supervision"):
        rows += [{"section": section, "name": row["step"], **row} for row in figures[section]]
    for section in _TALLIES:
        rows += [{"section": section, "name": name, "count": count} for name, count in figures[section].items()]
    columns = ["section", "name", "model", "file_version", "day", "due", "count", *total]
    columns += [name for row in figures["supervision"][:1] for name in _SUPERVISION]
    table = _Table(settings, columns)
    for row in rows:
        table.add(map(row.get, columns))


def inbox(items: Iterable["vorgang.Item"], settings: Settings) -> None:
    table = _Table(settings, [*_ITEM, "choices"])
    for item in items:
        table.add([*(getattr(item, column) for column in _ITEM), ", ".join(item.choices)])
