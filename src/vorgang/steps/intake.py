"""An intake step: its header, what its templates see of a mail, and the event data that they make of it.

It has no run. `vorgang.intake` polls the mailbox and stores the events.
"""

import hashlib
from collections.abc import Container, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from os.path import normpath
from typing import Any

from vorgang.connections import reply_tokens
from vorgang.core.errors import Problem, VorgangError
from vorgang.core.event_types import EventType, is_email
from vorgang.core.exact_json import Data
from vorgang.core.i18n import Message, worded
from vorgang.core.settings import INBOX, FolderConnection, ImapConnection, Settings
from vorgang.core.steps import Effect, Intake, Process, Step
from vorgang.core.template_filters import SETTINGS
from vorgang.core.templates import Scope, render
from vorgang.formats.keys import Key
from vorgang.formats.mail.message import Mail
from vorgang.formats.yaml import Node
from vorgang.steps import header
from vorgang.steps.display import Description, Starter
from vorgang.steps.header import Types

KEYS = {
    "via": header.VIA,
    "new": Key("type", Message("A new mail becomes")),
    "reply": Key("type", Message("Replies become")),
    "staff": Key("lines", Message("Our own addresses or domains")),
}
REFUSED = {
    key: worded('An intake has no "{}": it takes in every mail, and nothing else wakes it.', key)
    for key in ("listens", "joins", "each", "when", "limits", "outcomes", "only_after")
}
MEMBERS = (
    *("sender", "name", "recipients", "subject", "date", "message_id", "is_reply"),
    *("content", "text", "quoted", "forwarded", "attachments", "images", "documents", "answer_to", "photos"),
)
_EARLIEST = datetime(1990, 1, 1, tzinfo=UTC)  # before that, the sender's clock was never set
STARTER = Starter(
    'kind: intake\nnew: {listens}\nwith:\n  text: "{{{{ mail.content }}}}"', Message("Each new mail opens a case.")
)


def _staff(node: Node) -> tuple[str, ...]:
    entries = tuple(entry.lower().removeprefix("@") for entry in node.names())
    if wrong := next((one for one in entries if not is_email(one if "@" in one else f"a@{one}") or "*" in one), None):
        raise node.error(worded('"{}" is neither an address nor a domain such as example.org.', wrong))
    return entries


def read(keys: dict[str, Node], types: Types, shared: dict[str, Any]) -> Step:
    event_types = {key: header.from_outside(keys[key], types) for key in ("new", "reply") if key in keys}
    if not event_types:
        raise keys["kind"].error(worded('An intake needs "new", "reply" or both: the event types that a mail becomes.'))
    # A field may be for the replies to one effect's mail. `check` knows which types those are.
    header.refuse_strangers(keys.get("with"), [*event_types.values()], also=[t for t in types.values() if t.outside])
    step = Intake(
        **shared,
        writes=tuple(dict.fromkeys(event_type.name for event_type in event_types.values())),
        via=keys["via"].name() if "via" in keys else None,
        staff=_staff(keys["staff"]) if "staff" in keys else (),
        new=event_types["new"].name if "new" in event_types else None,
        reply=event_types["reply"].name if "reply" in event_types else None,
    )
    for key, event_type in event_types.items():
        header.refuse_misfit(step.fills_for(event_type), event_type, keys.get("with", keys[key]), whole=True)
    return step


def check(intake: Intake, process: Process, settings: Settings) -> Iterator[Problem]:
    """Yields what is wrong with its mailbox: it is unknown, takes our own mail, or is read by an earlier intake."""
    yield from _fields(intake, process)
    line = intake.lines.get("via", intake.lines["kind"])
    try:
        name, place = _mailbox(intake, settings)
    except VorgangError as error:
        yield from error.at(intake.file, line).problems
        return
    if intake.via and name not in settings.connections:
        message = worded('vorgang.yaml has no connection "{}", so mail is only taken from {}.', name, INBOX)
        yield Problem(message, intake.file, line, warning=True)
    if place in _outboxes(process, settings):
        message = worded(
            'Our own mail is written to {}. Give the intake a folder of its own, and each call a "via".', place
        )
        yield Problem(message, intake.file, line)
    for earlier in process.intakes[: process.intakes.index(intake)]:
        with suppress(VorgangError):  # that intake has its own message
            if _mailbox(earlier, settings)[1] == place:
                message = worded("{} reads the same mailbox, and a mail is taken in only once.", earlier.file)
                yield Problem(message, intake.file, line)
                return


def with_replies(steps: Mapping[str, Step]) -> dict[str, Step]:
    """Returns the steps, with the types that effects name under `reply` among what each intake writes."""
    replies = [step.reply for step in steps.values() if isinstance(step, Effect) and step.reply]
    return {
        name: replace(step, writes=tuple(dict.fromkeys((*step.writes, *replies)))) if isinstance(step, Intake) else step
        for name, step in steps.items()
    }


def _fields(intake: Intake, process: Process) -> Iterator[Problem]:
    """Yields each field of `with` that none of its types has, and each that an effect's `reply` type lacks."""
    event_types = [process.types[name] for name in intake.writes]
    line = intake.lines.get("with", intake.lines["kind"])
    place = Node({name: Node("", intake.file, line, name) for name in intake.fills}, intake.file, line, "with")
    try:
        header.refuse_strangers(place, event_types)
        for event_type in event_types:
            header.refuse_misfit(intake.fills_for(event_type), event_type, place, whole=True)
    except VorgangError as error:
        yield from error.problems


def _mailbox(intake: Intake, settings: Settings) -> tuple[str, object]:
    """Returns the name of its connection, and a value that is equal for two intakes which read the same mail."""
    name, box = settings.mailbox(intake.via)
    return name, (box.host, box.port, box.user, box.mailbox) if isinstance(box, ImapConnection) else normpath(box.inbox)


def _outboxes(process: Process, settings: Settings) -> set[str]:
    paths = {FolderConnection().path}
    for call in (call for step in process.steps.values() for call in step.calls if call.form == "mail"):
        with suppress(VorgangError):  # that call has its own message
            if isinstance(connection := settings.connection("mail", call.via)[1], FolderConnection):
                paths.add(connection.path)
    return set(map(normpath, paths))


def time_of(mail: Mail, arrived: datetime) -> datetime:
    """Returns when the mail was written, from which its relative dates count, or `arrived` if that is not credible."""
    date = mail.date and mail.date.replace(tzinfo=mail.date.tzinfo or UTC)
    return date.astimezone(UTC) if date and _EARLIEST <= date <= arrived else arrived


def described(mail: Mail) -> list[tuple[Data, bytes]]:
    """Returns each attachment as the value of a file field, with its content."""

    def description(name: str, media_type: str, content: bytes) -> Data:
        return {"name": name, "type": media_type, "size": len(content), "sha256": hashlib.sha256(content).hexdigest()}

    return [(description(file.name, file.type, file.content), file.content) for file in mail.attachments]


def seen(mail: Mail, files: list[Data], time: datetime, settings: Settings, *, is_reply: bool) -> Data:
    """Returns what templates see as `mail`: the `MEMBERS`, less the two that depend on the step and the case."""
    subject = reply_tokens.untagged(mail.subject)
    # A reply's subject is our own words.
    parts = ("" if is_reply else subject, mail.text, mail.forwarded)
    return {
        "sender": mail.sender,
        "name": mail.name,
        "recipients": list(mail.recipients),
        "subject": subject,
        "date": time.astimezone(settings.timezone).isoformat(timespec="seconds"),
        "message_id": mail.message_id,
        "is_reply": is_reply,
        "content": "\n\n".join(part.strip() for part in parts if part.strip()),
        "text": mail.text,
        "quoted": mail.quoted,
        "forwarded": mail.forwarded,
        "attachments": files,
        "images": [file for file in files if file["type"].startswith("image/")],
        "documents": [file for file in files if not file["type"].startswith("image/")],
    }


def scope(mail: Data, case: str, settings: Settings) -> Scope:
    return {"mail": mail, "case_id": case, SETTINGS: settings}


def filled(
    step: Intake, event_type: EventType, mail: Data, case: str, settings: Settings, given: Container[str]
) -> Data:
    """Returns the event data that `with` makes of a mail, without the fields that are `given` already."""
    fills = {name: fill for name, fill in step.fills_for(event_type).items() if name not in given}
    return event_type.fit(render(fills, scope(mail, case, settings)))


def describe(intake: Intake) -> Description:
    return Description(facts={Message("Connection"): intake.via})
