"""Lists the mail that has come in, and what became of each."""

from vorgang.core import engine_events
from vorgang.core.errors import VorgangError, shorten, storable
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.ports import Store
from vorgang.stores import read

PAGE = 1000
_STATES = {
    engine_events.MAIL_UNMATCHED: "unmatched",
    engine_events.MAIL_SET_ASIDE: "set aside",
    engine_events.MAIL_NOTED: "noted",
    engine_events.MAIL_BOUNCED: "bounce",
}


def _apply_event(found: dict[str, Data], event: Event) -> None:
    """Adds a mail to `found`, or notes there what a person has decided about it."""
    if mail := event.notes.get("mail"):
        is_record, state = event.case.startswith(engine_events.RECORD), _STATES.get(event.type)
        found[event.id] = {
            "id": event.case if is_record else event.id,
            "time": event.recorded,
            "state": state or "taken in",
            "reason": event.data["reason"] if state else None,
            "case": None if is_record else event.case,
            **{key: mail[key] for key in ("sender", "subject", "raw")},
        }
    elif "mail_to" in event.notes and event.cause in found:
        case = event.notes["mail_to"]
        found[event.cause] |= {"state": "taken in", "case": case} if case else {"state": "dismissed"}


async def list_mail(store: Store, reference: str | None) -> list[Data]:
    """Returns the mail that had no case or, with a `reference`, that of one case, or one mail."""
    found: dict[str, Data] = {}
    if reference is None:
        after = (engine_events.RECORD, 0)
        while page := [
            event for event in await store.read(read.events, after, PAGE) if event.case.startswith(engine_events.RECORD)
        ]:
            for event in page:
                _apply_event(found, event)
            after = (page[-1].case, page[-1].version)
        return sorted(found.values(), key=lambda mail: mail["time"])
    if not (cases := await store.load(await store.read(read.cases_of, storable(reference)))):
        raise VorgangError(f'There is no case or mail "{shorten(reference, 60)}".')
    for event in cases[0].events:
        _apply_event(found, event)
    return [mail for id, mail in found.items() if reference in (id, cases[0].id)]
