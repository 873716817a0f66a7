"""What an item's page shows from its case: the calls, the input, and what the steps have found."""

from dataclasses import dataclass, replace
from datetime import datetime

from vorgang.connections.calls import form_of
from vorgang.core import engine_events, exact_json
from vorgang.core.event import Event
from vorgang.core.exact_json import Data, Json
from vorgang.core.outcomes import ItemKind
from vorgang.inbox.situation import Situation

MAX_EVENTS = 6  # of each sort; the case's own page has all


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
    """Returns the calls that an approval would send after those that have overtaken it, or the last that was tried."""
    if at.item.kind == ItemKind.APPROVAL:
        since = [replace(_call(start.data), sent=start.recorded) for start in at.overtaken_by]
        return since + [_call(stored) for stored in at.event.data["calls"]]
    if at.event.type == engine_events.MAIL_BOUNCED:
        return [_call(event.data) for event in at.case.events if event.id == at.event.cause]
    return [_call(attempt.start.data) for attempt in (at.leg.attempts[-1:] if at.leg else ())]


def from_outside(at: Situation) -> tuple[list[Event], int]:
    """Returns the input that began this and the latest input, and how many more there are."""
    # A spot check is about what the agent knew. Later mail may give its answer away.
    case = at.case.as_of(at.item.version) if at.item.kind == ItemKind.SPOT_CHECK else at.case.current
    outside = [event for event in case.events if event.origin == "outside"]
    *_, root = at.case.chain(at.withheld)
    wanted = {root.id, *(event.id for event in (*outside[:1], *outside[-MAX_EVENTS:]))}
    shown = [event for event in outside if event.id in wanted]
    return shown, len(outside) - len(shown)


def worked_out(at: Situation) -> list[Event]:
    """Returns what the steps have written on the way here. A held draft is shown apart."""
    own = (
        event
        for event in at.case.current.ancestors([at.withheld])
        if event.origin != "outside" and not event.type.startswith(engine_events.PREFIX)
    )
    found = [
        event for event in own if event.data and not (at.item.kind == ItemKind.HELD and event.id == at.trigger.id)
    ][:MAX_EVENTS]
    released = {event.notes.get("released") for event in found}  # a release repeats its draft
    return [event for event in reversed(found) if event.id not in released]
