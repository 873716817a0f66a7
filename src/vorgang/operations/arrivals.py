"""A mail in hand, and the events that can be made of it."""

import asyncio
import hashlib
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property

from vorgang.connections import reply_tokens
from vorgang.core import exact_json
from vorgang.core.case import Case
from vorgang.core.change import ChangeBuilder, hashed_key
from vorgang.core.errors import VorgangError, shorten
from vorgang.core.event import Event, new_id
from vorgang.core.exact_json import Data
from vorgang.core.intake import matching
from vorgang.core.steps import Intake, Process
from vorgang.core.templates import ExpressionError
from vorgang.engine.context import Context
from vorgang.formats import mail as mails
from vorgang.formats.mail.message import Mail
from vorgang.operations.attachments import texts_of
from vorgang.operations.submitting import MAX_DATA
from vorgang.steps import intake


@dataclass(frozen=True, kw_only=True)
class Arrival:
    raw: bytes
    mail: Mail
    key: str  # by which it is known when it comes again
    source: str  # where it lies, for people
    flaw: tuple[str, str] | None = None  # why only a glance at it was possible: a reason, and a sentence
    whole: bool = True  # False: `raw` is only its beginning

    @cached_property
    def sha256(self) -> str:
        return hashlib.sha256(self.raw).hexdigest()

    @cached_property
    def files(self) -> list[tuple[Data, bytes]]:
        return intake.described(self.mail)

    def keep(self, draft: ChangeBuilder, step: Intake, **more: object) -> Data:
        """Stores the raw mail with a change, and gives the event's notes. No model or template sees those."""
        draft.change.files[self.sha256] = self.raw
        facts = {
            "step": step.name,
            "sender": self.mail.sender,
            "subject": shorten(reply_tokens.untagged(self.mail.subject), 1000),
            "message_id": self.mail.message_id,
            "source": shorten(self.source),
            "raw": self.sha256,
            "whole": self.whole,
        }
        return {"mail": facts | more}


def read(raw: bytes, source: str) -> Arrival:
    try:
        mail, flaw = mails.read(raw), None
    except VorgangError as error:
        mail, flaw = mails.glance(raw), ("unreadable", shorten(str(error)))
    return Arrival(raw=raw, mail=mail, key=hashed_key("mail", mail.fingerprint), source=source, flaw=flaw)


def draft_for(context: Context, process: Process, case: Case | None, prefix: str = "") -> ChangeBuilder:
    now = context.clock.now()
    case = case or Case(f"{prefix}{now.astimezone(context.settings.timezone):%Y%m%d}-{new_id()[:10]}")
    return ChangeBuilder(case, process, context.settings, now)


def _own_words_apart(mail: Mail, case: Case) -> Mail:
    """A mail program may quote us with no mark at all."""
    if not (ours := [start.data["request"]["text"] for start in reply_tokens.sent(case)]):
        return mail
    (text, echo), (forwarded, passed_back) = mails.without(mail.text, ours), mails.without(mail.forwarded, ours)
    return replace(
        mail, text=text, forwarded=forwarded, quoted="\n\n".join(filter(None, (echo, passed_back, mail.quoted)))
    )


async def append(
    context: Context,
    draft: ChangeBuilder,
    step: Intake,
    name: str,
    arrival: Arrival,
    *,
    arrived: datetime | None = None,
    given: Data | None = None,
    **notes: object,
) -> Event:
    """The outside event that a person's mail becomes. `given` has the fields that a person has written by hand."""
    case, kind, given = draft.case, draft.process.types[name], given or {}
    mail = await asyncio.to_thread(_own_words_apart, arrival.mail, case)
    ours = {file["sha256"] for start in reply_tokens.sent(case) for file in start.data["request"]["attachments"]}
    files = [file for file, _ in arrival.files if file["sha256"] not in ours]
    time = intake.time_of(mail, arrived or draft.now)
    seen = intake.seen(mail, files, time, draft.settings, is_reply=bool(case.events))
    try:
        data = intake.filled(step, kind, seen, case.id, draft.settings, given) | given
    except ExpressionError as error:
        raise VorgangError(str(error)) from None
    if (size := len(exact_json.dumps(data).encode())) > MAX_DATA:
        raise VorgangError(f'"{name}" would have {size} bytes, and {MAX_DATA} is the limit.')
    used = set(intake.hashes_in(data))
    draft.change.files |= {file["sha256"]: content for file, content in arrival.files if file["sha256"] in used}
    texts = await texts_of(draft.change.files) if draft.change.files else {}
    told = arrival.keep(draft, step, **notes) | texts
    event = draft.append(name, data, by="outside", origin="outside", cause=None, notes=told, time=time)
    if mail.message_id:
        keys = matching.id_keys(mail.message_id, mail.sender)
        taken = await context.store.holders(keys)
        draft.change.holds |= {key: event.id for key in keys if key not in taken}
    return event
