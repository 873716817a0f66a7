"""Spells out the dates of a case. A model does not know which day "gestern" was, and a small one cannot count."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import date, timedelta

from vorgang.core.event_types import EventType, outside_bounds, unknown_type
from vorgang.core.exact_json import Data, Json

MAX_GLOSSES = 50  # past this, the list would only bury the case
_ANY_DAY = date(2025, 1, 15)


def date_fields(kinds: Sequence[EventType]) -> list[Data]:
    def within(schema: Json) -> Iterator[Data]:
        if isinstance(schema, dict) and schema.get("format") in ("date", "date-time"):
            yield schema
        elif isinstance(schema, dict | list):
            for below in schema.values() if isinstance(schema, dict) else schema:
                yield from within(below)

    return list(within([kind.schema for kind in kinds]))


def _texts(data: Json) -> list[str]:
    return [leaf.value for leaf in unknown_type("").leaves(data) if isinstance(leaf.value, str)]


def of_case(shown: Iterable[tuple[Json, date]], fields: Sequence[Data], today: date, language: str) -> dict[str, Json]:
    """Each date as it is written, with the days that it can mean and that one of `fields` would take."""
    from vorgang.grounding import finders  # late: its patterns are slow to compile, and reading a folder needs none

    found: dict[str, dict[str, None]] = {}
    for data, on in shown if fields else ():
        for mention in (m for text in _texts(data) for m in finders.read(text, on=on, language=language)):
            for sort, day in mention.states:
                if sort == "date" and day != mention.text and not all(outside_bounds(day, f, today) for f in fields):
                    found.setdefault(mention.text, {})[day] = None
    glosses = {text: [*days] if len(days) > 1 else next(iter(days)) for text, days in found.items()}
    return glosses if len(glosses) <= MAX_GLOSSES else {}


def of_example(given: Json, answer: Data, fields: Sequence[Data], language: str) -> dict[str, Json]:
    """An example has no time. It is dated by its own answer, never by the clock, or no server could cache it."""
    meant = []
    for text in _texts(answer):
        try:
            meant.append(date.fromisoformat(text[:10]))
        except ValueError:
            continue
    first = meant[0] if meant and 1900 < meant[0].year < 9000 else _ANY_DAY
    for distance in sorted(range(-14, 15), key=lambda days: (abs(days), -days)) if fields else ():
        on = first + timedelta(days=distance)
        glosses = of_case([(given, on)], fields, on, language)
        if not meant or not glosses or any(first.isoformat() in days for days in glosses.values()):
            return glosses
    return of_case([(given, first)], fields, first, language)
