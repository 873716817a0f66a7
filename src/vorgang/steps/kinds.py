"""The table of step kinds. A new kind is one module beside this one, and one row here."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from vorgang.core.errors import Problem
from vorgang.core.i18n import Message
from vorgang.core.settings import Settings
from vorgang.core.steps import Process, Step
from vorgang.engine.run import Runner
from vorgang.formats.yaml import Node
from vorgang.steps import document, intake, lookup, person, reviewer, rule, timer
from vorgang.steps.agent import header as agent
from vorgang.steps.display import Description, Starter
from vorgang.steps.effect import checks as effect_checks
from vorgang.steps.effect import header as effect
from vorgang.steps.header import Types


@dataclass(frozen=True, kw_only=True)
class StepKind:
    """All that is particular to one kind of step."""

    title: Message
    keys: tuple[str, ...]  # of the header, beside those that every step has
    required: tuple[str, ...] = ()
    refused: Mapping[str, str] = field(default_factory=dict)  # keys of every other step, each with why it has none
    outcomes: tuple[str, ...] = ("failed",)  # what `outcomes` may give a type for
    read: Callable[[dict[str, Node], Types, dict[str, Any]], Step]  # gets the header, the types and the shared fields
    # What is wrong with a step that has loaded, given the other steps and the settings.
    check: Callable[[Any, Process, Settings], Iterable[Problem]] = lambda step, process, settings: ()
    runner: Callable[[], Runner] | None  # a function, so that only a worker imports what running takes
    describe: Callable[[Any], Description] = lambda step: Description()
    starter: Starter

    @property
    def listens(self) -> bool:
        """Whether events wake it."""
        return "listens" not in self.refused


def _agent_runner() -> Runner:
    from vorgang.steps.agent.run import run_agent

    return Runner(run=run_agent, diverted=person.handed_over)


def _effect_runner() -> Runner:
    from vorgang.steps.effect import run

    return Runner(run=run.run_effect, give_up=run.give_up, begun=run.begun, touched=run.touched)


KINDS = {
    "agent": StepKind(
        title=Message("Agent"),
        keys=agent.KEYS,
        required=("writes",),
        read=agent.read,
        check=agent.check,
        runner=_agent_runner,
        describe=agent.describe,
        starter=agent.STARTER,
    ),
    "lookup": StepKind(
        title=Message("Lookup"),
        keys=lookup.KEYS,
        required=("call", "writes"),
        read=lookup.read,
        runner=lambda: Runner(run=lookup.run_lookup),
        describe=lookup.describe,
        starter=lookup.STARTER,
    ),
    "reviewer": StepKind(
        title=Message("Review"),
        keys=reviewer.KEYS,
        required=("releases", "holds"),
        read=reviewer.read,
        check=reviewer.check,
        runner=lambda: Runner(run=reviewer.run_reviewer, give_up=reviewer.give_up),
        describe=reviewer.describe,
        starter=reviewer.STARTER,
    ),
    "person": StepKind(
        title=Message("Person"),
        keys=person.KEYS,
        required=("writes",),
        outcomes=("failed", "expired"),
        read=person.read,
        check=person.check,
        runner=lambda: Runner(run=person.run_person),
        describe=person.describe,
        starter=person.STARTER,
    ),
    "timer": StepKind(
        title=Message("Timer"),
        keys=timer.KEYS,
        required=("writes",),
        read=timer.read,
        runner=lambda: Runner(run=timer.run_timer),
        describe=timer.describe,
        starter=timer.STARTER,
    ),
    "rule": StepKind(
        title=Message("Rule"),
        keys=rule.KEYS,
        read=rule.read,
        check=rule.check,
        runner=lambda: Runner(run=rule.run_rule),
        describe=rule.describe,
        starter=rule.STARTER,
    ),
    "document": StepKind(
        title=Message("Document"),
        keys=document.KEYS,
        required=("writes",),
        read=document.read,
        check=document.check,
        runner=lambda: Runner(run=document.run_document),
        describe=document.describe,
        starter=document.STARTER,
    ),
    "intake": StepKind(
        title=Message("Incoming mail"),
        keys=intake.KEYS,
        refused=intake.REFUSED,
        read=intake.read,
        check=intake.check,
        runner=None,  # mail is polled beside the worker
        describe=intake.describe,
        starter=intake.STARTER,
    ),
    "effect": StepKind(
        title=Message("Effect"),
        keys=effect.KEYS,
        outcomes=("failed", "unknown", "unconfirmed", "rejected", "expired"),
        read=effect.read,
        check=effect_checks.check,
        runner=_effect_runner,
        describe=effect.describe,
        starter=effect.STARTER,
    ),
}


def runners() -> dict[str, Runner]:
    """Returns what a worker needs to run each kind of step."""
    return {name: kind.runner() for name, kind in KINDS.items() if kind.runner}
