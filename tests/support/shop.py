"""A target that counts its effects, with one route for each repeat class, and the effect steps that call it."""

import threading
import time
from collections import Counter

from support.servers import DROP

CLASSES = ("safe", "keyed", "natural_key", "never")
EVENTS = "Ordered: {from: outside, fields: {name: text, way: optional text}}\nPlaced: {fields: {id: text}}\n"


def effect(repeat, verify, within="2s"):
    call = f"via: shop, method: {'PUT' if repeat == 'safe' else 'POST'}, path: /{repeat}"
    lines = [
        "kind: effect\nlistens: Ordered\nwrites: Placed\nwith: {id: '{{ result.json.id }}'}",
        f"call: {{{call}, json: {{name: '{{{{ event.name }}}}', verified: {verify}}}}}\nrepeat: {repeat}",
        "exists: result.status == 409" * (repeat == "natural_key"),
        f"verify: {{call: {{via: shop, path: '/orders/{{{{ event.name }}}}'}}, expect: result.status == 200, within: {within}}}"
        * verify,
    ]
    return "\n".join(filter(None, lines))


def settings(server, timeout="10s", more="", lifetime="1h"):
    keys = f"key_header: Idempotency-Key, key_valid_for: {lifetime}"
    return f"connections:\n  shop: {{type: http, base_url: '{server.url}', timeout: {timeout}, {keys}}}\n{more}"


class Shop:
    """`fault` names what goes wrong with a request: None, or one of FAULTS."""

    FAULTS = ("dropped", "hangs", "5xx after", "5xx before", "dropped before", "429", "refused", "lies")

    def __init__(self, fault=lambda request: None, hang=lambda: None, lifetime=3600, now=time.monotonic):
        self.fault, self.hang, self.lifetime, self.now = fault, hang, lifetime, now
        self.effects, self.keys, self.lock = Counter(), {}, threading.Lock()

    def __call__(self, request):
        fault = self.fault(request)
        early = {
            "5xx before": (503, {}),
            "dropped before": DROP,
            "429": (429, {}, {"Retry-After": "1"}),
            "refused": (422, {"error": "no such article"}),
        }
        if fault in early:
            return early[fault]
        if request.method == "GET":
            name = request.path.rpartition("/")[2]
            return (200, {"id": name}) if self.effects[name] else (404, {})
        with self.lock:
            reply = self._write(request, really=fault != "lies")
        if fault == "hangs":
            self.hang()
        return {"dropped": DROP, "hangs": DROP, "5xx after": (500, {})}.get(fault, reply)

    def _write(self, request, really):
        name, route, key = request.json["name"], request.path[1:], request.headers["idempotency-key"]
        if route == "keyed":
            if key in self.keys and self.now() - self.keys[key][0] < self.lifetime:
                return (201, {"id": name}) if self.keys[key][1] == request.body else (422, {"error": "key reused"})
            self.keys[key] = (self.now(), request.body)
        if self.effects[name] and route in ("safe", "natural_key"):
            return 200 if route == "safe" else 409, {"id": name}
        self.effects[name] += really
        return 201, {"id": name}
