"""The commands serve and user."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext, suppress
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

import vorgang
from vorgang.cli.options import AsJson, LogFormat, observe, on, stop_on_signals
from vorgang.cli.output import say, say_json, table

if TYPE_CHECKING:
    from vorgang.web.site import Site

PORT = 8470
ADDRESS = f"http://127.0.0.1:{PORT}"
user = typer.Typer(no_args_is_help=True, rich_markup_mode=None, help="Add, list and revoke the workbench's users.")


@asynccontextmanager
async def workbench(process: "vorgang.Vorgang", host: str, port: int) -> AsyncIterator["Site"]:
    from vorgang.admin import users
    from vorgang.web.app import serving
    from vorgang.web.site import site_for

    async with site_for(process) as site, serving(site, host, port) as address:
        say(f"The workbench is at {address}. Ctrl-C stops.")
        if not site.settings.web.sign_in and (link := await users.first_link(site.context.store)):
            say(f"Sign in as admin, once and within an hour: {address}/sign-in?link={link}", bold=True)
        say(f"For a sign-in link, run: vorgang user link NAME{'' if address == ADDRESS else f' --url {address}'}")
        site.indexer.follow()
        yield site


def serve(
    context: typer.Context,
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes a free one.")] = PORT,
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Beyond loopback, put a proxy with TLS before it.")
    ] = "127.0.0.1",
    worker: Annotated[bool, Option(help="Work on the cases too.")] = True,
    log: LogFormat = "text",
) -> None:
    """Run the workbench: web pages, the HTTP API and a worker."""
    from vorgang.app.api import handle_of
    from vorgang.ports import StoreBusy

    observe(log)

    async def work(process: "vorgang.Vorgang") -> None:
        stop = stop_on_signals()
        with handle_of(process).working() if worker else nullcontext():
            async with workbench(process, host, port) as site:
                if worker:
                    await process.run(stop=stop)
                while not stop.is_set():
                    with suppress(StoreBusy):  # /healthz tells of it
                        await site.context.definitions.refresh()
                    await asyncio.sleep(0.2)

    on(context, work)


@user.command("add")
def add(
    context: typer.Context,
    name: str,
    role: Annotated[list[str], Option(metavar="NAME", help="The process's own, or a built-in one. May be repeated.")],
    as_json: AsJson = False,
) -> None:
    """Add a user, and print their token once."""
    from vorgang.admin import users
    from vorgang.app.api import handle_of

    async def work(process: "vorgang.Vorgang") -> None:
        own = await handle_of(process).context()
        declared = [*own.settings.roles, *(await own.definitions.newest()).roles]
        added, token = await users.add(own.store, name, role, declared)
        if as_json:
            say_json({"name": added.name, "roles": added.roles, "token": token})
        else:
            say(f"{added.name} signs in with this token, which also works as a Bearer token. It is not shown again.")
            say(f"token: {token}", bold=True)

    on(context, work)


@user.command("list")
def list_(context: typer.Context, as_json: AsJson = False) -> None:
    """Show the users."""
    from vorgang.admin import users
    from vorgang.app.api import handle_of

    found = on(context, lambda process: handle_of(process).store.read(users.listed))
    if as_json:
        for one in found:
            say_json({"name": one.name, "roles": one.roles, "created": one.created, "revoked": one.revoked})
    elif found:
        table([(u.name, ", ".join(u.roles), f"revoked on {u.revoked:%Y-%m-%d}" if u.revoked else "") for u in found])
    else:
        say("There are no users yet.")


@user.command()
def revoke(context: typer.Context, name: str) -> None:
    """End a user's token, links and sessions."""
    from vorgang.admin import users
    from vorgang.app.api import handle_of

    on(context, lambda process: users.revoke(handle_of(process).store, name))
    say(f"{name} has no access any more.")


@user.command()
def link(
    context: typer.Context,
    name: str,
    url: Annotated[str, Option(metavar="ADDRESS", help="Where the workbench is.")] = ADDRESS,
) -> None:
    """Print a sign-in link that works once, within an hour."""
    from vorgang.admin import users
    from vorgang.app.api import handle_of

    link = on(context, lambda process: users.grant(handle_of(process).store, name, "link"))
    say(f"{url.rstrip('/')}/sign-in?link={link}")
