"""Puts a draft in force, all of its files or none, and keeps the history. It has happened once the store says so."""

import asyncio
import os
from collections.abc import Sequence
from pathlib import Path

from vorgang.core.change import hashed_key
from vorgang.core.errors import VorgangError
from vorgang.core.event import new_id
from vorgang.core.i18n import Message
from vorgang.core.roles import User
from vorgang.editor import check, draft, edits
from vorgang.editor.draft import Draft, opened, typed
from vorgang.editor.edits import Edit, Objection, Publication, Refused, Version
from vorgang.engine.context import Context
from vorgang.ports import Transaction
from vorgang.process import journal, live, replacing
from vorgang.process.folder import Folder
from vorgang.process.in_force import Copy
from vorgang.process.replacing import Replacement
from vorgang.stores import definitions
from vorgang.stores.rows import moment

MAX_NOTE = 1000
LAST = 2**62  # past any version's number
READ_ONLY = Message(
    "The server may not write to the process's folder, so nothing can be published here. Drafts are kept, and can be "
    "tried."
)
UNSEEN = Message("The draft has changed since you opened this page. Please look at it again.")
OTHER_COPY = Message(
    "The version in force came from another copy of the folder, and this server's copy differs from it. Publishing "
    'would bring back its other files too. Bring this copy up to date, or put it in force with "vorgang deploy".'
)
OVERTAKEN = Message("Another version was put in force at the same moment. Nothing was published. Please try again.")


def record_publication(
    tx: Transaction, replacement: Replacement, publication: Publication, edits: Sequence[Edit]
) -> None:
    """Activates the files, records who published them, and takes the edits out of the draft. Safe to repeat."""
    if definitions.published(tx, publication.id):
        return
    if not replacement.record(tx):
        raise _refusal(OVERTAKEN)
    row = (replacement.after + 1, publication.id, publication.author, publication.drafter, publication.note)
    tx.insert("publications", "number, id, author, drafter, note", [row])
    # What was typed meanwhile stays a draft, and now begins from the published text.
    texts, own = {edit.file: edit.text for edit in edits}, draft.draft(tx, publication.drafter)
    draft.store_edits(tx, publication.drafter, [Edit(e.file, texts[e.file], e.text) for e in own if e.file in texts])


def versions(tx: Transaction, upto: int, limit: int) -> list[Version]:
    """Returns the history from the number `upto` backwards."""
    # The same files can be activated twice in a row, as by `deploy` in another copy. That is one version.
    found = tx.all(
        """SELECT number, definition, former, time, id, author, drafter, note FROM (
            SELECT number, definition, time, lag(definition) OVER (ORDER BY number) AS former FROM activations
        ) AS changes LEFT JOIN publications USING (number)
        WHERE number <= ? AND (former IS NULL OR former <> definition OR id IS NOT NULL)
        ORDER BY number DESC LIMIT ?""",
        upto,
        limit,
    )
    return [
        Version(
            number=number,
            definition=definition,
            former=former,
            time=moment(time),
            publication=Publication(id=id, author=author, drafter=drafter, note=note) if id else None,
        )
        for number, definition, former, time, id, author, drafter, note in found
    ]


def _refusal(message: Message, file: str | None = None, status: int = 409) -> Refused:
    return Refused(Objection(file, None, message), status=status)


async def publish(
    context: Context, folder: Path, user: User, drafter: str, note: str, reviewed: str, key: str = ""
) -> None:
    """Publishes the drafter's draft, or raises `Refused`. `reviewed` is its mark as the user has seen it.

    The same `key` and draft again, as from a double click, changes nothing and is no error.
    """
    if not (note := typed(note).strip()) or len(note) > MAX_NOTE:
        raise _refusal(
            Message("Say in a note what changes and why, in at most {} characters.").of(MAX_NOTE), status=422
        )
    # What was edited on disk goes into the history first, under no author's name.
    await context.definitions.load()
    await context.definitions.activate()
    publication = Publication(
        id=hashed_key(user.name, reviewed, key or new_id())[:26], author=user.name, drafter=drafter, note=note
    )
    try:
        # Shielded: to give up the lock while a thread still writes would let a worker put files back under it.
        await asyncio.shield(_publish(context, folder, user, publication, reviewed))
    except journal.Busy:
        raise _refusal(Message("Somebody else is publishing just now. Please try again.")) from None
    except journal.Moved:
        raise _refusal(
            Message("The folder was changed at the same moment. Nothing was published or overwritten.")
        ) from None
    except OSError as error:
        raise _refusal(
            Message("The files cannot be written: {}. The history shows which version is in force.").of(error.strerror),
            status=503,
        ) from None


async def _publish(context: Context, folder: Path, user: User, publication: Publication, reviewed: str) -> None:
    async with context.kept.setdefault((Publication, user.name), asyncio.Lock()):
        if not await context.store.read(definitions.published, publication.id):
            await _publish_once(context, folder, user, publication, reviewed)


async def _publish_once(context: Context, folder: Path, user: User, publication: Publication, reviewed: str) -> None:
    with journal.locked(folder):
        await live.settle(folder, context.store)
        draft = await opened(context, folder, publication.drafter, user)
        if not draft.edits:
            raise _refusal(Message("There is no draft to publish."))
        if reviewed != edits.mark_of(draft.edits):
            raise _refusal(UNSEEN)
        copy, latest = Copy(folder, context.settings, context.store), await context.store.read(definitions.latest)
        if latest and await copy.is_other(latest, draft.disk.with_assets(draft.disk.files)):
            raise _refusal(OTHER_COPY)
        _, process = (await check.examine(draft)).cleared(user)
        replacement = await replacing.plan(context.store, latest, process, copy.source())
        try:
            await asyncio.to_thread(_write, draft, publication.id)
            await context.store.write(record_publication, replacement, publication, draft.edits)
            replacement.warn()
        finally:
            await live.settle(folder, context.store)


def _write(draft: Draft, id: str) -> None:
    disk, changes = draft.disk, {}
    if not disk.writable:
        raise _refusal(READ_ONLY)
    for edit in edits.between(disk.files, draft.files):
        if (path := disk.path(edit.file)).exists() and not os.access(path, os.W_OK):
            raise _refusal(Message("This file is read-only."), edit.file)
        changes[path.relative_to(disk.folder).as_posix()] = (
            disk.raw.get(edit.file),
            None if edit.text is None else disk.encoded(edit.file, edit.text),
        )
    journal.Journal(disk.folder, id, changes).write()
    try:
        if Folder(disk.folder).files() != draft.files:
            raise journal.Moved
    except VorgangError:
        raise journal.Moved from None
