"""What an item's page shows from its case: the calls, and the case as it stands."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime

from vorgang.connections.calls import form_of
from vorgang.core import engine_events, exact_json
from vorgang.core.exact_json import Data, Json
from vorgang.core.outcomes import ItemKind
from vorgang.core.steps import Process
from vorgang.inbox.situation import Situation
from vorgang.reports.overview import Overview, overview_of


@dataclass(frozen=True, kw_only=True)
class Call:
    """A stored request, taken apart for the page."""

    via: str
    part: str
    key: str
    form: str
    request: Data
    content: Json  # its arguments or its body
    exact: str
    sent: datetime | None = None  # if it is another action's, which has overtaken this one


def _call(stored: Data) -> Call:
    request = stored["request"]
    try:
        content = exact_json.parse(request["body"]) if request.get("body") else request.get("arguments")
    except exact_json.JsonError:
        content = request["body"]
    content = [{part["name"]: part["value"]} for part in request["multipart"]] if "multipart" in request else content
    return Call(
        via=stored["via"],
        part=stored["part"],
        key=request.get("message_id") or stored["key"],
        form=form_of(request),
        request=request,
        content=content,
        exact=exact_json.dumps(request, spaced=True),
    )


def calls(at: Situation) -> list[Call]:
    """Returns the calls that an approval would send after those that have overtaken it, or the last that was tried.

    Each is read from `at.case`, so it is masked if that is.
    """
    case = at.case
    if at.item.kind == ItemKind.APPROVAL:
        since = [replace(_call(case.at(start.version).data), sent=start.recorded) for start in at.overtaken_by]
        return since + [_call(stored) for stored in at.event.data["calls"]]
    if at.event.type == engine_events.MAIL_BOUNCED:
        return [_call(event.data) for event in case.events if event.id == at.event.cause]
    return [_call(case.at(attempt.start.version).data) for attempt in (at.leg.attempts[-1:] if at.leg else ())]


def overview(at: Situation, processes: Mapping[str, Process], newest: Process) -> Overview:
    # A spot check is about what the agent knew. Its answer, and all that has come since, would give the verdict away.
    case = at.case.as_of(at.item.version - 1) if at.item.kind == ItemKind.SPOT_CHECK else at.case.current
    return overview_of(case, processes, newest)
