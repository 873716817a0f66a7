"""The table of step kinds. A new kind is one module beside this one, and one row here."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from vorgang.core.errors import Problem
from vorgang.core.i18n import Message
from vorgang.core.settings import Settings
from vorgang.core.steps import Process, Step
from vorgang.engine.run import Runner
from vorgang.formats.keys import Key
from vorgang.formats.yaml import Node
from vorgang.steps import document, header, intake, lookup, person, reviewer, rule, timer
from vorgang.steps.agent import header as agent
from vorgang.steps.display import Description, Starter
from vorgang.steps.effect import checks as effect_checks
from vorgang.steps.effect import header as effect
from vorgang.steps.header import Types

SHARED = {
    "name": Key("line", Message("Name")),
    "kind": Key("line", Message("Kind")),
    "listens": Key("types", Message("Runs after")),
    "role": Key("role", Message("Who is responsible"), hint=Message("The role that gets its tasks and failures.")),
    "joins": Key("types", Message("First waits until all of these are there")),
    "each": Key("flag", Message("Deals with each of several by itself")),
    "when": Key("condition", Message("Only if")),
    "limits": Key("other", Message("Limits")),
    "with": header.WITH,
    "outcomes": Key("block", Message("Events for what goes wrong")),
    "only_after": Key("types", Message("Never runs unless these have come before")),
    "formerly": Key("lines", Message("Earlier names")),
}
_WRITES, _NOTES = Message("When {0} arrives, it writes {1}."), Message("Notes")
_OUTCOMES = {
    "failed": Message("If it fails"),
    "unknown": Message("If the outcome is unknown"),
    "unconfirmed": Message("If it is not confirmed"),
    "rejected": Message("If it is rejected"),
    "expired": Message("If its deadline passes"),
}


@dataclass(frozen=True, kw_only=True)
class StepKind:
    """All that is particular to one kind of step."""

    title: Message
    keys: Mapping[str, Key]  # of the header, beside those that every step has
    does: Message = _WRITES  # gets what it listens to, and what it writes
    body: Message = _NOTES  # what the text below the header is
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

    @cached_property
    def all_keys(self) -> dict[str, Key]:
        """Every key that its header may have, in the order of its form."""
        outcomes = {outcome: Key("type", _OUTCOMES[outcome]) for outcome in self.outcomes}
        shared = SHARED | {"outcomes": replace(SHARED["outcomes"], keys=outcomes)}
        keys = {name: shared[name] for name in ("name", "kind", "listens", "when")} | dict(self.keys) | shared
        return {name: key for name, key in keys.items() if name not in self.refused}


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
        does=Message("When {0} arrives, the agent reads the case and writes {1}."),
        body=Message("Instruction"),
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
        does=Message("When {0} arrives, it asks another system and writes {1}."),
        required=("call", "writes"),
        read=lookup.read,
        runner=lambda: Runner(run=lookup.run_lookup),
        describe=lookup.describe,
        starter=lookup.STARTER,
    ),
    "reviewer": StepKind(
        title=Message("Review"),
        keys=reviewer.KEYS,
        does=Message("When {0} arrives, a model reviews that draft and writes {1}."),
        body=Message("Instruction"),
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
        does=Message("When {0} arrives, a person gets a task and answers with {1}."),
        body=Message("Instruction"),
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
        does=Message("When {0} arrives, a deadline begins, at whose end it writes {1}."),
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
        does=Message("When {0} arrives, it makes a PDF and writes {1}."),
        body=Message("The letter"),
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
        does=Message("{0}It turns each mail that comes in into {1}."),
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
        does=Message("When {0} arrives, it sends something out and then writes {1}."),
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
