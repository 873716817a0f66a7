"""What a case of five agent steps costs a PostgreSQL server: processor time, log and room. For sizing a deployment.

python benchmarks/footprint.py

It needs Linux. The model is scripted and instant.
"""

import os
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import psycopg

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "tests"))

from contenders import STEPS, call, folders

from support import postgres


def server_seconds(server):
    """Those of the main process and of its children, the ones that have ended included."""
    main = (server.home / "data/postmaster.pid").read_text().split()[0]
    pids = [main, *Path(f"/proc/{main}/task/{main}/children").read_text().split()]
    facts = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids]
    return sum(int(ticks) for fields in facts for ticks in fields[11:15]) / os.sysconf("SC_CLK_TCK")


def measure(server, home, at_once, rounds):
    url = server.database()
    folder = folders.agents(home / str(at_once), url)
    call("ours", "agents", folder=folder, cases=1, repeats=1, delay=0)  # makes the tables
    with psycopg.connect(url, autocommit=True) as connection:

        def state():
            time.sleep(0.5)  # the worker's sessions end
            sums = "(SELECT count(*) FROM vorgang.cases), pg_current_wal_lsn() - '0/0', pg_database_size(%s)"
            found = connection.execute(f"SELECT {sums}", [connection.info.dbname]).fetchone()
            return [*map(float, found), server_seconds(server)]

        before = state()
        rates = call("ours", "agents", folder=folder, cases=at_once, repeats=rounds, delay=0)
        cases, log, room, seconds = (new - old for new, old in zip(state(), before, strict=True))
    steps = cases * STEPS
    cells = [f"{sum(rates) / rounds:,.0f}", f"{seconds / steps * 1e3:.2f} ms", f"{log / steps / 1e3:.1f} kB"]
    print(f"| {at_once} |", " | ".join(cells), f"| {room / cases / 1e3:.1f} kB |", flush=True)


def main():
    print("| Cases at once | Steps a second | Server's processor, a step | WAL, a step | Stored, a case |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as home, closing(postgres.Postgres(fsync="on")) as server:
        for at_once, rounds in ((1, 200), (50, 20), (1000, 3)):
            measure(server, Path(home), at_once, rounds)


if __name__ == "__main__":
    main()
