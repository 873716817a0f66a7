"""What is protected from editors: the gates, the fields that gates and calls read, and the gates before each call."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product

from vorgang.core.steps import Agent, Effect, Lookup, Person, Process, Reviewer, Rule, Step, Timer
from vorgang.core.templates import Template, templates_in
from vorgang.editor.template_safety import ALL, THERE, Field, fields_read, fillings, looks_for_words

Way = frozenset[tuple[str, str]]  # the gates that were passed, each with the type that it wrote
# The kinds that need not be gates. Listed by class, so that a new kind of step is closed to editors.
_OPEN_KINDS = (Agent, Rule, Timer)


def reached(process: Process, first: Iterable[Step], through: tuple[type[Step], ...] = (Step,)) -> dict[str, Step]:
    """Returns these steps and all that can follow them, nearest first. The way goes on only at the kinds `through`."""
    found = {step.name: step for step in first}
    queue = list(found.values())
    for step in queue:
        for name in step.outputs if isinstance(step, through) else ():
            new = {listener.name: listener for listener in process.listeners(name) if listener.name not in found}
            found |= new
            queue += new.values()
    return found


class Protection:
    """The gates of a process, as docs/editor.md defines them, and the fields that gates and calls read ("watched")."""

    def __init__(self, process: Process) -> None:
        self.process = process
        self.gates: set[str] = set()  # steps whose header is an admin's
        self.watched: set[Field] = set()
        self.steering: set[Field] = set()  # the watched ones, less those that are only the words of a mail
        self._seen: set[tuple[Field, bool]] = set()
        self._writers: dict[str, list[Step]] = defaultdict(list)
        for step in process.steps.values():
            for name in dict.fromkeys(step.outputs):
                self._writers[name].append(step)
        self._before_effect = self._leading_to(Effect, through=(Rule, Lookup, Timer))
        self._before_person = self._leading_to(Person, through=(Rule, Lookup))
        for step in process.steps.values():
            self._watch([(name, THERE) for gate in step.only_after for name in gate])
            if step.supervision:
                self._add_gate(step)
            elif isinstance(step, Agent):
                self._follow(self.conditions(step), step)
            elif not isinstance(step, _OPEN_KINDS) or self._acts_as_gate(step):
                self._add_gate(step)

    def _leading_to(self, kind: type[Step], through: tuple[type[Step], ...]) -> set[str]:
        """Returns the steps that a step of this kind can follow, with only the kinds `through` in between."""
        found: set[str] = set()
        queue = [step for step in self.process.steps.values() if isinstance(step, kind)]
        for step in queue:
            for writer in (writer for name in step.hears for writer in self.writers(name)):
                if writer.name not in found and isinstance(writer, through):
                    queue.append(writer)
                found.add(writer.name)
        return found

    def _acts_as_gate(self, step: Step) -> bool:
        """Whether it leads to an effect or a person with no model in between, looks for words, or opens a case."""
        if step.opens:
            return True
        hands_over = step.name in self._before_person and not isinstance(step, Timer)
        return step.name in self._before_effect or hands_over or any(looks_for_words(t) for t, _ in step.templates())

    def conditions(self, agent: Agent) -> list[Template]:
        """Returns the templates that hold an agent in check."""
        when = agent.when if agent.when and (agent.tools or self._acts_as_gate(agent)) else None
        return list(templates_in([when, agent.accept, [tool.pin for tool in agent.tools]]))

    def _add_gate(self, step: Step) -> None:
        if step.name in self.gates:
            return
        self.gates.add(step.name)
        mails = [call.fields for call in step.calls if call.form == "mail"]
        words = {id(t) for t in templates_in([[mail.get("subject"), mail.get("text")] for mail in mails])}
        for template, _ in step.templates():
            self._follow([template], step, steering=id(template) not in words)

    def _follow(self, templates: Iterable[Template], step: Step, steering: bool = True) -> None:
        for template in templates:
            self._watch(fields_read(template, step, self.process), steering)

    def _watch(self, fields: Iterable[Field], steering: bool = True) -> None:
        """Marks the fields as watched and, in turn, whatever makes their values."""
        for name, field in fields:
            if ((name, field), steering) in self._seen:
                continue
            self._seen.add(((name, field), steering))
            self.watched.add((name, field))
            if steering:
                self.steering.add((name, field))
            for writer in self.writers(name):
                if isinstance(writer, Reviewer) and steering and field != THERE:  # it copies, and judges only words
                    self._watch([(reviewed, field) for reviewed in writer.hears])
                elif isinstance(writer, Agent) and field != THERE:
                    self._follow(templates_in(self.fills(writer, name, field)), writer, steering)
                else:
                    self._add_gate(writer)

    @staticmethod
    def fills(step: Step, name: str, field: str) -> list[dict[str, object]]:
        """Returns the templates with which the step fills this field, for each way in which it writes the type."""
        return [{k: v for k, v in fills.items() if field in (k, ALL)} for fills in fillings(step, name)]

    def writers(self, name: str) -> list[Step]:
        return self._writers.get(name, [])

    def protects(self, step: Step) -> bool:
        """Whether the step is protected: removing or renaming it would take a gate or a condition away."""
        return step.name in self.gates or bool(step.only_after or (isinstance(step, Agent) and self.conditions(step)))

    def reserved(self, name: str, by: Step) -> bool:
        """Whether it takes an admin to make `by` a further writer of this type."""
        writers, steps = self.writers(name), self.process.steps.values()
        by_hand = bool(writers) and all(isinstance(writer, Person) for writer in writers)
        return (
            self.process.type(name).outside
            or name in self.process.opened
            or any(name == watched for watched, _ in self.watched)
            or any(listener.calls for listener in self.process.listeners(name))
            or any(writer.supervision or not isinstance(writer, (*_OPEN_KINDS, Person)) for writer in writers)
            or any(name in step.gives_back for step in steps)
            or (by_hand and not isinstance(by, Person))
        )

    def _passed(self, name: str, written: str) -> Way:
        step = self.process.steps.get(name)
        if isinstance(step, Lookup):
            checks = bool(step.when) or (bool(step.accept) and written != step.otherwise)
        elif isinstance(step, Agent) and name not in self.gates:
            checks = written in step.accept or bool(step.only_after) or step.when in self.conditions(step)
        else:
            checks = step is not None and self.protects(step)
        return frozenset([(name, written)] if checks else [])

    def ways(self, process: Process) -> dict[str, set[Way]]:
        """Returns, for each step of that process, the least sets of our gates by which it is reached."""
        sources = [name for name, event_type in process.types.items() if event_type.outside or event_type.line is None]
        sources += process.opened
        to_type: dict[str, set[Way]] = {name: {frozenset()} if name in sources else set() for name in process.types}
        to_step: dict[str, set[Way]] = {}
        known = None
        while known != to_type:
            known = dict(to_type)
            for step in process.steps.values():
                ways = _least(way for name in step.listens for way in to_type[name])
                for name in step.joins:
                    ways = _least(one | other for one, other in product(ways, to_type[name]))
                to_step[step.name] = ways
                for name in step.outputs:
                    to_type[name] = _least([*to_type[name], *(way | self._passed(step.name, name) for way in ways)])
        return to_step

    def repeating(self) -> Iterator[Step]:
        """Yields the steps that can wake themselves with no person in between."""
        automatic = tuple({type(step) for step in self.process.steps.values()} - {Person})
        for step in (step for step in self.process.steps.values() if isinstance(step, automatic)):
            loop = [one for one in reached(self.process, [step], automatic).values() if isinstance(one, automatic)]
            if any(name in step.hears for one in loop for name in one.outputs):
                yield step


def _least(ways: Iterable[Way]) -> set[Way]:
    found = set(ways)
    return {way for way in found if not any(other < way for other in found)}
