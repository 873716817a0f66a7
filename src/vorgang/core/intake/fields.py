"""What the templates of an intake step see of a mail, and the event that they make of it."""

import hashlib
from collections.abc import Container, Iterator
from datetime import UTC, datetime

from vorgang.connections import reply_tokens
from vorgang.core.event import holds_file
from vorgang.core.event_types import EventType
from vorgang.core.exact_json import Data, Json
from vorgang.core.settings import Settings
from vorgang.core.steps import Intake
from vorgang.core.template_filters import SETTINGS
from vorgang.core.templates import Scope, render
from vorgang.formats.mail.message import Mail

MEMBERS = (
    *("sender", "name", "recipients", "subject", "date", "message_id", "is_reply"),
    *("content", "text", "quoted", "forwarded", "attachments", "images", "documents"),
)
_EARLIEST = datetime(1990, 1, 1, tzinfo=UTC)  # before that, the sender's clock was never set


def time_of(mail: Mail, arrived: datetime) -> datetime:
    """A relative date in it counts from when it was written."""
    date = mail.date and mail.date.replace(tzinfo=mail.date.tzinfo or UTC)
    return date.astimezone(UTC) if date and _EARLIEST <= date <= arrived else arrived


def described(mail: Mail) -> list[tuple[Data, bytes]]:
    def description(name: str, kind: str, content: bytes) -> Data:
        return {"name": name, "type": kind, "size": len(content), "sha256": hashlib.sha256(content).hexdigest()}

    return [(description(file.name, file.type, file.content), file.content) for file in mail.attachments]


def seen(mail: Mail, files: list[Data], time: datetime, settings: Settings, *, is_reply: bool) -> Data:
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


def filled(step: Intake, kind: EventType, mail: Data, case: str, settings: Settings, given: Container[str]) -> Data:
    fills = {name: fill for name, fill in step.fills_for(kind).items() if name not in given}
    return kind.fit(render(fills, scope(mail, case, settings)))


def hashes_in(value: Json) -> Iterator[str]:
    if holds_file(value):
        yield value["sha256"]
    elif isinstance(value, dict | list):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from hashes_in(entry)
