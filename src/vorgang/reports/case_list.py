"""The list of cases: each that fits a filter as one line, with who it is from, what about, and where it stands."""

import asyncio
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.masking import Mask
from vorgang.core.stalls import stall_of
from vorgang.core.steps import Process, Timer
from vorgang.engine.context import Context
from vorgang.formats.excerpts import Excerpt, excerpt
from vorgang.formats.words import Query
from vorgang.ports import Store, Transaction
from vorgang.reports import case_filter
from vorgang.reports.case_filter import Filter, Known
from vorgang.reports.case_state import State, states_of
from vorgang.reports.indexer import searchable
from vorgang.reports.masks import processes, processes_of
from vorgang.reports.overview import Gist, gist_of

MARKED = 20_000  # characters of a case in which a hit is looked for, to mark it. The search itself covers all


@dataclass(frozen=True, kw_only=True)
class Line:
    """One line of the list of cases. It holds no sensitive value."""

    id: str
    first: Event
    latest: Event
    states: list[State]
    waits_for: list[str]  # steps
    gist: Gist
    words: Excerpt  # what was found, or else how it began

    def as_json(self) -> Data:
        facts = {"id": self.id, "opened": self.first.time, "type": self.first.type, "latest": self.latest.type}
        about = {"name": self.gist.name, "sender": self.gist.sender, "gist": self.gist.text}
        return facts | {"states": self.states, "waits_for": self.waits_for} | about


def _waiting_under(tx: Transaction) -> list[str]:
    return [row[0] for row in tx.all("SELECT DISTINCT definition FROM work")]


async def ids(
    context: Context, reader: Store, wanted: Filter, stalled: Sequence[str], after: str | None, limit: int
) -> list[str] | None:
    """Returns the ids of the cases that fit, in the list's order. None if there is no case `after`."""
    at_rest = wanted.state in ("reply", "timer", "idle")
    timers = {
        id + step.name: any(process.type(name).outside for name in step.unless)
        for id, process in (await processes(context, await reader.read(_waiting_under) if at_rest else ())).items()
        for step in process.steps.values()
        if isinstance(step, Timer)
    }
    names_of = (await context.definitions.newest()).names_of
    known = Known(zone=context.settings.timezone, names_of=names_of, stalled=stalled, timers=timers)
    return await reader.read(case_filter.matching, wanted, known, after, limit)


def _hit(case: Case, query: Query) -> Excerpt | None:
    texts = dict.fromkeys(text for event in case.events for text in searchable(event))
    whole = unicodedata.normalize("NFC", "\n".join(texts)[:MARKED])
    if not (place := query.place_in(whole)):
        return None
    start, end = whole.rfind("\n", 0, place[0]) + 1, f"{whole}\n".find("\n", place[1])
    return excerpt(whole[start:end], place[0] - start, place[1] - start, reach=60)


def _line(stored: Case, known: Mapping[str, Process], newest: Process, q: str) -> Line:
    case = Mask(stored, known, newest).case.current
    gist, states = gist_of(case, known), states_of(stored, known)
    return Line(
        id=case.id,
        first=case.events[0],
        latest=next((e for e in reversed(case.events) if not e.type.startswith(engine_events.PREFIX)), case.events[-1]),
        states=["stalled"] if not (stored.has_work or stored.closed) and stall_of(stored, known, newest) else states,
        waits_for=sorted({work.step for work in case.work} | {item.step for item in case.awaited_items if item.step}),
        gist=gist,
        words=(q and _hit(case, Query(q))) or excerpt(gist.text, 0, 0, 130),
    )


async def lines(context: Context, reader: Store, cases: Sequence[str], q: str = "") -> list[Line]:
    """Returns the lines of these cases, with the words of the search `q` marked."""
    loaded, newest = await reader.load(cases), await context.definitions.newest()
    known = await processes_of(context, loaded)
    return await asyncio.to_thread(lambda: [_line(case, known, newest, q) for case in loaded])
