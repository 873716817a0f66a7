"""Who has an item: taking it, giving it back, assigning it, and taking the next free one."""

from dataclasses import replace

from vorgang.core import audience, exact_json
from vorgang.core.case import OpenItem
from vorgang.core.errors import VorgangError, shorten, storable
from vorgang.core.roles import User
from vorgang.core.steps import Process
from vorgang.engine.context import Context
from vorgang.inbox import queries
from vorgang.inbox.decision import Changed, Decision, NotOpen
from vorgang.inbox.queries import Selection
from vorgang.inbox.situation import Situation, situations
from vorgang.ports import Store, Transaction
from vorgang.steps.effect import approval
from vorgang.stores import read

_AT_ONCE = 5  # candidates for the next item; mostly the first will do


class Taken(Changed):
    """A colleague has the item."""

    def __init__(self, name: str | None) -> None:
        super().__init__(f"{name} has this item." if name else "Nobody has this item any more.")


def colleagues(tx: Transaction, at: Situation, newest: Process) -> list[str]:
    """Returns the names of the users who may decide this item, and see its case."""
    active = tx.all("SELECT name, roles FROM users WHERE revoked IS NULL ORDER BY name")
    users = (User(name=name, roles=tuple(exact_json.loads(roles))) for name, roles in active)
    opener = newest.type(audience.opened_as(at.case))
    return [user.name for user in users if user.may_decide(at.role) and audience.admits(opener, user)]


def _hand_to(tx: Transaction, item: OpenItem, to: str | None, *, alone: bool = False) -> bool:
    """Gives the item to `to` if it is still with whom it was, and returns whether it was.

    With `alone`, no colleague may have another item of its case.
    """
    # In the order of a commit and of a revocation, which frees a user's items after it has locked their row.
    tx.all("SELECT 1 FROM cases WHERE id = ? FOR UPDATE", item.case)
    if to and any(revoked for (revoked,) in tx.all("SELECT revoked FROM users WHERE name = ? FOR UPDATE", to)):
        return False
    if alone and tx.all("SELECT 1 FROM items WHERE case_id = ? AND closed IS NULL AND assigned_to <> ?", item.case, to):
        return False
    unchanged = "id = ? AND closed IS NULL AND coalesce(role, '') = ? AND coalesce(assigned_to, '') IN (?, ?)"
    before = (item.id, item.role or "", item.assigned_to or "", to or "")
    return bool(tx.all(f"UPDATE items SET assigned_to = ? WHERE {unchanged} RETURNING 1", to, *before))


async def free(context: Context, item: OpenItem) -> None:
    """Gives an item back, unless it has changed hands meanwhile."""
    await context.store.write(_hand_to, item, None)


async def assign(context: Context, item: str, to: str | None, user: User, seen: str | None = None) -> Situation:
    """Gives the item to the user `to`, or frees it. It takes the item's role.

    `seen` is who had it when the user looked, or "" for nobody. Without that, nobody takes an item from a colleague
    for themselves: they would not know that two are at work on it.
    """
    while True:
        found = await situations(context, context.store, await context.store.read(read.open_items, storable(item)))
        if not found:
            raise NotOpen(f'There is no open item "{shorten(item, 60)}".')
        at, holder = found[0], found[0].item.assigned_to
        Decision(word="", by=user.name, user=user).require_role(at.role)
        expected = "" if seen is None and to == user.name else seen
        if holder != to and expected not in (None, holder or ""):
            raise Taken(holder)
        # Somebody whom a proxy has signed in is in no list, and can only take an item.
        newest = await context.definitions.newest()
        if to and (to != user.name or user.created) and to not in await context.store.read(colleagues, at, newest):
            raise VorgangError(f'There is no user "{shorten(to, 60)}" who may decide this item.')
        if await context.store.write(_hand_to, at.item, to):
            return replace(at, item=replace(at.item, assigned_to=to))


async def take_next(context: Context, wanted: Selection, user: User, reader: Store) -> OpenItem | None:
    """Gives the user the most urgent free item of the selection that they can settle, and returns it.

    It passes over the cases in which a colleague has an item, so that no customer gets two answers. `reader` shows
    the cases that the user sees.
    """
    roles = queries.roles_of(user)
    if wanted.roles is not None:
        roles = tuple(role for role in wanted.roles if user.may_decide(role))
    wanted = replace(wanted, roles=roles, holder="", order="urgent", after=None, offset=0, limit=_AT_ONCE)
    while items := await reader.read(queries.items, wanted):
        for at in await situations(context, context.store, items):
            fits = user.may_decide(at.role) and not (at.consent and approval.why_not_by(at.consent, user.name))
            is_free = at.item.assigned_to is None
            if (
                fits
                and is_free
                and await context.store.write(lambda tx, one: _hand_to(tx, one, user.name, alone=True), at.item)
            ):
                return at.item
        wanted = replace(wanted, after=items[-1].id, limit=min(wanted.limit * 4, 200))
    return None
