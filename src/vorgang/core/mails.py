"""A mail that has come in, as it was read. All of it is its sender's word."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

# "receipt" covers notices of relay, delivery and reading.
Kind = Literal["person", "auto_reply", "bulk", "bounce", "delay", "receipt"]


@dataclass(frozen=True, kw_only=True)
class Attachment:
    name: str  # never empty, and without a path or a control character
    type: str  # from the content
    content: bytes
    inline: bool = False


@dataclass(frozen=True, kw_only=True)
class Failure:
    """A recipient whom a mail has not reached, or not yet."""

    recipient: str | None
    status: str | None  # such as "5.1.1"
    detail: str


@dataclass(frozen=True, kw_only=True)
class Mail:
    kind: Kind
    why: str  # what shows the kind, such as a header; empty for a person's
    fingerprint: str  # the same for one mail however it was saved or delivered, and for no other
    sender: str | None  # From, if that is exactly one valid address
    name: str | None
    recipients: tuple[str, ...]  # To, Cc and the envelope's headers
    subject: str
    date: datetime | None
    message_id: str | None  # ids keep their angle brackets
    parents: tuple[str, ...]  # In-Reply-To, then References from the latest back
    text: str  # what the sender has written anew
    quoted: str  # the history that a reply quotes
    forwarded: str  # mail that the sender passes on, inline or attached
    attachments: tuple[Attachment, ...]
    failures: tuple[Failure, ...] = ()  # of a bounce or a delay notice
    returned: str = ""  # what a notice gives back of the mail that it is about, with its headers decoded
