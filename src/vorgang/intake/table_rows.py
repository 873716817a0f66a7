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

ABOVE_THE_HEADER = "This row looks like data, but stands above the header. Move the header up, or delete the row."


@dataclass(frozen=True)
class Good:
    """A row that has passed its checks."""

    entry: Entry
    tabular: bool  # it comes from a table, not from JSON


Bad = tuple[Problem, ...]  # why a row is refused


def _type_name(process: Process, options: Options) -> str:
    outside = [declared.name for declared in process.declared.values() if declared.outside]
    if options.type is None and len(outside) != 1:
        raise VorgangError(Problem(f"Say with --as which event type the rows are.{suggest('', outside)}", "import"))
    return options.type or outside[0]


def _entry(context: Context, process: Process, record: Record, options: Options, base: Path) -> Entry:
    if record.faults:
        raise VorgangError(*record.faults)
    data = record.data
    case, key, at = map(record.roles.get, ("case", "id", "at"))
    if options.type is None and data.keys() == {"type", "data"} and isinstance(data["data"], dict):
        name, data = str(data["type"]), data["data"]
    else:
        name = _type_name(process, options)
    prepare = partial(submit.prepare_submission, context, process, name, case=case, key=key, at=at, base=base)
    try:
        return prepare(data)
    except VorgangError:
        # A choice with a decomposed umlaut looks just like the real one. Data that fits as it is stays as it is.
        if (recomposed := composed(data)) == data:
            raise
        return prepare(recomposed)


def composed(value: Json) -> Json:
    """Returns the value with every text in NFC."""
    if isinstance(value, dict):
        return {key: composed(entry) for key, entry in value.items()}
    if isinstance(value, list):
        return [composed(entry) for entry in value]
    return unicodedata.normalize("NFC", value) if isinstance(value, str) else value


def _by_column(problem: Problem, type_name: str, columns: dict[str, str]) -> Problem:
    """Returns the problem with the field that it begins with replaced by the column that the user sees."""
    field, _, cause = problem.message.removeprefix(f'"{type_name}": ').partition(": ")
    name = columns.get(field.partition("[")[0])
    return replace(problem, message=f'Column "{name}": {cause}') if name else problem


def read_rows(
    context: Context, process: Process, path: Path, options: Options
) -> Generator[Good | Bad | None, None, None]:
    """Yields each row of a file, checked, and None as a sign of life between rows. Raises if the whole file is bad."""
    with opened(path) as source:
        records: read.Records
        type_name, columns = "", dict[str, str]()
        if (file_format := source.detect_format(options.encoding)) == "json":
            records = json_rows.records(source, options)
        else:
            event_type = submit.outside_type(process, _type_name(process, options))
            headers = Headers(event_type, options, context.settings.timezone)
            type_name, columns = event_type.name, headers.column_of
            records = (read.from_workbook if file_format == "xlsx" else read.from_text)(source, headers, options)
        for record in records:
            if record is None:
                yield None
                continue
            try:
                entry = _entry(context, process, record, options, path.parent)
            except VorgangError as error:
                if not record.above_header:
                    yield tuple(_by_column(p, type_name, columns) for p in error.at(source.name, record.line).problems)
                continue
            if record.above_header:
                yield (Problem(ABOVE_THE_HEADER, source.name, record.line),)
            else:
                yield Good(replace(entry, place=(source.name, record.line)), file_format != "json")
