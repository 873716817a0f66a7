"""Steps, and the process that they make together."""

import hashlib
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any, ClassVar

from vorgang.core.engine_event_types import ENGINE_TYPES
from vorgang.core.event_types import FORMERLY, EventType, unknown_type
from vorgang.core.exact_json import Data, Json
from vorgang.core.settings import Limits
from vorgang.core.templates import Template, templates_in

Gate = tuple[str, ...]  # one of these types must be among the causes
Fills = Mapping[str, Json]  # field values, with templates in them
Templates = Iterator[tuple[Template, tuple[str, ...]]]  # each with the names that only it may use


def _each(value: object, *own_names: str) -> Templates:
    return ((template, own_names) for template in templates_in(value))


def _uses(value: object, name: str) -> bool:
    return any(use[0] == name for template in templates_in(value) for use in template.uses)


@dataclass(frozen=True, kw_only=True)
class Step:
    """What every step file says. Each kind is a subclass, and has a row in `steps/kinds.py`."""

    kind: ClassVar[str]
    rank: ClassVar[int] = 1  # within a case, the lower rank runs first
    uses_model: ClassVar[bool] = False
    calls_outside: ClassVar[bool] = False  # its work is a call through a connection
    pauses: ClassVar[bool] = False  # the case may rest here for days, and then goes on under the newest files
    merges_triggers: ClassVar[bool] = False  # without `each`, one run stands for all its triggers that are waiting
    by_person: ClassVar[bool] = False  # a person decides whether it writes, and what

    name: str
    formerly: tuple[str, ...] = ()  # its earlier names, the first one first
    file: str
    body: str
    listens: tuple[str, ...]
    joins: tuple[str, ...] = ()
    each: bool = False  # no trigger is merged into another, or replaced by it
    when: Template | None = None
    writes: tuple[str, ...] = ()
    opens: tuple[str, ...] = ()  # the types with which it begins linked cases; only a rule has any
    fills: Fills = field(default_factory=dict)
    own_limits: Mapping[str, Any] = field(default_factory=dict)
    only_after: tuple[Gate, ...] = ()
    outcomes: Mapping[str, str] = field(default_factory=dict)  # the process's own types for "failed" and the like
    lines: Mapping[str, int] = field(default_factory=dict)  # of the header's keys
    role: str | None = None  # who decides its items
    gives_back: tuple[str, ...] = ()  # if it takes the case over: the types that end that
    unless: tuple[str, ...] = ()  # the types that cancel its wait
    approval: "Approval | None" = None  # of its writing calls; only an effect makes any
    supervision: "Supervision | None" = None  # of its model's answers; only an agent has it

    @cached_property
    def names(self) -> tuple[str, ...]:
        """All names that it has had. Its verdicts are kept under the first."""
        return tuple(dict.fromkeys((*self.formerly, self.name)))

    @cached_property
    def hears(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(self.listens + self.joins))

    @property
    def merges(self) -> bool:
        """Whether one run stands for all its triggers that are waiting."""
        return self.merges_triggers and not self.each

    @property
    def periods(self) -> list[timedelta]:
        """The waits and deadlines in its header."""
        return [terms.due for terms in (self.approval, self.supervision) if terms and terms.due]

    @property
    def roles(self) -> dict[str, list[str | None]]:
        """The roles that its header names, by key."""
        approval = [self.approval.role, self.approval.overdue] if self.approval else []
        judge = self.supervision.role if self.supervision else None
        return {"role": [self.role], "approval": approval, "supervision": [judge]}

    @property
    def outputs(self) -> tuple[str, ...]:
        """Every type that it may write, with those for its outcomes."""
        return tuple(dict.fromkeys((*self.writes, *self.outcomes.values())))

    @property
    def answers(self) -> tuple[str, ...]:
        """What a person may write in its place."""
        return self.writes

    @property
    def calls(self) -> list["Call"]:
        return []

    @property
    def writing_calls(self) -> list["Call"]:
        """Those of its calls that change something outside."""
        return []

    @property
    def lane(self) -> str:
        """The model whose limit on parallel calls its runs count against, or "" for none."""
        return ""

    @property
    def routing(self) -> tuple[object, ...]:
        """What must stay equal for a case under way to follow an edited file."""
        hears = (self.listens, self.joins, self.each)
        return (self.name, self.kind, *hears, self.writes, self.opens, self.outcomes, self.only_after)

    def limits(self, general: Limits) -> Limits:
        return replace(general, **self.own_limits) if self.own_limits else general

    def fills_for(self, event_type: EventType) -> Fills:
        """Returns those `with` fields that the type has."""
        return {name: fill for name, fill in self.fills.items() if event_type.open or name in event_type.fields}

    def templates(self) -> Templates:
        """Yields every template and condition of its header, for checking."""
        return _each([self.when, self.fills])


@dataclass(frozen=True, kw_only=True)
class Example:
    """An input and the right answer to it, which a model is shown."""

    given: str | tuple[tuple[str, Data], ...]
    writes: str
    data: Data
    line: int


@dataclass(frozen=True, kw_only=True)
class Mode:
    """How a step goes on while something that it can do without is down."""

    name: str
    notice: str | None
    if_down: tuple[str, ...] = ()
    writes: tuple[str, ...] = ()
    names_its_types: bool = False  # otherwise `writes` has all of the agent's
    model: str | None = None  # in place of the agent's own; with none, `fills` make the event
    fills: Fills = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Tool:
    """A read-only MCP tool that an agent may call. `pin` has the arguments that the model cannot choose."""

    via: str
    name: str
    pin: Fills
    line: int


@dataclass(frozen=True, kw_only=True)
class Supervision:
    """What an agent promises of the answers that no person sees. The package `supervision` keeps it."""

    role: str
    accuracy: float = 0.95
    finds: tuple[tuple[str, Json, float], ...] = ()  # a field, or "" for the type; its choice; and the share
    spot_checks: float = 0.05
    due: timedelta = timedelta(days=7)  # for a spot check
    unsure: str = "model"  # who gets what the learner could answer and is not sure of: "model" or "person"


@dataclass(frozen=True, kw_only=True)
class Agent(Step):
    """Asks a model, and writes its checked answer."""

    kind = "agent"
    uses_model = True
    merges_triggers = True  # it reads the whole case anyway

    model: str = "default"
    reads: Mapping[str, tuple[str, ...] | None] | None = None  # event types, each with its fields or None for all
    constants: tuple[Decimal | date | str, ...] = ()
    examples: tuple[Example, ...] = ()
    accept: Mapping[str, Template] = field(default_factory=dict)  # by written type
    degraded: Mode | None = None
    tools: tuple[Tool, ...] = ()

    @property
    def calls(self) -> list["Call"]:
        return [Call(form="mcp", via=tool.via, fields={"tool": tool.name}, line=tool.line) for tool in self.tools]

    def templates(self) -> Templates:
        yield from super().templates()
        yield from _each(list(self.accept.values()), "answer")
        yield from _each([self.degraded and self.degraded.fills, [tool.pin for tool in self.tools]])

    @property
    def lane(self) -> str:
        return self.model


@dataclass(frozen=True, kw_only=True)
class Reviewer(Step):
    """Has a model release or hold a draft. `writes` is the released type, then the held one."""

    kind = "reviewer"
    uses_model = True

    model: str
    examples: tuple[Example, ...]

    @property
    def lane(self) -> str:
        return self.model

    @property
    def answers(self) -> tuple[str, ...]:
        return self.writes[:1]


@dataclass(frozen=True, kw_only=True)
class Person(Step):
    """Opens a task in the inbox."""

    kind = "person"
    by_person = True
    pauses = True
    rank = 0  # with the rules: a takeover must begin before any model's turn

    due: timedelta | None
    overdue: str | None = None  # the role to which its task goes on at the deadline

    @property
    def periods(self) -> list[timedelta]:
        return [self.due] if self.due else []

    @property
    def roles(self) -> dict[str, list[str | None]]:
        return super().roles | {"overdue": [self.overdue]}

    @property
    def routing(self) -> tuple[object, ...]:
        return (*super().routing, self.gives_back)


@dataclass(frozen=True, kw_only=True)
class Timer(Step):
    """Writes its event after a wait, or on a date."""

    kind = "timer"
    pauses = True
    merges_triggers = True  # a new trigger starts it again

    wait: timedelta
    until: Template | None
    ties: Mapping[str, Template] = field(default_factory=dict)  # by `unless` type: which such events are this trigger's

    @property
    def periods(self) -> list[timedelta]:
        return [self.wait]

    def templates(self) -> Templates:
        yield from super().templates()
        yield from _each(self.until)
        yield from _each(self.ties, "answer")


@dataclass(frozen=True, kw_only=True)
class Document(Step):
    """Makes a PDF: a letter from its body, or a form that it fills in."""

    kind = "document"

    target: str  # the field that gets the PDF
    file_name: Template
    text: Template | None = None
    address: Template | None = None
    letterhead: str | None = None
    form: str | None = None
    form_fields: Fills = field(default_factory=dict)

    def templates(self) -> Templates:
        yield from super().templates()
        yield from _each([self.file_name, self.text, self.address, self.form_fields])


@dataclass(frozen=True, kw_only=True)
class Intake(Step):
    """Turns mail into events. It listens to nothing, and so never has a run."""

    kind = "intake"

    via: str | None
    new: str | None
    reply: str | None
    staff: tuple[str, ...] = ()  # our own addresses and domains

    def templates(self) -> Templates:
        return _each(self.fills, "mail")


@dataclass(frozen=True, kw_only=True)
class Branch:
    when: Template | None
    writes: str
    fills: Fills
    line: int
    opens: bool = False  # its event begins a linked case


@dataclass(frozen=True, kw_only=True)
class Rule(Step):
    """Writes the event of the first branch whose condition holds."""

    kind = "rule"
    rank = 0

    branches: tuple[Branch, ...]
    for_each: Template | None = None

    @property
    def routing(self) -> tuple[object, ...]:
        return (*super().routing, bool(self.for_each))

    def fills_for(self, event_type: EventType) -> Fills:
        """Returns the `with` fields on which all branches that write the type agree."""
        first, *others = [branch.fills for branch in self.branches if branch.writes == event_type.name] or [{}]
        return {name: fill for name, fill in first.items() if all(other.get(name) == fill for other in others)}

    def templates(self) -> Templates:
        own = ["entry"] if self.for_each else []
        yield from _each([self.when, self.for_each])
        yield from _each([self.fills, *([branch.when, branch.fills] for branch in self.branches)], *own)


@dataclass(frozen=True, kw_only=True)
class Call:
    """A request to the outside, with its templates not yet filled."""

    form: str  # "mail", "http", "mcp" or "python"
    via: str | None
    fields: Fills
    line: int = field(compare=False)


@dataclass(frozen=True, kw_only=True)
class Lookup(Step):
    """Reads from the outside, with no model."""

    kind = "lookup"
    calls_outside = True

    call: Call
    accept: Template | None
    otherwise: str | None
    degraded: Mode | None

    @property
    def calls(self) -> list[Call]:
        return [self.call]

    def fills_otherwise(self, event_type: EventType) -> Fills:
        """Returns the `with` fields that need no result, since a refused result may be somebody else's."""
        return {name: fill for name, fill in self.fills_for(event_type).items() if not _uses(fill, "result")}

    def templates(self) -> Templates:
        yield from _each([self.when, self.call.fields])
        yield from _each([self.accept, self.fills], "result")


@dataclass(frozen=True, kw_only=True)
class Verify:
    """A read-back: the call and the condition that show whether an operation has happened."""

    call: Call
    expect: Template
    within: timedelta
    after: timedelta


@dataclass(frozen=True, kw_only=True)
class Operation:
    """One writing call, and how to deal with it."""

    call: Call
    repeat: str
    exists: Template | None = None
    verify: Verify | None = None
    line: int = 0  # of `repeat`


@dataclass(frozen=True, kw_only=True)
class Part:
    """One of an effect's operations, with the counter-action that takes it back."""

    name: str  # "" for the one part of a plain effect
    when: Template | None
    do: Operation
    undo: Operation | None
    line: int

    @property
    def needs_results(self) -> bool:
        return _uses([self.when, self.do.call.fields], "parts")


@dataclass(frozen=True, kw_only=True)
class Approval:
    """Who must approve an effect's calls, when, and by when. `steps/effect/approval.py` enforces it."""

    role: str | None = None
    when: Template | None = None
    due: timedelta | None = None
    overdue: str | None = None  # the role to which it goes on at the deadline, in place of expiring
    people: int | None = None  # that many different ones, of whom none has written the values. None: any one


@dataclass(frozen=True, kw_only=True)
class Effect(Step):
    """Changes something outside, at most once."""

    kind = "effect"
    calls_outside = True

    parts: tuple[Part, ...]
    once_per: Template | None = None
    reply: str | None = None  # the type of the replies to its mails, in place of the intake's

    @property
    def routing(self) -> tuple[object, ...]:
        # An action under way must not lose a part, its read-back or its approval.
        return (
            *super().routing,
            self.approval,
            [(part.name, bool(part.do.verify), bool(part.undo)) for part in self.parts],
        )

    @property
    def operations(self) -> list[Operation]:
        return [operation for part in self.parts for operation in (part.do, part.undo) if operation]

    @property
    def writing_calls(self) -> list[Call]:
        return [operation.call for operation in self.operations]

    @property
    def calls(self) -> list[Call]:
        return self.writing_calls + [operation.verify.call for operation in self.operations if operation.verify]

    def templates(self) -> Templates:
        yield from _each([self.when, self.once_per, self.approval and self.approval.when])
        yield from _each([[part.when, part.do.call.fields] for part in self.parts], "action", "parts")
        later: list[object] = [self.fills, *(part.undo.call.fields for part in self.parts if part.undo)]
        for operation in self.operations:
            verify = operation.verify
            later += [operation.exists, verify and [verify.call.fields, verify.expect]]
        yield from _each(later, "action", "parts", "result", "verified")


@dataclass(frozen=True, kw_only=True)
class Process:
    """One set of definitions: the event types and steps of a folder at one moment."""

    id: str
    files: Mapping[str, str]
    declared: Mapping[str, EventType]
    steps: Mapping[str, Step]

    @cached_property
    def types(self) -> Mapping[str, EventType]:
        return {**self.declared, **ENGINE_TYPES}

    @cached_property
    def sensitive(self) -> frozenset[str]:
        """The names of all fields that are marked so, at any depth."""

        def marked(schema: Json) -> Iterator[str]:
            for key, below in schema.items() if isinstance(schema, dict) else enumerate(schema):
                if isinstance(below, dict | list):
                    if isinstance(below, dict) and below.get("x-sensitive"):
                        yield str(key)
                    yield from marked(below)

        return frozenset(name for event_type in self.declared.values() for name in marked(event_type.schema))

    @cached_property
    def has_renames(self) -> bool:
        """Whether an event type or a field has had another name."""
        fields = (field for one in self.declared.values() for field in one.fields.values() if isinstance(field, dict))
        return any(one.formerly for one in self.declared.values()) or any(FORMERLY in field for field in fields)

    def names_of(self, step: str) -> tuple[str, ...]:
        """Returns all names that the step of this name has had."""
        return self.steps[step].names if step in self.steps else (step,)

    @cached_property
    def released(self) -> Mapping[str, Reviewer]:
        """The reviewers, by the type that each releases."""
        return {step.writes[0]: step for step in self.steps.values() if isinstance(step, Reviewer)}

    @cached_property
    def intakes(self) -> list[Intake]:
        return [step for step in self.steps.values() if isinstance(step, Intake)]

    @property
    def roles(self) -> list[str]:
        return sorted({role for step in self.steps.values() for named in step.roles.values() for role in named if role})

    @cached_property
    def opened(self) -> frozenset[str]:
        """The types with which a linked case can begin."""
        return frozenset(name for step in self.steps.values() for name in step.opens)

    @cached_property
    def several(self) -> Mapping[str, tuple[str, ...]]:
        """The types of which a case has several, each with the steps that tell them apart. See `strands`."""
        found: dict[str, tuple[str, ...]] = {}
        for step in self.steps.values():
            made = step.writes if isinstance(step, Rule) and step.for_each else ()
            for name in (*(step.listens if step.each else ()), *made):
                # A rule can have both keys, and its entries are then apart within each of its triggers.
                found[name] = (*found.get(name, ()), f"{step.name} entry" if name in made else step.name)
        return found

    def version_of(self, step: Step) -> str:
        """Returns a short hash that changes with the step's own file, and with no other."""
        return hashlib.sha256(self.files[step.file].encode()).hexdigest()[:8]

    def type(self, name: str) -> EventType:
        return self.types.get(name) or unknown_type(name)

    @cached_property
    def _listeners(self) -> Mapping[str, tuple[Step, ...]]:
        return {name: tuple(step for step in self.steps.values() if name in step.hears) for name in self.types}

    @cached_property
    def prepared(self) -> dict[object, Any]:
        """A cache for what follows from these files alone and is needed on every run, such as a prompt's opening."""
        return {}

    @cached_property
    def cancelled_by(self) -> Mapping[str, Mapping[str, Timer]]:
        """For each event type, the timers that it cancels, by name."""
        timers = [step for step in self.steps.values() if isinstance(step, Timer)]
        ending = {name for timer in timers for name in timer.unless}
        return {name: {own: t for t in timers if name in t.unless for own in t.names} for name in ending}

    def listeners(self, name: str) -> tuple[Step, ...]:
        return self._listeners.get(name, ())

    @cached_property
    def routing(self) -> tuple[object, ...]:
        """Equal for two sets that differ only in wording, conditions and templates."""
        types = {name: (event_type.schema, event_type.final) for name, event_type in self.declared.items()}
        return (types, {name: step.routing for name, step in self.steps.items()})
