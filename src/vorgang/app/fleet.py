"""Starts a worker as one of a fleet."""

import asyncio
from dataclasses import replace
from importlib.util import find_spec

from vorgang.app import wiring
from vorgang.core.errors import VorgangError
from vorgang.engine.context import Context
from vorgang.fleet.queues import Fleet, queue_of
from vorgang.intake import mail_polling


async def run(
    context: Context, fleet: Fleet, until_idle: bool, stop: asyncio.Event | None, mailbox: mail_polling.Opener
) -> None:
    """Works on the queues that this machine takes, and reads the mailboxes if it relays."""
    if not find_spec("temporalio"):
        raise VorgangError("Running with Temporal needs an extra: pip install 'vorgang[temporal]'")
    from vorgang.fleet.temporal import connected
    from vorgang.fleet.worker import FleetWorker

    fleet.check(context.settings)
    process = await context.definitions.newest()
    taken = {name: step for name, step in process.steps.items() if fleet.takes(queue_of(step, step.lane))}
    wiring.warm_up(context, replace(process, steps=taken))

    async def work() -> None:
        async with connected(fleet) as temporal:
            await FleetWorker(context, fleet, temporal).run(until_idle=until_idle, stop=stop)

    # Every fleet has a worker that relays, and the others need not all log in to the mailbox.
    await (mail_polling.beside(work, context, mailbox, until_idle, stop) if fleet.relay else work())
