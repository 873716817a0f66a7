"""For `bench --save`: the stubs that answer as the connections answered a stored case."""

from collections.abc import Iterator, Sequence

from vorgang.bench.stubs import KEY
from vorgang.connections.calls import form_of
from vorgang.connections.http import classify
from vorgang.core import engine_events, exact_json
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.outcomes import CallOutcome
from vorgang.core.redaction import MARK
from vorgang.core.steps import Agent, Process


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
            if form_of(start["request"]) == "mail" and outcome == CallOutcome.ACCEPTED:
                yield start["via"], {"status": 200}  # a stub answers a mail with that mail's own id
                continue
            text = result.get("text", "") if result.get("json") is None else exact_json.dumps(result["json"])
            text = text or result.get("unreadable", {}).get("text", "")  # is no JSON either
            if outcome == CallOutcome.EXISTS and not result:
                outcome = CallOutcome.ACCEPTED
            yield start["via"], _answer(outcome, result.get("status"), text, keys)


def _reads(events: Sequence[Event], runs: Sequence[Data]) -> list[Data]:
    """Returns all reads in order of time. A trajectory has them shortened, so a tool's result comes from its event."""
    reads = []
    for run in runs:
        whole = [event.data for event in events if event.run == run["run"] and event.type == engine_events.TOOL_READ]
        for entry in run["trail"]:
            if entry["what"] != "read" or entry.get("expired") or entry["request"].get("tool", "") is None:
                continue
            text = entry["result"] if entry["bytes"] else ""
            read = {**entry, "text": text, "whole": len(text.encode()) == entry["bytes"] and MARK not in text}
            answered = entry["status"] is not None or entry["outcome"] == CallOutcome.REJECTED
            if answered and whole and (tool := whole.pop(0))["ok"]:
                result = tool["result"]
                read |= {"text": result if isinstance(result, str) else exact_json.dumps(result), "whole": True}
            reads.append(read)
    return sorted(reads, key=lambda read: read["time"])


def _tools(events: Sequence[Event], process: Process) -> Iterator[tuple[str, str, Data]]:
    """Yields each tool's connection, name and stub. A server's list is not stored, so the schema is made from usage."""
    used = [event.data for event in events if event.type == engine_events.TOOL_READ]
    arguments: dict[tuple[str, str], Data] = {}
    for tool in (tool for step in process.steps.values() if isinstance(step, Agent) for tool in step.tools):
        given = [
            name for use in used if (use["via"], use["tool"]) == (tool.via, tool.name) for name in use["arguments"]
        ]
        arguments.setdefault((tool.via, tool.name), {}).update({name: {} for name in (*tool.pin, *given)})
    for (via, name), properties in arguments.items():
        yield via, name, {"schema": {"type": "object", "properties": properties}}


def stubs_for(events: Sequence[Event], runs: Sequence[Data], process: Process) -> tuple[dict[str, Data], list[str]]:
    """Returns the stubs by connection, and a warning wherever they fall short of what happened."""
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
    noted = [entry for run in runs for entry in run["trail"] if entry["what"] == "read"]
    for entry in (entry for entry in noted if entry.get("expired")):
        warnings.append(f'An answer of "{entry["via"]}" has expired with its trajectory. Write its stub.')
    listed = {entry["via"] for entry in noted if entry["status"] is not None}
    for via, name, tool in _tools(events, process):
        if via in listed:
            found.setdefault(via, {}).setdefault("tools", {})[name] = tool
            warnings.append(f'The tools of "{via}" lack their descriptions and types. Add them, or set bench_reads.')
    return found, list(dict.fromkeys(warnings))
