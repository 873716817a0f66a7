"""Reads the options of `run` that concern Temporal."""

import typer

from vorgang.fleet.queues import Fleet


def fleet_of(
    temporal: str | None, take: list[str], rates: list[str], prefix: str | None, no_relay: bool
) -> Fleet | None:
    if temporal is None:
        for option, given in {"--take": take, "--rate": rates, "--prefix": prefix, "--no-relay": no_relay}.items():
            if given:
                raise typer.BadParameter("It needs --temporal.", param_hint=option)
        return None
    try:
        limits = {queue: float(number) for queue, number in (entry.rsplit("=", 1) for entry in rates)}
    except ValueError:
        raise typer.BadParameter("Write QUEUE=N, such as effects=5.", param_hint="--rate") from None
    return Fleet(temporal, take=take, rates=limits, prefix=prefix or Fleet.prefix, relay=not no_relay)
