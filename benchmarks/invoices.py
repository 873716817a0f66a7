"""Are several invoices in a case each paid once, and what do many entries and a letter cost?

python benchmarks/invoices.py [--claims 1000] [--store postgres] [--only payments|entries|letters]

For the payments, real workers are killed and frozen throughout, while a flaky `keyed` target counts what it really did.
The model is a scripted server.
"""

import argparse
import asyncio
import json
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path
from statistics import median

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from chaos import LEASE, TIMEOUT, Crew, faults, settle

import vorgang
from support import postgres, shop
from support.folders import make, step
from support.servers import Http, completion, served

EVENTS = """
Mail: {from: outside, fields: {names: list of text}}
Cover: {from: outside}
Invoice: {fields: {name: text}}
Read: {fields: {name: text, kind: [repair]}}
Ordered: {fields: {name: text}}
Placed: {fields: {id: text}}
Letter: {fields: {file: file}}
"""
NAME = "with: {name: '{{ event.name }}'}"
SPLIT = "kind: rule\nlistens: Mail\nfor_each: event.names\nwrites: Invoice\nwith: {name: '{{ entry }}'}"
STEPS = {
    "split": SPLIT,
    "read": f"listens: Invoice\neach: true\nwrites: Read\n{NAME}",
    "hold": f"kind: rule\nlistens: Read\njoins: Cover\neach: true\nwrites: Ordered\n{NAME}",
    "pay": shop.effect("keyed", verify=False),
}


async def payments(folder, claims, store):
    """In every other claim the cover comes first. A refused payment is an item, and a simulated person retries it."""
    target = shop.Shop(faults(1, Counter()), hang=lambda: time.sleep(TIMEOUT + 1))
    with closing(Http(target)) as server, closing(Http(lambda _: completion({"kind": "repair"}))) as model:
        make(
            folder,
            EVENTS,
            shop.settings(server, f"{TIMEOUT}s", f"lease: {LEASE}s\nstore: {store}\n{served(model)}"),
            **STEPS,
        )
        names = {f"claim-{number}": [f"claim-{number}-{one}" for one in "abc"] for number in range(claims)}
        async with vorgang.Vorgang(folder) as process:
            crew, retried = Crew(folder, 3, 1), 0
            tormenting = asyncio.create_task(crew.torment(2))
            try:
                for first in range(0, claims, 50):
                    wave = list(names)[first : first + 50]
                    await asyncio.gather(*(process.submit("Cover", {}, case=case) for case in wave[::2]))
                    await asyncio.gather(*(process.submit("Mail", {"names": names[case]}, case=case) for case in wave))
                    while sum(row["count"] for row in (await process.report())["waiting"]) > 150:
                        await asyncio.sleep(0.5)
                    await asyncio.gather(*(process.submit("Cover", {}, case=case) for case in wave[1::2]))
                await settle(process)
                while items := await process.inbox():
                    for item in items:
                        await process.decide(item.id, "retry", by="simulated clerk")
                    retried += len(items)
                    await settle(process)
            finally:
                tormenting.cancel()
                crew.end()
            booked = Counter(event.data["id"] for event in await process.log() if event.type == "Placed")
    wanted = Counter(name for own in names.values() for name in own)
    exact = +target.effects == wanted == booked and not crew.tally["crashed"]
    return {
        "paid": target.effects.total(),
        "booked": booked.total(),
        "items": retried,
        "workers": crew.tally,
        "exact": exact,
    }


async def entries(folder, _, store):
    """Seconds for one `for_each`, alone and with a rule that runs for each of its entries."""
    seconds = {}
    for way, more in {
        "alone": {},
        "with a rule": {"next": f"kind: rule\nlistens: Invoice\neach: true\nwrites: Ordered\n{NAME}"},
    }.items():
        async with vorgang.Vorgang(
            make(folder, EVENTS, f"store: {store}\nlimits: {{events_per_case: 5000}}", split=SPLIT, **more)
        ) as process:
            for count in (1, 250, 500, 1000):
                event = await process.submit("Mail", {"names": [str(number) for number in range(count)]})
                began = time.perf_counter()
                await process.run(until_idle=True)
                seconds[f"{count} {way}"] = round(time.perf_counter() - began, 3)
                assert len(await process.log(event.case)) == 1 + count * (1 + len(more))
    return seconds


async def letters(folder, _, store):
    """Seconds from submitting to the stored PDF, for a page with a letterhead and a table."""
    make(folder, EVENTS, f"store: {store}\nlanguage: de")
    letterhead = vorgang.init(folder / "_motor", template="motor") / "briefkopf.svg"
    (folder / "head.svg").write_bytes(letterhead.read_bytes())
    header = "kind: document\nlistens: Mail\nwrites: Letter\nletterhead: head.svg\naddress: '{{ case_id }}'"
    body = "# Abrechnung\n\n| Posten | Betrag |\n|---|--:|\n"
    body += "{% for name in event.names %}\n| {{ name }} | 1,00 € |\n{% endfor %}"
    (folder / "letter.md").write_text(step(header, body))
    seconds = []
    async with vorgang.Vorgang(folder) as process:
        await process.run(until_idle=True)
        for number in range(21):
            began = time.perf_counter()
            event = await process.submit("Mail", {"names": [f"Rechnung {number}-{row}" for row in range(10)]})
            await process.run(until_idle=True)
            seconds.append(time.perf_counter() - began)
            assert (await process.log(event.case))[-1].type == "Letter"
    return {"the first": round(seconds[0], 3), "median": round(median(seconds[1:]), 3)}


def main():
    parts = {part.__name__: part for part in (entries, letters, payments)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--claims", type=int, default=1000)
    parser.add_argument("--store", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--only", action="append", choices=parts)
    options, exact = parser.parse_args(), True
    for name in options.only or parts:
        with tempfile.TemporaryDirectory(prefix="vorgang-invoices-") as folder, ExitStack() as servers:
            database = servers.enter_context(closing(postgres.Postgres())) if options.store == "postgres" else None
            figures = asyncio.run(
                parts[name](Path(folder), options.claims, database.database() if database else "store.db")
            )
        print(name, json.dumps(figures))
        exact &= figures.get("exact", True)
    sys.exit(not exact)


if __name__ == "__main__":
    main()
