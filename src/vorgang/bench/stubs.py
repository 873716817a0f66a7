"""What stands in for connections on the bench."""

from vorgang.connections.http import classify
from vorgang.connections.results import result_of
from vorgang.core import jsontext
from vorgang.core.jsontext import Data
from vorgang.ports import Delivery, ModelError, Receipt, Reply, Request


class StubTarget:
    def __init__(self, name: str, stub: Data | None, *, down: bool) -> None:
        self._name, self._stub, self._down = name, stub, down

    async def send(self, delivery: Delivery) -> Receipt:
        if self._down:
            return Receipt("not_sent", f'The bench case has "{self._name}" down.')
        if delivery.key is None and self._stub is None:  # the bench does not make up what a read would find
            return Receipt("not_sent", f'The bench case has no stub for "{self._name}".')
        stub = self._stub or {}
        stub = stub.get("read", stub) if delivery.key is None else stub
        mail = {"message_id": delivery.request["message_id"]} if "message_id" in delivery.request else {}
        status, text = stub.get("status", 200), stub.get("text") or jsontext.dumps(stub.get("json", mail))
        return Receipt(classify(status), f"The stub answered {status} {text}", result_of(status, text))

    async def close(self) -> None:
        pass


class ModelDown:
    async def ask(self, request: Request) -> Reply:
        raise ModelError("unreachable", "The bench case has this model down.")

    async def prepare(self) -> None:
        pass

    async def close(self) -> None:
        pass
