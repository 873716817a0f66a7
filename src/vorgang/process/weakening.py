"""Finds the gates that one version of a process has and another lacks. What it cannot prove as strict, it reports."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from decimal import Decimal

from vorgang.core import gates
from vorgang.core.i18n import Message
from vorgang.core.steps import Approval, Effect, Person, Process, Reviewer, Step, Supervision
from vorgang.core.templates import Template
from vorgang.stores.definitions import RemovedGate

_Losses = Iterator[tuple[str, Message]]  # each with the gate's name
_THRESHOLD = re.compile(r"(?P<value>[\w.]+) ?(?P<sign>>=?) ?(?P<limit>\d+(\.\d+)?)")


def removed(before: Process, after: Process, now: datetime) -> list[RemovedGate]:
    """Returns each gate of `before` that `after` lacks, or has in a form that may let more pass."""
    found: dict[tuple[str, str], Message] = {}
    for old in before.steps.values():
        successors = _successors(old, before, after)
        losses = [loss for new in successors for loss in _of_step(old, new)]
        for gate, message in (*losses, *_as_gate(old, successors, before, after)):
            found.setdefault((old.name, gate), message)
    return [
        RemovedGate(step=step, gate=gate, message=message, definition=before.id, time=now)
        for (step, gate), message in found.items()
    ]


def _successors(old: Step, before: Process, after: Process) -> list[Step]:
    """Returns the steps that do this one's work afterwards. If none clearly does, any new one of its kind may."""
    *known, _ = gates.versions(old, before, after)
    return known or [step for step in after.steps.values() if step.name not in before.steps and step.kind == old.kind]


def _of_step(old: Step, new: Step) -> _Losses:
    # A step that writes nothing outside any more has no use for these two.
    if isinstance(old, Effect) and isinstance(new, Effect):
        if old.approval:
            yield from _of_approval(new.name, old.approval, new.approval)
        if old.once_per and old.once_per != new.once_per:
            message = Message('{} is no longer done only once for each "{}".')
            yield "once_per", message.of(new.name, _spelled(old.once_per))
    # A gate is passed by any one of its types, so fewer types are stricter.
    if lost := [gate for gate in old.only_after if not any(set(other) <= set(gate) for other in new.only_after)]:
        types = ", ".join(" / ".join(gate) for gate in lost)
        yield "only_after", Message('{} no longer runs only after "{}".').of(new.name, types)
    if old.supervision and not _keeps(old.supervision, new.supervision):
        yield "supervision", Message("{} is no longer supervised as closely.").of(new.name)
    goes_on = isinstance(old, Person) and isinstance(new, Person) and new.overdue not in (None, old.overdue)
    if old.role and (old.role != new.role or goes_on):
        yield "role", Message('The items of {} are no longer reserved for the role "{}".').of(new.name, old.role)


def _keeps(old: Supervision, new: Supervision | None) -> bool:
    if new is None or new.role != old.role or new.due > old.due:
        return False
    finds = all(any(one[:2] == other[:2] and other[2] >= one[2] for other in new.finds) for one in old.finds)
    return finds and new.accuracy >= old.accuracy and new.spot_checks >= old.spot_checks


def _of_approval(step: str, old: Approval, new: Approval | None) -> _Losses:
    if new is None:
        yield "approval", Message("{} no longer needs an approval.").of(step)
        return
    if (old.people or 0) > (new.people or 0):
        yield "approval people", Message("The approval of {} takes fewer people.").of(step)
    if old.role and (old.role != new.role or new.overdue not in (None, old.overdue)):
        yield "approval role", Message('The approval of {} is no longer reserved for the role "{}".').of(step, old.role)
    if new.when and not (old.when and _covers(new.when, old.when)):
        yield "approval condition", Message('{} needs an approval only if "{}".').of(step, _spelled(new.when))


def _spelled(template: Template) -> str:
    """Returns a template for a message, with no braces if it is one expression."""
    source = " ".join(template.source.split())
    return source[2:-2].strip() if re.fullmatch(r"\{\{[^{}]*\}\}", source) else source


def _covers(new: Template, old: Template) -> bool:
    """Whether `new` surely holds whenever `old` does: it is the same, or has a lower threshold for the same value."""
    was, now = (_THRESHOLD.fullmatch(_spelled(condition)) for condition in (old, new))
    if was and now and was["value"] == now["value"]:
        return (Decimal(now["limit"]), now["sign"] == ">") <= (Decimal(was["limit"]), was["sign"] == ">")
    return _spelled(new) == _spelled(old)


def _as_gate(old: Step, successors: Sequence[Step], before: Process, after: Process) -> _Losses:
    """A reviewer, a person's task or a supervised agent is a gate itself.

    It is lost if it goes, or if an effect gets a way round it.
    """
    if not (isinstance(old, Reviewer) or old.by_person or old.supervision):
        return
    if not (same_kind := {step.name for step in successors if step.kind == old.kind}):
        message = Message("The task {} is gone.") if old.by_person else Message("The reviewer {} is gone.")
        yield old.kind, (Message("{} is no longer supervised as closely.") if old.supervision else message).of(old.name)
        return
    behind = [step for step in before.steps.values() if step.writing_calls]
    open_before, open_after = _reached(before, {old.name}), _reached(after, same_kind)
    exposed = {new.name for step in behind if step.name not in open_before for new in _successors(step, before, after)}
    if names := sorted(exposed & open_after):
        yield old.kind, Message("{} could be reached without passing this gate: {}.").of(", ".join(names), old.name)


def _reached(process: Process, without: set[str]) -> set[str]:
    """Returns the steps that can run although the steps in `without` write nothing."""
    waiting = [name for name, kind in process.types.items() if kind.outside or name not in process.declared]
    waiting += [name for intake in process.intakes for name in intake.outputs]
    written, reached = set[str](), set[str]()
    while waiting:
        written.add(name := waiting.pop())
        for step in process.listeners(name):
            can_run = written.issuperset(step.joins) and not written.isdisjoint(step.listens)
            if can_run and step.name not in reached and step.name not in without:
                reached.add(step.name)
                waiting += (*step.outputs, *step.opens)
    return reached
