"""`opens`: a rule begins a new case in the commit that ends its own run, with a link both ways.

All cases that stem from one share `linked_cases` numbered keys. Each takes one, so no loop or fan of cases outgrows
the limit, however many workers open them.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from vorgang.core import audience, authors, engine_events
from vorgang.core.case import Case
from vorgang.core.change import hashed_key
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.event import files_in, new_case_id
from vorgang.core.exact_json import Data
from vorgang.core.i18n import worded
from vorgang.core.notes import Notes
from vorgang.core.outcomes import Choice
from vorgang.core.steps import Process
from vorgang.core.strands import Strands
from vorgang.engine.run import Failure, Run


def why_not_opened(name: str, process: Process) -> str | None:
    """Returns why no case may begin with this type, or None if one may."""
    if reviewer := process.released.get(name):
        return worded('Only {} or a person may write "{}", so no case can be opened with it.', reviewer.name, name)
    for step in process.steps.values():
        if any(name in gate for gate in step.only_after) or (step.supervision and name in step.writes):
            return worded(
                'A gate of {} relies on "{}", and a new case has passed none. Open it with another type.',
                step.name,
                name,
            )
    return None


def _root(case: Case) -> str:
    return str(case.events[0].notes.get("opened_by", {}).get("root", case.id))


@dataclass(frozen=True)
class Opener:
    """Adds new cases to a run's change."""

    run: Run
    free: Sequence[str]  # the keys that no linked case has taken
    files: Mapping[str, bytes]  # that go along

    def open(self, builder: ChangeBuilder, name: str, data: Data) -> None:
        run, step = self.run, self.run.step
        id = new_case_id(builder.now.astimezone(run.settings.timezone))
        facts = {"step": step.name, "case": id, "type": name}
        link = builder.append(engine_events.CASE_OPENED, facts, by=step.name, origin="engine", cause=run.trigger)
        # A new case takes the newest routing, if that can still begin so.
        is_known = name in run.newest.opened and run.newest.types[name].schema == run.process.types[name].schema
        new = ChangeBuilder(Case(id), run.newest if is_known else run.process, run.settings, builder.now)
        origin = {"case": link.case, "version": link.version, "root": _root(builder.case)}
        origin["type"] = new.change.holds[audience.KEY + id] = audience.opened_as(builder.case)
        notes = Notes(opened_by=origin | {"authors": authors.of(step, run.process, builder.case, run.trigger)})
        new.change.files = {f["sha256"]: self.files[f["sha256"]] for f in files_in(data) if f["sha256"] in self.files}
        known = (pair for event in builder.case.events for pair in event.notes.get("texts", {}).items())
        if texts := {sha256: text for sha256, text in known if sha256 in new.change.files}:
            notes["texts"] = texts
        if marks := link.notes.get("degraded"):
            notes["degraded"] = marks
        new.append(name, data, by=step.name, origin="code", cause=None, notes=notes)
        builder.change.holds[self.free[len(builder.change.linked)]] = id
        builder.change.linked.append(new.change)


def _opened_before_a_correction(run: Run) -> list[str]:
    """Returns the cases that this step has opened on values since corrected, unless a person has said to go on."""
    case, strands = run.case, Strands(run.process, run.case)
    if not (superseded := case.superseded):
        return []
    for event in case.events[case.corrections_handed_on[-1].version :]:
        if event.type == engine_events.DECIDED and (event.data["step"], event.data["decision"]) == (
            run.step.name,
            Choice.RETRY,
        ):
            return []
    links = (e for e in case.events if e.type == engine_events.CASE_OPENED and e.by == run.step.name)
    corrected = {correction.cause for correction in case.corrections_handed_on}
    # What follows a corrected event anew is another strand than what followed before, so they meet only above it.
    above = [event for event in case.ancestors([run.trigger]) if event.id in corrected]
    return [e.data["case"] for e in links if e.id in superseded and any(not strands.apart(e, one) for one in above)]


async def opener_for(run: Run, wanted: Sequence[Data]) -> Opener | Failure:
    """Returns what opens a case for each of these events' data, or why none may be opened."""
    if earlier := _opened_before_a_correction(run):
        cause = f"Before the correction, this step has opened the case {', '.join(earlier)}. No second one was opened."
        return Failure("gate", f'{cause} Correct that case, or say "retry" to open another.')
    most, store = run.limits.linked_cases, run.context.store
    keys = [hashed_key("linked case", _root(run.case), str(number)) for number in range(most)]
    taken = await store.holders(keys)
    if len(taken) + len(wanted) > most:
        cause = f"{len(taken)} cases stem from {_root(run.case)} already, {len(wanted)} more are wanted"
        return Failure("limit", f"{cause}, and linked_cases is {most}. None was opened.", limit="linked_cases")
    files = await store.files_of(run.case.id, [file["sha256"] for file in files_in(list(wanted))])
    return Opener(run, [key for key in keys if key not in taken], files)
