"""Signed links, by which a customer adds to their own case.

A link is made when a mail leaves or a receipt is shown, and is in no event. So readers of the case never see one. They
do see mail that comes in, so a link is void once a mail has quoted it.
"""

import hashlib
import hmac
import re
import secrets
from base64 import b32encode
from datetime import datetime, timedelta
from email import message_from_bytes
from urllib.parse import quote

from vorgang.core.change import hashed_key
from vorgang.core.event_types import EventType
from vorgang.core.steps import Process
from vorgang.ports import Store, Transaction

MAX_QUOTED = 100  # signatures in one mail
# The correlation id of one of the case's inputs, the second in which it ends, and the signature.
_TOKEN = re.compile(r"([0-9a-z-]{1,64})\.(\d{1,12})\.(vgl[a-z2-7]{32})")
_SIGNATURE = re.compile(rb"vgl[a-z2-7]{32}", re.I)


def type_of(process: Process) -> EventType | None:
    """Returns the type that a link adds, if the process has opted in."""
    return next((one for one in process.declared.values() if one.link), None)


def _stored_key(tx: Transaction) -> bytes | None:
    return next((bytes(row[0]) for row in tx.all("SELECT secret FROM signing")), None)


def _make_key(tx: Transaction) -> bytes:
    tx.insert("signing", "number, secret", [(1, secrets.token_bytes(32))], "ON CONFLICT DO NOTHING")
    return _stored_key(tx) or b""


def _signature(key: bytes, name: str, correlation: str, ends: int) -> str:
    digest = hmac.digest(key, f"{name}\0{correlation}\0{ends}".encode(), hashlib.sha256)
    return "vgl" + b32encode(digest)[:32].decode().lower()


async def token_for(store: Store, event_type: EventType, correlation: str, made: datetime) -> str:
    """Returns a link's token. The same time gives the same token, so that a repeated mail has the same bytes."""
    key = await store.read(_stored_key) or await store.write(_make_key)
    ends = int((made + (event_type.link or timedelta())).timestamp())
    return f"{correlation}.{ends}.{_signature(key, event_type.name, correlation, ends)}"


def path_of(event_type: EventType, token: str) -> str:
    return f"/forms/{quote(event_type.name, safe='')}?link={token}"


def case_of(tx: Transaction, event_type: EventType, token: str, now: datetime) -> str | None:
    """Returns the case that a token adds to, or None if it is forged, over or void, or its case is erased."""
    if not (event_type.link and (found := _TOKEN.fullmatch(token)) and (key := _stored_key(tx))):
        return None
    correlation, ends, signature = found[1], int(found[2]), found[3]
    if not hmac.compare_digest(signature, _signature(key, event_type.name, correlation, ends)):
        return None
    if now.timestamp() > ends or tx.all("SELECT 1 FROM keys WHERE key = ?", _void(signature)):
        return None
    begun = "SELECT case_id FROM events WHERE correlation = ? AND cause IS NULL"
    cases = tx.all(f"SELECT id FROM cases WHERE id IN ({begun}) AND erased IS NULL", correlation)
    return str(cases[0][0]) if len(cases) == 1 else None


def _void(signature: str) -> str:
    return hashed_key("quoted link", signature)


def quoted_in(raw: bytes) -> list[str]:
    """Returns the keys that make the links in a mail void, in any of its parts and however they are wrapped."""
    try:
        parts = [part.get_payload(decode=True) for part in message_from_bytes(raw).walk()]
    except (RecursionError, ValueError, LookupError):  # then no page can show it either
        parts = []
    texts = (part.translate(None, b" \t\r\n>\0") for part in (raw, *parts) if isinstance(part, bytes))
    found = dict.fromkeys(one.decode().lower() for text in texts for one in _SIGNATURE.findall(text))
    return [_void(signature) for signature in list(found)[:MAX_QUOTED]]
