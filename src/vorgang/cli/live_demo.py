"""The claims example in the workbench, with cases that arrive while one looks."""

import asyncio
import os
import subprocess
import sys
from pathlib import Path
from urllib.parse import quote

from vorgang.admin import users
from vorgang.app.api import Vorgang
from vorgang.cli import demo
from vorgang.cli.output import say
from vorgang.cli.story import Storyteller
from vorgang.core.errors import VorgangError
from vorgang.web.app import _listen, serving
from vorgang.web.site import Site, site_for

HOST = "127.0.0.1"
PAUSE = 3.0  # seconds between arrivals, so that one can follow them with a fast model too
# A mail that names its case and proves nothing. It comes first, so the inbox has an item before the model has loaded.
STRAY_MAIL, ITS_CASE = "beispiele/nachtrag.eml", "S-2"


def _open_browser(url: str) -> None:
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return  # `webbrowser` would take a text browser, and that would take the terminal
    # Apart from this process: some browsers return only when they are closed, and Ctrl-C must not close one.
    quiet = subprocess.DEVNULL
    command = [sys.executable, "-P", "-m", "webbrowser", "-t", url]
    subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)


async def _invite(site: Site, address: str) -> None:
    link = await users.first_link(site.context.store)
    say(
        f"Sign in, once and within an hour: {address}/sign-in?link={link}",
        bold=True,
    )
    for name, kind in (await site.context.definitions.newest()).declared.items():
        if kind.public:
            say(f"Enter a claim of your own: {address}/forms/{quote(name, safe='')}", bold=True)
    say(f"For another link, run: vorgang -C {site.folder} user link admin --url {address}")
    say("Ctrl-C stops.\n")


async def _until_quiet(site: Site, case: str) -> None:
    """A deadline in the case may still be running."""
    while True:
        [found] = await site.reader.load([case])
        if all("deadline" in work.counts for work in found.work):
            return
        await asyncio.sleep(0.1)


async def _feed(site: Site, address: str) -> None:
    process = site.process
    for number, (case, type, data) in enumerate(sorted(demo.arrivals(site.folder), key=lambda a: a[0] != ITS_CASE)):
        await asyncio.sleep(PAUSE if number else 0)
        try:
            await process.submit(type, data, case=case)
        except VorgangError as error:  # the visitor may have edited the process meanwhile
            say(f"An example for {case} is left out. {error}", colour="yellow")
        if not number:
            await process.import_files(site.folder / STRAY_MAIL)
            _open_browser(f"{address}/sign-in?link={await users.grant(site.context.store, 'admin', 'link')}")
        await _until_quiet(site, case)
        if not number:
            await demo.need_model(process)
    say(f"\nAll examples have arrived. The inbox and the form stay open at {address}.", bold=True)


async def live_demo(folder: Path, model: str | None, port: int, stop: asyncio.Event) -> None:
    _listen(HOST, port).close()  # first, or the next try would find the folder taken
    demo.prepare(folder, model)
    async with Vorgang(folder) as process, site_for(process) as site, serving(site, HOST, port) as address:
        await _invite(site, address)
        site.context.on_event = Storyteller(site.settings).tell
        feeding = asyncio.create_task(_feed(site, address))
        feeding.add_done_callback(lambda done: stop.set() if not done.cancelled() and done.exception() else None)
        try:
            await process.run(stop=stop)
        finally:
            feeding.cancel()
            await asyncio.wait([feeding])
        if not feeding.cancelled():
            feeding.result()
    say(f"To go on, run: vorgang -C {folder} serve")
