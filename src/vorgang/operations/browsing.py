"""The list of cases."""

import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass

from vorgang.core import engine_events
from vorgang.core.case_state import State, states_of
from vorgang.core.errors import storable
from vorgang.core.event import Event
from vorgang.core.event_types import is_email
from vorgang.core.overviews import Glance, Scan
from vorgang.core.steps import Process
from vorgang.engine.context import Context
from vorgang.formats.excerpts import Excerpt, excerpt
from vorgang.ports import Store
from vorgang.stores import browsing

PAGE = 50
SECONDS = 0.12  # for one part of a search. Other pages wait for the same connection meanwhile


@dataclass(frozen=True, kw_only=True)
class Row:
    id: str
    first: Event
    latest: Event
    states: list[State]
    sender: str | None
    words: Excerpt  # what was found, or else how it began


async def processes(context: Context, definitions: Iterable[str]) -> dict[str, Process]:
    return {name: await context.definitions.get(name) for name in set(definitions)}


def gist(first: Event) -> tuple[str | None, str]:
    """Who has written and what, as far as that can be told without knowing the business."""
    texts = [value for value in first.data.values() if isinstance(value, str)]
    sender = next((text for text in texts if len(text) < 255 and is_email(text)), None)
    said = max((text for text in texts if text != sender), key=len, default="")
    return sender or first.notes.get("mail", {}).get("sender"), said


def _row(glance: Glance, known: dict[str, Process]) -> Row:
    case = glance.case
    sender, said = gist(case.events[0])
    return Row(
        id=case.id,
        first=case.events[0],
        latest=next((e for e in reversed(case.events) if not e.type.startswith(engine_events.PREFIX)), case.events[-1]),
        states=states_of(case, known),
        sender=sender,
        words=glance.hit or excerpt(said, 0, 0, 130),
    )


async def find(context: Context, reader: Store, query: str, after: str | None) -> tuple[list[Row], Scan] | None:
    """Every word must stand in the case or its id. None if there is no case `after`."""
    query = unicodedata.normalize("NFC", storable(query).strip())
    if (scan := await reader.read(browsing.scan, query, after and storable(after), PAGE, SECONDS)) is None:
        return None
    known = await processes(context, (work.definition for glance in scan.glances for work in glance.case.work))
    return [_row(glance, known) for glance in scan.glances], scan
