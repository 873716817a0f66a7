"""Adds and revokes users. A secret is shown once; the store keeps only its hash."""

import hashlib
import logging
import secrets
from collections.abc import Sequence
from datetime import timedelta

from vorgang.core.errors import VorgangError, storable, suggest
from vorgang.core.roles import BUILT_IN, Kind, User
from vorgang.intake.submit import identifier
from vorgang.ports import Store
from vorgang.stores import users

PREFIX = "vg_"
LIFE: dict[Kind, timedelta] = {"link": timedelta(hours=1), "session": timedelta(hours=12)}


def _new() -> str:
    return f"{PREFIX}{secrets.token_hex(32)}"


def _hashed(secret: str) -> str:
    # With 256 random bits there is nothing to guess, so a slow hash would only slow down every request.
    return hashlib.sha256(storable(secret).encode()).hexdigest()


async def add(store: Store, name: str, roles: Sequence[str], declared: Sequence[str]) -> tuple[User, str]:
    """The user and their token. `declared` are the roles that the process knows."""
    own = tuple(dict.fromkeys(identifier(role, "A role") for role in roles))
    user, known = User(name=identifier(name, "The name"), roles=own), [*BUILT_IN, *declared]
    if not own:
        raise VorgangError(f"A user needs a role.{suggest('', known)}")
    for role in (role for role in own if role not in known):
        # Any unknown role is a department's, which may decide. So "veiwer" must not pass for one.
        if (hint := suggest(role, known)).startswith(" Did you mean"):
            raise VorgangError(
                f'There is no role "{role}".{hint} If it is a new one, add it to "roles" in vorgang.yaml.'
            )
        logging.getLogger("vorgang").warning('No step names the role "%s". It may read, submit and decide.', role)
    if not await store.write(users.add, user, _hashed(token := _new())):
        raise VorgangError(f'There is a user "{user.name}" already. For a new token or other roles, revoke them first.')
    return user, token


async def first_link(store: Store) -> str | None:
    """In a store that has never had a user: makes "admin", who has no token until `add` gives them one."""
    if await store.read(users.listed) or not await store.write(users.add, User(name="admin", roles=("admin",)), None):
        return None
    return await grant(store, "admin", "link")


async def _missing(store: Store, name: str) -> VorgangError:
    names = [user.name for user in await store.read(users.listed) if not user.revoked]
    return VorgangError(f'There is no user "{name}".{suggest(name, names)}')


async def revoke(store: Store, name: str) -> None:
    if not await store.write(users.revoke, name := identifier(name, "The name")):
        raise await _missing(store, name)


async def grant(store: Store, name: str, kind: Kind) -> str:
    if not await store.write(
        users.grant, name := identifier(name, "The name"), _hashed(secret := _new()), kind, LIFE[kind]
    ):
        raise await _missing(store, name)
    return secret


async def holder(store: Store, secret: str, kind: Kind) -> User | None:
    return await store.read(users.holder, _hashed(secret), kind)


async def spend(store: Store, secret: str, kind: Kind) -> User | None:
    """The holder of a secret that is good for nothing afterwards."""
    return await store.write(users.spend, _hashed(secret), kind) if await holder(store, secret, kind) else None
