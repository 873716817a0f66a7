"""An anchor is a file with each case's last hash. Kept out of reach, it shows a chain that was cut or made anew."""

import json
import os
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from vorgang.core.audits import Finding
from vorgang.core.errors import Problem, VorgangError, storable
from vorgang.ports import Store
from vorgang.stores import audits

Head = tuple[str, int, bytes]
AT_ONCE = 500


def _read(path: Path) -> Iterator[Head]:
    number = 0
    try:
        with path.open("rb") as file:
            for number, line in enumerate(file, 1):  # noqa: B007
                head = json.loads(line)
                if type(head["version"]) is not int or not 0 < head["version"] < 2**62:
                    raise ValueError
                yield storable(head["case"]), head["version"], bytes.fromhex(head["hash"])
    except OSError as error:
        raise VorgangError(Problem(f"The file cannot be read: {error.strerror}.", str(path))) from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise VorgangError(Problem("This is not a line of an anchor.", str(path), number)) from None
    if not number:
        raise VorgangError(Problem("The anchor is empty, so it would show nothing.", str(path)))


async def compare(store: Store, path: Path, only: str | None) -> AsyncIterator[Finding | None]:
    """For each anchored case, what is wrong with it, if anything."""
    wanted = (head for head in _read(path) if only in (None, head[0]))
    while heads := list(islice(wanted, AT_ONCE)):
        stored = await store.read(audits.hashes, [head[:2] for head in heads])
        for (case, version, then), now in zip(heads, stored, strict=True):
            if now is None:
                yield Finding(case, version, "event_missing", "The anchor has this event, and the store has not.")
            elif now != then:
                yield Finding(case, version, "event_changed", "The events up to this one are not those of the anchor.")
            else:
                yield None


@contextmanager
def writing(path: Path | None, sound: Callable[[], bool]) -> Iterator[Callable[[list[Head]], None]]:
    """The file appears whole, and only for a store that is `sound`. It never takes an earlier anchor's place."""
    if path is None:
        yield lambda heads: None
        return
    if path.exists():
        raise VorgangError(Problem("This exists already. Give each anchor a name of its own.", str(path)))
    unfinished = path.with_name(f"{path.name}.part")
    try:
        with unfinished.open("w", encoding="utf-8") as file:
            try:
                yield lambda heads: file.writelines(
                    json.dumps({"case": case, "version": version, "hash": head.hex()}) + "\n"
                    for case, version, head in heads
                )
                file.flush()
                os.fsync(file.fileno())
                if sound():
                    unfinished.replace(path)
            finally:
                unfinished.unlink(missing_ok=True)
    except OSError as error:
        raise VorgangError(Problem(f"The file cannot be written: {error.strerror}.", str(path))) from None
