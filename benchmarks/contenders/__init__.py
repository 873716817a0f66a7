"""What speed.py runs, each as `python -m contenders.MODULE JOB ARGUMENTS` in a process of its own."""

import asyncio
import gc
import inspect
import json
import subprocess
import sys
from pathlib import Path

STEPS = 5  # in each case


def call(module, job, python=sys.executable, **arguments):
    command = [python, "-m", f"contenders.{module}", job, json.dumps(arguments)]
    done = subprocess.run(command, cwd=Path(__file__).parents[1], stdout=subprocess.PIPE)
    require(done.returncode == 0, f"{module}.{job} failed.")
    return json.loads(done.stdout.splitlines()[-1])


def serve(*jobs):
    """Runs the job that the command line names, with its arguments as JSON, and prints the result as JSON."""
    gc.set_threshold(50_000)  # as the `vorgang` command does; the peers get the same
    result = {job.__name__: job for job in jobs}[sys.argv[1]](**json.loads(sys.argv[2]))
    print(json.dumps(asyncio.run(result) if inspect.iscoroutine(result) else result))


def require(fact, otherwise):
    if not fact:
        raise SystemExit(f"The measurement does not count: {otherwise}")
