"""Requirements: statements about all bench cases together, each with a measured value."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from vorgang.connections import calls
from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.ledger import ModelCall
from vorgang.core.outcomes import Choice, ModelOutcome
from vorgang.core.steps import Gate, Process
from vorgang.formats.yaml import Node
from vorgang.ports import Delivery
from vorgang.steps import header

_CHECKS = ("after", "leads_to", "model_calls_per_input", "approved")


@dataclass(frozen=True, kw_only=True)
class Observed:
    """What one run of a bench case left behind."""

    name: str
    tags: tuple[str, ...]
    case: Case
    calls: list[ModelCall]
    writes: list[tuple[str, Delivery, int]]  # as the stubs saw them: connection, call, and the case's version then


@dataclass(frozen=True, kw_only=True)
class Requirement:
    """One `requirement` entry. It has exactly one of `after`, `leads_to`, `most_calls` and `approved`."""

    name: str
    place: Node
    tag: str | None
    every: tuple[str, ...]
    after: tuple[Gate, ...]
    leads_to: tuple[str, ...]
    never: tuple[str, ...]
    most_calls: int | None
    approved: tuple[str, ...]


def read(node: Node, process: Process) -> Requirement:
    keys = node.keyed(("requirement", "for", "every", "never", *_CHECKS))
    if len(keys.keys() & _CHECKS) != 1 or ("every" in keys) != bool(keys.keys() & {"after", "leads_to"}):
        raise node.error(
            'A requirement has "every" with "after" or "leads_to"; or "model_calls_per_input"; or "approved".'
        )
    if "never" in keys and "leads_to" not in keys:
        raise keys["never"].error('In a requirement, "never" goes with "leads_to".')
    every, leads_to, never = (
        header.heard(keys[key], process.types) if key in keys else () for key in ("every", "leads_to", "never")
    )
    bound = keys.get("model_calls_per_input")
    return Requirement(
        name=keys["requirement"].name(),
        place=node,
        tag=keys["for"].name() if "for" in keys else None,
        every=every,
        after=header.gates(keys["after"], process.types) if "after" in keys else (),
        leads_to=leads_to,
        never=never,
        most_calls=bound.keyed(["at_most"], ["at_most"])["at_most"].integer(0) if bound else None,
        approved=keys["approved"].names() if "approved" in keys else (),
    )


def _verdicts(wanted: Requirement, case: Case) -> Iterator[bool]:
    """Yields, for each event that `every` names, whether it has the required causes or consequences."""
    for event in (event for event in case.events if event.type in wanted.every):
        if wanted.after:
            causes = {cause.type for cause in case.ancestors([event]) if cause is not event}
            yield not any(causes.isdisjoint(gate) for gate in wanted.after)
        else:
            follows = {later.type for later in case.events[event.version :] if event in case.ancestors([later])}
            yield not follows.isdisjoint(wanted.leads_to) and follows.isdisjoint(wanted.never)


def _was_approved(events: Sequence[Event], delivery: Delivery) -> bool:
    """Whether a person was shown this very call, and approved it."""
    decisions = [event.data for event in events if event.type == engine_events.DECIDED]
    granted = {decision["item"] for decision in decisions if decision["decision"] == Choice.APPROVE}
    requests = [event for event in events if event.type == engine_events.APPROVAL_REQUESTED and event.id in granted]
    shown = [call for request in requests for call in request.data["calls"]]
    return any(call["key"] == delivery.key and calls.same(call["request"], delivery.request) for call in shown)


def measure(wanted: Requirement, runs: Sequence[Observed]) -> Data:
    """Returns whether the runs meet the requirement, what was measured, and the cases that broke it."""
    runs = [run for run in runs if wanted.tag is None or wanted.tag in run.tags]
    if wanted.most_calls is not None:
        counts = []
        for run in runs:
            made = Counter(call.correlation for call in run.calls if call.outcome != ModelOutcome.UNREACHABLE)
            counts += [(run.name, made[event.correlation]) for event in run.case.events if event.origin == "outside"]
        checks = [(name, count <= wanted.most_calls) for name, count in counts]
        most = max((count for _, count in counts), default=0)
        measured = f"at most {most} model calls on each of {len(counts)} inputs"
    elif wanted.approved:
        checks = [
            (run.name, _was_approved(run.case.events[:version], delivery))
            for run in runs
            for via, delivery, version in run.writes
            if via in wanted.approved
        ]
        measured = f"{sum(not ok for _, ok in checks)} of {len(checks)} writes without approval"
    else:
        checks = [(run.name, ok) for run in runs for ok in _verdicts(wanted, run.case)]
        good = sum(ok for _, ok in checks)
        measured = f"{good} of {len(checks)} ({good / max(1, len(checks)):.0%})"
    return {
        "requirement": wanted.name,
        # With nothing to look at, it could not have failed, and so it has not passed.
        "met": all(ok for _, ok in checks) if checks else None,
        "measured": measured if checks else "not measured: it never came up",
        "checked": len(checks),
        "broken_in": list(dict.fromkeys(name for name, ok in checks if not ok)),
    }
