"""Imports JSON Lines: one event a line, and nothing unless every line is good."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from vorgang.core import jsontext
from vorgang.core.drafts import hashed_key
from vorgang.core.errors import Problem, VorgangError, suggest
from vorgang.core.steps import Process
from vorgang.engine.context import Context
from vorgang.formats.decoding import decode
from vorgang.operations import submitting
from vorgang.operations.submitting import Entry

MAX_PROBLEMS = 20


@dataclass(frozen=True, kw_only=True)
class Columns:
    type: str | None
    case: str | None
    id: str | None
    at: str | None


def _entry(context: Context, process: Process, line: str, columns: Columns, base: Path) -> Entry:
    try:
        row = jsontext.parse(line)
    except jsontext.JsonError as error:
        raise VorgangError(f"This line is not one JSON object: {error}.") from None
    if not isinstance(row, dict):
        raise VorgangError("This line is not a JSON object. JSON Lines has one {...} on each line.")
    for column in (columns.case, columns.id, columns.at):
        if column and row.get(column) is None:
            raise VorgangError(f'This line has no value for "{column}".{"" if column in row else suggest(column, row)}')
    case, key, at = (row[column] if column else None for column in (columns.case, columns.id, columns.at))
    data = {name: value for name, value in row.items() if name not in (columns.case, columns.id, columns.at)}
    name, outside = columns.type, [kind.name for kind in process.declared.values() if kind.outside]
    if name is None and data.keys() == {"type", "data"} and isinstance(data["data"], dict):
        name, data = str(data["type"]), data["data"]
    elif name is None and len(outside) != 1:
        raise VorgangError(Problem(f"Say with --as which event type the lines are.{suggest('', outside)}", "import"))
    return submitting.prepare(context, process, name or outside[0], data, case=case, key=key, at=at, base=base)


def _entries(context: Context, process: Process, path: Path, columns: Columns) -> Iterator[Entry | Problem]:
    if path.suffix.lower() in (".csv", ".tsv", ".xlsx", ".eml"):
        raise VorgangError(Problem("This version imports only JSON Lines: one JSON object on each line.", str(path)))
    try:
        text = decode(path.read_bytes(), str(path))
    except OSError as error:
        raise VorgangError(Problem(f"The file cannot be read: {error.strerror}.", str(path))) from None
    if not text.strip():
        raise VorgangError(Problem("The file is empty.", str(path)))
    so_far = ""
    for number, line in enumerate(text.split("\n"), 1):
        if not line.strip():
            continue
        try:
            entry = _entry(context, process, line, columns, path.parent)
        except VorgangError as error:
            yield from error.at(str(path), number).problems
            continue
        # With no id of its own, a line is known by all that its file says up to it. So importing the file again,
        # even saved differently or with lines added at its end, doubles nothing.
        so_far = hashed_key("import", so_far, jsontext.dumps([entry.type, entry.case, entry.time, entry.data]))
        yield replace(entry, key=entry.key or so_far, place=(str(path), number))


async def import_files(context: Context, paths: Sequence[Path], columns: Columns) -> dict[str, int]:
    process = await context.definitions.newest()
    if columns.type:
        submitting.outside_type(process, columns.type)
    found = [entry for path in paths for entry in _entries(context, process, path, columns)]
    if problems := list(dict.fromkeys(entry for entry in found if isinstance(entry, Problem))):
        more = f"… and {len(problems) - MAX_PROBLEMS} more. " if len(problems) > MAX_PROBLEMS else ""
        raise VorgangError(*problems[:MAX_PROBLEMS], f"{more}Nothing was stored.")
    results = await submitting.store(context, process, [entry for entry in found if isinstance(entry, Entry)])
    stored = [event for event, new in results if new]
    return {"stored": len(stored), "cases": len({event.case for event in stored}), "known": len(results) - len(stored)}
