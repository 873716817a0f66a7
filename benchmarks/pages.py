"""Times every page and every GET route of a real `vorgang serve`, on a store with 90 days of cases.

    .venv/bin/python benchmarks/pages.py --keep /tmp/pages

The first request is the first of its kind since the server has started. A time runs until the whole answer is read; for
the live stream, until its first event. An answer that lacks what it should show ends the run, as does a route that has
no visit. It needs Linux, and 2 GB of disk for each store.
"""

import argparse
import hashlib
import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from statistics import median

import httpx2
from contenders import call, require, visits
from fastapi.routing import iter_route_contexts
from speed import STORES, hardware, line

from vorgang.stores import migrations
from vorgang.web.app import ROUTERS

TARGET = 0.3  # seconds
FORMAT = hashlib.sha256("".join(migrations.SQLITE).encode()).hexdigest()[:8]


@contextmanager
def filled(kind, home, cases):
    """A process folder with its store, and what that holds. One that is in `home` already is used again."""
    folder, known = home / f"{kind}-{cases}-{FORMAT}", home / f"{kind}-{cases}-{FORMAT}.json"
    require(known.exists() or not folder.exists(), f"{folder} was left half filled. Delete it.")
    with ExitStack() as stack:
        store = ".vorgang/store.db"
        if kind == "postgres":
            store = stack.enter_context(postgres_in(home / f"{folder.name}.dump", known.exists()))
        if known.exists():
            settings = folder / "vorgang.yaml"
            settings.write_text(re.sub(r"\Astore: .*", f"store: {json.dumps(store)}", settings.read_text()))
        else:
            began = time.perf_counter()
            facts = call("history", "fill", folder=str(folder), store=store, cases=cases)
            facts["seconds"] = round(time.perf_counter() - began)
            if kind == "postgres":
                postgres_says("pg_dump", "--format=custom", "--compress=0", f"--file={home / folder.name}.dump", store)
            known.write_text(json.dumps(facts))
        if kind == "postgres":
            postgres_says("vacuumdb", "--analyze", "--quiet", store)  # as autovacuum would have, in 90 days
        yield folder, json.loads(known.read_text())


def postgres_says(program, *words):
    from support import postgres

    subprocess.run([postgres.programs() / program, *words], check=True)


@contextmanager
def postgres_in(dump, exists):
    """The server is a throwaway one, so what is kept is a dump."""
    from support import postgres

    require(postgres.programs(), "PostgreSQL is not installed. Use --store sqlite.")
    with closing(postgres.Postgres(fsync="on")) as server:
        url = server.database()
        if exists:
            postgres_says("pg_restore", "--jobs=2", f"--dbname={url}", dump)
        yield url


@contextmanager
def server_on(folder):
    command = [sys.executable, "-m", "vorgang", "-C", folder, "serve", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://[\d.:]+\d", server.stdout.readline())
            require(address, "the server did not start.")
            time.sleep(1)  # its worker is still loading what the steps need
            yield address[0]
        finally:
            server.kill()


def ask(client, url, visit):
    began = time.perf_counter()
    with client.stream("GET", url, headers={"Accept": visit.accept}) as answer:
        if visit.accept == "text/event-stream" and answer.status_code == 200:
            first = next(text for text in answer.iter_lines() if text.startswith("data:"))
            return time.perf_counter() - began, httpx2.Response(200, text=first)
        answer.read()
    require(answer.status_code == visit.status, f"{url} answered {answer.status_code}: {answer.text[-300:]}")
    return time.perf_counter() - began, answer


def timed(client, visit, repeats):
    """The seconds of each request. For a page that goes on by itself, also how long and how many it took at first."""
    times, whole = [], None
    while len(times) <= repeats:
        url, began, seen = visit.url, time.perf_counter(), []
        while url:
            seconds, answer = ask(client, url, visit)
            times.append(seconds)
            seen.append(answer.text)
            url = visit.onward and visit.onward(answer)
            time.sleep(0.1 if url == visit.url else 0)
        require(any(re.search(visit.shows, text) for text in seen), f'{visit.url} does not show "{visit.shows}".')
        whole = whole or (time.perf_counter() - began, len(seen))
    return times, whole


def unvisited(planned):
    paths = {visit.url.partition("?")[0] for visit in planned}
    routes = iter_route_contexts([route for router in ROUTERS for route in router.routes])
    return [r.path for r in routes if "GET" in r.methods and not any(r.path_regex.fullmatch(path) for path in paths)]


def measure(store, folder, cases, repeats):
    """Prints the rows, and returns the notes."""
    (token, planned), notes = visits.plan(folder, cases), []
    require(not (left := unvisited(planned)), f"these routes have no visit: {', '.join(left)}.")
    options = {"headers": {"Authorization": f"Bearer {token}"}, "trust_env": False, "timeout": 120}
    with server_on(folder) as address, httpx2.Client(base_url=address, **options) as client:
        for visit in planned:
            times, (seconds, requests) = timed(client, visit, repeats)
            figures = (f"{one * 1000:.0f}" for one in (times[0], median(times), max(times)))
            line(visit.name, store, *figures, "met" if max(times) < TARGET else "MISSED")
            if requests > 1:
                notes.append(f"{visit.name}, {store}: complete after {seconds:.1f} s and {requests} requests")
    return notes


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--cases", metavar="N", type=int, default=100_000, help="at least 2,000; default: 100,000")
    parser.add_argument("--store", choices=STORES, help="just this store")
    parser.add_argument("--keep", metavar="DIR", type=Path, help="keep the filled stores here, and use them again")
    parser.add_argument("--repeats", metavar="N", type=int, default=7, help="requests after the first")
    options = parser.parse_args()
    if options.cases < 2000 or options.repeats < 0:
        parser.error("--cases must be 2000 or more, and --repeats 0 or more")
    with tempfile.TemporaryDirectory(prefix="vorgang-pages-") as name:
        (home := (options.keep or Path(name)).absolute()).mkdir(parents=True, exist_ok=True)
        notes = []
        print(hardware(Path(name)), "\n", sep="")
        line("Page", "Store", "First, ms", "Median, ms", "Worst, ms", f"Under {TARGET * 1000:.0f} ms")
        line("---", "---", "---:", "---:", "---:", "---")
        for kind in [options.store] if options.store else STORES:
            with filled(kind, home, options.cases) as (folder, facts):
                held = [f"{facts[key]:,} {key.replace('_', ' ')}" for key in ("cases", "events", "model_calls")]
                held += [f"{facts['effects_claimed']:,} effects", f"{sum(facts['open_items'].values()):,} open items"]
                notes.append(f"{STORES[kind]}: {', '.join(held)}; filled in {facts['seconds']} s")
                notes.append(f"{STORES[kind]}: the index of words was built in {facts['indexing']} s of those")
                notes += measure(STORES[kind], folder, options.cases, options.repeats)
    print("", *(f"- {note}" for note in notes), sep="\n")


if __name__ == "__main__":
    main()
