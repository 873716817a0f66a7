"""Small processes for tests, and ways to look at what they did."""

import asyncio
import json
import os
import signal
import subprocess
import sys
import time
from contextlib import asynccontextmanager, closing
from email import message_from_bytes, policy
from textwrap import dedent

import apsw

EVENTS = """\
Asked:
  from: outside
  fields: {text: text, email: optional email}
Read:
  final: false
  fields: {amount: optional money, day: optional date, note: optional text}
"""
READER = "listens: Asked\nwrites: Read"
CLAIM = {"email": "kundin@example.org", "text": "Am 3. März 2020 wurde mein Auto zerkratzt, Schaden 1.200,50 EUR."}
CLAIMS_SCRIPT = {
    "Erstbearbeiter": {"sparte": "kfz", "schadendatum": "2020-03-03", "betrag": 1200.5},
    "Nachfrage": {"text": "Bitte senden Sie uns ein Foto."},
    "Betrugsprüfung": {"event": {"type": "Prüfung unauffällig", "data": {}}},
}


def step(header, body="Do it."):
    return f"---\n{dedent(header).strip()}\n---\n{body}\n"


def make(folder, events=EVENTS, settings=None, **steps):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "events.yaml").write_text(dedent(events))
    if settings:
        (folder / "vorgang.yaml").write_text(dedent(settings))
    for name, header in steps.items():
        (folder / f"{name}.md").write_text(step(header))
    return folder


def edit(path, old, new):
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))


async def types(process, case=None, engine=False):
    """The case's event types, less the bookkeeping of effects unless asked for."""
    quiet = () if engine else ("vorgang.effect_started", "vorgang.effect_answered", "vorgang.effect_checked")
    return [event.type for event in await process.log(case) if event.type not in quiet]


async def last(process, name):
    return [event for event in await process.log() if event.type == name][-1]


def outbox(folder):
    paths = sorted((folder / ".vorgang/outbox").glob("*.eml"))
    return [message_from_bytes(path.read_bytes(), policy=policy.default) for path in paths]


async def eventually(fact):
    """Waits for a fact. The time-out only ends a test that has failed."""
    async with asyncio.timeout(60):
        while not (result := await found if asyncio.iscoroutine(found := fact()) else found):
            await asyncio.sleep(0.02)
    return result


def wait_for(fact):
    deadline = time.monotonic() + 60
    while not (result := fact()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return result


@asynccontextmanager
async def working(process):
    stop = asyncio.Event()
    task = asyncio.create_task(process.run(stop=stop))
    try:
        yield
    finally:
        stop.set()
        await task


def command(folder, *words):
    return [sys.executable, "-m", "vorgang", "-C", str(folder), *map(str, words)]


def cli(folder, *words, status=0, **options):
    done = subprocess.run(command(folder, *words), capture_output=True, text=True, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert done.returncode == status, done.stdout + done.stderr
    return done


def cli_json(folder, *words, status=0):
    return [json.loads(line) for line in cli(folder, *words, "--json", status=status).stdout.splitlines()]


def freeze(worker, folder):
    """Stops a process at a moment when it does not hold SQLite's one write lock, which would stop all others too."""
    with closing(apsw.Connection(str(folder / ".vorgang/store.db"))) as store:
        store.set_busy_timeout(30_000)
        store.execute("BEGIN IMMEDIATE")
        worker.send_signal(signal.SIGSTOP)
        os.waitid(os.P_PID, worker.pid, os.WSTOPPED)


async def ending(process):
    """How the one effect of a test stands: the kinds of the open items, and the proof of each success."""
    proofs = [event.notes["effect"] for event in await process.log() if "effect" in event.notes]
    return " ".join([*(item.kind for item in await process.inbox()), *proofs])


async def answer(process, decision, **more):
    """Decides the one open item, and lets the case go on."""
    [item] = await process.inbox()
    await process.decide(item.id, decision, by="clerk", **more)
    await process.run(until_idle=True)
