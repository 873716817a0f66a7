"""Stand-ins for the policy system and the payment system. Payments are kept in .vorgang/kasse.db."""

import sqlite3
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from typing import Any

_CUSTOMER = {
    "name": "Erika Mustermann",
    "anschrift": "Heidestraße 17\n80331 München",
    "email": "kundin@example.org",
    "iban": "DE02120300000000202051",
    "beginn": "2024-01-01",
    "selbstbeteiligung": 300,
}
_POLICIES = {
    "KF-480113": {**_CUSTOMER, "kennzeichen": "M-EM 2041", "kasko": True},
    "KF-480257": {**_CUSTOMER, "kennzeichen": "M-EM 77", "kasko": False},
}


def vertrag(nummer: str) -> dict[str, Any] | None:
    return _POLICIES.get(nummer.strip().upper())


def _books() -> sqlite3.Connection:
    (folder := Path(__file__).with_name(".vorgang")).mkdir(exist_ok=True)
    books = sqlite3.connect(folder / "kasse.db", isolation_level=None)
    books.execute("CREATE TABLE IF NOT EXISTS zahlungen (schluessel TEXT UNIQUE, iban TEXT, betrag TEXT, zweck TEXT)")
    return books


def ueberweisen(iban: str, betrag: Decimal, zweck: str, key: str) -> None:
    """Pays once for each key."""
    with closing(_books()) as books:
        books.execute("INSERT OR IGNORE INTO zahlungen VALUES (?, ?, ?, ?)", (key, iban, str(betrag), zweck))


def zahlung(schluessel: str) -> dict[str, Any]:
    with closing(_books()) as books:
        found = books.execute("SELECT betrag FROM zahlungen WHERE schluessel = ?", (schluessel,)).fetchone()
    return {"betrag": Decimal(found[0]) if found else None}
