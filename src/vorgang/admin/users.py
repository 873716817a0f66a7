"""Users, and the tokens, links and sessions that stand for them. A secret is shown once; only its hash is stored."""

import hashlib
import logging
import secrets
from collections.abc import Sequence
from datetime import timedelta

from vorgang.core import exact_json
from vorgang.core.errors import VorgangError, storable, suggest
from vorgang.core.roles import BUILT_IN, Kind, User
from vorgang.intake.identifiers import identifier
from vorgang.ports import Row, Store, Transaction
from vorgang.stores import rows
from vorgang.stores.rows import micros

PREFIX = "vg_"
LIFE: dict[Kind, timedelta] = {"link": timedelta(hours=1), "session": timedelta(hours=12)}
_USER = "SELECT name, roles, created, revoked FROM users"


def _new_secret() -> str:
    return f"{PREFIX}{secrets.token_hex(32)}"


def _hashed(secret: str) -> str:
    # With 256 random bits there is nothing to guess, so a slow hash would only slow down every request.
    return hashlib.sha256(storable(secret).encode()).hexdigest()


async def add(store: Store, name: str, roles: Sequence[str], declared: Sequence[str]) -> tuple[User, str]:
    """Adds a user, and returns them with their token. `declared` are the roles that the process knows."""
    own = tuple(dict.fromkeys(identifier(role, "A role") for role in roles))
    user, known = User(name=identifier(name, "The name"), roles=own), [*BUILT_IN, *declared]
    listing = suggest("", known)  # the hint for a word that resembles no role
    if not own:
        raise VorgangError(f"A user needs a role.{listing}")
    for role in (role for role in own if role not in known):
        # Any unknown role is a department's, which may decide. So "veiwer" must not pass for one.
        if (hint := suggest(role, known)) != listing:
            raise VorgangError(
                f'There is no role "{role}".{hint} If it is a new one, add it to "roles" in vorgang.yaml.'
            )
        logging.getLogger("vorgang").warning('No step names the role "%s". It may read, submit and decide.', role)
    if not await store.write(_insert_user, user, _hashed(token := _new_secret())):
        raise VorgangError(f'There is a user "{user.name}" already. For a new token or other roles, revoke them first.')
    return user, token


async def first_link(store: Store) -> str | None:
    """Makes "admin", with no token, and returns a link for them. Returns None if the store has ever had a user."""
    if await store.read(listed) or not await store.write(_insert_user, User(name="admin", roles=("admin",)), None):
        return None
    return await grant(store, "admin", "link")


async def _missing(store: Store, name: str) -> VorgangError:
    names = [user.name for user in await store.read(listed) if not user.revoked]
    return VorgangError(f'There is no user "{name}".{suggest(name, names)}')


async def revoke(store: Store, name: str) -> None:
    """Takes all of a user's secrets away, and frees their items. Their name stays on record."""
    if not await store.write(_mark_revoked, name := identifier(name, "The name")):
        raise await _missing(store, name)


async def grant(store: Store, name: str, purpose: Kind) -> str:
    """Returns a new link or session secret for a user."""
    name = identifier(name, "The name")
    secret = _new_secret()
    if not await store.write(_insert_secret, name, _hashed(secret), purpose, LIFE[purpose]):
        raise await _missing(store, name)
    return secret


async def holder(store: Store, secret: str, purpose: Kind) -> User | None:
    """Returns the user for whom this secret is valid now, if any."""
    return await store.read(_select_holder, _hashed(secret), purpose)


async def spend(store: Store, secret: str, purpose: Kind) -> User | None:
    """Returns the secret's holder like `holder`, and deletes the secret. Of two callers, only one gets the user."""
    return await store.write(_delete_secret, _hashed(secret), purpose) if await holder(store, secret, purpose) else None


# The queries. A secret reaches them only as its hash.


def _to_user(row: Row) -> User:
    revoked = None if row[3] is None else rows.moment(row[3])
    return User(name=row[0], roles=tuple(exact_json.loads(row[1])), created=rows.moment(row[2]), revoked=revoked)


def listed(tx: Transaction) -> list[User]:
    """Returns all users by name, the revoked ones too."""
    return [_to_user(row) for row in tx.all(f"{_USER} ORDER BY name")]


def _insert_user(tx: Transaction, user: User, token: str | None) -> bool:
    """Adds the user, or renews one who has no token. Returns False if they have another token."""
    row = (user.name, exact_json.dumps(user.roles), micros(tx.now))
    tx.insert("users", "name, roles, created", [row], "ON CONFLICT DO NOTHING")
    tx.all("SELECT 1 FROM users WHERE name = ? FOR UPDATE", user.name)
    if held := tx.all("SELECT hash FROM secrets WHERE name = ? AND kind = 'token'", user.name):
        return held == [(token,)]  # ours, if this transaction is being repeated
    tx.all("UPDATE users SET roles = ?, created = ?, revoked = NULL WHERE name = ?", *row[1:], user.name)
    return token is None or _insert_secret(tx, user.name, token, "token", None)


def _mark_revoked(tx: Transaction, name: str) -> bool:
    found = tx.all(
        "UPDATE users SET revoked = coalesce(revoked, ?) WHERE name = ? RETURNING name", micros(tx.now), name
    )
    tx.all("DELETE FROM secrets WHERE name = ?", name)
    if found:
        tx.all("UPDATE items SET assigned_to = NULL WHERE closed IS NULL AND assigned_to = ?", name)
    return bool(found)


def _insert_secret(tx: Transaction, name: str, secret: str, purpose: Kind, life: timedelta | None) -> bool:
    tx.all("DELETE FROM secrets WHERE expires < ?", micros(tx.now))
    if not tx.all("SELECT 1 FROM users WHERE name = ? AND revoked IS NULL FOR UPDATE", name):
        return False
    row = (secret, name, purpose, micros(tx.now + life) if life else None)
    tx.insert("secrets", "hash, name, kind, expires", [row], "ON CONFLICT DO NOTHING")
    return True


def _select_holder(tx: Transaction, secret: str, purpose: Kind) -> User | None:
    valid = "SELECT name FROM secrets WHERE hash = ? AND kind = ? AND (expires IS NULL OR expires >= ?)"
    found = tx.all(f"{_USER} WHERE revoked IS NULL AND name = ({valid})", secret, purpose, micros(tx.now))
    return _to_user(found[0]) if found else None


def _delete_secret(tx: Transaction, secret: str, purpose: Kind) -> User | None:
    user = _select_holder(tx, secret, purpose)
    return user if tx.all("DELETE FROM secrets WHERE hash = ? AND kind = ? RETURNING hash", secret, purpose) else None
