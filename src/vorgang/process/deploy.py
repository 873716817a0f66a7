"""`deploy`: puts a folder in force on purpose, whichever copy the version in force came from."""

import asyncio
import difflib
from collections.abc import Callable, Mapping
from dataclasses import replace

from vorgang.core import assets
from vorgang.core.errors import VorgangError
from vorgang.core.exact_json import Data
from vorgang.core.steps import Process
from vorgang.ports import Store
from vorgang.process import journal, live, loading, replacing
from vorgang.process.folder import Folder
from vorgang.stores import definitions
from vorgang.stores.definitions import Source


async def deploy(folder: Folder, store: Store, source: Source, confirm: Callable[[Data], bool] | None) -> Data:
    """Returns what changes, and whether it was `deployed`. `confirm` is shown that first, unless nothing would."""
    process = await _checked(folder, store)
    latest = await store.read(definitions.latest)
    replacement = await replacing.plan(store, latest, process, source)
    is_source = latest is not None and source.is_same(latest.source)
    changes: Data = {
        "version": process.id,
        "replaces": latest and latest.definition,
        "other_copy": str(latest.source) if latest and latest.source and not is_source else None,
        "files": _differences(await store.definition(latest.definition) if latest else {}, process.files),
        "removed_gates": [
            {"step": gate.step, "gate": gate.gate, "detail": gate.message.english} for gate in replacement.to_tell
        ],
    }
    changes["up_to_date"] = is_source and not changes["files"] and not changes["removed_gates"]
    if changes["up_to_date"] or (confirm and not confirm(changes)):
        return {**changes, "deployed": False}
    # Whoever deploys has been shown the gates that go, so admins need not be told of them.
    if not await store.write(replace(replacement, to_tell=[]).record):
        # Unless that was this very deployment, whose answer was lost, or the same one twice.
        meanwhile = await store.read(definitions.latest)
        if not (meanwhile and meanwhile.definition == process.id and source.is_same(meanwhile.source)):
            raise VorgangError("Another version was put in force meanwhile. Nothing was deployed. Look at it again.")
    replacement.warn()
    return {**changes, "deployed": True}


async def _checked(folder: Folder, store: Store) -> Process:
    """Returns the folder's process. Raises if it has errors, or may hold half of a change."""
    whole = await live.recover(folder.path, store)
    stamp = folder.stamp()
    _, process, problems = await asyncio.to_thread(loading.inspect, folder)
    if not whole or journal.is_open(folder.path) or folder.stamp() != stamp:
        raise VorgangError("The folder is being changed. Nothing was deployed. Try again.")
    if process is None:
        raise VorgangError(*loading.errors(problems).problems, "Nothing was deployed.")
    return process


def _differences(before: Mapping[str, str], after: Mapping[str, str]) -> list[Data]:
    """Returns each file that is added, changed or removed, with the lines that differ as a unified diff."""
    found = []
    for name in sorted({*before, *after}):
        if (old := before.get(name)) == (new := after.get(name)):
            continue
        change = "added" if old is None else "removed" if new is None else "changed"
        lines = list(difflib.unified_diff((old or "").splitlines(), (new or "").splitlines(), lineterm="", n=1))
        shown = [] if assets.is_asset(name) else lines[2:]  # the first two only name the file
        found.append({"file": name, "change": change, "diff": shown})
    return found
