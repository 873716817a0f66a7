"""Mails a role or a person about new and overdue items. A digest has links, and nothing that is in a case."""

import asyncio
import logging
from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from datetime import datetime, timedelta
from email.utils import format_datetime, parseaddr

from vorgang.core import audience, exact_json
from vorgang.core.case import OpenItem
from vorgang.core.change import hashed_key
from vorgang.core.errors import VorgangError
from vorgang.core.event import new_correlation, new_id
from vorgang.core.i18n import Message, plural
from vorgang.core.outcomes import CallOutcome
from vorgang.core.roles import User
from vorgang.core.settings import Digest, MailConnection
from vorgang.core.steps import Process
from vorgang.engine.context import Context
from vorgang.inbox import queries
from vorgang.inbox.kinds import KINDS
from vorgang.inbox.queries import Selection
from vorgang.locale import translate
from vorgang.ports import Delivery, StoreError, Transaction
from vorgang.stores.partial import within
from vorgang.stores.rows import micros

LOOK_EVERY = 10.0  # seconds
RETRY = timedelta(minutes=5)  # after a failure, or a worker that died while sending
MAX_LINKS = 20  # under each heading
log = logging.getLogger("vorgang")


def _id(digest: Digest) -> str:
    return hashed_key(digest.role or "", digest.user or "", *digest.to)


def _items_for(tx: Transaction, digest: Digest, process: Process) -> list[OpenItem]:
    """Returns a role's items, or a user's own and the free ones of their roles. Items with no role are everybody's."""
    everything = Selection(limit=2**31)
    if digest.user is None:
        seen = within(tx, audience.of(User(name="", roles=(digest.role or "",)), process))
        return queries.items(seen, replace(everything, roles=(digest.role, None)))
    known = tx.all("SELECT roles FROM users WHERE name = ? AND revoked IS NULL", digest.user)
    user = User(name=digest.user, roles=tuple(exact_json.loads(known[0][0])) if known else ())
    roles, tx = queries.roles_of(user), within(tx, audience.of(user, process))
    own, free = replace(everything, holder=digest.user), replace(everything, holder="", roles=roles)
    return queries.items(tx, own) + queries.items(tx, free)


def _state(item: OpenItem, now: datetime, digest: Digest) -> str:
    """Returns a word that changes when the item is worth another mail."""
    is_late, is_own = item.due and item.due <= now, digest.user and item.assigned_to == digest.user
    return f"{item.id}{'!' if is_late else '+' if is_own else ''}"


def _news(tx: Transaction, digest: Digest, process: Process) -> tuple[list[OpenItem], list[OpenItem]]:
    """Returns the items that no mail has told of as they are now, and all. There is no news until a mail is due."""
    [(due, told)] = tx.all("SELECT due, told FROM digests WHERE id = ?", _id(digest)) or [(0, "[]")]
    items, known = _items_for(tx, digest, process) if due <= micros(tx.now) else [], set(exact_json.loads(told))
    return [item for item in items if _state(item, tx.now, digest) not in known], items


def _claim(tx: Transaction, digest: Digest, process: Process) -> tuple[list[OpenItem], list[OpenItem]]:
    """Returns the news like `_news`, and keeps all other workers from sending them for now."""
    tx.insert("digests", "id, due, told", [(_id(digest), 0, "[]")], "ON CONFLICT DO NOTHING")
    tx.all("SELECT 1 FROM digests WHERE id = ? FOR UPDATE", _id(digest))
    news, items = _news(tx, digest, process)
    if news:
        tx.all("UPDATE digests SET due = ? WHERE id = ?", micros(tx.now + RETRY), _id(digest))
    return news, items


def _note_sent(tx: Transaction, digest: Digest, told: list[str]) -> None:
    sent = "UPDATE digests SET due = ?, told = ? WHERE id = ?"
    tx.all(sent, micros(tx.now + digest.every), exact_json.dumps(told), _id(digest))


def _worded(news: list[OpenItem], count: int, now: datetime, url: str | None, language: str) -> tuple[str, str]:
    """Returns the subject and the text. A case's id stays out too, since it may be a customer's number."""
    late = [item for item in news if item.due and item.due <= now]
    fresh = [item for item in news if not (item.due and item.due <= now)]
    headings = [
        (plural("{} item is overdue", "{} items are overdue", len(late)).of(len(late)), late),
        (plural("{} item is new", "{} items are new", len(fresh)).of(len(fresh)), fresh),
    ]
    lines = []
    for heading, items in (pair for pair in headings if pair[1]):
        names = [": ".join(filter(None, (translate(KINDS[one.kind].name, language), one.step))) for one in items]
        lines.append(f"{translate(heading, language)}:")
        if url:
            lines += [f"- {name}\n  {url}/inbox/{one.id}" for name, one in zip(names[:MAX_LINKS], items, strict=False)]
        lines += [f"- {n} × {name}" for name, n in Counter(names[MAX_LINKS if url else 0 :]).most_common()] + [""]
    lines.append(translate(Message("Open in all: {}").of(count), language) + (f"\n{url}/inbox" if url else ""))
    subject = Message("Inbox: {}").of(", ".join(translate(h, language) for h, items in headings if items))
    return translate(subject, language), "\n".join(lines)


async def _send(context: Context, digest: Digest) -> None:
    settings, store = context.settings, context.store
    via, connection = settings.connection("mail", digest.via)
    assert isinstance(connection, MailConnection)
    process = await context.definitions.newest()
    if not (await store.read(_news, digest, process))[0]:  # most looks need no lock
        return
    now = context.clock.now()
    news, items = await store.write(_claim, digest, process)
    if not news:
        return
    subject, text = _worded(news, len(items), now, settings.url_for(connection), settings.language)
    key, domain = f"digest-{new_id()}", parseaddr(connection.sender)[1].rpartition("@")[2].encode("idna").decode()
    request = {"from": connection.sender, "to": list(digest.to), "subject": subject, "text": text, "attachments": []}
    request |= {"message_id": f"<{key}@{domain}>", "date": format_datetime(now.astimezone(settings.timezone))}
    delivery = Delivery(request=request, form="mail", correlation=new_correlation(now), key=key)
    async with context.line(via, connection):
        receipt = await context.target(via, connection).send(delivery)
    if receipt.outcome in (CallOutcome.ACCEPTED, CallOutcome.PARTLY):
        await store.write(_note_sent, digest, [_state(item, now, digest) for item in items])
    if receipt.outcome != CallOutcome.ACCEPTED:
        raise VorgangError(receipt.detail)


async def send_due(context: Context) -> None:
    """Sends each digest that has news and is due. One that may not have arrived is sent again: twice does no harm."""
    for digest in context.settings.notify:
        try:
            await _send(context, digest)
        except StoreError:  # the worker says so
            return
        except VorgangError as error:
            log.warning("The digest for %s has not reached everybody. %s", digest.role or digest.user, error)


@asynccontextmanager
async def beside(context: Context) -> AsyncIterator[None]:
    """Sends digests while a worker runs in the block."""

    async def keep_sending() -> None:
        while True:
            await asyncio.sleep(LOOK_EVERY)
            try:
                await send_due(context)
            except Exception:  # it must stop neither the worker nor later digests
                log.exception("Sending the digests failed.", extra={"facts": {}})

    task = asyncio.create_task(keep_sending())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
