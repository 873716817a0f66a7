"""What speed.py runs, each as `python -m contenders.MODULE JOB ARGUMENTS` in a process of its own."""

import asyncio
import inspect
import json
import sys

STEPS = 5  # in each case


def serve(*jobs):
    """Runs the job that the command line names, with its arguments as JSON, and prints the result as JSON."""
    result = {job.__name__: job for job in jobs}[sys.argv[1]](**json.loads(sys.argv[2]))
    print(json.dumps(asyncio.run(result) if inspect.iscoroutine(result) else result))


def require(fact, otherwise):
    if not fact:
        raise SystemExit(f"The measurement does not count: {otherwise}")
