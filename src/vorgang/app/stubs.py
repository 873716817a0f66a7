"""Stubs in place of connections, for the bench and for users' own tests."""

import logging
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol

from vorgang.app.wiring import Parts
from vorgang.connections.calls import form_of
from vorgang.connections.http import classify
from vorgang.connections.results import receipt_for_file, receipt_of, result_of, with_headers
from vorgang.core import exact_json
from vorgang.core.errors import Problem, VorgangError, suggest
from vorgang.core.exact_json import Data
from vorgang.core.outcomes import CallOutcome, ModelOutcome
from vorgang.core.settings import Connection, MailboxConnection, ModelSettings, Settings
from vorgang.core.steps import Process
from vorgang.formats import yaml
from vorgang.formats.files import File
from vorgang.formats.yaml import Node
from vorgang.ports import Clock, Delivery, Letter, Mailbox, Model, ModelError, Receipt, Reply, Request, Target

OUTCOMES = ("accepted", "rejected", "throttled", "not_sent", "ambiguous", "partly")  # in the order that errors list
log = logging.getLogger("vorgang")
KEY = "$ACTION_KEY"  # in an answer: the key of the latest write, which is new in every run


class Stubbed(Protocol):
    """A bench case, or the stubs of a user's test."""

    @property
    def stubs(self) -> Mapping[str, Data]: ...

    @property
    def down(self) -> tuple[str, ...]: ...


class StubTarget:
    """Answers from the case's stubs, and sends no write. `real` gives the connection itself, for `bench_reads`."""

    def __init__(
        self,
        name: str,
        case: Stubbed,
        real: Callable[[], Target] | None,
        on_write: Callable[[Delivery], None],
        sent: list[Delivery] | None = None,
    ) -> None:
        self._name, self._case, self._real, self._on_write = name, case, real, on_write
        self._sent = [] if sent is None else sent  # all that this connection has answered in the case

    async def send(self, delivery: Delivery) -> Receipt:
        stub = self._case.stubs.get(self._name)
        reading = delivery.key is None
        if self._name in self._case.down:
            return Receipt(CallOutcome.NOT_SENT, f'The bench case has "{self._name}" down.')
        # A read-back belongs to its stubbed write: the real system knows nothing of that.
        if reading and self._real and not delivery.verifies:
            return await self._real().send(delivery)
        listing = delivery.request.get("tool", "") is None
        if reading and listing and stub and "tools" in stub:
            return Receipt(
                CallOutcome.ACCEPTED, "The stub listed its tools.", result_of(200, exact_json.dumps(stub["tools"]))
            )
        if reading and (stub is None or listing):  # the bench makes nothing up
            return Receipt(CallOutcome.NOT_SENT, f'The bench case has no stub for this read of "{self._name}".')
        if not reading:
            self._on_write(delivery)
        self._sent.append(delivery)
        stub = self._answer(stub or {}, reading)
        if list(stub) == ["outcome"]:
            return Receipt(CallOutcome(stub["outcome"]), f"The stub gave no answer: {stub['outcome']}.")
        if file := stub.get("file"):
            name = delivery.request.get("download", file.name)
            return receipt_for_file("The stub sent", stub.get("status", 200), name, file.content)
        mail = {"message_id": delivery.request["message_id"]} if form_of(delivery.request) == "mail" else {}
        status = stub.get("status", 200)
        text = stub.get("text") or exact_json.dumps(stub.get("json", mail))
        text = text.replace(KEY, next((sent.key for sent in reversed(self._sent) if sent.key), KEY))
        outcome = CallOutcome(stub.get("outcome") or classify(status))
        receipt = receipt_of(outcome, f"The stub answered {status}", result_of(status, text))
        return with_headers(receipt, stub["headers"], ()) if "headers" in stub else receipt

    def _answer(self, stub: Data, reading: bool) -> Data:
        if answers := stub.get("reads" if reading else "writes"):
            turn = sum((earlier.key is None) == reading for earlier in self._sent)
            return dict(answers[:turn][-1])
        return dict(stub["read"] if reading and "read" in stub else stub)

    async def close(self) -> None:
        pass


def read_stub(node: Node, file: Callable[[Node], File]) -> Data:
    """Reads one connection's stub. `file` gives the file that an answer names."""
    answer: yaml.Readers = {
        "status": lambda status: status.integer(100, 599),
        "json": Node.json,
        "text": Node.text,
        "outcome": lambda outcome: outcome.choice(*OUTCOMES),
        "file": file,
        "headers": lambda headers: {name: value.text() for name, value in headers.pairs().items()},
    }

    def in_turn(answers: Node) -> list[Data]:
        return [entry.read(answer) for entry in answers.entries()]

    return node.read(
        {**answer, "read": lambda read: read.read(answer), "reads": in_turn, "writes": in_turn, "tools": _tools}
    )


def _tools(node: Node) -> Data:
    readers: yaml.Readers = {"description": Node.json, "schema": lambda schema: schema.pairs() and schema.json()}
    return {name: {"description": "", **tool.read(readers, ["schema"])} for name, tool in node.pairs().items()}


@dataclass(frozen=True)
class Stubs:
    """What `Vorgang(stubs=...)` was given, checked."""

    stubs: Mapping[str, Data]
    down: tuple[str, ...]


def checked(given: Mapping[str, Any], folder: Path, settings: Settings, process: Process) -> Stubs:
    """Reads a test's stubs as those of a bench case are read. Raises for a name or key that means nothing."""

    def file(node: Node) -> File:
        try:
            return File(Path(node.text()).name, (folder / "cases" / node.text()).read_bytes())
        except OSError as error:
            raise node.error(f'"{node.text()}" cannot be read: {error.strerror}.') from None

    steps = process.steps.values()
    connections = {*settings.connections, *(settings.connection(c.form, c.via)[0] for s in steps for c in s.calls)}
    connections |= {settings.connection("mail", digest.via)[0] for digest in settings.notify}
    askers = {*settings.models, *(step.name for step in steps if step.uses_model)}
    stubs: dict[str, Data] = {}
    down: tuple[str, ...] = ()
    for name, stub in given.items():
        try:
            node = yaml.parse(exact_json.dumps(exact_json.plain(_paths_as_text(stub))), name)
            if name == "down":
                down = tuple(entry.choice(*sorted(connections | askers)) for entry in node.entries())
            elif name in connections:
                stubs[name] = read_stub(node, file)
            else:
                raise VorgangError(f"There is no such connection.{suggest(name, connections)}")
        except (VorgangError, exact_json.JsonError) as error:
            cause = error.problems[0].message if isinstance(error, VorgangError) else f"{error}."
            raise VorgangError(Problem(cause, f'stubs["{name}"]')) from None
    return Stubs(stubs, down)


def _paths_as_text(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _paths_as_text(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_paths_as_text(entry) for entry in value]
    return str(value.absolute()) if isinstance(value, Path) else value


class StubbedParts(Parts):
    """Parts that open no connection: each is a stub or refuses, and every mailbox is empty."""

    def __init__(self, folder: Path, clock: Clock, given: Mapping[str, Model], stubs: Stubs) -> None:
        super().__init__(folder, clock, given)
        self._stubs = stubs
        self._stubbed = {name: StubTarget(name, stubs, None, lambda _: None) for name in (*stubs.stubs, *stubs.down)}

    def model(self, name: str, settings: ModelSettings) -> Model:
        model = super().model(name, settings)
        return _UnlessDown(name, model, self._stubs.down) if self._stubs.down else model

    def target(self, name: str, connection: Connection) -> Target:
        return self._stubbed.get(name) or _Unstubbed(name)

    def mailbox(self, connection: MailboxConnection) -> Mailbox:
        return _EmptyMailbox()


@dataclass
class _Unstubbed:
    name: str

    async def send(self, delivery: Delivery) -> Receipt:
        # Refused, not down: an outage would be waited out, and the test would not learn why nothing happens.
        cause = f'There is no stub for "{self.name}", so nothing was sent. Add one to stubs=.'
        log.warning("%s", cause)
        return Receipt(CallOutcome.REJECTED, cause)

    async def close(self) -> None:
        pass


@dataclass
class _UnlessDown:
    name: str
    model: Model
    down: tuple[str, ...]

    async def prepare(self) -> None:
        if self.name not in self.down:
            await self.model.prepare()

    async def ask(self, request: Request) -> Reply:
        if self.name in self.down or request.step in self.down:
            raise ModelError(ModelOutcome.UNREACHABLE, "The stubs have this model down.")
        return await self.model.ask(request)

    async def close(self) -> None:
        pass  # the parts close the model itself


class _EmptyMailbox:
    async def look(self) -> list[Letter]:
        return []

    async def fetch(self, letter: Letter, limit: int) -> bytes | None:
        return None

    def done(self, letter: Letter) -> None:
        pass

    def close(self) -> None:
        pass
