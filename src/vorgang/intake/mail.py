"""Takes a mail in, and makes an event of it. That happens once: its keys are held in the same commit as its event."""

import asyncio
import hashlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Literal

from vorgang.connections import reply_tokens
from vorgang.core import audience, engine_events, exact_json
from vorgang.core.case import Case
from vorgang.core.change import Change, hashed_key
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import Problem, VorgangError, shorten, storable, suggest
from vorgang.core.event import Event, files_in, new_case_id
from vorgang.core.exact_json import Data
from vorgang.core.notes import Notes
from vorgang.core.outcomes import ItemKind
from vorgang.core.steps import Intake, Process
from vorgang.core.templates import ExpressionError
from vorgang.engine import links
from vorgang.engine.context import Context
from vorgang.formats import mail as mails
from vorgang.formats.attachments.reading import texts_of
from vorgang.formats.mail.message import Mail
from vorgang.intake import mail_matching, mail_writers
from vorgang.intake.mail_bounces import bounce_data, record_bounce
from vorgang.intake.mail_matching import Destination, Route
from vorgang.intake.submit import MAX_DATA
from vorgang.ports import Letter, StoreError
from vorgang.steps import intake

HEAD = 65_536  # bytes that are read of a mail that is too large
_COUNTED = {"new": "stored", "reply": "stored", "bounce": "bounces", "note": "set_aside", "aside": "set_aside"}
_EVENT_TYPES = {
    "note": engine_events.MAIL_NOTED,
    "aside": engine_events.MAIL_SET_ASIDE,
    "unmatched": engine_events.MAIL_UNMATCHED,
}


@dataclass(frozen=True, kw_only=True)
class Arrival:
    """A mail that has been read and not yet stored."""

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

    def keep(self, builder: ChangeBuilder, step: Intake, **more: object) -> Notes:
        """Adds the raw mail to the change, and returns the notes for its event. No model or template sees those."""
        builder.change.files[self.sha256] = self.raw
        facts = {
            "step": step.name,
            "sender": self.mail.sender,
            "name": shorten(self.mail.name or "", 200),
            "subject": shorten(reply_tokens.untagged(self.mail.subject), 1000),
            "message_id": self.mail.message_id,
            "source": shorten(self.source),
            "raw": self.sha256,
            "whole": self.whole,
        }
        return {"mail": facts | more}


def read(raw: bytes, source: str) -> Arrival:
    """Parses a raw mail. One that cannot be parsed comes back with its headers and a `flaw`."""
    try:
        mail, flaw = mails.read(raw), None
    except VorgangError as error:
        mail, flaw = mails.glance(raw), ("unreadable", shorten(str(error)))
    return Arrival(raw=raw, mail=mail, key=hashed_key("mail", mail.fingerprint), source=source, flaw=flaw)


def wanted_of(size: int) -> int:
    """Returns how many bytes of a mail to download. The mailbox may misstate the size, so there is always a bound."""
    return HEAD if size > mails.MAX_MAIL else mails.MAX_MAIL + 1


def _too_large() -> str:
    return f"The mail is larger than {mails.MAX_MAIL // 1_000_000} MB."


def arrival_of(raw: bytes, size: int, source: str) -> Arrival:
    """Parses a downloaded mail, or only its beginning if it is too large."""
    if max(size, len(raw)) <= mails.MAX_MAIL:
        return read(raw, source)
    head = raw[:HEAD]
    flaw = ("too_large", f"{_too_large()} Only its beginning is kept. It is {source}.")
    key = hashed_key("mail head", hashlib.sha256(head).hexdigest(), str(size))
    return Arrival(raw=head, mail=mails.glance(head), key=key, source=source, flaw=flaw, whole=False)


def stuck(letter: Letter, cause: str) -> Arrival:
    """Returns a stand-in for a mail that cannot be fetched, so that a person is told of it."""
    flaw = ("unavailable", f"{letter.name} cannot be taken in. {cause} Workers keep trying.")
    key = hashed_key("mail stuck", letter.place)
    return Arrival(raw=b"", mail=mails.glance(b""), key=key, source=letter.name, flaw=flaw, whole=False)


def builder_for(context: Context, process: Process, case: Case | None, prefix: str = "") -> ChangeBuilder:
    """Begins a change to this case, or to a new one whose made-up id begins with `prefix`."""
    now = context.clock.now()
    case = case or Case(prefix + new_case_id(now.astimezone(context.settings.timezone)))
    return ChangeBuilder(case, process, context.settings, now)


async def append(
    context: Context,
    builder: ChangeBuilder,
    step: Intake,
    name: str,
    arrival: Arrival,
    *,
    arrived: datetime | None = None,
    given: Data | None = None,
    **notes: object,
) -> Event:
    """Appends the outside event that a person's mail becomes, and returns it. `given` has fields written by hand."""
    case, given, senders = builder.case, given or {}, mail_matching.senders_of(builder.settings)
    mail = await asyncio.to_thread(mail_writers.sorted_for, arrival.mail, case, senders)
    answer_to = await asyncio.to_thread(mail_writers.answer_to, mail, case, step.staff, senders)
    ours = {file["sha256"] for start in reply_tokens.sent(case) for file in start.data["request"]["attachments"]}
    files = [file for file, _ in arrival.files if file["sha256"] not in ours]
    time = intake.time_of(mail, arrived or builder.now)
    adorning = {
        file["sha256"] for (file, _), one in zip(arrival.files, mail.attachments, strict=True) if one.is_decoration
    }
    seen = intake.seen(mail, files, time, builder.settings, is_reply=bool(case.events))
    seen |= {"answer_to": answer_to, "photos": [file for file in seen["images"] if file["sha256"] not in adorning]}
    try:
        data = intake.filled(step, builder.process.types[name], seen, case.id, builder.settings, given) | given
    except ExpressionError as error:
        raise VorgangError(str(error)) from None
    if (size := len(exact_json.dumps(data).encode())) > MAX_DATA:
        raise VorgangError(f'"{name}" would have {size} bytes, and {MAX_DATA} is the limit.')
    used = {file["sha256"] for file in files_in(data)}
    notes |= {"reply": name} if name not in (step.new, step.reply) else {}
    notes |= {"answer_to": answer_to} if answer_to != mail.sender else {}
    if left_out := [file["name"] for file in files if file["sha256"] not in used | adorning]:
        notes |= {"attachments": left_out}
    builder.change.files |= {file["sha256"]: content for file, content in arrival.files if file["sha256"] in used}
    texts = await texts_of(builder.change.files) if builder.change.files else Notes()
    told = arrival.keep(builder, step, **notes) | texts
    event = builder.append(name, data, by="outside", origin="outside", cause=None, notes=told, time=time)
    if mail.message_id:
        keys = mail_matching.id_keys(mail.message_id, mail.sender)
        taken = await context.store.holders(keys)
        builder.change.holds |= {key: event.id for key in keys if key not in taken}
    return event


async def route_of(context: Context, arrival: Arrival, staff: tuple[str, ...]) -> Route:
    """Loads the cases that the mail points to, and returns where it goes."""
    signs = mail_matching.Signs(arrival.mail, context.settings, staff)
    holders = await context.store.holders(signs.keys) if signs.keys else {}
    cases = await context.store.load(list({*holders.values(), *signs.words}))
    route = mail_matching.route(signs, holders, {case.id: case for case in cases})
    # Nobody needs to look at a newsletter, however large it is. A bounce is told by its headers too.
    if arrival.flaw and (arrival.mail.kind == "person" or route.to in ("new", "reply", "unmatched")):
        return Route("unmatched", route.case, *arrival.flaw, reply=route.reply)
    return route


def type_for(step: Intake, is_reply: bool, asked_for: str | None = None) -> str:
    """Returns the event type that the step writes for a reply or for a new mail, and raises if it has none.

    `asked_for` is the `reply` of the effect whose mail it answers.
    """
    if asked_for:
        if asked_for not in step.writes:
            raise VorgangError(f'The mail was asked for as "{asked_for}", and no effect has that "reply" any more.')
        return asked_for
    if not (name := step.reply if is_reply else step.new):
        what = 'belongs to a case, and {} has no "reply"' if is_reply else 'belongs to no case, and {} has no "new"'
        raise VorgangError(f"The mail {what.format(step.file)}.")
    return name


async def _routed_change(
    context: Context, process: Process, step: Intake, arrival: Arrival, into: Case | None
) -> tuple[Destination, ChangeBuilder]:
    """Returns where the mail goes, and the change that stores it there. One that misfits its type goes to a person."""
    route, mail = await route_of(context, arrival, step.staff), arrival.mail
    if into and route.to == "new":
        route = Route("reply" if into.events else "new", into)
    if route.to in ("new", "reply"):
        builder = builder_for(context, process, route.case)
        try:
            await append(context, builder, step, type_for(step, route.to == "reply", route.reply), arrival)
            return route.to, builder
        except StoreError:
            raise
        except VorgangError as error:
            route = Route("unmatched", route.case, "misfit", shorten(str(error), 2000))
    if route.start:
        builder = builder_for(context, process, route.case)
        sent_under = await context.definitions.get(route.start.definition)
        notes = arrival.keep(builder, step)
        record_bounce(builder, route.start, sent_under, bounce_data(mail, route.start), step.name, notes)
        return route.to, builder
    builder = builder_for(context, process, route.case if route.to == "note" else None, engine_events.RECORD)
    name = _EVENT_TYPES[route.to]
    data: Data = {"step": step.name, "reason": route.reason, "detail": shorten(route.detail, 2000)}
    data |= {"sender": mail.sender, "subject": shorten(reply_tokens.untagged(mail.subject))}
    if route.to == "unmatched":
        data["text"] = shorten("\n\n".join(filter(None, (mail.text, mail.forwarded))), 2000)
        data |= {"attachments": [file.name for file in mail.attachments], "suggested": route.case and route.case.id}
    if route.case and route.case.events and route.to == "unmatched":  # it is for those who see the likely case
        builder.change.holds[audience.KEY + builder.case.id] = audience.opened_as(route.case)
    notes = arrival.keep(builder, step)
    event = builder.append(name, data, by=step.name, origin="engine", cause=None, notes=notes, heard=False)
    if route.to == "unmatched":
        builder.open(event, ItemKind.UNMATCHED, step.name, event, reason=route.reason)
    return route.to, builder


async def take(
    context: Context,
    process: Process,
    step: Intake,
    arrival: Arrival,
    place: str | None = None,
    into: Case | None = None,
) -> tuple[Destination | Literal["known"], str]:
    """Stores a mail unless it is known, and returns what became of it and the id of its case or record.

    `place` is the key of where it lies in its mailbox. Once that is held, the mail is not downloaded again.
    `into` is for the bench: the case that gets the mail if it points to none.
    """
    keys = [arrival.key, place] if place else [arrival.key]
    while True:
        if holders := await context.store.holders(keys):
            holder = next(iter(holders.values()))
            if place and place not in holders:
                await context.commit(Change(case=holder, expected=None, holds={place: place}))
            return "known", holder
        became, builder = await _routed_change(context, process, step, arrival, into)
        builder.change.holds |= dict.fromkeys(keys, builder.change.events[0].id)
        if links.type_of(process):
            builder.change.holds |= {key: key for key in await asyncio.to_thread(links.quoted_in, arrival.raw)}
        await context.definitions.activate()
        # A refusal means that somebody else got in first, so trying again always makes progress.
        if await context.commit(builder.change) is None:
            return became, builder.case.id


def _step_for(process: Process, type: str | None) -> Intake:
    if not process.intakes:
        raise VorgangError('Mail is taken in by a step of "kind: intake", and this process has none.')
    steps = [step for step in process.intakes if type is None or type in (step.name, *step.writes)]
    if len(steps) != 1:
        hint = suggest("", [step.name for step in process.intakes])
        raise VorgangError(f"Name one intake step with --as, or a type that only it writes.{hint}")
    return steps[0]


def _from_disk(path: Path) -> Arrival:
    name = storable(str(path))
    try:
        with path.open("rb") as file:
            raw = file.read(mails.MAX_MAIL + 1)
    except OSError as error:
        raise VorgangError(Problem(f"The file cannot be read: {error.strerror}.", name)) from None
    if len(raw) > mails.MAX_MAIL:
        raise VorgangError(Problem(_too_large(), name))
    if (arrival := read(raw, storable(path.name))).flaw:
        raise VorgangError(Problem(arrival.flaw[1], name))
    return arrival


async def take_files(context: Context, paths: Sequence[Path], type: str | None = None) -> dict[str, int]:
    """Takes .eml files in, in this order, and returns the counts. If one of them cannot be read, none is stored."""
    process = await context.definitions.newest()
    step, problems = _step_for(process, type), list[Problem]()
    for path in paths if len(paths) > 1 else ():  # read twice, so that only one is in memory at a time
        try:
            await asyncio.to_thread(_from_disk, path)
        except VorgangError as error:
            problems += error.problems
    if problems:
        raise VorgangError(*problems, "Nothing was stored.")
    counts, cases = Counter[str](), set[str]()
    for path in paths:
        became, case = await take(context, process, step, await asyncio.to_thread(_from_disk, path))
        counts[_COUNTED.get(became, became)] += 1
        if became in ("new", "reply"):
            cases.add(case)
    counts["cases"] = len(cases)
    return {key: counts[key] for key in ("stored", "cases", "known", "unmatched", "set_aside", "bounces")}
