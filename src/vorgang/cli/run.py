"""The command run: a worker, alone or as one of a fleet."""

import logging
from typing import Annotated

import typer
from typer import Option

import vorgang
from vorgang.cli import reports
from vorgang.cli.options import AsJson, LogFormat, observe, on, settings_of, stop_on_signals
from vorgang.cli.output import say_json


def run(
    context: typer.Context,
    until_idle: Annotated[bool, Option("--until-idle", help="End when nothing is due within a minute.")] = False,
    temporal: Annotated[str | None, Option(metavar="HOST:PORT", help="Let Temporal distribute the work.")] = None,
    take: Annotated[
        list[str] | None, Option(metavar="QUEUE", help="Only rules, effects, models or model:NAME.")
    ] = None,
    rate: Annotated[list[str] | None, Option(metavar="QUEUE=N", help="At most N starts a second in the fleet.")] = None,
    prefix: Annotated[str | None, Option(metavar="NAME", help="Of the task queues. Default: vorgang.")] = None,
    no_relay: Annotated[bool, Option("--no-relay", help="Leave it to others to hand work to Temporal.")] = False,
    log: LogFormat = "text",
    as_json: AsJson = False,
) -> None:
    """Work on the cases, and show each event."""
    from vorgang.cli.timeline import Storyteller

    fleet = _fleet_of(temporal, take or [], rate or [], prefix, no_relay)
    observe(log)
    settings = settings_of(context)
    tell = (lambda event: say_json(event.as_json())) if as_json else Storyteller(settings).tell

    async def work(process: "vorgang.Vorgang") -> None:
        stop = stop_on_signals()
        if (as_json or log == "json" or not until_idle) and (await process.standing())["effects_paused"]:
            logging.getLogger("vorgang").warning(reports.PAUSED)
        if not until_idle:
            logging.getLogger("vorgang").info("Working. Changed files take effect by themselves. Ctrl-C stops.")
        await process.run(
            until_idle=until_idle, stop=stop, on_event=tell if as_json or log == "text" else None, fleet=fleet
        )
        if not as_json and log == "text":
            reports.show_waiting(await process.report(), settings.timezone)

    on(context, work)


def _fleet_of(
    temporal: str | None, take: list[str], rates: list[str], prefix: str | None, no_relay: bool
) -> "vorgang.Fleet | None":
    if temporal is None:
        for option, given in {"--take": take, "--rate": rates, "--prefix": prefix, "--no-relay": no_relay}.items():
            if given:
                raise typer.BadParameter("It needs --temporal.", param_hint=option)
        return None
    try:
        limits = {queue: float(number) for queue, number in (entry.rsplit("=", 1) for entry in rates)}
    except ValueError:
        raise typer.BadParameter("Write QUEUE=N, such as effects=5.", param_hint="--rate") from None
    return vorgang.Fleet(temporal, take=take, rates=limits, prefix=prefix or vorgang.Fleet.prefix, relay=not no_relay)
