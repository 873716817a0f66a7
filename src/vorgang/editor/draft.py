"""A user's draft, and what trying drafts has cost. It lies in the store, where no worker sees it."""

import asyncio
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property
from pathlib import Path

from vorgang.core import assets
from vorgang.core.errors import VorgangError, storable
from vorgang.core.i18n import Message
from vorgang.core.roles import User
from vorgang.core.steps import Process
from vorgang.editor import edits, files, rename
from vorgang.editor.edits import Edit, Files, Objection, Refused
from vorgang.editor.files import Disk
from vorgang.editor.sources import Sources
from vorgang.engine.context import Context
from vorgang.ports import Row, Transaction
from vorgang.process import event_types, loading
from vorgang.process.folder import examples_of
from vorgang.stores import rows

MAX_TEXT = 200_000  # characters; in any encoding that stays below what a folder's file may have
MAX_FILES = 100
OWN_TO_UNDO = 10  # of an editor's latest publications, each can be taken back without an admin
_AGAIN = "ON CONFLICT (author, file) DO UPDATE SET base = excluded.base, body = excluded.body, saved = excluded.saved"


def draft(tx: Transaction, author: str) -> list[Edit]:
    """Returns the author's edits."""
    return [Edit(*row) for row in tx.all("SELECT file, base, body FROM drafts WHERE author = ? ORDER BY file", author)]


def authors(tx: Transaction) -> dict[str, datetime]:
    """Returns who has a draft and when it was saved, the latest first."""
    found = tx.all("SELECT author, max(saved) FROM drafts GROUP BY author ORDER BY 2 DESC, 1")
    return {author: rows.moment(saved) for author, saved in found}


def _published_by(tx: Transaction, author: str) -> list[Row]:
    """Returns the definitions before and after each of the author's latest publications."""
    query = """SELECT earlier.definition, later.definition FROM publications AS own
        JOIN activations AS later ON later.number = own.number
        JOIN activations AS earlier ON earlier.number = own.number - 1
        WHERE author = ? ORDER BY own.number DESC LIMIT ?"""
    return tx.all(query, author, OWN_TO_UNDO)


def store_edits(tx: Transaction, author: str, edits: Sequence[Edit]) -> None:
    """Saves the edits. One that changes nothing takes its file out of the draft."""
    tx.all("DELETE FROM drafts WHERE author = ? AND file = ANY(?)", author, [e.file for e in edits if e.base == e.text])
    kept = [(author, e.file, e.base, e.text, rows.micros(tx.now)) for e in edits if e.base != e.text]
    tx.insert("drafts", "author, file, base, body, saved", kept, _AGAIN)


def spend(tx: Transaction, day: date, calls: int, cost: Decimal) -> tuple[int, Decimal]:
    """Adds to the day's trials, and returns the calls and cost of trials and real cases together."""
    added = """INSERT INTO trial_days VALUES (?, ?, ?) ON CONFLICT (day) DO UPDATE
        SET calls = trial_days.calls + excluded.calls, cost = trial_days.cost + excluded.cost RETURNING calls, cost"""
    sums = tx.all(added, day.isoformat(), calls, rows.billionths(cost))
    sums += tx.all("SELECT calls, cost FROM days WHERE day = ?", day.isoformat())
    return sum(row[0] for row in sums), rows.money(sum(row[1] for row in sums))


@dataclass(frozen=True)
class Draft:
    """An author's edits, laid over the folder as it is now."""

    author: str
    edits: Sequence[Edit]
    disk: Disk
    # Each of the author's latest publications that changed these very files: the versions before and after it.
    own_versions: Sequence[tuple[Process, Process]]
    live: Process  # what is in force. Rights are judged against this, even if the folder holds something broken.
    user: User | None = None  # who has it open, and may not change what works on cases that they do not see

    @cached_property
    def files(self) -> dict[str, str]:
        texts = edits.applied(self.disk.files, self.edits)
        # A file of examples is a part of the process only while a step names it.
        named = {*event_types.files_among(texts), *(examples_of(name, text) for name, text in texts.items())}
        texts = {name: text for name, text in texts.items() if name in named or name.lower().endswith(".md")}
        return self.disk.with_assets(texts)

    def edit(self, name: str) -> Edit:
        own = self.disk.files.get(name)
        return next((edit for edit in self.edits if edit.file == name), Edit(name, own, own))

    def leading_to(self, files: Files) -> list[Edit]:
        """Returns the edits to save so that the draft has these files."""
        return [Edit(edit.file, self.disk.files.get(edit.file), edit.text) for edit in edits.between(self.files, files)]

    def shown(self, name: str) -> str | None:
        """Returns the folder's text. A link might lead to a secret, so it is only shown as the step that it is."""
        return (self.live.files if name in self.disk.links else self.disk.files).get(name)

    @property
    def clashes(self) -> list[Edit]:
        return [edit for edit in self.edits if edit.clashes(self.disk.files)]

    def misplaced(self, names: Sequence[str]) -> list[Objection]:
        """What speaks against writing these files, whoever asks."""
        found = list(filter(None, map(self.disk.objection, names)))
        for name in (name for name in names if name not in self.disk.files):
            if twin := next(
                (e.file for e in self.edits if e.file != name and e.file.casefold() == name.casefold()), ""
            ):
                found.append(Objection(name, None, Message('The draft has "{}".').of(twin)))
        return found


async def opened(context: Context, folder: Path, author: str, user: User | None = None) -> Draft:
    """Reads the author's draft and the folder."""
    await context.definitions.refresh()
    found, own = await asyncio.to_thread(files.read, folder), await context.store.read(draft, author)
    versions = []
    for pair in await context.store.read(_published_by, author) if own else ():
        before, after = [await context.definitions.get(definition) for definition in pair]
        if {edit.file for edit in edits.between(before.files, after.files)} <= {edit.file for edit in own}:
            versions.append((before, after))
    return Draft(author, own, found, versions, await context.definitions.newest(), user)


def typed(text: str) -> str:
    """Returns a browser's text as it will be read back from a file."""
    return unicodedata.normalize("NFC", re.sub(r"\r\n?", "\n", storable(text))).lstrip("\ufeff")


async def save(context: Context, draft: Draft, changes: Sequence[Edit]) -> None:
    """Stores the changes in the draft, or raises `Refused`."""
    if objections := draft.misplaced([edit.file for edit in changes]):
        raise Refused(*objections, status=422)
    for edit in changes:
        if max(len(edit.text or ""), len(edit.base or "")) > MAX_TEXT:
            cause = Message("A file may have {} characters here.").of(MAX_TEXT)
            raise Refused(Objection(edit.file, None, cause), status=413)
        if event_types.files_among([edit.file]) and edit.text is None:
            cause = Message("A process cannot do without this file.")
            raise Refused(Objection(edit.file, None, cause), status=422)
    if len({edit.file for edit in (*draft.edits, *changes)}) > MAX_FILES:
        cause = Message("A draft may change {} files.").of(MAX_FILES)
        raise Refused(Objection(None, None, cause), status=413)
    await context.store.write(store_edits, draft.author, changes)


async def discard(context: Context, draft: Draft, names: Sequence[str]) -> None:
    await context.store.write(store_edits, draft.author, [Edit(name, None, None) for name in names])


def type_names(draft: Draft) -> list[str]:
    """Returns the event types to choose from. They are picked out of the text, which may not load just now."""
    text = "\n".join(draft.files[name] for name in event_types.files_among(draft.files))
    found = (name.strip("\"' ") for name in re.findall(r"^([^\s#:-][^:\n]{0,200}):", text, re.M))
    return list(dict.fromkeys([*(name for name in draft.live.declared if name in text), *found]))


async def add_step(
    context: Context, draft: Draft, kind: str, name: str, listens: str, writes: Sequence[str], language: str
) -> str:
    """Returns the new file's name. Types that events.yaml lacks are added to it."""
    home = assets.folder_of(draft.live.type(listens).file)
    if (file := home + files.file_for(name)) in draft.files:
        cause = Message("There is such a step already. Choose another name.")
        raise Refused(Objection(file, None, cause))
    text, types = files.starter(kind, name, listens, writes, type_names(draft), language)
    changes, events = [Edit(file, draft.edit(file).base, typed(text))], draft.edit(home + event_types.FILE)
    if types:
        changes.append(Edit(events.file, events.base, typed((events.text or "").rstrip("\n") + "\n" + types)))
    await save(context, draft, changes)
    return file


def reverting(before: Process, after: Process, now: Process) -> list[Edit]:
    """Returns the edits that take back the change from `before` to `after`, and nothing that came later."""
    undone = edits.between(after.files, before.files)
    if any(edit.clashes(now.files) for edit in undone):
        return undone
    files = edits.applied(now.files, undone)
    with suppress(VorgangError):  # the draft's check says what is wrong
        rename.keep_names(sources := Sources(files), now, loading.load(files))
        files = sources.files()
    return edits.between(now.files, files)


async def take_back(context: Context, draft: Draft, before: Process, after: Process) -> None:
    """Makes a draft that takes back one version's changes. It is published like any other."""
    _require_none(draft)
    if not (changes := await asyncio.to_thread(reverting, before, after, draft.live)):
        raise Refused(Objection(None, None, Message("That has been taken back already.")))
    await save(context, draft, changes)


def _require_none(draft: Draft) -> None:
    if draft.edits:
        raise Refused(Objection(None, None, Message("You have a draft. Publish or discard it first.")))


async def go_back(context: Context, draft: Draft, files: Files) -> None:
    """Makes a draft that leads to these files. It is published like any other."""
    _require_none(draft)
    with suppress(VorgangError):
        rename.keep_names(sources := Sources(files), draft.live, await asyncio.to_thread(loading.load, files))
        files = sources.files()
    await save(context, draft, edits.between(draft.disk.files, files))
