"""The demo: the claims example on the embedded model, in the terminal or in the workbench."""

import asyncio
import os
import subprocess
import sys
import time
from collections.abc import Iterator
from email import message_from_bytes, policy
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from vorgang.admin import users
from vorgang.app.api import Vorgang
from vorgang.cli.output import cost, count, say
from vorgang.cli.reports import show_waiting
from vorgang.cli.timeline import Storyteller
from vorgang.core import exact_json
from vorgang.core.errors import VorgangError
from vorgang.core.exact_json import Data
from vorgang.process.examples import init
from vorgang.process.folder import Folder

if TYPE_CHECKING:
    from vorgang.web.site import Site

HOST = "127.0.0.1"
PAUSE = 3.0  # seconds between arrivals, so that one can follow them with a fast model too
# A mail that names its case and proves nothing. It comes first, so the inbox has an item before the model has loaded.
STRAY_MAIL, ITS_CASE = "beispiele/nachtrag.eml", "S-2"


def _prepare(folder: Path, model: str | None) -> None:
    init(folder, template="claims")
    if model:
        path = folder / "vorgang.yaml"
        named = str(Path(model).absolute()) if Path(model).exists() else model
        entry = f"provider: local\n    model: {exact_json.dumps(named)}"
        path.write_text(path.read_text("utf-8").replace("provider: local", entry), "utf-8")
    say(f"The claims example, in {folder}. Every answer comes from a small model on this machine, so expect")
    say("pauses and some mistakes. An agent's first answer is its slowest. No mail leaves the machine.\n")


def _arrivals(folder: Path) -> Iterator[tuple[str, str, Data]]:
    """The example's claims and replies, each with its case and type."""
    samples = folder / "beispiele"
    for line in (samples / "posteingang.jsonl").read_text("utf-8").splitlines():
        row = exact_json.parse(line)
        # The lists in these lines are the names of attached files.
        data = {
            key: [samples / name for name in value] if isinstance(value, list) else value
            for key, value in row["data"].items()
        }
        yield row["vorgang"], row["type"], data


async def _need_model(process: Vorgang) -> None:
    if down := [item.detail for item in await process.inbox() if item.reason == "unavailable"]:
        raise VorgangError(f"The demo cannot go on without its model. {down[0]}")


async def terminal_demo(folder: Path, model: str | None, stop: asyncio.Event) -> None:
    """Runs the example's cases one by one, and prints their events, the mails and the cost."""
    began = time.monotonic()
    _prepare(folder, model)
    settings = Folder(folder).settings()
    teller = Storyteller(settings)
    async with Vorgang(folder) as process:
        for case, type, data in _arrivals(folder):
            teller.tell(await process.submit(type, data, case=case))
            await process.run(
                until_idle=True, stop=stop, on_event=lambda event: teller.tell(event) if event.run else None
            )
            if stop.is_set():
                return
            await _need_model(process)
        report = await process.report()
    for path in sorted((folder / ".vorgang/outbox").glob("*.eml"), key=lambda path: path.stat().st_mtime):
        mail = message_from_bytes(path.read_bytes(), policy=policy.default)
        say(f"\nMail in {path}", bold=True)
        say(f"  To: {mail['To']}\n  Subject: {mail['Subject']}\n")
        say("\n".join(f"  {line}" for line in mail.get_content().splitlines()))
    tokens = f"{report['input_tokens']} tokens in and {report['output_tokens']} out"
    say(f"\n{count(report['model_calls'], 'model call')}, {tokens}, {report['model_seconds']:.0f} s of model time.")
    say(f"Cost: {cost(report['cost'], report['unpriced_calls'])}, at the hourly price in vorgang.yaml.")
    show_waiting(report, settings.timezone)
    say(f"The demo took {time.monotonic() - began:.0f} s. Read on with: vorgang -C {folder} log")


def _open_browser(url: str) -> None:
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        return  # `webbrowser` would take a text browser, and that would take the terminal
    # Apart from this process: some browsers return only when they are closed, and Ctrl-C must not close one.
    quiet = subprocess.DEVNULL
    command = [sys.executable, "-P", "-m", "webbrowser", "-t", url]
    subprocess.Popen(command, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)


async def _invite(site: "Site", address: str) -> None:
    link = await users.first_link(site.context.store)
    say(f"Sign in, once and within an hour: {address}/sign-in?link={link}", bold=True)
    for name, event_type in (await site.context.definitions.newest()).declared.items():
        if event_type.public:
            say(f"Enter a claim of your own: {address}/forms/{quote(name, safe='')}", bold=True)
    say(f"For another link, run: vorgang -C {site.folder} user link admin --url {address}")
    say("Ctrl-C stops.\n")


async def _until_quiet(site: "Site", case: str) -> None:
    """Waits until the case has no work left but deadlines."""
    while True:
        [found] = await site.reader.load([case])
        if all(work.has_deadline or work.is_held for work in found.work):
            return
        await asyncio.sleep(0.1)


async def _feed(site: "Site", address: str) -> None:
    process = site.process
    for number, (case, type, data) in enumerate(sorted(_arrivals(site.folder), key=lambda one: one[0] != ITS_CASE)):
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
            await _need_model(process)
    say(f"\nAll examples have arrived. The inbox and the form stay open at {address}.", bold=True)


async def live_demo(folder: Path, model: str | None, port: int, stop: asyncio.Event) -> None:
    """Serves the workbench until `stop` is set, while the example's cases arrive."""
    from vorgang.web.app import listen, serving
    from vorgang.web.site import site_for

    listen(HOST, port).close()  # first, or the next try would find the folder taken
    _prepare(folder, model)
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
