"""What is known about an item, picked from its case."""

from dataclasses import dataclass

from vorgang.connections.calls import form_of
from vorgang.core import engine_events, exact_json
from vorgang.core.event import Event
from vorgang.core.exact_json import Data, Json
from vorgang.inbox.situation import Situation

MAX_EVENTS = 6  # of each sort; the case's own page has all


@dataclass(frozen=True, kw_only=True)
class Call:
    via: str
    part: str
    key: str
    form: str
    request: Data
    content: Json  # its arguments or its body
    exact: str


def call(stored: Data) -> Call:
    request = stored["request"]
    try:
        content = exact_json.parse(request["body"]) if request.get("body") else request.get("arguments")
    except exact_json.JsonError:
        content = request["body"]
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
    """Those that an approval would send, or the last one that was tried."""
    if at.wait.kind == "approval":
        return [call(stored) for stored in at.event.data["calls"]]
    if at.event.type == engine_events.MAIL_BOUNCED:
        return [call(event.data) for event in at.case.events if event.id == at.event.cause]
    return [call(attempt.start.data) for attempt in (at.leg.attempts[-1:] if at.leg else ())]


def from_outside(at: Situation) -> tuple[list[Event], int]:
    """What began this and the latest input, and how many more there are."""
    outside = [event for event in at.case.events if event.origin == "outside"]
    *_, root = at.case.chain(at.withheld)
    wanted = {root.id, *(event.id for event in (*outside[:1], *outside[-MAX_EVENTS:]))}
    shown = [event for event in outside if event.id in wanted]
    return shown, len(outside) - len(shown)


def worked_out(at: Situation) -> list[Event]:
    """What the steps have written on the way here. A held draft is shown apart."""
    own = (
        e
        for e in at.case.ancestors([at.withheld])
        if e.origin != "outside" and not e.type.startswith(engine_events.PREFIX)
    )
    found = [e for e in own if e.data and not (at.wait.kind == "held" and e is at.trigger)][:MAX_EVENTS]
    released = {event.notes.get("released") for event in found}  # a release repeats its draft
    return [event for event in reversed(found) if event.id not in released]
