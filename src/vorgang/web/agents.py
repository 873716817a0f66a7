"""The page of each supervised agent, and the cases behind its figures."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Request, Response

from vorgang.core import audience, exact_json
from vorgang.core.errors import shorten
from vorgang.core.exact_json import Data
from vorgang.core.i18n import Message
from vorgang.core.masking import by_name
from vorgang.core.roles import User
from vorgang.core.steps import Agent, Process
from vorgang.reports import autonomy
from vorgang.web.problems import refusal
from vorgang.web.render import page
from vorgang.web.sign_in import Reader
from vorgang.web.site import Here, Site

router = APIRouter(prefix="/agents", include_in_schema=False)


async def _supervised(site: Site, user: User) -> tuple[Process, dict[str, Agent]]:
    process = await site.context.definitions.newest()
    closed = audience.closed_to(user, process) & process.declared.keys()
    agents = (step for step in process.steps.values() if isinstance(step, Agent) and step.supervision)
    return process, {agent.name: agent for agent in agents if closed.isdisjoint(agent.hears)}


@router.get("")
async def show(request: Request, site: Here, user: Reader, step: str = "") -> Response:
    process, agents = await _supervised(site, user)
    if step and step not in agents:
        raise refusal(request, 404, Message("There is no supervised agent “{}”."), shorten(step, 60))
    agent = agents.get(step) or next(iter(agents.values()), None)
    figures = agent and await autonomy.of_agent(site.context, site.slow_reader, agent, process)
    return page(request, "agent.html", names=list(agents), agent=figures)


@router.get("/cases")
async def list_cases(
    request: Request,
    site: Here,
    user: Reader,
    step: str,
    which: Annotated[str, Query(pattern=f"^({'|'.join(autonomy.WHICH)})$")] = "answers",
    confusion: str = "",
    number: Annotated[int, Query(alias="page", ge=1, le=10**6)] = 1,
) -> Response:
    process, agents = await _supervised(site, user)
    if step not in agents:
        raise refusal(request, 404, Message("There is no supervised agent “{}”."), shorten(step, 60))
    try:
        mixed = dict(zip(("field", "said", "truth"), exact_json.parse(confusion), strict=True)) if confusion else None
    except (exact_json.JsonError, TypeError, ValueError):
        raise HTTPException(422, "confusion: it must be a JSON list of a field and two choices.") from None
    rows, more = await site.slow_reader.read(autonomy.answered, agents[step].names[0], which, mixed, number)
    hidden = process.sensitive
    rows = [
        replace(row, said=by_name(row.said, hidden), truth=by_name(row.truth or {}, hidden)) if row.said else row
        for row in rows
    ]
    values: Data = {"which": which, "confusion": confusion, "mixed": mixed, "number": number, "more": more}
    return page(request, "agent_cases.html", step=step, rows=rows, **values)
