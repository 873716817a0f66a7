"""The booking system of Nordlicht Reisen, as an MCP server. All data is made up. Vorgang starts it by itself."""

import sqlite3
from contextlib import closing
from datetime import date
from pathlib import Path
from typing import Any

from mcp.server import MCPServer

CHANGES = Path(__file__).parent / ".vorgang" / "buchungen.db"
BOOKINGS: dict[str, dict[str, Any]] = {
    "NR-100234": {
        "kunde": "kundin@example.org",
        "ziel": "Tromsø",
        "abreise": "2030-02-12",
        "naechte": 7,
        "preis": 1890,
    },
    "NR-100587": {
        "kunde": "kunde@example.org",
        "ziel": "Reykjavík",
        "abreise": "2030-06-20",
        "naechte": 10,
        "preis": 2740,
    },
    "NR-100911": {
        "kunde": "customer@example.org",
        "ziel": "Rovaniemi",
        "abreise": "2030-12-18",
        "naechte": 5,
        "preis": 1460,
    },
}
TRIPS = {
    ("island", "iceland"): "Island auf der Ringstraße: 12 Nächte, ab 2.590 Euro",
    ("lofoten", "norweg", "norway"): "Lofoten im Sommer: 8 Nächte, ab 1.680 Euro",
    ("lappland", "lapland", "finnland", "finland"): "Winter in Lappland: 6 Nächte, ab 1.390 Euro",
}

server = MCPServer("buchungen")


@server.tool()
def buchung_lesen(nummer: str, kunde: str | None = None) -> dict[str, Any]:
    """Liest eine Buchung. Mit `kunde` wird sie nur gefunden, wenn sie diesem Kunden gehört."""
    booking = BOOKINGS.get(nummer)
    if booking is None or kunde not in (None, booking["kunde"]):
        return {"gefunden": False, "kunde": None}
    moved = None
    if CHANGES.exists():
        with closing(sqlite3.connect(CHANGES)) as changes:
            query = "SELECT abreise FROM umbuchungen WHERE nummer = ? ORDER BY rowid DESC"
            moved = changes.execute(query, [nummer]).fetchone()
    return {"gefunden": True, "nummer": nummer, **booking, "abreise": moved[0] if moved else booking["abreise"]}


@server.tool()
def reise_suchen(frage: str) -> dict[str, list[str]]:
    """Sucht Angebote zu den Ländern und Gegenden, die in der Frage vorkommen."""
    return {"angebote": [offer for words, offer in TRIPS.items() if any(word in frage.lower() for word in words)]}


@server.tool()
def umbuchen(nummer: str, kunde: str, abreise: date) -> dict[str, Any]:
    """Verlegt die Abreise einer Buchung."""
    if BOOKINGS.get(nummer, {}).get("kunde") != kunde:
        raise ValueError("Dieser Kunde hat keine solche Buchung.")
    CHANGES.parent.mkdir(exist_ok=True)
    with closing(sqlite3.connect(CHANGES)) as changes, changes:
        changes.execute("CREATE TABLE IF NOT EXISTS umbuchungen (nummer, abreise)")
        changes.execute("INSERT INTO umbuchungen VALUES (?, ?)", [nummer, abreise.isoformat()])
    return buchung_lesen(nummer)


if __name__ == "__main__":
    server.run()
