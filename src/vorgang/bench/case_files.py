"""Reads the bench cases and requirements of cases/*.yaml."""

from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from decimal import Decimal
from pathlib import Path

from vorgang.app.stubs import read_stub
from vorgang.bench import requirements
from vorgang.bench.requirements import Requirement
from vorgang.core.errors import Problem, VorgangError, suggest
from vorgang.core.event_types import FIELD_TYPES, is_file, main_type
from vorgang.core.exact_json import Data, dumps
from vorgang.core.settings import Settings
from vorgang.core.steps import Process
from vorgang.formats import yaml
from vorgang.formats.files import File
from vorgang.formats.yaml import Node
from vorgang.inbox.correct import Correction
from vorgang.inbox.decision import Decision
from vorgang.intake import submit
from vorgang.intake.attachments import take_files
from vorgang.process.folder import read_text
from vorgang.steps import header

Bounds = tuple[int, int | None]  # at least, and at most


@dataclass(frozen=True)
class Arrival:
    """An event that a case submits, expects or forbids."""

    type: str
    data: Data
    at: datetime | None = None  # when it happened, if that was not when it came in


@dataclass(frozen=True)
class Ruling:
    """A person's decision on the open item of a step."""

    step: str | None  # None: input that came after the case had closed
    decision: Decision
    if_open: bool = False
    about: str = ""  # a word in the item's subject, where the step has several


@dataclass(frozen=True)
class Amendment:
    """A person's correction of the latest event of a type."""

    type: str
    correction: Correction


@dataclass(frozen=True)
class Letter:
    """A mail that comes in."""

    file: File
    reply_to: str | None  # the effect whose latest mail it answers


Happening = Arrival | timedelta | Ruling | Amendment | Letter


@dataclass(frozen=True, kw_only=True)
class BenchCase:
    """One written case: what happens in it, what stands in for the outside, and what must follow."""

    name: str
    place: str
    at: datetime | None
    given: list[Happening]
    expect: list[Arrival]
    never: list[Arrival]
    count: dict[str, Bounds]
    model_calls: Bounds
    sums: dict[tuple[str, str], Decimal] = field(default_factory=dict)  # by type and field
    stubs: dict[str, Data] = field(default_factory=dict)
    down: tuple[str, ...] = ()
    tags: tuple[str, ...] = ()
    answers: dict[str, list[str]] = field(default_factory=dict)  # scripted, in place of the step's model


def read(folder: Path, process: Process, settings: Settings) -> tuple[list[BenchCase], list[Requirement]]:
    """Returns the folder's cases and requirements, checked against the process. Raises at the first mistake."""
    cases: dict[str, BenchCase] = {}
    wanted: list[Requirement] = []
    for path in sorted(folder.glob("cases/*")):
        # Editors and macOS leave hidden files beside the real one.
        if path.suffix.lower() not in (".yaml", ".yml") or path.name.startswith(("._", ".#", "~$")):
            continue
        name = f"cases/{path.name}"
        root = yaml.parse(read_text(path, name), name)
        if root.empty:
            continue
        for node in root.entries():
            if "requirement" in node.pairs():
                wanted.append(requirements.read(node, process))
                continue
            case = _Reader(process, settings, path.parent).case(node)
            if (first := cases.setdefault(case.name, case)) is not case:
                raise node.error(f'{first.place} has a case "{case.name}" already.')
    if not cases:
        raise VorgangError(Problem("There are no bench cases. Write them into cases/*.yaml.", str(folder)))
    tags = {tag for case in cases.values() for tag in case.tags}
    for one in wanted:
        if one.tag and one.tag not in tags:
            raise one.place.error(f'No case has the tag "{one.tag}".{suggest(one.tag, tags)}')
    return list(cases.values()), wanted


@dataclass(frozen=True)
class _Reader:
    process: Process
    settings: Settings
    base: Path

    def case(self, node: Node) -> BenchCase:
        checks = ("expect", "never", "count", "sum", "model_calls")
        keys = node.keyed(("name", "at", "given", "stubs", "down", "tags", "answers", *checks), ("name", "given"))
        if not any(keys[key].content for key in checks if key in keys):
            raise node.error(f"This case checks nothing. Give it one of: {', '.join(checks)}.")
        stubs = dict(keys["stubs"].pairs()) if "stubs" in keys else {}
        down = [entry for listed in (keys.get("down"), stubs.pop("down", None)) if listed for entry in listed.entries()]
        counts = keys["count"].pairs() if "count" in keys else {}
        return BenchCase(
            name=keys["name"].name(),
            place=f"{node.file}:{node.line}",
            at=self._moment(keys.get("at")),
            given=[self._given(entry) for entry in keys["given"].entries()],
            expect=[self._expected(entry) for entry in keys["expect"].entries()] if "expect" in keys else [],
            never=[self._expected(entry) for entry in keys["never"].entries()] if "never" in keys else [],
            count={self._type(name, value): _bounds(value) for name, value in counts.items()},
            model_calls=_bounds(keys["model_calls"]) if "model_calls" in keys else (0, None),
            sums=self._sums(keys["sum"]) if "sum" in keys else {},
            stubs={self._dependency(name, stub): read_stub(stub, self._file) for name, stub in stubs.items()},
            tags=keys["tags"].names() if "tags" in keys else (),
            answers=self._answers(keys["answers"]) if "answers" in keys else {},
            down=tuple(self._dependency(entry.name(), entry) for entry in down),
        )

    def _moment(self, node: Node | None) -> datetime | None:
        if node is None:
            return None
        try:
            return submit.moment(node.text(), self.settings.timezone)
        except VorgangError as error:
            raise error.at(node.file, node.line) from None

    def _file(self, node: Node) -> File:
        contents: dict[str, bytes] = {}
        try:
            file = take_files(node.text(), FIELD_TYPES["file"], contents, self.base, node.key)
        except VorgangError as error:
            raise error.at(node.file, node.line) from None
        return File(file["name"], contents[file["sha256"]])

    def _sums(self, node: Node) -> dict[tuple[str, str], Decimal]:
        found: dict[tuple[str, str], Decimal] = {}
        for name, fields in node.pairs().items():
            header.refuse_strangers(fields, [self.process.types[self._type(name, fields)]])
            found |= {(name, key): total.number() for key, total in fields.pairs().items()}
        return found

    def _letter(self, node: Node) -> Letter:
        keys = node.keyed(("file", "reply_to"), ["file"]) if isinstance(node.content, dict) else {"file": node}
        if not self.process.intakes:
            raise node.error('Mail is taken in by a step of "kind: intake", and this process has none.')
        senders = [step.name for step in self.process.steps.values() if any(c.form == "mail" for c in step.calls)]
        return Letter(self._file(keys["file"]), keys["reply_to"].choice(*senders) if "reply_to" in keys else None)

    def _answers(self, node: Node) -> dict[str, list[str]]:
        scripts = node.keyed(step.name for step in self.process.steps.values() if step.uses_model)
        return {
            step: [
                entry.content if isinstance(entry.content, str) else dumps(entry.json()) for entry in script.entries()
            ]
            for step, script in scripts.items()
        }

    def _type(self, name: str, node: Node) -> str:
        return header.known(name, node, self.process.types)

    def _dependency(self, name: str, node: Node) -> str:
        used = [call.via for step in self.process.steps.values() for call in step.calls if call.via]
        used += [step.name for step in self.process.steps.values() if step.uses_model]
        if name not in (known := [*self.settings.connections, *self.settings.models, *used]):
            raise node.error(f'There is no connection, model, agent or reviewer "{name}".{suggest(name, known)}')
        return name

    def _only_pair(self, node: Node) -> tuple[str, Node]:
        if isinstance(node.content, str):
            return node.name(), Node({}, node.file, node.line, node.name())
        if len(node.pairs()) != 1:
            raise node.error('An entry has one key, such as an event type. Start the next with "- ".')
        return next(iter(node.pairs().items()))

    def _amendment(self, node: Node) -> Amendment:
        keys = node.keyed(("event", "as", "data", "again"), ["event"])
        name, becomes = (self._type(keys.get(key, keys["event"]).name(), node) for key in ("event", "as"))
        data = header.data_for(keys["data"], self.process.types[becomes].schema) if "data" in keys else None
        again = "again" in keys and keys["again"].boolean()
        return Amendment(name, Correction(version=0, by="bench", data=data, type=becomes, again=again))

    def _given(self, node: Node) -> Happening:
        at = None
        if (
            isinstance(node.content, dict)
            and len(node.content) == 2
            and node.content.keys().isdisjoint(("wait", "decide", "correct"))
        ):
            at = self._moment(node.content.get("at"))
            node = replace(node, content={key: value for key, value in node.content.items() if key != "at"})
        name, value = self._only_pair(node)
        if name == "wait":
            return value.period()
        if name == "mail" and name not in self.process.types:
            return self._letter(value)
        if name == "correct" and name not in self.process.types:
            return self._amendment(value)
        if name == "decide":
            optional = ("as", "data", "result", "if_open", "by", "about")
            keys = value.keyed(("step", "decision", *optional), ("step", "decision"))
            more = {"type" if key == "as" else key: keys[key].json() for key in ("as", "data", "result") if key in keys}
            return Ruling(
                None if keys["step"].empty else keys["step"].choice(*self.process.steps),
                Decision(word=keys["decision"].text(), by=keys["by"].name() if "by" in keys else "bench", **more),
                "if_open" in keys and keys["if_open"].boolean(),
                keys["about"].name() if "about" in keys else "",
            )
        try:
            event_type = submit.outside_type(self.process, name)
            data = header.data_for(value, event_type.schema) or {}
            if errors := event_type.errors(submit.checked(event_type, data, {}, self.base)):
                raise VorgangError(*errors)
        except VorgangError as error:
            raise error.at(node.file, node.line) from None
        return Arrival(name, data, at)

    def _expected(self, node: Node) -> Arrival:
        name, value = self._only_pair(node)
        event_type = self.process.types[self._type(name, node)]
        header.refuse_strangers(value, [event_type])
        for key, wanted in value.pairs().items():
            if main_type(event_type.fields.get(key)) == "string" and isinstance(wanted.content, dict):
                _words(wanted)
            elif is_file(event_type.fields.get(key)) and isinstance(wanted.content, dict) and "text" in wanted.content:
                _words(wanted.content["text"])
        return Arrival(name, header.data_for(value, event_type.schema) or {})


def _words(node: Node) -> None:
    """Checks what a text is expected to contain."""
    for words in node.keyed(
        ("contains", "contains_all"), [] if "contains_all" in node.pairs() else ["contains"]
    ).values():
        words.names()


def _bounds(node: Node) -> Bounds:
    if not isinstance(node.content, dict):
        return node.integer(0), node.integer(0)
    given = node.read(dict.fromkeys(("at_least", "at_most"), lambda bound: bound.integer(0)))
    return given.get("at_least", 0), given.get("at_most")
