"""Saves a stored case as a bench case."""

import re
import shutil
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from math import ceil
from pathlib import Path

from vorgang.app.api import Vorgang
from vorgang.bench import case_files
from vorgang.bench.saved_stubs import stubs_for
from vorgang.bench.yaml_writer import yaml_lines
from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.errors import Problem, VorgangError
from vorgang.core.event import Event
from vorgang.core.event_types import EventType, is_file, is_prose
from vorgang.core.exact_json import Data, Json
from vorgang.core.outcomes import Choice
from vorgang.core.settings import Settings
from vorgang.core.steps import Process
from vorgang.process import loading
from vorgang.process.folder import Folder

PERSONAL = "This case and its attachments hold personal data. Replace it before you commit or share them."
_WARNINGS = (PERSONAL, "It expects what happened, right or wrong. Correct the values under expect.")
_MILESTONES = (
    engine_events.TASK_OPENED,
    engine_events.APPROVAL_REQUESTED,
    engine_events.EFFECT_DONE,
    engine_events.EFFECT_UNDONE,
)
_MINUTE = timedelta(minutes=1)


def file_name(name: str) -> str:
    """Returns a name that is safe on every file system, whatever a customer has called the file."""
    return re.sub(r"[^\w. -]", "_", name).encode()[-120:].decode(errors="ignore").strip(". ") or "file"


def _waits(gap: timedelta) -> Iterator[Data]:
    if gap >= timedelta(seconds=1):
        # Not in days: across a change of clocks, a day is no fixed length.
        hours, seconds = divmod(ceil(gap.total_seconds()), 3600)
        yield from ({"wait": f"{amount} {unit}"} for amount, unit in ((hours, "hours"), (seconds, "s")) if amount)


class _Writer:
    """Turns stored events into one entry of a case file, and collects the attachments that it names."""

    def __init__(self, events: Sequence[Event], process: Process, settings: Settings, stem: str) -> None:
        self._events, self._process, self._settings, self._stem = events, process, settings, stem
        # The bench has no mailbox, so it cannot play automatic mail, nor what has followed from that.
        self._unplayed: set[str] = set()
        for event in events:
            is_automatic = event.type in (engine_events.MAIL_BOUNCED, engine_events.MAIL_NOTED)
            if is_automatic or event.cause in self._unplayed or "beside" in event.notes:
                self._unplayed.add(event.id)
        self.files: dict[str, str] = {}  # hashes, by their path below cases/

    def case(self, name: str, stubs: dict[str, Data]) -> Data:
        expect = list(self._expected())
        decided = {event.data["item"] for event in self._events if event.type == engine_events.DECIDED}
        handed_over = any(event.type == engine_events.AGENT_FAILED and event.id in decided for event in self._events)
        case = {
            "name": name,
            "at": self._time(self._events[0].recorded),
            "given": list(self._given()),
            "stubs": stubs,
            "expect": expect,
            "never": [] if handed_over and expect else [engine_events.AGENT_FAILED],
        }
        return {key: value for key, value in case.items() if value}

    def _time(self, moment: datetime) -> str:
        return moment.astimezone(self._settings.timezone).isoformat(timespec="seconds")

    def _given(self) -> Iterator[Data]:
        last = self._events[0].recorded
        for event in self._events:
            by_person = event.type in (engine_events.DECIDED, engine_events.CORRECTED)
            if not (event.origin == "outside" or by_person) or event.id in self._unplayed:
                continue
            yield from _waits(event.recorded - last)
            last = event.recorded
            if event.origin == "outside":
                dated = {"at": self._time(event.time)} if abs(event.time - last) > _MINUTE else {}
                yield {event.type: self._attached(event.data, self._process.type(event.type).schema), **dated}
            elif event.type == engine_events.CORRECTED:
                yield {"correct": self._correction(event)}
            else:
                yield {"decide": self._decision(event)}
        # For timers that fired after the last input. The bench waits for shorter ones by itself.
        if (rest := self._events[-1].recorded - last) >= _MINUTE:
            yield from _waits(rest)

    def _attached(self, value: Json, schema: Json) -> Json:
        if value is not None and is_file(schema):
            path = f"{self._stem}.files/{len(self.files) + 1}/{file_name(value['name'])}"
            self.files[path] = value["sha256"]
            return path
        below = schema if isinstance(schema, dict) else {}
        if isinstance(value, list):
            return [self._attached(entry, below.get("items")) for entry in value]
        if isinstance(value, dict):
            return {key: self._attached(entry, below.get("properties", {}).get(key)) for key, entry in value.items()}
        return value

    def _correction(self, event: Event) -> Data:
        facts = event.data
        changed = {name: facts["data"].get(name) for name in facts["fields"] if name in facts["data"]}
        known = Case(event.case, tuple(self._events)).as_of(event.version - 1).at(facts["version"])
        data = _fields(self._process.type(facts["type"]), changed, prose=True)
        return {"event": known.type, "as": facts["type"], "data": data, "again": facts["again"]}

    def _decision(self, event: Event) -> Data:
        decision = {"step": event.data["step"], "decision": event.data["decision"]}
        if "people" in next(earlier for earlier in self._events if earlier.id == event.data["item"]).notes:
            decision["by"] = event.by
        if "result" in event.notes:
            decision["result"] = event.notes["result"]
        if "fields" in event.notes:
            decision["data"] = event.notes["fields"]
        if event.data["decision"] == Choice.WRITE:
            written = self._events[event.version]
            decision["as"] = written.type
            decision["data"] = _fields(self._process.type(written.type), written.data, prose=True)
        item = next(earlier for earlier in self._events if earlier.id == event.data["item"])
        # A model that does better this time leaves nothing to decide.
        return decision | ({"if_open": True} if self._uses_model(item.by) else {})

    def _uses_model(self, step: str) -> bool:
        return step in self._process.steps and self._process.steps[step].uses_model

    def _expected(self) -> Iterator[Data]:
        for event in (event for event in self._events if event.id not in self._unplayed):
            bookkeeping = event.type.startswith(engine_events.PREFIX) and event.type not in _MILESTONES
            if event.origin == "outside" or bookkeeping:
                continue
            if event.origin == "engine" and self._uses_model(event.by):  # a model's failure is nothing to expect
                continue
            # What code writes may hold keys and ids, which are new in every run.
            judged = event.origin in ("model", "person")
            yield {event.type: _fields(self._process.type(event.type), event.data, prose=False) if judged else {}}


def _fields(event_type: EventType, data: Data, *, prose: bool) -> Data:
    """Returns the fields without files and, unless `prose`, without free text, which no model words alike twice."""
    return {
        name: value
        for name, value in data.items()
        if not any(
            is_file(leaf.schema) or (not prose and is_prose(leaf.schema)) for leaf in event_type.leaves({name: value})
        )
    }


async def save(folder: Path, stored: Vorgang, case: str) -> Data:
    """Writes the case and its attachments into cases/, all or nothing. Returns what was saved, with warnings."""
    settings, process, problems = loading.inspect(Folder(folder))
    if not settings or not process:
        raise loading.errors(problems)
    events = await stored.log(case)
    stem = file_name(case)
    if events[-1].type == engine_events.ERASED:
        raise VorgangError(f"The case {case} has been erased. Nothing was saved.")
    cancelled = next((event.version for event in events if event.type == engine_events.CANCELLED), None)
    events = events[: cancelled - 1] if cancelled else events
    stubs, gaps = stubs_for(events, await stored.trace(case), process)
    if cancelled:
        gaps.append("The case was cancelled. Only what came before that is saved.")
    writer = _Writer(events, process, settings, stem)
    warnings = [*_WARNINGS, *gaps]
    entry = writer.case(case, stubs)
    if "expect" not in entry:
        warnings.append("No step has finished in this case. Write under expect what should happen.")
    lines = [*(f"# {warning}" for warning in warnings), *yaml_lines([entry]), ""]
    contents = {name: await stored.attachment(digest) for name, digest in writer.files.items()}
    file, attachments = folder / f"cases/{stem}.yaml", folder / f"cases/{stem}.files"
    if taken := next((path for path in (file, attachments) if path.exists() or path.is_symlink()), None):
        raise VorgangError(Problem("This exists already. Nothing was saved.", str(taken)))
    try:
        for name, content in (contents | {file.name: "\n".join(lines).encode()}).items():
            path = file.parent / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch(0o600, exist_ok=False)  # as private as the store that it came from
            path.write_bytes(content)
        case_files.read(folder, process, settings)  # the files may have changed since the case ran
    except (OSError, VorgangError) as error:
        if file.is_file():
            file.unlink()
        shutil.rmtree(attachments, ignore_errors=True)
        raise VorgangError(f"{error}\nNothing was saved.") from None
    return {"case": case, "file": f"cases/{file.name}", "attachments": len(contents), "warnings": warnings}
