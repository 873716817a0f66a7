"""What guards a process: its gates, the fields that they and its calls go by, and the gates on each way to a call."""

from collections.abc import Iterable, Iterator
from itertools import product

from vorgang.core.editing import formulas
from vorgang.core.editing.formulas import ALL, THERE, Field
from vorgang.core.steps import Agent, Effect, Lookup, Person, Process, Reviewer, Rule, Step, Timer
from vorgang.core.templates import Template, templates_in

Way = frozenset[tuple[str, str]]  # the gates that were passed, each with the type that it wrote


def _ahead(process: Process, step: Step, through: tuple[type[Step], ...]) -> list[Step]:
    found = [step]
    for one in found:
        if one is step or isinstance(one, through):
            found += {s.name: s for name in one.outputs for s in process.listeners(name) if s not in found}.values()
    return found[1:]


def _decides(process: Process, step: Step) -> bool:
    """With no model in between, it leads to an effect or hands over to a person."""
    acts = any(isinstance(one, Effect) for one in _ahead(process, step, (Rule, Lookup, Timer)))
    hands_over = any(isinstance(one, Person) for one in _ahead(process, step, (Rule, Lookup)))
    return acts or (hands_over and not isinstance(step, Timer))


class Guards:
    def __init__(self, process: Process) -> None:
        self.process = process
        self.gates: set[str] = set()  # steps whose header is an admin's
        self.watched: set[Field] = set()
        self.steering: set[Field] = set()  # the watched ones, less those that are only the words of a mail
        self._seen: set[tuple[Field, bool]] = set()
        for step in process.steps.values():
            self._watch([(name, THERE) for gate in step.only_after for name in gate])
            if not isinstance(step, Agent | Rule | Timer) or (not isinstance(step, Agent) and self._hard(step)):
                self._close(step)
            elif isinstance(step, Agent):
                self._follow(self.conditions(step), step)

    def _hard(self, step: Step) -> bool:
        return _decides(self.process, step) or any(map(formulas.looks_for_words, (t for t, _ in step.templates())))

    def conditions(self, agent: Agent) -> list[Template]:
        """What holds an agent in check."""
        when = agent.when if agent.when and (agent.tools or self._hard(agent)) else None
        return list(templates_in([when, agent.accept, [tool.pin for tool in agent.tools]]))

    def _close(self, step: Step) -> None:
        if step.name in self.gates:
            return
        self.gates.add(step.name)
        mails = [call.fields for call in step.calls if call.form == "mail"]
        words = {id(t) for t in templates_in([[mail.get("subject"), mail.get("text")] for mail in mails])}
        for template, _ in step.templates():
            self._follow([template], step, steering=id(template) not in words)

    def _follow(self, templates: Iterable[Template], step: Step, steering: bool = True) -> None:
        for template in templates:
            self._watch(formulas.fields_read(template, step, self.process), steering)

    def _watch(self, fields: Iterable[Field], steering: bool = True) -> None:
        """Whatever makes a watched value is watched in turn."""
        for name, field in fields:
            if ((name, field), steering) in self._seen:
                continue
            self._seen.add(((name, field), steering))
            self.watched.add((name, field))
            self.steering |= {(name, field)} if steering else set()
            for writer in self.writers(name):
                if isinstance(writer, Reviewer) and steering and field != THERE:  # it copies, and judges only words
                    self._watch([(draft, field) for draft in writer.hears])
                elif isinstance(writer, Agent) and field != THERE:
                    self._follow(templates_in(self.fills(writer, name, field)), writer, steering)
                else:
                    self._close(writer)

    @staticmethod
    def fills(step: Step, name: str, field: str) -> list[dict[str, object]]:
        return [{k: v for k, v in fills.items() if field in (k, ALL)} for fills in formulas.fillings(step, name)]

    def writers(self, name: str) -> list[Step]:
        return [step for step in self.process.steps.values() if name in step.outputs]

    def keeps(self, step: Step) -> bool:
        """Removing it, or giving it another name, would take a guard away."""
        return step.name in self.gates or bool(step.only_after or (isinstance(step, Agent) and self.conditions(step)))

    def reserved(self, name: str, by: Step) -> bool:
        """No further step may write this type."""
        writers, steps = self.writers(name), self.process.steps.values()
        by_hand = bool(writers) and all(isinstance(writer, Person) for writer in writers)
        return (
            self.process.type(name).outside
            or any(name == watched for watched, _ in self.watched)
            or any(listener.calls for listener in self.process.listeners(name))
            or any(not isinstance(writer, Agent | Rule | Timer | Person) for writer in writers)
            or any(isinstance(step, Person) and name in step.gives_back for step in steps)
            or (by_hand and not isinstance(by, Person))
        )

    def _passed(self, name: str, written: str) -> Way:
        step = self.process.steps.get(name)
        if isinstance(step, Lookup):
            guarding = bool(step.when) or (bool(step.accept) and written != step.otherwise)
        elif isinstance(step, Agent) and name not in self.gates:
            guarding = written in step.accept or bool(step.only_after) or step.when in self.conditions(step)
        else:
            guarding = step is not None and self.keeps(step)
        return frozenset([(name, written)] if guarding else [])

    def ways(self, process: Process) -> dict[str, set[Way]]:
        """For each step of that process, the least sets of our gates by which it is reached."""
        sources = [name for name, kind in process.types.items() if kind.outside or kind.line is None]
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
        """The steps that can wake themselves with no person in between."""
        automatic = tuple({type(step) for step in self.process.steps.values()} - {Person})
        for step in (step for step in self.process.steps.values() if isinstance(step, automatic)):
            loop = [step, *(one for one in _ahead(self.process, step, automatic) if isinstance(one, automatic))]
            if any(name in step.hears for one in loop for name in one.outputs):
                yield step


def _least(ways: Iterable[Way]) -> set[Way]:
    found = set(ways)
    return {way for way in found if not any(other < way for other in found)}
