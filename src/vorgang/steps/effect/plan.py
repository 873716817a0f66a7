"""An action as a whole: which part is next, what its templates see, and what it sends."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property

from vorgang.connections import calls, reply_tokens
from vorgang.core import corrections, gates
from vorgang.core.action_history import SUCCESS, Action, Consent, ConsentState, Leg, action_of, derive_key
from vorgang.core.case import Case
from vorgang.core.change import Change
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.engine_events import EFFECT_STARTED
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.notes import Notes
from vorgang.core.settings import Connection, MailConnection, Settings
from vorgang.core.steps import Effect, Operation, Part, Process
from vorgang.core.strands import Strands
from vorgang.core.template_scope import scope_for
from vorgang.core.templates import Scope, render, result_in_scope
from vorgang.steps.effect import next_move, once


@dataclass(frozen=True)
class Plan:
    """An effect's file joined with the history of one of its actions. It changes nothing."""

    process: Process
    settings: Settings
    step: Effect
    case: Case
    trigger: Event
    now: datetime | None = None  # for `today`

    @classmethod
    def of(cls, builder: ChangeBuilder, step: Effect, trigger: Event) -> "Plan":
        return cls(builder.process, builder.settings, step, builder.case, trigger, builder.now)

    @cached_property
    def action(self) -> Action:
        return action_of(self.case, self.step.name, self.trigger)

    @property
    def halted(self) -> bool:
        """Its case was cancelled. Nothing more is sent for it, unless a person has it undone."""
        return self.case.cut_off(self.trigger) and not self.action.undoing

    def operation(self, leg: Leg) -> Operation:
        part = next(part for part in self.step.parts if part.name == leg.part)
        return part.undo if leg.undo and part.undo else part.do

    def connection(self, leg: Leg) -> tuple[str, Connection]:
        """Returns the leg's connection. A stored request keeps the one that it was made for, whatever the file says."""
        if leg.attempts and not leg.open_to_change:
            return self.reach(leg.attempts[-1].start.data)
        if not leg.attempts and (approved := self.granted(self.key(leg))):
            return self.reach(approved)
        call = self.operation(leg).call
        return self.settings.connection(call.form, call.via)

    def reach(self, call: Data) -> tuple[str, Connection]:
        """Returns the name and the connection of a stored call."""
        return self.settings.connection(calls.form_of(call["request"]), call["via"])

    def granted(self, key: str, people: int | None = None) -> Data | None:
        """Returns the call with this key as it was approved, if that approval stands and took enough `people`."""
        standing = [consent for consent in self.action.consents if self._stands(consent) and consent.asks(people)]
        return next(
            (call for consent in reversed(standing) for call in consent.asked.data["calls"] if call["key"] == key), None
        )

    def _stands(self, consent: Consent) -> bool:
        if consent.state is not ConsentState.GRANTED:
            return consent.state is ConsentState.USED
        return not consent.outdated(self.case) and all(start.version <= consent.known for start in self.overtaken_by)

    @cached_property
    def overtaken_by(self) -> list[Event]:
        """The first request of each action that this step has carried out, or may have, on a later trigger.

        What it has done for another of several, such as the next invoice, overtakes nothing.
        """
        later = {event.id: event for event in self.case.events[self.trigger.version :]}
        strands = Strands(self.process, self.case)
        starts = (e for e in reversed(later.values()) if e.type == EFFECT_STARTED and e.by == self.step.name)
        first = {start.cause: start for start in starts if start.cause and start.cause in later}
        first = {cause: start for cause, start in first.items() if not strands.apart(start, self.trigger)}
        acted = (start for cause, start in first.items() if action_of(self.case, start.by, later[cause]).touched)
        return sorted(acted, key=lambda start: start.version)

    def is_done(self, part: Part, undo: bool = False) -> bool:
        leg = self.action.leg(part.name, undo)
        return next_move.done(leg, self.operation(leg))

    def reversible(self) -> list[Part]:
        """Returns the parts that an undo has to take back, last first."""
        return [part for part in reversed(self.step.parts) if part.undo and self.action.leg(part.name).touched]

    def irreversible(self) -> list[str]:
        """Returns the labels of the parts that have happened, or may have, and cannot be taken back."""
        return [
            self.label(part.name) for part in self.step.parts if not part.undo and self.action.leg(part.name).touched
        ]

    def open_parts(self) -> list[Part]:
        """Returns the parts that may be left to do, with no condition evaluated."""
        if self.action.undoing:
            return [part for part in self.reversible() if not self.is_done(part, undo=True)]
        legs = [self.action.leg(part.name) for part in self.step.parts]
        reached = max((index for index, leg in enumerate(legs) if leg.attempts or leg.declared), default=0)
        return [part for part in self.step.parts[reached:] if not self.is_done(part)]

    def current(self) -> Leg | None:
        """Returns the leg to work on, or None if all are done or skipped."""
        for part in self.open_parts():
            leg = self.action.leg(part.name, self.action.undoing)
            if leg.undo or leg.attempts or not part.when or part.when.holds(self.scope(leg)):
                return leg
        return None

    def label(self, part: str) -> str:
        return part or self.step.name

    def key(self, leg: Leg) -> str:
        if leg.attempts:
            return str(leg.attempts[-1].start.data["key"])
        if leg.undo:
            return derive_key(self.action.id, leg.part, "undo")
        return derive_key(self.action.id, leg.part, "") if leg.part else self.action.id

    @cached_property
    def _base(self) -> Scope:
        """What the templates see. Once a request stands, nothing later is seen: the other parts, the
        read-back and the step's event must all be about what was really sent."""
        case, now = self.case, self.now
        first = next((leg for leg in self.action.legs.values() if leg.attempts), None)
        if first and (self.action.touched or not first.open_to_change):
            start = next(a.start for a in first.attempts if a.start.data["key"] == self.key(first))
            # An approved request was made when it was asked for, and may have left days later.
            asked = (
                c.asked for c in self.action.consents if any(self.key(first) == x["key"] for x in c.asked.data["calls"])
            )
            made = max((one for one in asked if one.version < start.version), key=lambda e: e.version, default=start)
            case, now = case.as_of(made.version), made.recorded
        return scope_for(self.process, self.settings, self.step, case, case.at(self.trigger.version), now)

    @cached_property
    def overtaken_check(self) -> Event | None:
        """A correction of a value on which a rule, a lookup, a review or a person had let this action through."""
        if not self.case.corrections or self.action.touched:
            return None
        causes = gates.causes(self.step, self.process, self.case, self.trigger)
        checks = [event for event in causes if event.origin != "model" or "released" in event.notes]
        return next(iter(corrections.overtaken(self.case, checks, [self.process]).values()), None)

    @property
    def repeats_after_correction(self) -> bool:
        """Whether this step had acted on an event that has since been corrected and handed to its steps again."""
        handed_on = self.case.corrections_handed_on
        if not handed_on or self.action.begun or self.action.allowed_twice:
            return False
        starts = (
            event for event in self.case.events if event.type == EFFECT_STARTED and event.cause == self.trigger.id
        )
        renamed = {start.by for start in starts} - self.process.steps.keys()
        if any(action_of(self.case, name, self.trigger).touched for name in renamed):
            return True
        for correction in handed_on:
            followers = {event.id: event for event in self.case.followers(self.case.at(correction.data["version"]))}
            old: set[str | None] = set()  # what the old values have led to, before the correction or after it
            for event in followers.values():
                if event.version < correction.version or event.cause in old:
                    old.add(event.id)
            for start in followers.values() if self.trigger.id in followers else ():
                same_step = start.by == self.step.name or start.by not in self.process.steps  # or renamed since
                if start.type == EFFECT_STARTED and same_step and (other := followers.get(start.cause or "")):
                    apart = (other.id in old) != (self.trigger.id in old)
                    if apart and action_of(self.case, start.by, other).touched:
                        return True
        return False

    def scope(self, leg: Leg, key: str | None = None) -> Scope:
        """Returns what the leg's templates see. A counter-action sees the key and the result of what it takes back."""

        def facts(done: Leg) -> Data:
            result, verified = result_in_scope(done.result), result_in_scope(done.verified)
            return {"key": self.key(done), "result": result, "verified": verified}

        own = facts(self.action.leg(leg.part))
        parts = {part.name: facts(self.action.leg(part.name)) for part in self.step.parts}
        action = {"key": key if key and not leg.undo else own["key"]}
        return {**self._base, "action": action, "parts": parts, "result": own["result"], "verified": own["verified"]}

    def next_call(self, leg: Leg, now: datetime) -> Data:
        """Returns the `key`, `via` and `request` of the next attempt."""
        key, call = self.key(leg), self.operation(leg).call

        def rendered(key: str) -> Data:
            via, connection = self.settings.connection(call.form, call.via)
            request = calls.build(call, connection, self.scope(leg, key), key, now)
            if isinstance(connection, MailConnection) and self.process.intakes:
                request |= reply_tokens.stamps(request, key, connection, self.case, self.trigger)
            return {"key": key, "via": via, "request": request}

        def fresh(key: str) -> Data:
            """What was approved is what is sent, whatever the file says by now."""
            if approved := self.granted(key):
                request = calls.dated(approved["request"], now, self.settings)
                return {"key": key, "via": approved["via"], "request": request}
            return rendered(key)

        def differs_from(stored: Data) -> bool:
            new = rendered(key)
            return new["via"] != stored["via"] or not calls.same(new["request"], stored["request"])

        if not leg.attempts:
            return fresh(key)
        stored = {name: leg.attempts[-1].start.data[name] for name in ("key", "via", "request")}
        if leg.resumed and leg.open_to_change:
            # A target would only replay its "done" for the old key, and would refuse a corrected request under it.
            denied = any(attempt.outcome in SUCCESS and attempt.start.data["key"] == key for attempt in leg.attempts)
            if denied or differs_from(stored):
                return fresh(derive_key(key, leg.resumed.id))
        return stored

    def once(self) -> dict[str, str]:
        """Returns the keys to hold for `once_per`, each with this action as its owner."""
        if self.step.once_per is None or self.action.allowed_twice or self.action.undoing:
            return {}
        for leg in self.action.legs.values():
            if leg.attempts:
                return dict.fromkeys(leg.attempts[0].start.notes.get("once", []), self.action.id)
        return dict.fromkeys(once.keys(self.step, self._base), self.action.id)

    def hold_once(self, change: Change, *, keep: bool) -> None:
        """Makes the change be refused if this action is a duplicate.

        With `keep`, the next one is this one's duplicate.
        """
        own = self.once()
        older = once.older_keys(self.step, self._base) if own and not self.action.begun else []
        asked = dict.fromkeys(older, self.action.id)
        change.holds |= own | asked
        change.frees |= asked if keep else own | asked

    def outcome(self) -> tuple[Data, Notes]:
        """Returns the data and the notes of the event that says that the action is done."""
        legs = [self.action.leg(part.name) for part in self.step.parts if self.is_done(part)]
        proofs = {self.label(leg.part): _proof(leg) for leg in legs}
        weakest = next((word for word in ("unverified", "declared") if word in proofs.values()), "verified")
        notes: Notes = {"action": self.action.id, "effect": weakest if legs else "skipped", "parts": proofs}
        if not self.step.writes:
            return {"step": self.step.name, "action": self.action.id}, notes
        fills = {name: fill for name, fill in self.step.fills.items() if name not in self.action.fields}
        data = render(fills, self.scope(legs[-1] if legs else self.action.leg(self.step.parts[-1].name)))
        return self.process.types[self.step.writes[0]].fit(data | self.action.fields), notes


def _proof(leg: Leg) -> str:
    if leg.confirmed:
        return "verified"
    return "declared" if leg.declared else "unverified"
