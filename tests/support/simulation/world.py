"""What lies outside the engine in the simulation: a bank that counts its payments, and a scripted model."""

import json
import re
from collections import Counter

from vorgang.connections.results import result_of
from vorgang.core.ledger import Usage
from vorgang.core.outcomes import CallOutcome, ModelOutcome
from vorgang.ports import ModelError, Receipt, Reply, StoreError


class Killed(StoreError):
    """The worker is dead from here on: nothing more of it reaches the store or the outside."""


class Part:
    """Something that can be down. `watch` is told of every call that leaves the engine, and may kill the worker."""

    def __init__(self, random, watch):
        self.random, self.watch, self.down = random, watch, False

    async def prepare(self):
        pass

    async def close(self):
        pass


class Bank(Part):
    """Pays for each case and stage as the repeat class says, and fails in about one call of four."""

    def __init__(self, random, watch):
        super().__init__(random, watch)
        self.paid = Counter()  # by case and stage
        self._keys = set()

    async def send(self, delivery):
        await self.watch(delivery)
        if self.down:
            return Receipt(CallOutcome.NOT_SENT, "No connection.")
        fault = self.random.choice([None] * 12 + ["lost after", "lost before", "throttled", "refused", "lies"])
        if fault == "lost before":
            return Receipt(CallOutcome.AMBIGUOUS, "The reply was lost.")
        if fault == "throttled":
            return _answer(CallOutcome.THROTTLED, 429)
        if delivery.key is None:
            return self._read(delivery, fault)
        if fault == "refused":
            return _answer(CallOutcome.REJECTED, 422)
        receipt = self._pay(delivery, lies=fault == "lies")
        return Receipt(CallOutcome.AMBIGUOUS, "The reply was lost.") if fault == "lost after" else receipt

    def _read(self, delivery, fault):
        _, what, ref, *stage = delivery.request["path"].split("/")
        if what == "customers":
            return _answer(CallOutcome.ACCEPTED, 200, {} if fault else {"known": True})
        if self.paid[ref, int(stage[0])]:
            return _answer(CallOutcome.ACCEPTED, 200)
        return _answer(CallOutcome.REJECTED, 404)

    def _pay(self, delivery, lies):
        body, repeat = json.loads(delivery.request["body"]), delivery.request["path"].rpartition("/")[2]
        payment = (body["ref"], body["stage"])
        if self.paid[payment] and repeat == "natural_key":
            return _answer(CallOutcome.AMBIGUOUS, 409)
        known = delivery.key in self._keys if repeat == "keyed" else repeat == "safe" and self.paid[payment]
        self._keys.add(delivery.key)
        # Only a read-back could catch a false "done".
        if not known and not (lies and body.get("verified")):
            self.paid[payment] += 1
        return _answer(CallOutcome.ACCEPTED, 200)


def _answer(outcome, status, body=None):
    return Receipt(outcome, f"The bank answered {status}.", result_of(status, json.dumps(body or {})))


class Model(Part):
    """Mostly answers well. It also babbles and invents numbers, and as a reviewer says no."""

    def __init__(self, random, watch):
        super().__init__(random, watch)
        self.said_yes = Counter()  # by case

    async def ask(self, request):
        case = re.search(r"case-[a-z]+", request.messages[request.case_at]["content"])[0]
        await self.watch(case)
        if self.down:
            raise ModelError(ModelOutcome.UNREACHABLE, "No connection.")
        if request.step.startswith("review"):
            answers = [{"ok": True, "befunde": []}] * 3 + [{"ok": False, "befunde": ["No."]}, {"ok": "yes"}]
        else:
            answers = [{"note": "Seen."}] * 3 + [{"note": "We pay 987654 euros."}, {"nonsense": 1}]
        answer = self.random.choice(answers)
        self.said_yes[case] += answer.get("ok") is True
        return Reply(text=json.dumps(answer), usage=Usage(100, 10))
