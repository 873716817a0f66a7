"""Writes the fixtures of today's format. Run it until the format is released, and never after.

PYTHONPATH=tests .venv/bin/python tests/stores/formats/make.py
"""

import asyncio
import io
import json
import re
import subprocess
import tempfile
from contextlib import closing
from datetime import UTC, date, datetime
from decimal import Decimal
from pathlib import Path

import apsw.shell

import vorgang
from support import postgres
from support.folders import cli_json, make
from vorgang.admin import users
from vorgang.editor import draft, publish
from vorgang.editor.edits import Edit, mark_of
from vorgang.ports import ManualClock
from vorgang.stores import migrations
from vorgang.testing import ScriptedModel

STEM = Path(__file__).with_name(str(len(migrations.SQLITE)))
NOW = datetime(2026, 3, 5, 9, tzinfo=UTC)
EVENTS = "Asked: {from: outside, fields: {text: text, scan: optional file}}\nRead: {fields: {amount: money}}\nDue: {}\nSent: {}\n"
STEPS = {
    "reader": "listens: Asked\nwrites: Read",
    "timer": "kind: timer\nlistens: Read\nwait: 7 days\nwrites: Due",
    "mail": "kind: effect\nlistens: Read\napproval: clerk\n"
    "call: {to: a@example.org, subject: Betrag, text: '{{ event.amount | money }}'}\nrepeat: never\nwrites: Sent",
}


async def _edit(process, folder):
    """One edit that is published, and one that stays a draft."""
    context = await process._context()
    await context.definitions.activate()
    editor, _ = await users.add(context.store, "editor", ["editor"], [])
    text = (folder / "reader.md").read_text()
    published = Edit("reader.md", text, text.replace("Do it.", "Lies den Betrag."))
    await context.store.write(draft.store_edits, "editor", [published])
    await publish.publish(context, folder, editor, "editor", "Auf Deutsch.", mark_of([published]))
    await context.store.write(
        draft.store_edits, "editor", [Edit("reader.md", published.text, f"{published.text}Bitte.\n")]
    )
    await context.store.write(draft.spend, date(2026, 3, 5), 2, Decimal("0.25"))


async def original(folder):
    make(folder, EVENTS, **STEPS)
    (folder / "scan.txt").write_bytes(b"scan")
    model = ScriptedModel({"reader": '{"amount": 1200.50}'})
    async with vorgang.Vorgang(folder, models={"default": model}, clock=ManualClock(NOW)) as process:
        await _edit(process, folder)
        await process.submit("Asked", {"text": "Grüße, 1.200,50 Euro", "scan": folder / "scan.txt"}, case="waiting")
        await process.run(until_idle=True)
        await process.submit("Asked", {"text": "Bitte löschen."}, case="erased")
        await process.cancel("erased", by="clerk")
        await process.erase("erased", by="clerk")
        await process.submit("Asked", {"text": "50 Euro"}, case="queued", id="key")
        tokens = {name: (await users.add(process._store, name, ["clerk"], ["clerk"]))[1] for name in ("clerk", "gone")}
        await users.revoke(process._store, "gone")
        secrets = {**tokens, "session": await users.grant(process._store, "clerk", "session")}
        STEM.with_suffix(".secrets").write_text(f"{json.dumps(secrets, indent=2)}\n")
        await process.export(folder / "export")


async def restored(folder, export, store):
    """So that the record of moves has rows too."""
    async with vorgang.Vorgang(make(folder, EVENTS, f"store: {store}", **STEPS), clock=ManualClock(NOW)) as process:
        await process.restore(export)
        await process.release(by="admin")
        await process.export(folder / "export")


def sqlite_dump(path):
    with closing(apsw.Connection(str(path))) as store:
        apsw.shell.Shell(stdout=(printed := io.StringIO()), db=store).process_command(".dump")
        pragmas = [
            f"PRAGMA {name} = {store.pragma(name)};\n" for name in ("journal_mode", "application_id", "user_version")
        ]
    return "".join(pragmas) + re.sub(
        r"(?m)^(--( .*)?|PRAGMA .*|DROP .*|(BEGIN|COMMIT) TRANSACTION;)?\n", "", printed.getvalue()
    )


def postgres_dump(url):
    dump = subprocess.check_output([postgres.programs() / "pg_dump", "--inserts", "--no-owner", url], text=True)
    return re.sub(r"(?m)^(--( .*)?|\\.*|SET transaction_timeout .*)?\n", "", dump)


async def main():
    with tempfile.TemporaryDirectory() as name, closing(postgres.Postgres(fsync="off")) as server:
        first, second, third = (Path(name) / part for part in "123")
        await original(first)
        await restored(second, first / "export", "store.db")
        await restored(third, first / "export", url := server.database())
        for suffix, text in {
            ".sql": sqlite_dump(second / "store.db"),
            ".postgres": postgres_dump(url),
            ".export": (second / "export").read_text(),
            ".jsonl": "".join(f"{json.dumps(event, ensure_ascii=False)}\n" for event in cli_json(first, "log")),
        }.items():
            STEM.with_suffix(suffix).write_text(text)


if __name__ == "__main__":
    asyncio.run(main())
