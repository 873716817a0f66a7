"""A mail as it was read, and the limits on how much one may hold."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from vorgang.core.errors import VorgangError

# Each limit bounds the time or the memory that reading one mail takes.
MAX_MAIL = 50_000_000  # bytes; encoding makes 25 MB of attachments about 35 MB
MAX_HEADERS = 500_000  # bytes, of one part
MAX_PARTS = 1000
MAX_DEPTH = 30
MAX_ATTACHMENTS = 200
MAX_CONTAINERS = 20  # that are unpacked; each takes a process
MAX_UNPACKED = 100_000_000
MAX_HTML = 5_000_000  # characters, without embedded pictures
MAX_TAGS = 200_000
MAX_TEXT = 900_000  # bytes; escaped as JSON, it still fits into an event
MAX_LINES = 50_000

_LIMITS = {
    "parts": MAX_PARTS,
    "attachments": MAX_ATTACHMENTS,
    "bytes of headers": 4 * MAX_HEADERS,
    "bytes in nested parts": 8 * MAX_MAIL,
    "characters of HTML": MAX_HTML,
    "HTML tags": MAX_TAGS,
    "characters of plain text": 2 * MAX_TEXT,
    "lines of text": MAX_LINES,
    "bytes of text": MAX_TEXT,
}

# "receipt" covers notices of relay, delivery and reading.
MailKind = Literal["person", "auto_reply", "bulk", "bounce", "delay", "receipt"]


@dataclass(frozen=True, kw_only=True)
class Attachment:
    """A file or an inline picture of a mail."""

    name: str  # never empty, and without a path or a control character
    type: str  # from the content
    content: bytes
    inline: bool = False
    is_decoration: bool = False  # a logo, an icon or a signature


@dataclass(frozen=True, kw_only=True)
class Failure:
    """A recipient whom a mail has not reached, or not yet."""

    recipient: str | None
    status: str | None  # such as "5.1.1"
    detail: str


@dataclass(frozen=True, kw_only=True)
class Mail:
    """A mail that has come in. All of it is its sender's word, and none of it is verified."""

    kind: MailKind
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
    reply_to: str | None = None  # if that is exactly one valid address, and takes replies
    is_circular: bool = False  # of `bulk`: it goes to many, as a newsletter does, and is not a machine's to us
    failures: tuple[Failure, ...] = ()  # of a bounce or a delay notice
    returned: str = ""  # what a notice gives back of the mail that it is about, with its headers decoded


def too_much(limit: int, what: str) -> VorgangError:
    return VorgangError(f"The mail has more than {limit:,} {what}.")


class Budget:
    """Counts what one mail uses, together with all the mails inside it, and refuses it past a limit."""

    def __init__(self) -> None:
        self._used: Counter[str] = Counter()

    def spend(self, amount: int, what: str) -> None:
        self._used[what] += amount
        if self._used[what] > _LIMITS[what]:
            raise too_much(_LIMITS[what], what)
