"""The table of step kinds. A new kind is one module beside this one, and one row here."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from vorgang.core.steps import Step
from vorgang.engine.run import Runner
from vorgang.formats.yaml import Node
from vorgang.steps import intake, lookup, person, reviewer, rule, timer
from vorgang.steps.agent import header as agent
from vorgang.steps.effect import header as effect
from vorgang.steps.header import Types


@dataclass(frozen=True, kw_only=True)
class StepKind:
    """All that is particular to one kind of step."""

    keys: tuple[str, ...]  # of the header, beside those that every step has
    required: tuple[str, ...] = ()
    outcomes: tuple[str, ...] = ("failed",)  # what `outcomes` may give a type for
    read: Callable[[dict[str, Node], Types, dict[str, Any]], Step]  # gets the header, the types and the shared fields
    runner: Callable[[], Runner] | None  # a function, so that only a worker imports what running takes


def _agent_runner() -> Runner:
    from vorgang.steps.agent.run import run_agent

    return Runner(run=run_agent, diverted=person.handed_over)


def _effect_runner() -> Runner:
    from vorgang.steps.effect import run

    return Runner(run=run.run_effect, give_up=run.give_up, begun=run.begun, touched=run.touched)


KINDS = {
    "agent": StepKind(keys=agent.KEYS, required=("writes",), read=agent.agent, runner=_agent_runner),
    "lookup": StepKind(
        keys=lookup.KEYS, required=("call", "writes"), read=lookup.read, runner=lambda: Runner(run=lookup.run_lookup)
    ),
    "reviewer": StepKind(
        keys=reviewer.KEYS,
        required=("releases", "holds"),
        read=reviewer.read,
        runner=lambda: Runner(run=reviewer.run_reviewer, give_up=reviewer.give_up),
    ),
    "person": StepKind(
        keys=person.KEYS,
        required=("writes",),
        outcomes=("failed", "expired"),
        read=person.read,
        runner=lambda: Runner(run=person.run_person),
    ),
    "timer": StepKind(
        keys=timer.KEYS, required=("writes",), read=timer.read, runner=lambda: Runner(run=timer.run_timer)
    ),
    "rule": StepKind(keys=rule.KEYS, read=rule.read, runner=lambda: Runner(run=rule.run_rule)),
    "intake": StepKind(keys=intake.KEYS, read=intake.read, runner=None),  # mail is polled beside the worker
    "effect": StepKind(
        keys=effect.KEYS,
        outcomes=("failed", "unknown", "unconfirmed", "rejected", "expired"),
        read=effect.effect,
        runner=_effect_runner,
    ),
}


def runners() -> dict[str, Runner]:
    """Returns what a worker needs to run each kind of step."""
    return {name: kind.runner() for name, kind in KINDS.items() if kind.runner}
