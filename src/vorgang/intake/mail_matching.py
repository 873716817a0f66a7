"""Where a mail belongs. In doubt it goes to a person, never into somebody else's case.

Writes down that a mail of ours has not arrived.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

from vorgang.connections import reply_tokens
from vorgang.core import engine_events
from vorgang.core.action_history import action_of
from vorgang.core.case import Case
from vorgang.core.change import ReportedSuccess, hashed_key
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import shorten
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.notes import Notes
from vorgang.core.outcomes import ItemKind, ReadBack
from vorgang.core.settings import MailConnection, Settings
from vorgang.core.steps import Process, Rule, Step
from vorgang.core.template_scope import joined, scope_for
from vorgang.core.templates import ExpressionError
from vorgang.formats.mail.message import Mail

MAX_SIGNS = 100  # of each sort that are looked up
MAX_NOTICES = 20  # on a case, and bounces of one mail. Too high, and a robot uses up `events_per_case`
_NOTICES = ("bounce", "delay", "receipt")
_REFERRING = re.compile(r"^[> ]*(?:In-Reply-To|References):.*(?:\n[ \t].*)*", re.I | re.M)


@dataclass(frozen=True)
class Route:
    to: Literal["new", "reply", "bounce", "note", "aside", "unmatched"]
    case: Case | None = None  # for "unmatched", only a suggestion
    reason: str = ""
    detail: str = ""
    start: Event | None = None  # of the mail that has bounced


def id_keys(message_id: str, sender: str | None) -> tuple[str, str]:
    """For a mail's own id: with its sender, and without. Anybody can send any id, so the first counts for more."""
    return hashed_key("mail id", message_id, reply_tokens.plain(sender or "")), hashed_key("mail id", message_id)


@dataclass(frozen=True)
class Signs:
    """All in a mail that may point to a case."""

    mail: Mail
    settings: Settings

    @cached_property
    def senders(self) -> set[str]:
        own = [c for c in self.settings.connections.values() if isinstance(c, MailConnection)]
        return {reply_tokens.plain(c.sender) for c in (*own, MailConnection(type="folder"))}

    @cached_property
    def own(self) -> list[str]:
        """The token behind the mail's own id, if it has one like ours."""
        return reply_tokens.behind_ids(self.mail.message_id or "")

    @cached_property
    def _parents(self) -> tuple[str, ...]:
        return self.mail.parents[:MAX_SIGNS]

    @cached_property
    def _written(self) -> list[str]:
        return reply_tokens.written_in(" ".join([*self.mail.recipients, self.mail.subject]))[:MAX_SIGNS]

    @cached_property
    def claimed(self) -> list[str]:
        """The tokens that must be known. Another firm's ids may have our shape, but not our domain."""
        domains = {sender.rpartition("@")[2] for sender in self.senders}
        return [*reply_tokens.behind_ids(" ".join(self._parents), domains), *self._written]

    @cached_property
    def possible(self) -> list[str]:
        """The tokens that may be ours, the most telling first."""
        returned = self.mail.returned if self.mail.kind in _NOTICES else ""
        given_back = [*reply_tokens.behind_ids(returned), *reply_tokens.written_in(returned)][:MAX_SIGNS]
        return [*reply_tokens.behind_ids(" ".join(self._parents)), *self._written, *given_back, *self.own]

    @cached_property
    def theirs(self) -> dict[str, tuple[str, str]]:
        return {parent: id_keys(parent, self.mail.sender) for parent in self._parents}

    @property
    def keys(self) -> list[str]:
        return [*map(reply_tokens.held_as, self.possible), *(key for pair in self.theirs.values() for key in pair)]

    @cached_property
    def words(self) -> list[str]:
        """What in the subject could be a case id. A short number is far more often a day or an amount."""
        subject = self.mail.subject[:1000]
        spaced = [word.strip("\"'()[]<>{}„“”«»#,.:;!?") for word in subject.split()]
        found = [*spaced, *re.findall(r"\w+(?:[-/.]\w+)*", subject), *map(" ".join, pairwise(spaced))]
        fitting = (word for word in found if len(word) >= (4 if word.isdigit() else 2) and word.isprintable())
        return [word for word in dict.fromkeys(fitting) if not word.startswith(engine_events.RECORD)][: 2 * MAX_SIGNS]


def route(signs: Signs, holders: Mapping[str, str], cases: Mapping[str, Case]) -> Route:
    """`cases` has those of `holders`, and those that `signs.words` name."""
    known = {token: cases[holders[key]] for token in signs.possible if (key := reply_tokens.held_as(token)) in holders}
    mail = signs.mail
    from_us = mail.kind not in _NOTICES and reply_tokens.plain(mail.sender or "") in signs.senders
    if from_us and known and (mail.kind != "person" or not known.keys().isdisjoint(signs.own)):
        return Route("aside", reason="own", detail="It is our own mail, which has come back.")
    return _from_a_person(signs, known, holders, cases) if mail.kind == "person" else _automatic(mail, known)


def _automatic(mail: Mail, known: Mapping[str, Case]) -> Route:
    aside = Route("aside", reason=mail.kind, detail=mail.why)
    if not known:
        return aside
    token, case = next(iter(known.items()))
    starts = [start for start in reply_tokens.sent(case) if reply_tokens.token_of(start.data["key"]) == token]
    # What answers our mail carries our marks too, and its bounce says nothing about ours.
    answer = not known.keys().isdisjoint(reply_tokens.behind_ids("\n".join(_REFERRING.findall(mail.returned))))
    if not starts:  # the case is erased
        return aside
    if mail.kind == "bounce" and not answer:
        room = sum(e.type == engine_events.MAIL_BOUNCED and e.cause == starts[-1].id for e in case.events) < MAX_NOTICES
        return Route("bounce", case, start=starts[-1]) if room else aside
    room = sum(event.type == engine_events.MAIL_NOTED for event in case.events) < MAX_NOTICES
    return Route("note", case, mail.kind, mail.why) if room else aside


def _from_a_person(
    signs: Signs, known: Mapping[str, Case], holders: Mapping[str, str], cases: Mapping[str, Case]
) -> Route:
    mail, found = signs.mail, {case.id: case for case in known.values()}
    inside = {event.notes["mail"]["message_id"] for case in found.values() for event in reply_tokens.received(case)}
    for parent, keys in signs.theirs.items():
        if parent not in inside and (holder := next((holders[key] for key in keys if key in holders), None)):
            found.setdefault(holder, cases[holder])
    case = next(iter(found.values()), None)
    # A word that this thread's subjects have had all along is no new sign.
    before = " ".join(_subjects(case)) if case else ""
    named = [cases[word] for word in signs.words if cases[word].events and word not in found and word not in before]

    def unmatched(reason: str, detail: str) -> Route:
        likely = next((one for one in (*found.values(), *named) if not one.erased), None)
        return Route("unmatched", likely, reason, detail)

    if mail.sender is None:
        return unmatched("no_sender", "The mail does not have exactly one valid sender.")
    if case and (len(found) > 1 or named):
        return unmatched("two_cases", f"It points to several cases: {', '.join([*found, *(c.id for c in named)])}.")
    if case and case.erased:
        return unmatched("erased", f"It belongs to the case {case.id}, which has been erased.")
    if not known.keys().isdisjoint(signs.own):
        return unmatched("own_id", "It has the Message-ID of one of our own mails.")
    older = {reply_tokens.token_of(start.data["key"]) for start in reply_tokens.sent(case)} if case else set()
    if any(token not in known and token not in older for token in signs.claimed):
        return unmatched("unknown_token", "It claims to answer a mail of ours that is not on record.")
    if named:
        return unmatched("no_token", f"Its subject names the case {named[0].id}, and nothing proves that it belongs.")
    if case and reply_tokens.plain(mail.sender) not in _parties(case):
        return unmatched("stranger", f"It points to the case {case.id}, and its sender has no part in that.")
    return Route("reply", case) if case else Route("new")


def _subjects(case: Case) -> list[str]:
    ours = [start.data["request"]["subject"] for start in reply_tokens.sent(case)]
    return ours + [event.notes["mail"]["subject"] for event in reply_tokens.received(case)]


def _parties(case: Case) -> set[str]:
    written_to = [address for start in reply_tokens.sent(case) for address in start.data["request"]["to"]]
    heard_from = [event.notes["mail"]["sender"] for event in reply_tokens.received(case)]
    return {reply_tokens.plain(address) for address in (*written_to, *heard_from) if address}


def facts(mail: Mail, start: Event) -> Data:
    failures = mail.failures[:20]
    missed = [shorten(f.recipient, 254) for f in failures if f.recipient] or start.data["request"]["to"]
    said = shorten(" ".join(dict.fromkeys(f.detail for f in failures if f.detail)), 1000)
    return {
        "step": start.by,
        "reason": engine_events.BOUNCED,
        "detail": f"The mail has not reached {', '.join(missed)}. {said}".strip(),
        "recipients": missed,
        "status": next((f.status for f in failures if f.status), None),
    }


def record(builder: ChangeBuilder, start: Event, sent_under: Process, data: Data, by: str, notes: Notes) -> Event:
    heard = not builder.overrun
    event = builder.append(
        engine_events.MAIL_BOUNCED, data, by=by, origin="engine", cause=start, notes=notes, heard=heard
    )
    _, _, trigger, *_ = builder.case.chain(event)
    leg = action_of(builder.case, start.by, trigger).leg(start.data["part"], start.data["undo"])
    # A bounce can overtake the server's receipt. The receipt's claim then finds this verdict, and keeps it.
    claimed = (a for a in leg.attempts if a.outcome == "accepted" or (a.answer is None and a is leg.attempts[-1]))
    if attempt := next((a for a in claimed if a.start.data["key"] == start.data["key"]), None):
        version, day = sent_under.version_of(sent_under.steps[start.by]), builder.settings.day_of(attempt.start.time)
        builder.change.successes.append(
            ReportedSuccess(
                id=attempt.start.id, step=start.by, file_version=version, day=day, verdict=ReadBack.CONTRADICTED
            )
        )
    woken = [builder.process.steps[work.step] for work in builder.change.queue]
    if not any(_takes_up(step, builder, event) for step in woken):
        builder.open(event, ItemKind.FAILED, start.by, event, reason=engine_events.BOUNCED)
    return event


def _takes_up(step: Step, builder: ChangeBuilder, event: Event) -> bool:
    scope = scope_for(builder.process, builder.settings, step, builder.case, event)
    try:
        if not joined(step, builder.case, event) or (step.when and not step.when.holds(scope)):
            return False
        return not isinstance(step, Rule) or any(not b.when or b.when.holds(scope) for b in step.branches)
    except ExpressionError:
        return False
