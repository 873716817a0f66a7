"""The list of cases with its filters, as a page and as CSV."""

import codecs
import csv
import io
import unicodedata
from collections.abc import AsyncIterator
from contextlib import suppress
from datetime import datetime, timedelta
from typing import Annotated, get_args

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import StreamingResponse

from vorgang.core.errors import shorten, storable
from vorgang.core.i18n import Message
from vorgang.core.outcomes import ItemKind
from vorgang.formats.csv_export import Cells, as_text
from vorgang.reports import case_list
from vorgang.reports.case_filter import HAD, Filter
from vorgang.reports.case_state import STATES, State
from vorgang.web import stalled
from vorgang.web.forms.typed import Typing, Unfit
from vorgang.web.names import type_name
from vorgang.web.problems import for_a_person, refusal
from vorgang.web.render import page, url_with
from vorgang.web.sign_in import Reader
from vorgang.web.site import Here, Site
from vorgang.web.translator import Translator, translator

PAGE = 50
COUNTED = 1000  # past this, the page only says that there are more
MAX_QUERY = 200  # characters, as many as a case id may have
PATIENCE = 10.0  # seconds that a page waits for the index, as after an upgrade or a large import
_AT_ONCE = 200  # cases of an export in memory
router = APIRouter(include_in_schema=False)


def _one_of(*words: str) -> str:
    return f"^({'|'.join(words)})?$"


def _moment(request: Request, site: Site, text: str, *, ends: bool) -> datetime | None:
    """Reads a time, or a day as its beginning or its end."""
    if not text.strip():
        return None
    t = translator(request) if for_a_person(request) else Translator("en", site.settings)
    typing = Typing(t, site.settings.day_of(site.context.clock.now()))
    with suppress(Unfit, OverflowError):
        if ":" in text:
            return datetime.fromisoformat(typing.read("date-time", text))
        return datetime.fromisoformat(typing.read("date", text)).replace(tzinfo=t.zone) + timedelta(days=ends)
    raise refusal(request, 422, Message("“{}” is no day. Write it like 2026-03-24."), shorten(text, 40))


def search_text(request: Request, q: str) -> str:
    if len(q.strip()) > MAX_QUERY:
        raise refusal(request, 422, Message("A search may have {} characters."), MAX_QUERY)
    return unicodedata.normalize("NFC", storable(q).strip())


async def _filter(
    request: Request,
    site: Here,
    q: Annotated[str, Query(description="Words that the case must have.")] = "",
    state: Annotated[str, Query(pattern=_one_of("open", *get_args(State)))] = "",
    waits_for: Annotated[str, Query(description="A step that has work or an item in the case.")] = "",
    step: Annotated[str, Query(description="A step that has written in the case.")] = "",
    type: Annotated[str, Query(description="A type of which the case has an event.")] = "",
    had: Annotated[list[str] | None, Query(description=f"Each is one of {', '.join(HAD)}.")] = None,
    kind: Annotated[str, Query(pattern=_one_of(*ItemKind), description="Of the item that it had.")] = "",
    model: Annotated[str, Query(description="That has answered the call that it had.")] = "",
    since: Annotated[str, Query(description="A day or a time: of what it `had`, or else of its beginning.")] = "",
    until: Annotated[str, Query(description="The last day, or the first time that is left out.")] = "",
) -> Filter:
    if unknown := next((name for name in had or () if name and name not in HAD), None):
        raise refusal(request, 422, Message("There is no filter “{}”."), shorten(unknown, 40))
    return Filter(
        q=search_text(request, q),
        state=state,
        waits_for=storable(waits_for),
        step=storable(step),
        type=storable(type),
        had=tuple(dict.fromkeys(filter(None, had or ()))),
        kind=kind,
        model=storable(model),
        since=_moment(request, site, since, ends=False),
        until=_moment(request, site, until, ends=True),
    )


Wanted = Annotated[Filter, Depends(_filter)]


async def find(request: Request, site: Site, wanted: Filter, after: str | None, limit: int) -> list[str]:
    """Returns the ids of the cases that fit. The index must be up to date."""
    stalls = await stalled.ids(site) if wanted.state in ("stalled", "idle", "reply") else []
    ids = await case_list.ids(site.context, site.reader, wanted, stalls, after and storable(after), limit)
    if ids is None:
        raise refusal(request, 404, Message("There is no such case."))
    return ids


@router.get("/cases")
async def show(request: Request, site: Here, user: Reader, wanted: Wanted, after: str | None = None) -> Response:
    is_complete = not wanted.needs_index or await site.indexer.catch_up(PATIENCE)
    ids, t = await find(request, site, wanted, after, COUNTED + 1), translator(request)
    asked = {name: request.query_params.getlist(name) for name in Filter.__dataclass_fields__}
    asked = {name: given for name, values in asked.items() if (given := list(filter(None, values)))}
    process = await site.context.definitions.newest()

    def spelled(moment: datetime | None, *, ends: bool) -> str:
        if moment and f"{moment.astimezone(t.zone):%H%M%S}" == "000000":
            return t.day(moment - timedelta(seconds=ends))
        return t.time(moment) if moment else ""

    return page(
        request,
        "cases.html",
        wanted=wanted,
        asked=asked,
        period=(spelled(wanted.since, ends=False), spelled(wanted.until, ends=True)),
        rows=await case_list.lines(site.context, site.reader, ids[:PAGE], wanted.q),
        count=len(ids),
        most=COUNTED,
        after=after,
        onward=ids[PAGE:] and url_with("/cases", **asked, after=ids[PAGE - 1]),
        is_complete=is_complete,
        happenings=HAD,
        states={"open": t("Not closed")} | {name: t.say(label) for name, (_, label) in STATES.items()},
        steps={name: name for name in sorted(process.steps, key=str.casefold)},
        types={name: name for name in process.declared},
    )


@router.get("/cases.csv")
async def export(request: Request, site: Here, user: Reader, wanted: Wanted) -> Response:
    """Sends all pages of the list, as Excel reads them in the page's language."""
    if wanted.needs_index:
        await site.indexer.catch_up()
    ids, t = await find(request, site, wanted, None, 2**31), translator(request)
    cells = Cells(t.language, t.zone)

    def encoded(rows: list[list[object]]) -> bytes:
        written = ([as_text(one) if isinstance(one, str) else cells.typed(one) for one in row] for row in rows)
        csv.writer(text := io.StringIO(), delimiter=cells.delimiter).writerows(written)
        return text.getvalue().encode()

    def row(line: case_list.Line) -> list[object]:
        states = ", ".join(t.say(STATES[state][1]) for state in line.states)
        facts = (line.gist.name, line.gist.sender, line.gist.text, states, ", ".join(line.waits_for))
        return [line.id, line.first.time, *(fact or None for fact in facts), type_name(t, line.latest.type)]

    async def parts() -> AsyncIterator[bytes]:
        titles = (
            t("Case"),
            t("Opened"),
            t("Name"),
            t("From"),
            t("About"),
            t("State"),
            t("Waits for"),
            t("Latest event"),
        )
        yield codecs.BOM_UTF8 + encoded([[*titles]])  # without the mark, Excel garbles umlauts
        for start in range(0, len(ids), _AT_ONCE):
            yield encoded(
                [*map(row, await case_list.lines(site.context, site.slow_reader, ids[start : start + _AT_ONCE]))]
            )

    name = t("cases.csv")
    headers = {"Content-Disposition": f'attachment; filename="{name}"'}
    return StreamingResponse(parts(), media_type="text/csv; charset=utf-8", headers=headers)
