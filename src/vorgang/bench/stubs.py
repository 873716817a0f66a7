"""What stands in for connections and models on the bench.

Stubs that answer as the connections answered a stored case.
"""

from collections.abc import Callable, Iterator, Sequence

from vorgang.bench.case_files import BenchCase
from vorgang.connections.http import classify
from vorgang.connections.results import result_of
from vorgang.core import engine_events, exact_json
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.ledger import Usage
from vorgang.core.steps import Agent, Process
from vorgang.ports import Delivery, Model, ModelError, Receipt, Reply, Request, Target

KEY = "$ACTION_KEY"  # in an answer: the key of the latest write, which is new in every run


class StubTarget:
    """Takes every write. `real` gives the connection itself, where the operator lets the bench read from it."""

    def __init__(
        self,
        name: str,
        case: BenchCase,
        real: Callable[[], Target] | None,
        on_write: Callable[[Delivery], None],
        sent: list[Delivery] | None = None,
    ) -> None:
        self._name, self._case, self._real, self._on_write = name, case, real, on_write
        self._sent = [] if sent is None else sent  # all that this connection has answered in the case

    async def send(self, delivery: Delivery) -> Receipt:
        stub, reading = self._case.stubs.get(self._name), delivery.key is None
        if self._name in self._case.down:
            return Receipt("not_sent", f'The bench case has "{self._name}" down.')
        # A read-back belongs to its stubbed write: the real system knows nothing of that.
        if reading and self._real and not delivery.verifies:
            return await self._real().send(delivery)
        listing = delivery.request.get("tool", "") is None
        if reading and listing and stub and "tools" in stub:
            return Receipt("accepted", "The stub listed its tools.", result_of(200, exact_json.dumps(stub["tools"])))
        if reading and (stub is None or listing):  # the bench makes nothing up
            return Receipt("not_sent", f'The bench case has no stub for this read of "{self._name}".')
        if not reading:
            self._on_write(delivery)
        self._sent.append(delivery)
        stub = self._answer(stub or {}, reading)
        if list(stub) == ["outcome"]:
            return Receipt(stub["outcome"], f"The stub gave no answer: {stub['outcome']}.")
        mail = {"message_id": delivery.request["message_id"]} if "message_id" in delivery.request else {}
        status, text = stub.get("status", 200), stub.get("text") or exact_json.dumps(stub.get("json", mail))
        text = text.replace(KEY, next((sent.key for sent in reversed(self._sent) if sent.key), KEY))
        return Receipt(
            stub.get("outcome") or classify(status), f"The stub answered {status} {text}", result_of(status, text)
        )

    def _answer(self, stub: Data, reading: bool) -> Data:
        if answers := stub.get("reads" if reading else "writes"):
            turn = sum((earlier.key is None) == reading for earlier in self._sent)
            return dict(answers[:turn][-1])
        return dict(stub["read"] if reading and "read" in stub else stub)

    async def close(self) -> None:
        pass


def needs_a_model(case: BenchCase, process: Process) -> bool:
    """One that scripts every answer should not wait for a model to be downloaded."""
    return any(step.lane and not case.answers.get(step.name) for step in process.steps.values())


class CaseModel:
    """The real model, except for the steps that the case scripts or has down."""

    def __init__(self, name: str, case: BenchCase, real: Model, asked: dict[str, int], needed: bool) -> None:
        self._name, self._case, self._real, self._asked, self._needed = name, case, real, asked, needed

    async def ask(self, request: Request) -> Reply:
        if not {self._name, request.step}.isdisjoint(self._case.down):
            raise ModelError("unreachable", "The bench case has this model down.")
        if not (script := self._case.answers.get(request.step)):
            return await self._real.ask(request)
        self._asked[request.step] = self._asked.get(request.step, 0) + 1
        return Reply(text=script[: self._asked[request.step]][-1], usage=Usage())

    async def prepare(self) -> None:
        if self._needed:
            await self._real.prepare()

    async def close(self) -> None:
        pass


def _answer(outcome: str, status: int | None, text: str, keys: Sequence[str]) -> Data:
    if status is None:
        return {"outcome": outcome}
    for key in keys:
        text = text.replace(key, KEY)
    answer: Data = {"status": status} | ({} if classify(status) == outcome else {"outcome": outcome})
    try:
        return answer | {"json": exact_json.parse(text)}
    except exact_json.JsonError:
        return answer | ({"text": text} if text.strip() else {})


def _writes(events: Sequence[Event], keys: Sequence[str]) -> Iterator[tuple[str, Data]]:
    started: dict[tuple[object, ...], Data] = {}
    for event in events:
        attempt = tuple(event.data.get(key) for key in ("action", "part", "undo", "attempt"))
        if event.type == engine_events.EFFECT_STARTED:
            started[attempt] = event.data
        elif event.type == engine_events.EFFECT_ANSWERED:
            start, outcome, result = started[attempt], event.data["outcome"], event.data["result"] or {}
            if "message_id" in start["request"] and outcome == "accepted":
                yield start["via"], {"status": 200}  # a stub answers a mail with that mail's own id
                continue
            text = result.get("text", "") if result.get("json") is None else exact_json.dumps(result["json"])
            yield (
                start["via"],
                _answer(
                    "accepted" if outcome == "exists" and not result else outcome, result.get("status"), text, keys
                ),
            )


def _reads(events: Sequence[Event], runs: Sequence[Data]) -> list[Data]:
    """A trajectory has every read, but shortened and redacted. A tool's result stands whole in its event."""
    reads = []
    for run in runs:
        whole = [e.data for e in events if e.run == run["run"] and e.type == engine_events.TOOL_READ]
        for entry in run["trail"]:
            if entry["what"] != "read" or entry.get("expired") or entry["request"].get("tool", "") is None:
                continue
            text = entry["result"] if entry["bytes"] else ""
            read = {**entry, "text": text, "whole": len(text.encode()) == entry["bytes"]}
            answered = entry["status"] is not None or entry["outcome"] == "rejected"
            if answered and whole and (tool := whole.pop(0))["ok"]:
                result = tool["result"]
                read |= {"text": result if isinstance(result, str) else exact_json.dumps(result), "whole": True}
            reads.append(read)
    return sorted(reads, key=lambda read: read["time"])


def _tools(events: Sequence[Event], process: Process) -> Iterator[tuple[str, str, Data]]:
    """No store holds a server's own list. What is known of a tool is its name, and the arguments that it was given."""
    used = [event.data for event in events if event.type == engine_events.TOOL_READ]
    arguments: dict[tuple[str, str], Data] = {}
    for tool in (tool for step in process.steps.values() if isinstance(step, Agent) for tool in step.tools):
        given = [
            name for use in used if (use["via"], use["tool"]) == (tool.via, tool.name) for name in use["arguments"]
        ]
        arguments.setdefault((tool.via, tool.name), {}).update({name: {} for name in (*tool.pin, *given)})
    for (via, name), properties in arguments.items():
        yield via, name, {"schema": {"type": "object", "properties": properties}}


def stubs(events: Sequence[Event], runs: Sequence[Data], process: Process) -> tuple[dict[str, Data], list[str]]:
    """The stubs by connection, and where they fall short of what happened."""
    found: dict[str, Data] = {}
    warnings = []
    keys = [event.data["key"] for event in events if event.type == engine_events.EFFECT_STARTED]
    for via, answer in _writes(events, keys):
        found.setdefault(via, {}).setdefault("writes", []).append(answer)
    # With no stub a write succeeds, and the outbox folder has no name that a stub could go by.
    found = {via: stub for via, stub in found.items() if any(one != {"status": 200} for one in stub["writes"])}
    for read in _reads(events, runs):
        answer = _answer(read["outcome"], read["status"], read["text"], keys)
        found.setdefault(read["via"], {}).setdefault("reads", []).append(answer)
        if not read["whole"]:
            warnings.append(
                f'The store has an answer of "{read["via"]}" only shortened or redacted. Complete its stub.'
            )
    for entry in (e for run in runs for e in run["trail"] if e["what"] == "read" and e.get("expired")):
        warnings.append(f'An answer of "{entry["via"]}" has expired with its trajectory. Write its stub.')
    listed = {e["via"] for run in runs for e in run["trail"] if e["what"] == "read" and e["status"] is not None}
    for via, name, tool in _tools(events, process):
        if via in listed:
            found.setdefault(via, {}).setdefault("tools", {})[name] = tool
            warnings.append(f'The tools of "{via}" lack their descriptions and types. Add them, or set bench_reads.')
    return found, list(dict.fromkeys(warnings))
