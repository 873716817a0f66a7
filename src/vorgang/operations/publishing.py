"""Puts a draft in force: all of its files or none. It has happened once the store says so."""

import asyncio
import os
from pathlib import Path

from vorgang.core.editing import edits
from vorgang.core.editing.edits import Objection, Publication, Refused
from vorgang.core.errors import VorgangError
from vorgang.core.event import new_id
from vorgang.core.roles import User
from vorgang.engine.context import Context
from vorgang.operations import drafting, examining
from vorgang.operations.drafting import Draft
from vorgang.process import journal, live
from vorgang.process.folder import Folder
from vorgang.stores import publications

MAX_NOTE = 1000
READ_ONLY = (
    "The server may not write to the process's folder, so nothing can be published here. Drafts are kept, and can be "
    "tried.",
    "Der Server darf nicht in den Ordner des Ablaufs schreiben, daher lässt sich hier nichts veröffentlichen. "
    "Entwürfe bleiben erhalten und lassen sich ausprobieren.",
)
UNSEEN = (
    "The draft has changed since you opened this page. Please look at it again.",
    "Der Entwurf hat sich geändert, seit Sie diese Seite geöffnet haben. Bitte prüfen Sie ihn erneut.",
)


def _refusal(english: str, german: str, file: str | None = None, status: int = 409) -> Refused:
    return Refused(Objection(file, None, english, german), status=status)


async def publish(context: Context, folder: Path, user: User, drafter: str, note: str, reviewed: str) -> None:
    """`reviewed` is the mark of the draft as the user has seen it."""
    if not (note := drafting.typed(note).strip()) or len(note) > MAX_NOTE:
        raise _refusal(
            f"Say in a note what changes and why, in at most {MAX_NOTE} characters.",
            f"Schreiben Sie in die Notiz, was sich ändert und warum, in höchstens {MAX_NOTE} Zeichen.",
            status=422,
        )
    # What was edited on disk goes into the history first, under no author's name.
    await context.definitions.load()
    await context.definitions.activate()
    publication = Publication(id=new_id(), author=user.name, drafter=drafter, note=note)
    try:
        # Shielded: to give up the lock while a thread still writes would let a worker put files back under it.
        await asyncio.shield(_publish(context, folder, user, publication, reviewed))
    except journal.Busy:
        raise _refusal(
            "Somebody else is publishing just now. Please try again.",
            "Gerade veröffentlicht jemand anderes. Bitte versuchen Sie es noch einmal.",
        ) from None
    except journal.Moved:
        raise _refusal(
            "The folder was changed at the same moment. Nothing was published or overwritten.",
            "Der Ordner wurde im selben Moment geändert. Es wurde nichts veröffentlicht oder überschrieben.",
        ) from None
    except OSError as error:
        raise _refusal(
            f"The files cannot be written: {error.strerror}. The history shows which version is in force.",
            f"Die Dateien lassen sich nicht schreiben: {error.strerror}. Der Verlauf zeigt, welche Fassung gilt.",
            status=503,
        ) from None


async def _publish(context: Context, folder: Path, user: User, publication: Publication, reviewed: str) -> None:
    with journal.locked(folder):
        await live.settle(folder, context.store)
        draft = await drafting.opened(context, folder, publication.drafter)
        if not draft.edits:
            raise _refusal("There is no draft to publish.", "Es gibt keinen Entwurf zum Veröffentlichen.")
        if reviewed != edits.mark_of(draft.edits):
            raise _refusal(*UNSEEN)
        _, process = (await examining.examine(draft)).cleared(user)
        try:
            await asyncio.to_thread(_write, draft, publication.id)
            await context.store.write(publications.publish, process.id, process.files, publication, draft.edits)
        finally:
            await live.settle(folder, context.store)


def _write(draft: Draft, id: str) -> None:
    disk, changes = draft.disk, {}
    if not disk.writable:
        raise _refusal(*READ_ONLY)
    for edit in edits.between(disk.files, draft.files):
        if (path := disk.path(edit.file)).exists() and not os.access(path, os.W_OK):
            raise _refusal("This file is read-only.", "Diese Datei ist schreibgeschützt.", edit.file)
        changes[path.name] = disk.raw.get(edit.file), None if edit.text is None else disk.encoded(edit.file, edit.text)
    journal.Journal(disk.folder, id, changes).write()
    try:
        if Folder(disk.folder).files() != draft.files:
            raise journal.Moved
    except VorgangError:
        raise journal.Moved from None
