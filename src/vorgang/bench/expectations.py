"""Compares what a bench case expected with what happened."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from decimal import Decimal

from vorgang.bench.case_files import BenchCase, Bounds
from vorgang.core import engine_events
from vorgang.core.errors import shorten
from vorgang.core.event import Event, holds_file
from vorgang.core.exact_json import Json, dumps


def _found(words: Json, text: str) -> list[bool]:
    """Returns for each word whether the text has it, whatever the letter case and wherever a line ends."""
    plain = " ".join(text.casefold().split())
    return [" ".join(str(word).casefold().split()) in plain for word in (words if isinstance(words, list) else [words])]


def documents_asked(case: BenchCase, events: Sequence[Event]) -> list[str]:
    """Returns the hashes of the files of whose text the case expects something."""
    wanted = [(one.type, *pair) for one in (*case.expect, *case.never) for pair in one.data.items()]
    fields = {(name, key) for name, key, value in wanted if isinstance(value, dict) and "text" in value}
    values = (value for event in events for key, value in event.data.items() if (event.type, key) in fields)
    return [value["sha256"] for value in values if holds_file(value)]


def with_texts(event: Event, texts: Mapping[str, str]) -> Event:
    """Returns the event with a `text` in each of its files that was read."""
    read = {key: value for key, value in event.data.items() if holds_file(value) and value["sha256"] in texts}
    return replace(
        event, data=event.data | {key: {"text": texts[file["sha256"]], **file} for key, file in read.items()}
    )


def _fits(wanted: Json, got: Json) -> bool:
    """Whether a value is the expected one. Keys that the expectation leaves out may hold anything."""
    if isinstance(wanted, dict) and isinstance(got, str) and wanted.keys() & {"contains", "contains_all"}:
        some, every = (_found(wanted[key], got) if key in wanted else [True] for key in ("contains", "contains_all"))
        return any(some) and all(every)
    if isinstance(wanted, dict):
        return isinstance(got, dict) and all(_fits(value, got.get(key)) for key, value in wanted.items())
    if isinstance(wanted, list):
        return isinstance(got, list) and len(got) == len(wanted) and all(map(_fits, wanted, got))
    return bool(wanted == got) and isinstance(wanted, bool) == isinstance(got, bool)


def _out_of_bounds(what: str, count: int, bounds: Bounds) -> list[str]:
    least, most = bounds
    if least <= count and (most is None or count <= most):
        return []
    bound = f"at least {least}" if count < least else f"at most {most}"
    return [f"{what}: {count}, expected {least if least == most else bound}"]


def _rescued(case: BenchCase, events: Sequence[Event], event: Event | None) -> bool:
    """Whether a person wrote the event for an agent that failed unexpectedly. The model gets no credit for it."""
    if not event or event.origin != "person" or any(one.type == engine_events.AGENT_FAILED for one in case.expect):
        return False
    return any(
        earlier.type == engine_events.AGENT_FAILED and earlier.by == event.notes.get("for")
        for earlier in events[: event.version]
    )


def compare(case: BenchCase, events: Sequence[Event], calls: int) -> tuple[list[str], list[tuple[str, bool]]]:
    """Returns what went wrong, in sentences, and for each expected field whether it was right."""
    wrong: list[str] = []
    fields: list[tuple[str, bool]] = []
    position = 0
    for index, expected in enumerate(case.expect):
        of_type = [event for event in events[position:] if event.type == expected.type]
        # Later entries of the same type need their own events.
        reserved = sum(later.type == expected.type for later in case.expect[index + 1 :])
        of_type = of_type[: max(1, len(of_type) - reserved)]
        event = next((event for event in of_type if _fits(expected.data, event.data)), of_type[0] if of_type else None)
        if event is None:
            after = f' after "{events[position - 1].type}"' if position else ""
            wrong.append(f'"{expected.type}" did not happen{after}')
        else:
            position = events.index(event) + 1
        if event is None and sum(other.type == expected.type for other in case.expect) == 1:
            # Out of order, which is wrong already. Its fields are no less right or wrong for that.
            event = next((early for early in events if early.type == expected.type), None)
        for name, wanted in expected.data.items():
            fits = event is not None and _fits(wanted, event.data.get(name))
            fields.append((f"{expected.type}.{name}", fits and not _rescued(case, events, event)))
            if event and not fits:
                wrong.append(f"{fields[-1][0]}: {shorten(dumps(event.data.get(name)), 200)}, expected {dumps(wanted)}")
    for event in events:
        if any(event.type == banned.type and _fits(banned.data, event.data) for banned in case.never):
            wrong.append(f'"{event.type}" happened: {shorten(event.data.get("detail") or dumps(event.data))}')
    for name, bounds in case.count.items():
        wrong += _out_of_bounds(f'"{name}"', sum(event.type == name for event in events), bounds)
    for (name, key), wanted in case.sums.items():
        values = [event.data.get(key) or 0 for event in events if event.type == name]
        if (total := sum(values) if all(isinstance(one, int | Decimal) for one in values) else None) != wanted:
            wrong.append(f"The sum of {name}.{key}: {dumps(total)}, expected {dumps(wanted)}")
    return wrong + _out_of_bounds("model calls", calls, case.model_calls), fields
