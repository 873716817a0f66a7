"""Do effects happen once? Real workers are killed and frozen while a flaky target counts what it really did.

python benchmarks/chaos.py [--actions 10000] [--seed 1] [--store postgres] [--temporal]

On PostgreSQL the database is crashed and restarted too. Under Temporal, its server is also killed and wiped.
The seed fixes the target's faults and the plan of kills and freezes. Where those land depends on timing.
"""

import argparse
import asyncio
import itertools
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

import vorgang
from support import postgres, shop, temporal
from support.folders import command, make
from support.servers import Http

WAYS = {f"{repeat}{'+verify' * verify}": (repeat, verify) for repeat in shop.CLASSES for verify in (False, True)}
TIMEOUT, LEASE, KEY_LIFETIME = 3, 2, 120
NO_SERVER = "The store cannot be used: connection failed|Temporal at .* cannot be used"
WRITE_FAULTS = {
    "dropped": 3,
    "hangs": 0.5,
    "5xx after": 2,
    "5xx before": 2,
    "dropped before": 1,
    "429": 3,
    "refused": 0.5,
    "lies": 1,
}
READ_FAULTS = {"5xx before": 5, "dropped before": 3, "429": 2}  # in per cent


def faults(seed, tally):
    asked = Counter()

    def fault(request):
        reading = request.method == "GET"
        subject = request.path if reading else request.json["name"]
        asked[subject] += 1
        rates = READ_FAULTS if reading else WRITE_FAULTS
        [chosen] = random.Random(f"{seed} {subject} {asked[subject]}").choices(
            [*rates, None], [*rates.values(), 100 - sum(rates.values())]
        )
        # With no read-back nobody can catch a lie, which is why such an effect is shown as unverified.
        if chosen == "lies" and not request.json["verified"]:
            return None
        tally[chosen or "none"] += 1
        return chosen

    return fault


class Crew:
    """Worker processes, and the misfortunes that befall them."""

    def __init__(self, folder, size, seed, database=None, broker=None):
        self.folder, self.dice, self.tally = folder, random.Random(seed), Counter(crashed=0)
        self.database, self.broker, self.events = database, broker, folder / "events.log"
        self.workers = [self._start(index) for index in range(size)]

    def _start(self, index):
        words = command(self.folder, "run", *(["--temporal", self.broker.address] if self.broker else []))
        if self.broker and index > 1:
            words.append("--no-relay")
        own = {name: value for name, value in os.environ.items() if not name.startswith("TEMPORAL_")}
        with (self.folder / f"worker-{index}.log").open("w") as log, self.events.open("a") as events:
            return subprocess.Popen(words, stdout=events, stderr=log, env=own)

    def _replace_the_dead(self):
        for index, worker in enumerate(self.workers):
            if worker.poll() is not None:
                said = (self.folder / f"worker-{index}.log").read_text()
                # A worker that cannot reach a server at its start says so and ends, as it should.
                refused = "Traceback" not in said and re.search(NO_SERVER, said)
                self.tally["found no server" if refused else "crashed"] += 1
                if not refused:
                    print(said, file=sys.stderr)
                self.workers[index] = self._start(index)

    def _crash_the_database(self):
        self.database.crash()
        self.database.start()

    def _wipe_temporal(self):
        self.broker.close()
        self.broker.start()

    async def _progress(self):
        """On a slow machine, workers would otherwise be killed faster than they can start."""
        before = self.events.stat().st_size
        while self.events.stat().st_size == before:
            self._replace_the_dead()
            await asyncio.sleep(0.1)

    async def torment(self, pause):
        for turn in itertools.count():
            await asyncio.gather(asyncio.sleep(self.dice.uniform(0.5, 1.5) * pause), self._progress())
            self._replace_the_dead()
            index = self.dice.randrange(len(self.workers))
            worker, freeze = self.workers[index], self.dice.uniform(0.5, 2.5) * LEASE
            if self.database and turn % 7 == 3:
                self.tally["database crashes"] += 1
                await asyncio.to_thread(self._crash_the_database)
            elif self.broker and turn % 21 == 6:
                self.tally["Temporal wiped"] += 1
                await asyncio.to_thread(self._wipe_temporal)
            elif turn % 2:
                self.tally["frozen"] += 1
                worker.send_signal(signal.SIGSTOP)
                await asyncio.sleep(freeze)
                worker.send_signal(signal.SIGCONT)
            else:
                self.tally["killed"] += 1
                worker.kill()
                worker.wait()
                self.workers[index] = self._start(index)

    def end(self):
        for worker in self.workers:
            worker.kill()
            worker.wait()


async def settle(process):
    while (await process.report())["waiting"]:
        await asyncio.sleep(1)


async def clerk(process, target, items):
    """A simulated person, who looks at the target and answers truthfully once the item allows it."""
    for item in items:
        if item.locked_until:
            continue
        if item.reason == "late_receipt":
            word = "dismiss"
        elif target.effects[item.case]:
            word = "done"
        else:
            word = "not-done" if "not-done" in item.choices else "retry"
        try:
            await process.decide(
                item.id, word, by="simulated clerk", data={"id": item.case} if word == "done" else None
            )
        except vorgang.VorgangError as error:
            if "no open item" not in str(error):  # a late receipt may close it first
                raise


async def audit(process, target, names):
    placed = defaultdict(list)
    for event in await process.log():
        if event.type == "Placed":
            placed[event.case].append(event)
    waiting = {item.case for item in await process.inbox()}
    return {
        "doubled": sum(target.effects[name] > 1 or len(placed[name]) > 1 for name in names),
        "lost": sum(not placed[name] and name not in waiting for name in names),
        "falsely_confirmed": sum(bool(placed[name]) and not target.effects[name] for name in names),
        "done": sum(bool(placed[name]) for name in names),
    }


async def measure(folder, options, database, broker):
    tally = Counter()
    target = shop.Shop(faults(options.seed, tally), hang=lambda: time.sleep(TIMEOUT + 1), lifetime=KEY_LIFETIME)
    server = Http(target)
    steps = {way: f"{shop.effect(*how, within='5s')}\nwhen: event.way == '{way}'" for way, how in WAYS.items()}
    more = f"lease: {LEASE}s" + (f"\nstore: {database.database()}" if database else "")
    make(folder, shop.EVENTS, shop.settings(server, f"{TIMEOUT}s", more, f"{KEY_LIFETIME}s"), **steps)
    ways = {f"order-{number}": list(WAYS)[number % len(WAYS)] for number in range(options.actions)}
    began, needed = time.monotonic(), {}
    async with vorgang.Vorgang(folder) as process:
        crew = Crew(folder, options.workers or (4 if database else 3), options.seed, database, broker)
        tormenting = asyncio.create_task(crew.torment(options.pause))
        try:
            # In waves, as real work arrives: a retry should not queue behind thousands of first attempts.
            rows = [json.dumps({"case": name, "name": name, "way": way}) for name, way in ways.items()]
            for first in range(0, len(rows), 100):
                (folder / "wave.jsonl").write_text("\n".join(rows[first : first + 100]))
                await process.import_files(folder / "wave.jsonl", case_column="case")
                while sum(row["count"] for row in (await process.report())["waiting"]) > 300:
                    await asyncio.sleep(0.5)
            await settle(process)
            alone = await audit(process, target, ways)
            while items := await process.inbox():
                needed = {item.case: item for item in items} | needed
                await clerk(process, target, items)
                await asyncio.sleep(1)
                await settle(process)
        finally:
            tormenting.cancel()
            crew.end()
        if tormenting.done():  # it has failed, so the figures would be those of a calm run
            tormenting.result()
        final, report = await audit(process, target, ways), await process.report()
    server.close()
    return {
        "actions": options.actions,
        "seed": options.seed,
        "store": "postgres" if database else "sqlite",
        "temporal": bool(broker),
        "without_a_person": alone,
        "in_the_end": final,
        "needed_a_person": len(needed),
        "needed_by_way": {way: sum(ways[name] == way for name in needed) for way in WAYS},
        "needed_by_kind": Counter(f"{item.kind}: {item.reason}" for item in needed.values()),
        "contradicted": report["effects_contradicted"],
        "workers": crew.tally,
        "target_faults": tally,
        "seconds": round(time.monotonic() - began),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--actions", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--workers", type=int, help="default: 3 on SQLite, 4 on PostgreSQL")
    parser.add_argument("--store", choices=["sqlite", "postgres"], help="default: sqlite, or postgres with --temporal")
    parser.add_argument("--temporal", action="store_true", help="let a Temporal server distribute the work")
    parser.add_argument("--pause", type=float, default=2, help="mean seconds between two misfortunes")
    options = parser.parse_args()
    on_postgres = options.store == "postgres" or (options.temporal and not options.store)
    if on_postgres and not postgres.programs():
        parser.error("PostgreSQL is not installed")
    if options.temporal and not temporal.program():
        parser.error("the program temporal is not on the PATH")
    with tempfile.TemporaryDirectory(prefix="vorgang-chaos-") as folder, ExitStack() as servers:
        database = servers.enter_context(closing(postgres.Postgres())) if on_postgres else None
        broker = servers.enter_context(closing(temporal.Temporal())) if options.temporal else None
        figures = asyncio.run(measure(Path(folder), options, database, broker))
    print(json.dumps(figures, indent=2))
    faulty = any(
        figures[when][what]
        for when in ("without_a_person", "in_the_end")
        for what in ("doubled", "lost", "falsely_confirmed")
    )
    sys.exit(1 if faulty or figures["workers"]["crashed"] else 0)


if __name__ == "__main__":
    main()
