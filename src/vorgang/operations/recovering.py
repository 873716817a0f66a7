"""Ends a publication that was broken off. The store says whether it has happened: if not, the old files come back."""

import asyncio
import logging
from pathlib import Path

from vorgang.ports import Store
from vorgang.process import journal
from vorgang.stores import definitions

_reported: set[tuple[Path, str]] = set()  # a worker asks ten times a second


async def settle(folder: Path, store: Store) -> None:
    """For whoever holds the folder's lock."""
    if found := await asyncio.to_thread(journal.Journal.found, folder):
        await asyncio.to_thread(found.close, keep=await store.read(definitions.published, found.id))


async def recover(folder: Path, store: Store) -> bool:
    """False while the folder may hold half of a change."""
    try:
        if journal.is_open(folder):
            with journal.locked(folder):
                await settle(folder, store)
    except journal.Busy:
        return False
    except (OSError, ValueError, LookupError, TypeError) as error:
        if (folder, str(error)) not in _reported:
            _reported.add((folder, str(error)))
            message = "%s  A publication was broken off, and cannot be taken back: %s. The last valid version stays."
            logging.getLogger("vorgang").error(message, journal.FILE, error, extra={"facts": {}})
        return False
    return True
