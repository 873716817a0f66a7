"""What stands in for connections and models on the bench."""

from collections.abc import Callable

from vorgang.bench.case_files import BenchCase
from vorgang.connections.calls import form_of
from vorgang.connections.http import classify
from vorgang.connections.results import receipt_for_file, receipt_of, result_of
from vorgang.core import exact_json
from vorgang.core.exact_json import Data
from vorgang.core.ledger import Usage
from vorgang.core.outcomes import CallOutcome, ModelOutcome
from vorgang.core.steps import Process
from vorgang.ports import Delivery, Model, ModelError, Receipt, Reply, Request, Target

KEY = "$ACTION_KEY"  # in an answer: the key of the latest write, which is new in every run


class StubTarget:
    """Answers from the case's stubs, and sends no write. `real` gives the connection itself, for `bench_reads`."""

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
        return receipt_of(outcome, f"The stub answered {status}", result_of(status, text))

    def _answer(self, stub: Data, reading: bool) -> Data:
        if answers := stub.get("reads" if reading else "writes"):
            turn = sum((earlier.key is None) == reading for earlier in self._sent)
            return dict(answers[:turn][-1])
        return dict(stub["read"] if reading and "read" in stub else stub)

    async def close(self) -> None:
        pass


def needs_a_model(case: BenchCase, process: Process) -> bool:
    """Whether the case leaves a step to a real model. One that scripts every answer need not wait for a download."""
    return any(step.uses_model and not case.answers.get(step.name) for step in process.steps.values())


class CaseModel:
    """The real model, except for the steps that the case scripts or has down."""

    def __init__(self, name: str, case: BenchCase, real: Model, asked: dict[str, int], needed: bool) -> None:
        self._name, self._case, self._real, self._asked, self._needed = name, case, real, asked, needed

    async def ask(self, request: Request) -> Reply:
        if not {self._name, request.step}.isdisjoint(self._case.down):
            raise ModelError(ModelOutcome.UNREACHABLE, "The bench case has this model down.")
        if not (script := self._case.answers.get(request.step)):
            return await self._real.ask(request)
        self._asked[request.step] = self._asked.get(request.step, 0) + 1
        return Reply(text=script[: self._asked[request.step]][-1], usage=Usage())

    async def prepare(self) -> None:
        if self._needed:
            await self._real.prepare()

    async def close(self) -> None:
        pass
