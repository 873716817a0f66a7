"""Users, and the hashes of the secrets that stand for them."""

from datetime import timedelta

from vorgang.core import exact_json
from vorgang.core.roles import Kind, User
from vorgang.ports import Row, Transaction
from vorgang.stores import rows
from vorgang.stores.rows import micros

_USER = "SELECT name, roles, created, revoked FROM users"


def _user(row: Row) -> User:
    revoked = None if row[3] is None else rows.moment(row[3])
    return User(name=row[0], roles=tuple(exact_json.loads(row[1])), created=rows.moment(row[2]), revoked=revoked)


def listed(tx: Transaction) -> list[User]:
    return [_user(row) for row in tx.all(f"{_USER} ORDER BY name")]


def add(tx: Transaction, user: User, token: str | None) -> bool:
    row = (user.name, exact_json.dumps(user.roles), micros(tx.now))
    tx.insert("users", "name, roles, created", [row], "ON CONFLICT DO NOTHING")
    tx.all("SELECT 1 FROM users WHERE name = ? FOR UPDATE", user.name)
    if held := tx.all("SELECT hash FROM secrets WHERE name = ? AND kind = 'token'", user.name):
        return held == [(token,)]  # ours, if this transaction is being repeated
    tx.all("UPDATE users SET roles = ?, created = ?, revoked = NULL WHERE name = ?", *row[1:], user.name)
    return token is None or grant(tx, user.name, token, "token", None)


def revoke(tx: Transaction, name: str) -> bool:
    found = tx.all(
        "UPDATE users SET revoked = coalesce(revoked, ?) WHERE name = ? RETURNING name", micros(tx.now), name
    )
    tx.all("DELETE FROM secrets WHERE name = ?", name)
    return bool(found)


def grant(tx: Transaction, name: str, secret: str, kind: Kind, life: timedelta | None) -> bool:
    tx.all("DELETE FROM secrets WHERE expires < ?", micros(tx.now))
    if not tx.all("SELECT 1 FROM users WHERE name = ? AND revoked IS NULL FOR UPDATE", name):
        return False
    row = (secret, name, kind, micros(tx.now + life) if life else None)
    tx.insert("secrets", "hash, name, kind, expires", [row], "ON CONFLICT DO NOTHING")
    return True


def holder(tx: Transaction, secret: str, kind: Kind) -> User | None:
    valid = "SELECT name FROM secrets WHERE hash = ? AND kind = ? AND (expires IS NULL OR expires >= ?)"
    found = tx.all(f"{_USER} WHERE revoked IS NULL AND name = ({valid})", secret, kind, micros(tx.now))
    return _user(found[0]) if found else None


def spend(tx: Transaction, secret: str, kind: Kind) -> User | None:
    user = holder(tx, secret, kind)
    return user if tx.all("DELETE FROM secrets WHERE hash = ? AND kind = ? RETURNING hash", secret, kind) else None
