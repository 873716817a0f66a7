"""Changes as the engine hands them to a store."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta
from decimal import Decimal

from support.folders import EVENTS, READER, step
from vorgang.core.case import Case
from vorgang.core.change import Change, RunRecord
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.ledger import ModelCall
from vorgang.core.outcomes import RunEnd
from vorgang.core.settings import Settings
from vorgang.process import loading

RULE = step("kind: rule\nlistens: Asked\nwrites: Read")
PROCESS = loading.load({"events.yaml": EVENTS, "b.md": step(READER), "a.md": step(READER), "z.md": RULE})
LEASE, ROOM = timedelta(seconds=30), {"": 10, "default": 10}
NOW = datetime(2026, 3, 5, 9, tzinfo=UTC)  # where the `clock` fixture starts


def asked(case, text="a", **more):
    """An outside event, with a row for each of three steps."""
    draft = ChangeBuilder(Case(case) if isinstance(case, str) else case, PROCESS, Settings(), NOW)
    draft.append("Asked", {"text": text}, by="outside", origin="outside", cause=None, notes={"n": Decimal("0.10")})
    return replace(draft.change, **more)


def finished(work, **more):
    names = dict.fromkeys(("step", "correlation", "definition"), "x") | {"end": RunEnd.GOAL_REACHED}
    record = RunRecord(id=work.id, case=work.case, trigger=1, started=NOW, seconds=0.1, trajectory=[], **names)
    return Change(case=work.case, expected=None, fence=work, dequeue=[work.id], record=record, **more)


def model_call(id, case, cost):
    names = dict.fromkeys(("run", "step", "definition", "correlation", "model"), "x")
    return ModelCall(id=id, case=case, repair=0, version=1, started=NOW, day=NOW.date(), cost=Decimal(cost), **names)
