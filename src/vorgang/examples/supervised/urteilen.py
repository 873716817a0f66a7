"""Spielt die Sachbearbeitung: gibt zu jedem offenen Vorschlag und jeder Stichprobe die Lösung aus beispiele/ ab.

Im Betrieb urteilen Menschen, im Eingang von "vorgang serve".
"""

import asyncio
import csv
from pathlib import Path

import vorgang

ORDNER = Path(__file__).parent


async def urteilen() -> None:
    loesungen: dict[str, str] = {}
    for pfad in ORDNER.glob("beispiele/*.csv"):
        with pfad.open(encoding="utf-8", newline="") as datei:
            loesungen |= {zeile["nummer"]: zeile["sparte"] for zeile in csv.DictReader(datei, delimiter=";")}
    async with vorgang.Vorgang(ORDNER) as prozess:
        offen = [e for e in await prozess.inbox() if e.kind in ("proposal", "spot_check") and e.case in loesungen]
        for eintrag in offen:
            await prozess.decide(eintrag.id, "write", by="simulation", data={"sparte": loesungen[eintrag.case]})
    print(f"{len(offen)} Urteile abgegeben.")


if __name__ == "__main__":
    asyncio.run(urteilen())
