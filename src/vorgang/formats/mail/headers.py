"""Reads a mail's headers: its addresses, subject, ids and date, and the fingerprint that identifies it."""

import hashlib
import re
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime

from vorgang.formats.mail.charsets import clean, decode_words
from vorgang.formats.mail.mime import Part

_MAX_SUBJECT = 2000
_MAX_PARENTS = 200
_RECIPIENTS = ("to", "cc", "delivered-to", "x-original-to", "envelope-to", "x-envelope-to", "resent-to")
# What the author's program writes. Servers on the way add other headers, and leave these.
_OWN = (
    *("from", "sender", "reply-to", "to", "cc", "subject", "date", "message-id", "in-reply-to", "references"),
    *("content-type", "content-disposition", "auto-submitted", "x-failed-recipients"),
)
_TOKEN = re.compile(
    r'"(?:[^"\\]|\\.)*+"|\((?:[^()]|\([^()]*+\))*+\)'
    r'|<[^<>]*+>|=\?[^?\s]++\?.\?[^?]*+\?=|\\.|[^"(<,;:=\\]++|.'
)
_ATOM = r"[\w!#$%&'*+/=?^`{|}~-]+"
_VALID = re.compile(rf"{_ATOM}(?:\.{_ATOM})*@(?:[^\W_][\w-]*\.)+[^\W_][\w-]*")
_TAG = r"(?:\[[^\]]{1,30}\]|\*{2,5} ?\w{1,20} ?\*{2,5}|\{\w{1,20}\??\})"
_SPAM = re.compile(r"^(?:[\[{*]{1,5} ?(?:spam|junk|extern(?:al)?|ext)\??:? ?[\]}*]{1,5}:? ?)+", re.I)
_TAGS = re.compile(rf"(?:{_TAG}:? ?){{0,5}}")
_COUNT = r" ?(?:\[\d+\]|\(\d+\)|\^\d+)? ?[:：]"
_REPLY = re.compile(rf"(?:re|aw|antw|antwort|sv|vs|odp|r|rif|res|ynt|vá|απ|отв|回复|回覆|答复){_COUNT}", re.I)
_FORWARD = re.compile(rf"\[?(?:fwd?|wg|wtr|wtrlt|tr|rv|i|enc|vb|vl|pd|doorst|ilt|转发|轉寄|転送){_COUNT}", re.I)


def _mailboxes(header: str) -> list[tuple[str, str]]:
    """Name and address of each entry. Encoded words are decoded last, so that a name cannot pose as an address."""
    entries: list[list[str]] = [[]]
    for token in _TOKEN.findall(header[:50_000]):
        if token in (",", ";"):
            entries.append([])
        else:
            entries[-1].append(token)
    found = []
    before = ""
    for tokens in entries:
        angled = [token[1:-1].strip() for token in tokens if token[0] == "<" and len(token) > 1]
        comment = " ".join(token[1:-1] for token in tokens if token[0] == "(")
        rest = "".join(token for token in tokens if token[0] not in "<(").strip()
        if angled:
            name = decode_words(re.sub(r'\\(.)|"', r"\1", before + rest) or comment)
            found += [(name, address) for address in angled]
        elif "@" in rest:
            found.append((decode_words(comment), rest.rpartition(":")[2].strip()))
        before = f"{rest}, " if rest and not angled and "@" not in rest else ""  # Muster, Erika <...>
    return found


def _valid(address: str) -> str | None:
    if len(address) > 254 or "=?" in address or not _VALID.fullmatch(address):
        return None
    local, _, domain = address.rpartition("@")
    return clean(f"{local}@{domain.lower()}")


def author(mail: Part) -> tuple[str | None, str | None]:
    """Address and name, if the mail names exactly one sender."""
    found = _mailboxes(", ".join(dict.fromkeys(mail.headers.get("from", []))))
    if len(found) != 1:
        return None, None
    [(name, address)] = found
    return _valid(address), name[:200] or None


def addresses(mail: Part, names: tuple[str, ...] = _RECIPIENTS) -> tuple[str, ...]:
    """The valid addresses in these headers, each once."""
    found = (box for name in names for box in _mailboxes(", ".join(mail.headers.get(name, []))))
    return tuple(dict.fromkeys(valid for _, address in found if (valid := _valid(address))))


def subject(mail: Part) -> str:
    return decode_words(mail.get("subject")[: 10 * _MAX_SUBJECT])[:_MAX_SUBJECT].strip()


def untagged(mail: Part) -> str:
    """The subject without what lists and gateways put before it, such as [EXTERN]."""
    return _TAGS.sub("", subject(mail), count=1)


def is_forward(mail: Part) -> bool:
    return bool(_FORWARD.match(untagged(mail)))


def is_reply(mail: Part) -> bool:
    return bool(_REPLY.match(untagged(mail)))


def ids(header: str) -> list[str]:
    """The message ids in a header, each in angle brackets."""
    text = decode_words(header) if header.startswith("=?") else clean(header)
    found = re.findall(r"<([^<>]{1,900})>", text) or [word for word in text.split() if "@" in word and len(word) < 900]
    return [f"<{bare}>" for entry in found if (bare := "".join(entry.split()).strip("<>"))]


def parents(mail: Part) -> tuple[str, ...]:
    """The ids of the mails that this one answers, the latest first. A cut list keeps the thread's first mail."""
    direct, earlier = (ids(" ".join(mail.headers.get(name, []))) for name in ("in-reply-to", "references"))
    found = tuple(dict.fromkeys([*direct, *reversed(earlier)]))
    return found if len(found) <= _MAX_PARENTS else (*found[: _MAX_PARENTS - 1], found[-1])


def date(mail: Part) -> datetime | None:
    """The Date header, in UTC if it names no zone. None if it is missing or invalid."""
    try:
        moment = parsedate_to_datetime(mail.get("date")[:200])
        moment = moment if moment.tzinfo else moment.replace(tzinfo=UTC)
        moment.astimezone(UTC)  # fails at the ends of the calendar
    except (ValueError, OverflowError, IndexError, TypeError):
        return None
    return moment


def fingerprint(mail: Part) -> str:
    """A hash that is the same however the mail was saved or delivered. Needs the uncut body that `split` gives."""
    digest = hashlib.sha256()
    for name in _OWN:
        values = [_SPAM.sub("", subject(mail))] if name == "subject" else mail.headers.get(name, [])
        gap = " " if name == "subject" else ""  # servers fold lines anew
        digest.update("\0".join(gap.join(value.split()) for value in values).encode() + b"\n")
    body = mail.body.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    digest.update((b"\n" + body).replace(b"\n>From ", b"\nFrom ").strip())
    return digest.hexdigest()
