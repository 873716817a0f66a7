"""Saves a supervised agent's verdicts as bench cases."""

from pathlib import Path

from vorgang.bench import case_files
from vorgang.bench.save_case import PERSONAL, file_name
from vorgang.bench.yaml_writer import yaml_lines
from vorgang.core.change import Verdict
from vorgang.core.errors import Problem, VorgangError
from vorgang.core.event_types import is_file
from vorgang.core.exact_json import Data
from vorgang.core.steps import Process
from vorgang.engine.context import Context
from vorgang.intake.teach import supervised_agent
from vorgang.stores import verdicts
from vorgang.supervision import labels

MOST = 200  # the latest so many are saved


async def _given(context: Context, verdict: Verdict, process: Process) -> list[Data] | None:
    """Returns the outside events that have led to the question, or None if a bench case could not submit them."""
    [case] = await context.store.load([verdict.case])
    before = next((event.version for event in case.events if event.id == verdict.id), None)
    events = (
        [(e.type, e.data) for e in case.as_of(before).events if e.origin == "outside"] if before else verdict.question
    )
    for name, data in events:
        event_type = process.type(name)
        has_files = any(is_file(leaf.schema) for leaf in event_type.leaves(data))
        if has_files or not event_type.outside or event_type.errors(data):
            return None
    return [{name: data} for name, data in events]


async def save(context: Context, folder: Path, step: str) -> Data:
    """Writes the cases into one new file under cases/. Returns its name, and how many were saved and left out."""
    process = await context.definitions.newest()
    agent = supervised_agent(process, step)
    stored = await context.store.read(verdicts.newest, agent.names[0], MOST, "truth <> '{}'")
    cases = []
    for verdict in (row.verdict for row in stored if row.verdict.truth[labels.TYPE] in agent.writes):
        if given := await _given(context, verdict, process):
            fields = {name: value for name, value in verdict.truth.items() if name != labels.TYPE}
            name = f"{agent.name} {verdict.id[:10]}"
            at = verdict.time.astimezone(context.settings.timezone).isoformat(timespec="seconds")
            cases.append({"name": name, "at": at, "given": given, "expect": [{verdict.truth[labels.TYPE]: fields}]})
    if not cases:
        raise VorgangError(f"{agent.name} has no verdict whose case a bench could submit. Nothing was saved.")
    path = folder / f"cases/verdicts-{file_name(agent.name)}.yaml"
    try:
        path.parent.mkdir(exist_ok=True)
        path.touch(0o600, exist_ok=False)
    except OSError as error:
        raise VorgangError(Problem(f"{error.strerror}. Nothing was saved.", str(path))) from None
    try:
        path.write_bytes("\n".join([f"# {PERSONAL}", *yaml_lines(cases), ""]).encode())
        case_files.read(folder, process, context.settings)
    except (OSError, VorgangError) as error:
        path.unlink()
        raise VorgangError(f"{error}\nNothing was saved.") from None
    return {"file": f"cases/{path.name}", "saved": len(cases), "left_out": len(stored) - len(cases)}
