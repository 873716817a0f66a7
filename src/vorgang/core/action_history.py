"""What has happened to an action so far, read from its events. There is no other state."""

import uuid
from dataclasses import dataclass, field
from datetime import datetime

from vorgang.core import engine_events, exact_json
from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.exact_json import Data

_KEYS = uuid.UUID("0d6c7a52-6f0b-4c55-9a53-7c3b1f5e8e41")
SUCCESS = ("accepted", "exists")
NOTHING_HAPPENED = ("rejected", "throttled", "not_sent")


def derive_key(*parts: str) -> str:
    """Keys are derived, not drawn, so that every worker arrives at the same one."""
    return str(uuid.uuid5(_KEYS, "\0".join(parts)))


@dataclass
class Attempt:
    start: Event
    answer: Event | None = None

    @property
    def outcome(self) -> str:
        """A start without an answer proves as little as a lost reply."""
        return str(self.answer.data["outcome"]) if self.answer else "ambiguous"

    @property
    def last(self) -> Event:
        return self.answer or self.start

    def time(self, name: str) -> datetime | None:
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
        """A refusal of the second attempt says nothing about the first."""
        return [] if self.success else [attempt for attempt in self.standing if attempt.outcome == "ambiguous"]

    @property
    def open_to_change(self) -> bool:
        """A person has asked for another attempt, and no earlier one is in doubt."""
        last = self.attempts[-1]
        asked = self.resumed is not None and self.resumed.version > last.start.version
        return asked and last.outcome != "ambiguous" and not self.doubts

    @property
    def partly(self) -> Attempt | None:
        return next((attempt for attempt in self.standing if attempt.outcome == "partly"), None)

    @property
    def confirmed(self) -> bool:
        return self.check is not None and self.check.data["verdict"] == "confirmed"

    @property
    def touched(self) -> bool:
        """It has happened, or may have."""
        return self.declared or self.confirmed or any(a.outcome not in NOTHING_HAPPENED for a in self.standing)

    @property
    def verified(self) -> Data | None:
        return self.check.data["verified"] if self.check and self.confirmed else None

    @property
    def result(self) -> Data | None:
        answered = self.success or self.partly
        own = answered.last.data["result"] if answered else None
        # "That exists already" does not describe the thing, so the read-back's answer is the better one.
        better = self.verified if not answered or answered.outcome == "exists" else None
        return self.supplied or better or own


@dataclass
class Consent:
    """One request for approval."""

    asked: Event
    state: str = "open"  # or "granted", "used", "lapsed"
    decided: int = 0  # the version at which it was granted

    def outdated(self, case: Case) -> bool:
        """It was granted, and before it was used the case heard something that the approver could not know."""
        return self.state == "granted" and any(event.origin == "outside" for event in case.events[self.decided :])


@dataclass
class Action:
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
        return self.legs.setdefault((part, undo), Leg(part, undo))


def action_of(case: Case, step: str, trigger: Event) -> Action:
    action = Action(derive_key(trigger.id, step))
    for event in case.events[trigger.version :]:
        if event.notes.get("action") == action.id:
            if event.type == engine_events.DECIDED:
                _decided(action, event)
            else:
                action.ended = True
        elif event.type.startswith(engine_events.PREFIX) and event.data.get("action") == action.id:
            _happened(action, event)
    return action


def _happened(action: Action, event: Event) -> None:
    if event.type in (engine_events.EFFECT_DONE, engine_events.EFFECT_UNDONE):
        action.ended = True
    elif event.type == engine_events.APPROVAL_REQUESTED:
        action.consents.append(Consent(event))
    elif event.type in (engine_events.APPROVAL_REJECTED, engine_events.APPROVAL_EXPIRED):
        action.consents[-1].state = "lapsed"
    elif event.type in (engine_events.EFFECT_STARTED, engine_events.EFFECT_ANSWERED, engine_events.EFFECT_CHECKED):
        leg = action.leg(event.data["part"], event.data["undo"])
        if event.type == engine_events.EFFECT_STARTED:
            leg.attempts.append(Attempt(event))
            if action.consents and action.consents[-1].state == "granted":
                action.consents[-1].state = "used"
        elif event.type == engine_events.EFFECT_ANSWERED:
            leg.attempts[event.data["attempt"] - 1].answer = event
        if event.type == engine_events.EFFECT_CHECKED:
            leg.check = event
        elif not leg.confirmed:
            leg.check = None


def _decided(action: Action, event: Event) -> None:
    decision, notes = event.data["decision"], event.notes
    if action.consents and action.consents[-1].asked.id == event.data["item"]:
        action.consents[-1].state, action.consents[-1].decided = (
            "granted" if decision == "approve" else "lapsed",
            event.version,
        )
        return
    action.undoing |= decision == "undo"
    action.dismissed |= decision == "dismiss"
    action.allowed_twice |= decision == "approve"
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
    if decision == "done":
        leg.declared = True
    elif decision in ("retry", "not-done"):
        leg.resumed, leg.check = event, None
        leg.denied = event.version if decision == "not-done" else leg.denied
