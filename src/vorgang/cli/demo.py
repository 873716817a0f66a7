"""The claims example from end to end, on the embedded model."""

import asyncio
import time
from collections.abc import Iterator
from email import message_from_bytes, policy
from pathlib import Path

from vorgang.app.api import Vorgang
from vorgang.cli import views
from vorgang.cli.output import cost, count, say
from vorgang.cli.story import Storyteller
from vorgang.core import exact_json
from vorgang.core.errors import VorgangError
from vorgang.core.exact_json import Data
from vorgang.core.settings import DEFAULT_MODEL
from vorgang.process.examples import init
from vorgang.process.folder import Folder


def prepare(folder: Path, model: str | None) -> None:
    init(folder, template="claims")
    if model:
        path, named = folder / "vorgang.yaml", str(Path(model).absolute()) if Path(model).is_dir() else model
        path.write_text(path.read_text("utf-8").replace(DEFAULT_MODEL, exact_json.dumps(named)), "utf-8")
    say(f"The claims example, in {folder}. Every answer comes from a small model on this machine, so expect")
    say("pauses and some mistakes. An agent's first answer is its slowest. No mail leaves the machine.\n")


def arrivals(folder: Path) -> Iterator[tuple[str, str, Data]]:
    """The example's claims and replies, each with its case and type."""
    samples = folder / "beispiele"
    for line in (samples / "posteingang.jsonl").read_text("utf-8").splitlines():
        row = exact_json.parse(line)
        # The lists in these lines are the names of attached files.
        data = {k: [samples / name for name in v] if isinstance(v, list) else v for k, v in row["data"].items()}
        yield row["vorgang"], row["type"], data


async def need_model(process: Vorgang) -> None:
    if down := [item.detail for item in await process.inbox() if item.reason == "unavailable"]:
        raise VorgangError(f"The demo cannot go on without its model. {down[0]}")


async def demo(folder: Path, model: str | None, stop: asyncio.Event) -> None:
    began = time.monotonic()
    prepare(folder, model)
    settings = Folder(folder).settings()
    teller = Storyteller(settings)
    async with Vorgang(folder) as process:
        for case, type, data in arrivals(folder):
            teller.tell(await process.submit(type, data, case=case))
            await process.run(until_idle=True, stop=stop, on_event=lambda e: teller.tell(e) if e.run else None)
            if stop.is_set():
                return
            await need_model(process)
        report = await process.report()
    for path in sorted((folder / ".vorgang/outbox").glob("*.eml"), key=lambda path: path.stat().st_mtime):
        mail = message_from_bytes(path.read_bytes(), policy=policy.default)
        say(f"\nMail in {path}", bold=True)
        say(f"  To: {mail['To']}\n  Subject: {mail['Subject']}\n")
        say("\n".join(f"  {line}" for line in mail.get_content().splitlines()))
    tokens = f"{report['input_tokens']} tokens in and {report['output_tokens']} out"
    say(f"\n{count(report['model_calls'], 'model call')}, {tokens}, {report['model_seconds']:.0f} s of model time.")
    say(f"Cost: {cost(report['cost'], report['unpriced_calls'])}, at the hourly price in vorgang.yaml.")
    views.waiting(report, settings.timezone)
    say(f"The demo took {time.monotonic() - began:.0f} s. Read on with: vorgang -C {folder} log")
