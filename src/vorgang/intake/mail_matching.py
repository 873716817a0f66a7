"""Decides which case a mail belongs to. In doubt it goes to a person, never into somebody else's case."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Literal

from vorgang.connections import reply_tokens
from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.change import hashed_key
from vorgang.core.event import Event
from vorgang.core.settings import MailConnection, Settings
from vorgang.formats.mail.message import Mail
from vorgang.intake.mail_writers import is_staff, parties

MAX_SIGNS = 100  # of each sort that are looked up
MAX_NOTICES = 20  # on a case, and bounces of one mail. Too high, and a robot uses up `events_per_case`
_NOTICES = ("bounce", "delay", "receipt")
_A_BILL = re.compile(r"rechnung|gutschrift|mahnung|invoice|credit.?note|factur|zugferd", re.I)
_REFERRING = re.compile(r"^[> ]*(?:In-Reply-To|References):.*(?:\n[ \t].*)*", re.I | re.M)
# A "note" is an automatic mail that is recorded in its case. One that is set "aside" gets a record of its own.
Destination = Literal["new", "reply", "bounce", "note", "aside", "unmatched"]


@dataclass(frozen=True)
class Route:
    """Where a mail goes, and why if that is not into a case as a person's mail."""

    to: Destination
    case: Case | None = None  # for "unmatched", only a suggestion
    reason: str = ""
    detail: str = ""
    start: Event | None = None  # of the mail that has bounced
    reply: str | None = None  # its type in that case, if an effect's `reply` gives it one


def id_keys(message_id: str, sender: str | None) -> tuple[str, str]:
    """Returns a Message-ID's keys: with its sender, and without. Anybody can send any id, so the first counts more."""
    return hashed_key("mail id", message_id, reply_tokens.plain(sender or "")), hashed_key("mail id", message_id)


def senders_of(settings: Settings) -> set[str]:
    """Returns the addresses that we send from."""
    own = [c for c in settings.connections.values() if isinstance(c, MailConnection)]
    return {reply_tokens.plain(c.sender) for c in (*own, MailConnection(type="folder"))}


@dataclass(frozen=True)
class Signs:
    """All in a mail that may point to a case."""

    mail: Mail
    settings: Settings
    staff: tuple[str, ...] = ()

    @cached_property
    def senders(self) -> set[str]:
        return senders_of(self.settings)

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
    def asserted(self) -> list[str]:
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
    """Decides where the mail goes. `holders` has the cases that hold `signs.keys`, by key.

    `cases` must have those, and the ones that `signs.words` name.
    """
    known = {token: cases[holders[key]] for token in signs.possible if (key := reply_tokens.held_as(token)) in holders}
    mail = signs.mail
    from_us = mail.kind not in _NOTICES and reply_tokens.plain(mail.sender or "") in signs.senders
    if from_us and known and (mail.kind != "person" or not known.keys().isdisjoint(signs.own)):
        return Route("aside", reason="own", detail="It is our own mail, which has come back.")
    is_addressed = mail.kind == "bulk" and not (mail.is_circular or from_us)
    # Our own form or portal passes on what a person has written. Another's machine might answer our answer.
    is_own_form = is_addressed and is_staff(mail.sender, signs.staff) and mail.reply_to not in (None, mail.sender)
    if mail.kind == "person" or is_own_form:
        return _from_a_person(signs, known, holders, cases)
    if (is_addressed and (not known or mail.attachments)) or (mail.kind not in _NOTICES and _brings_a_bill(mail)):
        likely = next((case for case in known.values() if not case.erased), None)
        return Route("unmatched", likely, "machine", f"A machine has sent it, as is shown by {mail.why}.")
    return _automatic(mail, known)


def _brings_a_bill(mail: Mail) -> bool:
    """Whether it has a document that is called an invoice, or is one. Billing systems send those like newsletters."""
    documents = (file for file in mail.attachments if not file.type.startswith("image/"))
    said = (f"{mail.subject} {file.name} {file.content[:500].decode('latin-1')}" for file in documents)
    return any(map(_A_BILL.search, said))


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
    mail = signs.mail
    found = {case.id: case for case in known.values()}
    inside = {event.notes["mail"]["message_id"] for case in found.values() for event in reply_tokens.received(case)}
    for parent, keys in signs.theirs.items():
        if parent not in inside and (holder := next((holders[key] for key in keys if key in holders), None)):
            found.setdefault(holder, cases[holder])
    case = next(iter(found.values()), None)
    # A word that this thread's subjects have had all along is no new sign.
    before = " ".join(_subjects(case)) if case else ""
    named = [cases[word] for word in signs.words if cases[word].events and word not in found and word not in before]

    types = _reply_types(signs, case) if case else [None]

    def unmatched(reason: str, detail: str) -> Route:
        likely = next((one for one in (*found.values(), *named) if not one.erased), None)
        return Route("unmatched", likely, reason, detail, reply=types[0])

    if mail.sender is None:
        return unmatched("no_sender", "The mail does not have exactly one valid sender.")
    if case and (len(found) > 1 or named):
        return unmatched("two_cases", f"It points to several cases: {', '.join([*found, *(c.id for c in named)])}.")
    if case and case.erased:
        return unmatched("erased", f"It belongs to the case {case.id}, which has been erased.")
    if not known.keys().isdisjoint(signs.own):
        return unmatched("own_id", "It has the Message-ID of one of our own mails.")
    older = {reply_tokens.token_of(start.data["key"]) for start in reply_tokens.sent(case)} if case else set()
    if any(token not in known and token not in older for token in signs.asserted):
        return unmatched("unknown_token", "It claims to answer a mail of ours that is not on record.")
    if named:
        return unmatched("no_token", f"Its subject names the case {named[0].id}, and nothing proves that it belongs.")
    if case and reply_tokens.plain(mail.sender) not in parties(case):
        return unmatched("stranger", f"It points to the case {case.id}, and its sender has no part in that.")
    if case and len(types) > 1:
        return unmatched("two_parts", f"Its sender has several parts in the case {case.id}, and it fits none of them.")
    return Route("reply", case, reply=types[0]) if case else Route("new")


def _reply_types(signs: Signs, case: Case) -> list[str | None]:
    """Returns the types that the mail can have in the case. None stands for the intake's own.

    It has the type of its thread, unless its sender's part is another: a mail that is passed on keeps its token.
    """
    sender = reply_tokens.plain(signs.mail.sender or "")
    sent, received = reply_tokens.sent(case), [event.notes["mail"] for event in reply_tokens.received(case)]
    own = [start.notes.get("reply") for start in sent if sender in map(reply_tokens.plain, start.data["request"]["to"])]
    own += [mail.get("reply") for mail in received if reply_tokens.plain(mail["sender"] or "") == sender]
    by_token = {reply_tokens.token_of(start.data["key"]): start.notes.get("reply") for start in sent}
    by_id = {mail["message_id"]: mail.get("reply") for mail in received}
    thread = [by_token[token] for token in signs.possible if token in by_token]
    thread += [by_id[parent] for parent in signs.theirs if parent in by_id]
    return [name for name in thread if name in own or not own][:1] or list(dict.fromkeys(own)) or [None]


def _subjects(case: Case) -> list[str]:
    ours = [start.data["request"]["subject"] for start in reply_tokens.sent(case)]
    return ours + [event.notes["mail"]["subject"] for event in reply_tokens.received(case)]
