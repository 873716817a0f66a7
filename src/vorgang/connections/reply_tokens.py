"""The marks by which a reply leads back to our mail.

They derive from the action's key, and that from the 80 random bits in its trigger's id, so nobody can guess one.
"""

import hashlib
import re
from base64 import b32encode
from collections.abc import Container
from email.utils import parseaddr

from vorgang.connections.calls import form_of
from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.core.change import hashed_key
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.settings import MailConnection

# What is added to a mail's request for threading. No step has asked for it.
STAMPS = ("subject_tag", "reply_to", "references")
_TOKEN = re.compile(r"(?<![a-z0-9])vg-[a-z2-7]{16}(?![a-z0-9])", re.I | re.A)
_TAG = re.compile(rf" ?\[?{_TOKEN.pattern}\]?", re.I | re.A)
_OWN_ID = re.compile(r"([0-9a-f]{8}-[0-9a-f]{4}-5[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12})@([\w.-]*\w)", re.I | re.A)
_SENDABLE = re.compile(r"<[!-;=?-~]{1,900}>")  # an id is its sender's word, and goes into a header


def token_of(key: str) -> str:
    """The reply token of the action with this key."""
    return "vg-" + b32encode(hashlib.sha256(f"reply\0{key}".encode()).digest())[:16].decode().lower()


def held_as(token: str) -> str:
    """The key under which the store finds the case of a token."""
    return hashed_key("mail token", token)


def written_in(text: str) -> list[str]:
    """The tokens that stand in a text, in lower case."""
    return [token.lower() for token in _TOKEN.findall(text)]


def behind_ids(text: str, domains: Container[str] | None = None) -> list[str]:
    """The tokens of the Message-IDs in a text that have our shape, and one of these domains if any are given."""
    return [token_of(key.lower()) for key, domain in _OWN_ID.findall(text) if not domains or domain.lower() in domains]


def untagged(subject: str) -> str:
    return _TAG.sub("", subject).strip()


def plain(address: str) -> str:
    """One spelling of an address for comparing, whatever its letter case and the encoding of its domain."""
    local, _, domain = parseaddr(address)[1].lower().rpartition("@")
    try:
        return f"{local}@{domain.encode('idna').decode()}"
    except UnicodeError:
        return f"{local}@{domain}"


def sent(case: Case) -> list[Event]:
    """The event that started each attempt at one of the case's mails."""
    started = (event for event in case.events if event.type == engine_events.EFFECT_STARTED)
    return [event for event in started if "request" in event.data and form_of(event.data["request"]) == "mail"]


def received(case: Case) -> list[Event]:
    """The case's events that came in by mail."""
    return [event for event in case.events if event.origin == "outside" and "mail" in event.notes]


def stamps(request: Data, key: str, connection: MailConnection, case: Case, trigger: Event) -> Data:
    """What to add to a mail's request so that a reply finds the case: its token, and the mails that it answers."""
    local, _, domain = parseaddr(connection.sender)[1].rpartition("@")
    token = token_of(key)
    recipients = set(map(plain, request["to"]))
    mark: Data = {"reply_to": f"{local}+{token}@{domain}"} if connection.plus_address else {"subject_tag": f"[{token}]"}
    # Only this case's own mails: their parents may belong to another case, to which the reply would then point too.
    mails = [event.notes["mail"] for event in received(case) if event.version <= trigger.version]
    ids = [mail["message_id"] or "" for mail in mails if plain(mail["sender"] or "") in recipients]
    if references := [found for found in ids if _SENDABLE.fullmatch(found) and "=?" not in found]:
        mark["references"] = references[-10:]
    return mark
