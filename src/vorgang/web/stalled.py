"""The page of stalled cases, the notice that leads there, and the two ways to send a case on."""

import asyncio
from math import ceil
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from vorgang.admin import resume
from vorgang.core.i18n import Message
from vorgang.inbox import reopen
from vorgang.inbox.decision import NotOpen
from vorgang.reports import case_list, stalled
from vorgang.web.problems import refusal
from vorgang.web.render import case_url, page, see
from vorgang.web.shared_query import SharedQuery
from vorgang.web.sign_in import Admin, Decider, Field, Reader
from vorgang.web.site import Here, Site

PAGE = 50
PATIENCE = 0.15  # seconds that another page waits for the first count
router = APIRouter(include_in_schema=False)


def _query(site: Site) -> SharedQuery[list[str]]:
    return site.keep(stalled, lambda: SharedQuery(lambda: stalled.ids(site.slow_reader)))


async def ids(site: Site) -> list[str]:
    return await _query(site).latest()


async def count(site: Site) -> int | None:
    """Returns how many cases are stalled, or None while a large store is counted for the first time."""
    try:
        return len(await asyncio.wait_for(_query(site).latest(), PATIENCE))
    except TimeoutError:
        return None


@router.get("/stalled")
async def show(
    request: Request, site: Here, user: Reader, number: Annotated[int, Query(alias="page", ge=1)] = 1
) -> Response:
    found = await ids(site)
    cases = await site.reader.load(found[(number - 1) * PAGE : number * PAGE])
    stalls = await stalled.of_cases(site.reader, cases, await site.context.definitions.newest())
    lines = await case_list.lines(site.context, site.reader, list(stalls))
    gists = {line.id: line.gist for line in lines}
    rows = [(case, gists[case.id], stalls[case.id]) for case in cases if case.id in stalls]
    return page(request, "stalled.html", rows=rows, total=len(found), number=number, last=ceil(len(found) / PAGE))


@router.post("/stalled/resume")
async def resume_cases(site: Here, user: Admin, case: Field = "") -> Response:
    """Resumes one case, or all."""
    names = [case] if case else await stalled.ids(site.slow_reader)
    await resume.resume_many(site.context, names, user.name, strict=False)
    _query(site).forget()
    return see(case_url(case) if case else "/stalled")


@router.post("/inbox/{id}/reopen")
async def reopen_item(request: Request, site: Here, user: Decider, id: str) -> Response:
    if not await site.has_item(id):
        raise refusal(request, 404, Message("There is no such case."))
    try:
        await reopen.reopen(site.context, id, user.name, user=user)
    except NotOpen:
        raise refusal(request, 409, Message("This item is open already, or the case has gone on since.")) from None
    _query(site).forget()
    return see(f"/inbox/{id}")
