"""Turns the records of a file into checked entries."""

import unicodedata
from collections.abc import Generator
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from vorgang.core.errors import Problem, VorgangError, suggest
from vorgang.core.exact_json import Json
from vorgang.core.steps import Process
from vorgang.engine.context import Context
from vorgang.formats.tables import json_rows, read
from vorgang.formats.tables.header_row import Headers
from vorgang.formats.tables.options import Options
from vorgang.formats.tables.rows import Record
from vorgang.formats.tables.source import opened
from vorgang.intake import submit
from vorgang.intake.submit import Entry

_ABOVE = "This row looks like data, but stands above the header. Move the header up, or delete the row."


@dataclass(frozen=True)
class Good:
    entry: Entry
    tabular: bool


Bad = tuple[Problem, ...]


def _type(process: Process, options: Options) -> str:
    outside = [kind.name for kind in process.declared.values() if kind.outside]
    if options.type is None and len(outside) != 1:
        raise VorgangError(Problem(f"Say with --as which event type the rows are.{suggest('', outside)}", "import"))
    return options.type or outside[0]


def _entry(context: Context, process: Process, record: Record, options: Options, base: Path) -> Entry:
    if record.faults:
        raise VorgangError(*record.faults)
    data, (case, key, at) = record.data, map(record.roles.get, ("case", "id", "at"))
    if options.type is None and data.keys() == {"type", "data"} and isinstance(data["data"], dict):
        name, data = str(data["type"]), data["data"]
    else:
        name = _type(process, options)
    prepare = partial(submit.prepare_submission, context, process, name, case=case, key=key, at=at, base=base)
    try:
        return prepare(data)
    except VorgangError:
        # A choice with a decomposed umlaut looks just like the real one. Data that fits as it is stays as it is.
        if (composed := _composed(data)) == data:
            raise
        return prepare(composed)


def _composed(value: Json) -> Json:
    if isinstance(value, dict):
        return {key: _composed(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [_composed(entry) for entry in value]
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else value


def _by_column(problem: Problem, kind: str, columns: dict[str, str]) -> Problem:
    """The schema speaks of fields, and the user sees columns."""
    field, _, cause = problem.message.removeprefix(f'"{kind}": ').partition(": ")
    name = columns.get(field.partition("[")[0])
    return replace(problem, message=f'Column "{name}": {cause}') if name else problem


def read_rows(
    context: Context, process: Process, path: Path, options: Options
) -> Generator[Good | Bad | None, None, None]:
    """None is a sign of life. What is wrong with the whole file is raised."""
    with opened(path) as source:
        records: read.Records
        kind, columns = "", dict[str, str]()
        if (form := source.detect_format(options.encoding)) == "json":
            records = json_rows.records(source, options)
        else:
            event_type = submit.outside_type(process, _type(process, options))
            headers = Headers(event_type, options, context.settings.timezone)
            kind, columns = event_type.name, headers.column_of
            records = (read.from_workbook if form == "xlsx" else read.from_text)(source, headers, options)
        for record in records:
            if record is None:
                yield None
                continue
            try:
                entry = _entry(context, process, record, options, path.parent)
            except VorgangError as error:
                if not record.above_header:
                    yield tuple(_by_column(p, kind, columns) for p in error.at(source.name, record.line).problems)
                continue
            if record.above_header:
                yield (Problem(_ABOVE, source.name, record.line),)
            else:
                yield Good(replace(entry, place=(source.name, record.line)), form != "json")
