"""Do the promises hold, whatever happens? Generated processes go through the real engine on a manual clock.

python benchmarks/simulation.py [--moves 100000] [--first-seed 1] [--store postgres] [--several]

Each seed is one process and 250 moves. On SQLite a seed always plays alike, so `--first-seed N --moves 250` repeats a
failure. The model is a scripted one.
"""

import argparse
import asyncio
import logging
import sys
import time
from collections import Counter
from contextlib import ExitStack, closing
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent / "tests"))

from support import postgres
from support.simulation.promises import Broken
from support.simulation.run import Simulation, play
from support.simulation.several import Several

MOVES_A_SEED = 250


async def main(options):
    began, reached, broken = time.monotonic(), Counter(), 0
    seeds = range(options.first_seed, options.first_seed + -(-options.moves // MOVES_A_SEED))
    with ExitStack() as stack:
        server = stack.enter_context(closing(postgres.Postgres(fsync="off"))) if options.store == "postgres" else None
        for seed in seeds:
            try:
                reached += await play(
                    seed, MOVES_A_SEED, server and server.database(), Several if options.several else Simulation
                )
            except Broken as failure:
                broken += 1
                print(failure, end="\n\n", flush=True)
    for name, count in reached.most_common():
        if name.startswith("vorgang."):
            print(f"{count:8} {name}")
    print(f"{len(seeds) * MOVES_A_SEED} moves, {len(seeds)} processes, {reached.total()} events")
    print(f"{broken} seeds broke a promise, in {time.monotonic() - began:.0f} s")
    return broken


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--moves", type=int, default=100_000)
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--store", choices=["sqlite", "postgres"], default="sqlite")
    parser.add_argument("--several", action="store_true", help="processes with several invoices in a case")
    logging.disable(logging.WARNING)  # outages and removed gates are what the moves are for
    sys.exit(bool(asyncio.run(main(parser.parse_args()))))
