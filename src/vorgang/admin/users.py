"""Adds and revokes users. A secret is shown once; the store keeps only its hash.

Users, and the hashes of the secrets that stand for them.
"""

import hashlib
import logging
import secrets
from collections.abc import Sequence
from datetime import timedelta

from vorgang.core import exact_json
from vorgang.core.errors import VorgangError, storable, suggest
from vorgang.core.roles import BUILT_IN, Kind, User
from vorgang.intake.submit import identifier
from vorgang.ports import Row, Store, Transaction
from vorgang.stores import rows
from vorgang.stores.rows import micros

_USER = "SELECT name, roles, created, revoked FROM users"


def _user(row: Row) -> User:
    revoked = None if row[3] is None else rows.moment(row[3])
    return User(name=row[0], roles=tuple(exact_json.loads(row[1])), created=rows.moment(row[2]), revoked=revoked)


def listed(tx: Transaction) -> list[User]:
    return [_user(row) for row in tx.all(f"{_USER} ORDER BY name")]


def insert_user(tx: Transaction, user: User, token: str | None) -> bool:
    row = (user.name, exact_json.dumps(user.roles), micros(tx.now))
    tx.insert("users", "name, roles, created", [row], "ON CONFLICT DO NOTHING")
    tx.all("SELECT 1 FROM users WHERE name = ? FOR UPDATE", user.name)
    if held := tx.all("SELECT hash FROM secrets WHERE name = ? AND kind = 'token'", user.name):
        return held == [(token,)]  # ours, if this transaction is being repeated
    tx.all("UPDATE users SET roles = ?, created = ?, revoked = NULL WHERE name = ?", *row[1:], user.name)
    return token is None or insert_secret(tx, user.name, token, "token", None)


def delete_user(tx: Transaction, name: str) -> bool:
    found = tx.all(
        "UPDATE users SET revoked = coalesce(revoked, ?) WHERE name = ? RETURNING name", micros(tx.now), name
    )
    tx.all("DELETE FROM secrets WHERE name = ?", name)
    return bool(found)


def insert_secret(tx: Transaction, name: str, secret: str, kind: Kind, life: timedelta | None) -> bool:
    tx.all("DELETE FROM secrets WHERE expires < ?", micros(tx.now))
    if not tx.all("SELECT 1 FROM users WHERE name = ? AND revoked IS NULL FOR UPDATE", name):
        return False
    row = (secret, name, kind, micros(tx.now + life) if life else None)
    tx.insert("secrets", "hash, name, kind, expires", [row], "ON CONFLICT DO NOTHING")
    return True


def secret_holder(tx: Transaction, secret: str, kind: Kind) -> User | None:
    valid = "SELECT name FROM secrets WHERE hash = ? AND kind = ? AND (expires IS NULL OR expires >= ?)"
    found = tx.all(f"{_USER} WHERE revoked IS NULL AND name = ({valid})", secret, kind, micros(tx.now))
    return _user(found[0]) if found else None


def spend_secret(tx: Transaction, secret: str, kind: Kind) -> User | None:
    user = secret_holder(tx, secret, kind)
    return user if tx.all("DELETE FROM secrets WHERE hash = ? AND kind = ? RETURNING hash", secret, kind) else None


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
    if not await store.write(insert_user, user, _hashed(token := _new())):
        raise VorgangError(f'There is a user "{user.name}" already. For a new token or other roles, revoke them first.')
    return user, token


async def first_link(store: Store) -> str | None:
    """In a store that has never had a user: makes "admin", who has no token until `add` gives them one."""
    if await store.read(listed) or not await store.write(insert_user, User(name="admin", roles=("admin",)), None):
        return None
    return await grant(store, "admin", "link")


async def _missing(store: Store, name: str) -> VorgangError:
    names = [user.name for user in await store.read(listed) if not user.revoked]
    return VorgangError(f'There is no user "{name}".{suggest(name, names)}')


async def revoke(store: Store, name: str) -> None:
    if not await store.write(delete_user, name := identifier(name, "The name")):
        raise await _missing(store, name)


async def grant(store: Store, name: str, kind: Kind) -> str:
    if not await store.write(
        insert_secret, name := identifier(name, "The name"), _hashed(secret := _new()), kind, LIFE[kind]
    ):
        raise await _missing(store, name)
    return secret


async def holder(store: Store, secret: str, kind: Kind) -> User | None:
    return await store.read(secret_holder, _hashed(secret), kind)


async def spend(store: Store, secret: str, kind: Kind) -> User | None:
    """The holder of a secret that is good for nothing afterwards."""
    return await store.write(spend_secret, _hashed(secret), kind) if await holder(store, secret, kind) else None
