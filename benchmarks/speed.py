"""Measures Vorgang's speed beside DBOS and LangGraph, on SQLite and on a throwaway PostgreSQL server.

    python3 -m venv /tmp/peers && /tmp/peers/bin/pip install -r benchmarks/peers.txt
    .venv/bin/python benchmarks/speed.py --peers /tmp/peers/bin/python

Every step is on the disk before the next begins. Each contender has a process of its own, and each figure is a median.
The stores are made under TMPDIR, which must be a real disk with 5 GB free. It needs Linux.
"""

import argparse
import compileall
import itertools
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import median

from contenders import STEPS, call, folders, require

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parent / "tests"))
STORES = {"sqlite": "SQLite", "postgres": "PostgreSQL"}


@dataclass(frozen=True)
class Sizes:
    repeats: int = 3
    peer_cases: int = 300  # fewer than ours, so that both run for a few seconds
    rule_cases: int = 3000
    agent_cases: int = 1000
    cases_at_once: int = 500
    model_seconds: float = 1
    appends: int = 100
    stored_cases: int = 100_000
    open_items: int = 20


QUICK = Sizes(1, 5, 20, 10, 10, 0.1, 5, 200, 2)


def command(*words):
    """Seconds, peak megabytes and the output of one `vorgang` command."""
    began = time.perf_counter()
    with subprocess.Popen([sys.executable, "-m", "vorgang", *words], stdout=subprocess.PIPE, text=True) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    require(status == 0, f"vorgang {' '.join(words)} failed.")
    return time.perf_counter() - began, usage.ru_maxrss * 1024 / 1e6, output


def line(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def spread(rates):
    return f"{median(rates):,.0f} ({min(rates):,.0f} to {max(rates):,.0f})"


class Table:
    """The rows for one kind of store."""

    def __init__(self, name, new_store, home, sizes, peers):
        self.name, self.new_store, self.home, self.sizes, self.python = name, new_store, home, sizes, peers
        self.numbers, self.notes = itertools.count(), []

    def folder(self, kind=folders.rules):
        return kind(self.home / f"{self.name}-{next(self.numbers)}", self.new_store())

    def show(self, measure, figure, target="", met=None):
        line(measure, self.name, figure, target, {True: "met", False: "MISSED", None: ""}[met])

    @cached_property
    def faster_peer(self):
        rates, sizes = [], {"cases": self.sizes.peer_cases, "repeats": self.sizes.repeats}
        for job in ("dbos", "langgraph"):
            peer = call("peers", job, self.python, store=self.new_store(), **sizes)
            self.show(f"{peer['name']}, steps a second", spread(peer["rates"]))
            self.notes.append(f"{peer['name']} on {self.name}: {peer['setting']}")
            rates.append(median(peer["rates"]))
        return max(rates)

    def beside_peers(self, measure, rates, factor):
        if not self.python:
            self.show(measure, spread(rates), f"{factor}x the faster peer; needs --peers")
            return
        ratio = median(rates) / self.faster_peer
        self.show(measure, f"{spread(rates)}: {ratio:.1f}x", f"{factor}x the faster peer", ratio >= factor)

    def time_command(self, measure, words, expected):
        runs = [command(*words) for _ in range(self.sizes.repeats)]
        require(all(expected in output for *_, output in runs), f'{measure} did not print "{expected}".')
        seconds = median(seconds for seconds, *_ in runs)
        self.show(measure, f"{seconds:.2f} s", "under 0.4 s", seconds < 0.4)

    def steps(self):
        rates = call("ours", "rules", folder=self.folder(), cases=self.sizes.rule_cases, repeats=self.sizes.repeats)
        self.beside_peers("Rule steps a second", rates, 10 if self.name == STORES["sqlite"] else 5)

    def agent_rates(self, cases, delay):
        folder = self.folder(folders.agents)
        return call("ours", "agents", folder=folder, cases=cases, repeats=self.sizes.repeats, delay=delay)

    def agents(self):
        factor = 2 if self.name == STORES["sqlite"] else 1.5
        self.beside_peers("Full agent steps a second", self.agent_rates(self.sizes.agent_cases, 0), factor)

    def concurrency(self):
        cases, delay = self.sizes.cases_at_once, self.sizes.model_seconds
        share = median(self.agent_rates(cases, delay)) / (cases / delay)
        measure = f"{cases} cases at once, on a model that takes {delay} s"
        self.show(measure, f"{share:.1%} of the ideal", "90%", share >= 0.9)

    def together(self):
        folder, delay = self.folder(folders.independent_agents), self.sizes.model_seconds
        seconds = median(call("ours", "together", folder=folder, repeats=self.sizes.repeats, delay=delay))
        measure = f"Three independent agents, on a model that takes {delay} s"
        self.show(measure, f"{seconds:.2f} s", "within 1.3 s", seconds <= 1.3)

    def latency(self):
        found = call("ours", "latency", folder=self.folder(), cases=self.sizes.appends)
        stored, called = median(found["stored"]), median(found["called"])
        figure = f"{stored:.1f} ms ({called:.1f} ms from calling `submit`)"
        self.show("From a stored append to the next run's start", figure, "under 5 ms", stored < 5)

    def large(self):
        sizes, full, began = self.sizes, self.folder(), time.perf_counter()
        case = call("large", "fill", folder=full, cases=sizes.stored_cases, items=sizes.open_items)
        self.notes.append(f"Filling the large {self.name} store took {time.perf_counter() - began:.0f} s")
        empty_rates, full_rates = [], []
        for _ in range(sizes.repeats):  # in turns, so that a slow minute hits both
            empty_rates += call("ours", "rules", folder=self.folder(), cases=sizes.rule_cases, repeats=1)
            full_rates += call("ours", "rules", folder=full, cases=sizes.rule_cases, repeats=1)
        share = median(full_rates) / median(empty_rates)
        measure = (
            f"Rule steps a second with {sizes.stored_cases * folders.LONG:,} events, {sizes.stored_cases:,} timers"
        )
        figure = f"{spread(full_rates)}: {share:.0%} of {median(empty_rates):,.0f}"
        self.show(measure, figure, "80% of the empty store", share >= 0.8)
        queued = call("ours", "queue", folder=full, cases=sizes.rule_cases)
        _, megabytes, output = command("-C", full, "run", "--until-idle", "--json")
        require(len(output.splitlines()) == len(queued) * STEPS, "the worker left steps undone.")
        self.show("There: a worker's peak memory", f"{megabytes:.0f} MB", "under 200 MB", megabytes < 200)
        self.time_command("There: `vorgang log CASE`", ["-C", full, "log", case], f"Long {folders.LONG - 1}")
        self.time_command(f"There: `vorgang inbox`, {sizes.open_items} items", ["-C", full, "inbox"], "clerk")

    def commands(self):
        [case] = call("ours", "queue", folder=(folder := self.folder()), cases=1)
        command("-C", folder, "run", "--until-idle")
        self.time_command("`vorgang --help`", ["--help"], "inbox")
        self.time_command("`vorgang log CASE`", ["-C", folder, "log", case], f"Step {STEPS}")


ROWS = ("steps", "agents", "concurrency", "together", "latency", "large", "commands")


def hardware(home):
    with (home / "probe").open("wb", buffering=0) as file:
        syncs = []
        for _ in range(50):
            began = time.perf_counter()
            file.write(bytes(4096))
            os.fsync(file.fileno())
            syncs.append(time.perf_counter() - began)
    named = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    return (
        f"{named[1] if named else platform.machine()}, cores: {len(os.sched_getaffinity(0))}, {memory:.0f} GiB, "
        f"fsync {median(syncs) * 1000:.2f} ms, load {os.getloadavg()[0]:.1f}, Python {platform.python_version()}"
    )


def maker_of_stores(kind, home, stack):
    """A function that names a new, empty store, and the database's version."""
    if kind == "sqlite":
        import apsw

        numbers = itertools.count()
        return lambda: str(home / f"{next(numbers)}.db"), f"SQLite {apsw.sqlite_lib_version()}, WAL, synchronous=FULL"
    from support import postgres

    require(postgres.programs(), "PostgreSQL is not installed. Use --store sqlite.")
    server = stack.enter_context(closing(postgres.Postgres(fsync="on")))
    version = (server.home / "data/PG_VERSION").read_text().strip()
    return server.database, f"PostgreSQL {version} on the same cores, with its default settings"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peers", metavar="PYTHON", type=os.path.abspath, help="an interpreter that has peers.txt")
    parser.add_argument("--only", action="append", choices=ROWS, help="just this row; may be repeated")
    parser.add_argument("--store", choices=STORES, help="just this store")
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it works")
    options = parser.parse_args()
    if options.peers and not os.access(options.peers, os.X_OK):
        parser.error(f"--peers: {options.peers} is not a program")
    # As pip does when it installs. Under PYTHONDONTWRITEBYTECODE, every command would compile a checkout anew.
    compileall.compile_dir(HERE.parent / "src", quiet=1)
    sizes, notes = QUICK if options.quick else Sizes(), []
    with tempfile.TemporaryDirectory(prefix="vorgang-speed-") as name:
        home = Path(name)
        print(hardware(home), "\nTiny sizes: these figures mean nothing." * options.quick, "\n", sep="")
        line("Measure", "Store", "Median (range)", "Target", "")
        line(*["---"] * 5)
        for kind in [options.store] if options.store else STORES:
            with ExitStack() as stack:
                new_store, version = maker_of_stores(kind, home, stack)
                table = Table(STORES[kind], new_store, home, sizes, options.peers)
                for row in options.only or ROWS:
                    getattr(table, row)()
                notes += [version, *table.notes]
    print("", *(f"- {note}" for note in notes), sep="\n")


if __name__ == "__main__":
    main()
