"""What has happened to an action so far, read from its events. There is no other state."""

import uuid
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum

from vorgang.core import engine_events, exact_json
from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.outcomes import CallOutcome, Choice, ReadBack

_KEYS = uuid.UUID("0d6c7a52-6f0b-4c55-9a53-7c3b1f5e8e41")
SUCCESS = (CallOutcome.ACCEPTED, CallOutcome.EXISTS)
NOTHING_HAPPENED = (CallOutcome.REJECTED, CallOutcome.THROTTLED, CallOutcome.NOT_SENT)


def derive_key(*parts: str) -> str:
    """Returns a UUID made from these parts. It is not random, so every worker arrives at the same one."""
    return str(uuid.uuid5(_KEYS, "\0".join(parts)))


@dataclass
class Attempt:
    """One try at a call: the event written before it, and the target's answer if one was stored."""

    start: Event
    answer: Event | None = None

    @property
    def outcome(self) -> CallOutcome:
        """What the attempt proves. With no stored answer, it is ambiguous."""
        return CallOutcome(self.answer.data["outcome"]) if self.answer else CallOutcome.AMBIGUOUS

    @property
    def last(self) -> Event:
        return self.answer or self.start

    @property
    def unreadable(self) -> bool:
        """Whether a reply came of which not even the status can be read. A repeat would get the same one."""
        result = self.answer.data.get("result") if self.answer else None
        return result is not None and result["status"] is None

    def time(self, name: str) -> datetime | None:
        """Returns the time in this field of the start or the answer, such as "send_by"."""
        value = self.start.data.get(name) or (self.answer and self.answer.data.get(name))
        return datetime.fromisoformat(value) if value else None


@dataclass
class Leg:
    """One writing call of one part, or its counter-action, through all attempts."""

    part: str
    undo: bool
    attempts: list[Attempt] = field(default_factory=list)
    check: Event | None = None  # the read-back's verdict on things as they stand
    resumed: Event | None = None  # a person's last "retry" or "not-done": bounds count from here
    denied: int = 0  # the version at which a person last said "not-done"
    declared: bool = False  # a person has said "done"
    supplied: Data | None = None  # a result that a person has looked up

    @property
    def standing(self) -> list[Attempt]:
        """The attempts that still count. A receipt that came after a person's "not-done" outweighs it."""
        return [attempt for attempt in self.attempts if attempt.last.version > self.denied]

    @property
    def success(self) -> Attempt | None:
        return next((attempt for attempt in self.standing if attempt.outcome in SUCCESS), None)

    @property
    def doubts(self) -> list[Attempt]:
        """The attempts that may have acted, unless one has succeeded. A later refusal does not clear them."""
        return (
            [] if self.success else [attempt for attempt in self.standing if attempt.outcome == CallOutcome.AMBIGUOUS]
        )

    @property
    def open_to_change(self) -> bool:
        """Whether the request may be built anew: a person has asked for another attempt, and none is in doubt."""
        last = self.attempts[-1]
        asked = self.resumed is not None and self.resumed.version > last.start.version
        return asked and last.outcome != CallOutcome.AMBIGUOUS and not self.doubts

    @property
    def partly(self) -> Attempt | None:
        return next((attempt for attempt in self.standing if attempt.outcome == CallOutcome.PARTLY), None)

    @property
    def confirmed(self) -> bool:
        return self.check is not None and self.check.data["verdict"] == ReadBack.CONFIRMED

    @property
    def touched(self) -> bool:
        """Whether the call has changed the outside world, or may have."""
        return self.declared or self.confirmed or any(a.outcome not in NOTHING_HAPPENED for a in self.standing)

    @property
    def verified(self) -> Data | None:
        return self.check.data["verified"] if self.check and self.confirmed else None

    @property
    def result(self) -> Data | None:
        """The call's result: as a person has supplied it, else as the target or the read-back gave it."""
        answered = self.success or self.partly
        own = answered.last.data["result"] if answered else None
        # "That exists already" does not describe the thing, so the read-back's answer is the better one.
        better = self.verified if not answered or answered.outcome == CallOutcome.EXISTS else None
        return self.supplied or better or own


class ConsentState(StrEnum):
    OPEN = "open"
    GRANTED = "granted"
    USED = "used"  # an attempt has started under it
    LAPSED = "lapsed"  # rejected, expired or otherwise closed


@dataclass
class Consent:
    """One request for approval."""

    asked: Event
    state: ConsentState = ConsentState.OPEN
    decided: int = 0  # the version at which it was granted
    known: int = 0  # up to this version, the approver was shown what the step had sent for other triggers
    approvers: list[str] = field(default_factory=list)

    @property
    def people(self) -> int:
        """How many different people must approve."""
        return self.asked.notes.get("people", 1)

    def asks(self, people: int | None) -> bool:
        """Whether it meets a rule that wants this many people. One that has been used meets any."""
        return self.state is ConsentState.USED or self.asked.notes.get("people", 0) >= (people or 0)

    def outdated(self, case: Case) -> bool:
        """Whether it is granted but unused, and the case has had input or a correction that the request is older
        than.
        """
        if self.state is not ConsentState.GRANTED:
            return False
        return bool(self.corrected_since(case)) or any(e.origin == "outside" for e in case.events[self.decided :])

    def corrected_since(self, case: Case) -> list[Event]:
        return [correction for correction in case.corrections if correction.version > self.asked.version]


@dataclass
class Action:
    """All that one effect step has done about one trigger."""

    id: str
    legs: dict[tuple[str, bool], Leg] = field(default_factory=dict)
    consents: list[Consent] = field(default_factory=list)
    undoing: bool = False
    ended: bool = False
    dismissed: bool = False
    allowed_twice: bool = False  # a person has approved it as a duplicate
    fields: Data = field(default_factory=dict)  # of the event to write, as a person has supplied them

    @property
    def begun(self) -> bool:
        return any(leg.attempts or leg.declared for leg in self.legs.values())

    @property
    def touched(self) -> bool:
        return any(leg.touched for leg in self.legs.values())

    def leg(self, part: str, undo: bool = False) -> Leg:
        """Returns the leg of this part, or of its counter-action. An empty one is added if there is none."""
        return self.legs.setdefault((part, undo), Leg(part, undo))


def action_of(case: Case, step: str, trigger: Event) -> Action:
    """Returns what this step has done so far about this trigger, by replaying the events since."""
    action = Action(derive_key(trigger.id, step))
    for event in case.events[trigger.version :]:
        if event.notes.get("action") == action.id:
            if event.type == engine_events.DECIDED:
                _apply_decision(action, event)
            elif event.type == engine_events.REOPENED:
                _apply_reopening(action, event)
            else:
                action.ended = True
        elif event.type.startswith(engine_events.PREFIX) and event.data.get("action") == action.id:
            _apply_event(action, event)
        elif event.type == engine_events.CORRECTED:  # it has closed the item, so that the approval is asked for anew
            for consent in (consent for consent in action.consents if consent.state is ConsentState.OPEN):
                consent.state = ConsentState.LAPSED
    return action


def _apply_event(action: Action, event: Event) -> None:
    if event.type in (engine_events.EFFECT_DONE, engine_events.EFFECT_UNDONE):
        action.ended = True
    elif event.type == engine_events.APPROVAL_REQUESTED:
        action.consents.append(Consent(event))
    elif event.type in (engine_events.APPROVAL_REJECTED, engine_events.APPROVAL_EXPIRED):
        action.consents[-1].state = ConsentState.LAPSED
    elif event.type in (engine_events.EFFECT_STARTED, engine_events.EFFECT_ANSWERED, engine_events.EFFECT_CHECKED):
        leg = action.leg(event.data["part"], event.data["undo"])
        if event.type == engine_events.EFFECT_STARTED:
            leg.attempts.append(Attempt(event))
            if action.consents and action.consents[-1].state is ConsentState.GRANTED:
                action.consents[-1].state = ConsentState.USED
        elif event.type == engine_events.EFFECT_ANSWERED:
            leg.attempts[event.data["attempt"] - 1].answer = event
        if event.type == engine_events.EFFECT_CHECKED:
            leg.check = event
        elif not leg.confirmed:
            leg.check = None


def _apply_reopening(action: Action, event: Event) -> None:
    action.dismissed = False
    if action.consents and (consent := action.consents[-1]).asked.id == event.data["item"]:
        consent.state, consent.approvers = ConsentState.OPEN, []


def _apply_decision(action: Action, event: Event) -> None:
    decision = event.data["decision"]
    notes = event.notes
    if action.consents and (consent := action.consents[-1]).asked.id == event.data["item"]:
        known = notes.get("known", consent.asked.version)
        consent.decided, consent.known = event.version, min(known, consent.known) if consent.approvers else known
        if decision != Choice.APPROVE:
            consent.state = ConsentState.LAPSED
            return
        consent.approvers.append(event.by)
        if len(consent.approvers) >= consent.people:
            consent.state = ConsentState.GRANTED
        return
    action.undoing |= decision == Choice.UNDO
    action.dismissed |= decision == Choice.DISMISS
    action.allowed_twice |= decision == Choice.APPROVE
    action.fields |= notes.get("fields", {})
    if "part" not in notes:
        return
    leg = action.leg(notes["part"], notes["undo"])
    if "result" in notes:
        action.leg(leg.part).supplied = {
            "status": None,
            "json": notes["result"],
            "text": exact_json.dumps(notes["result"]),
        }
    if decision == Choice.DONE:
        leg.declared = True
    elif decision in (Choice.RETRY, Choice.NOT_DONE):
        leg.resumed = event
        leg.check = None
        if decision == Choice.NOT_DONE:
            leg.denied = event.version
