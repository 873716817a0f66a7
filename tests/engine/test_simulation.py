"""A short run of the simulation, and proof that it can fail. `benchmarks/simulation.py` is the long one."""

from collections import Counter

import pytest

from support.simulation.promises import Broken
from support.simulation.run import play
from support.simulation.several import Several
from vorgang.core import action_history, corrections, stalls, steps, strands
from vorgang.inbox.decision import Decision
from vorgang.steps.effect import approval


async def test_the_promises_hold_through_generated_processes():
    reached = Counter()
    for seed in range(1, 7):
        reached += await play(seed, 150)
    assert {"vorgang.approval_requested", "vorgang.effect_unknown", "vorgang.reopened", "vorgang.task_opened"} <= {
        *reached
    }


async def test_the_promises_hold_on_postgresql(postgres):
    assert (await play(7, 100, postgres.database()))["vorgang.effect_started"]


@pytest.mark.parametrize(
    ("module", "name", "fault", "caught"),
    [
        (approval, "may_send", lambda *_: True, "nobody has approved"),
        (Decision, "require_role", lambda *_: None, "without its role"),
        (corrections, "void_as_gates", lambda *_: set(), "on its amount"),
        (stalls, "stall_of", lambda *_: None, "nobody is told"),
    ],
)
async def test_a_fault_that_is_put_in_on_purpose_is_caught_with_its_seed(monkeypatch, module, name, fault, caught):
    monkeypatch.setattr(module, name, fault)
    with pytest.raises(Broken, match=rf"Seed \d+, move \d+: .*{caught}"):
        for seed in range(1, 30):
            await play(seed, 200)


async def test_the_promises_hold_for_several_of_a_kind():
    reached = Counter()
    for seed in range(1, 5):
        reached += await play(seed, 200, kind=Several)
    assert {"Paid", "Linked", "Own", "Cover", "Read", "Wait", "vorgang.passed_on"} <= {*reached}


@pytest.mark.parametrize(
    ("owner", "name", "fault", "caught"),
    [
        (steps.Step, "merges", property(lambda step: step.merges_triggers), "no event, no item and no work"),
        (strands.Strands, "apart", lambda *_: False, "another's check"),
        (action_history.Consent, "people", 1, "without two people"),
    ],
)
async def test_a_fault_among_several_is_caught(monkeypatch, owner, name, fault, caught):
    monkeypatch.setattr(owner, name, fault)
    with pytest.raises(Broken, match=caught):
        for seed in range(1, 30):
            await play(seed, 120, kind=Several)
