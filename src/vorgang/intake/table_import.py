"""Imports files: checks every row first, and then stores them in batches."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from pathlib import Path

import apsw

from vorgang.core.errors import Problem, VorgangError
from vorgang.core.steps import Process
from vorgang.engine.context import Context
from vorgang.formats.tables.options import Options
from vorgang.intake import submit, table_rows
from vorgang.intake.table_dedupe import BATCH, BATCH_BYTES, Keyed, Sorter, Spool
from vorgang.intake.table_rows import Bad, Good

MAX_PROBLEMS = 20
_CHOICES = {"decimal": ("comma", "point"), "dates": ("dmy", "mdy"), "hidden_rows": ("include", "skip")}
_DELIMITERS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";"}
_NOTHING = "Nothing was stored."

Progress = Callable[[str, int, int | None], None]  # is given the stage, the rows done, and their total if known
_MAILS = (".eml", ".msg")
log = logging.getLogger("vorgang")


def checked_options(options: Options) -> Options:
    """Returns the options with the delimiter as its character. Raises if one has a value that it cannot have."""
    for name, choices in _CHOICES.items():
        if getattr(options, name) not in (None, *choices):
            raise VorgangError(f"--{name.replace('_', '-')} must be {' or '.join(choices)}.")
    delimiter = _DELIMITERS.get(options.delimiter or "", options.delimiter)
    if delimiter is not None and (len(delimiter) != 1 or delimiter in '"\r\n'):
        raise VorgangError('--delimiter must be one character, or "tab".')
    try:
        "".encode(options.encoding or "utf-8")
    except (LookupError, ValueError):
        raise VorgangError("--encoding must name an encoding, such as utf-8, cp1252, cp850 or mac-roman.") from None
    return replace(options, delimiter=delimiter)


@dataclass
class _Import:
    """One import under way: `check` spools each file's new rows, and `store` then commits them."""

    context: Context
    process: Process
    options: Options
    spool: Spool
    progress: Progress
    counts: dict[str, int]
    problems: list[Problem] = field(default_factory=list)
    unnamed: int = 0  # problems beyond MAX_PROBLEMS

    def refuse(self, problems: Bad) -> None:
        for problem in (problem for problem in problems if problem not in self.problems):
            if len(self.problems) < MAX_PROBLEMS:
                self.problems.append(problem)
            else:
                self.unnamed += 1

    async def check(self, path: Path) -> None:
        sorter = Sorter(self.context.store, self.spool)
        batch, weight = list[Keyed | Bad](), 0
        seen = {"Reading": 0, "Checking": 0}

        async def sort() -> None:
            for bad in await sorter.sort(batch):
                if self.options.skip_bad and all(problem.line for problem in bad):
                    self.counts["skipped"] += 1
                    log.warning("%s", VorgangError(*bad))
                else:
                    self.refuse(bad)
            batch.clear()

        with closing(table_rows.read_rows(self.context, self.process, path, self.options)) as rows:
            while True:
                try:
                    row = next(rows)
                except (StopIteration, VorgangError) as end:
                    await sort()
                    self.refuse(end.problems if isinstance(end, VorgangError) else ())
                    break
                stage = "Reading" if row is None else "Checking"
                seen[stage] += 1
                if isinstance(row, Good):
                    batch.append(keyed := sorter.keyed(row))
                    weight += keyed.weight
                elif row is not None:
                    batch.append(row)
                if seen[stage] % BATCH == 0 or weight > BATCH_BYTES:
                    await sort()
                    await asyncio.sleep(0)  # for Ctrl-C, and for a worker on the same loop
                    self.progress(stage, seen[stage], None)
                    weight = 0
        self.counts["known"] += sorter.known

    async def store(self) -> None:
        done, total = 0, self.spool.size
        try:
            for batch in self.spool.batches():
                results = await submit.store(self.context, self.process, batch)
                stored = [event.case for event, new in results if new]
                self.counts["stored"] += len(stored)
                self.counts["known"] += len(batch) - len(stored)
                self.counts["cases"] += self.spool.new_cases(stored)
                done += len(batch)
                self.progress("Storing", done, total)
        except BaseException as error:
            # The batch under way may have been committed, with only the answer lost.
            reached = f"Stopped with at least {done} of {total} rows stored. Import again for the rest: none doubles."
            if not isinstance(error, VorgangError):
                log.warning("%s", reached)
            elif done:
                causes = (replace(p, message=p.message.replace(f" {_NOTHING}", "")) for p in error.problems)
                raise VorgangError(*causes, reached) from None
            raise


async def import_files(
    context: Context, paths: Sequence[Path], options: Options, progress: Progress | None = None
) -> dict[str, int]:
    """Imports tables, JSON and .eml files, and returns the counts. Nothing is stored until all have been checked."""
    process, options = await context.definitions.newest(), checked_options(options)
    if options.type:
        submit.outside_type(process, options.type)
    mails = [path for path in paths if path.suffix.lower() in _MAILS]
    counts = {"stored": 0, "cases": 0, "known": 0}
    if options.skip_bad:
        counts["skipped"] = 0
    try:
        with closing(Spool()) as spool:
            job = _Import(context, process, options, spool, progress or (lambda *_: None), counts)
            for path in paths:
                if path.suffix.lower() not in _MAILS:
                    await job.check(path)
            if job.problems:
                raise VorgangError(*job.problems, f"… and {job.unnamed} more. {_NOTHING}" if job.unnamed else _NOTHING)
            if mails:  # before the rows, since an unreadable mail must keep them out too
                from vorgang.intake import mail

                counts |= await mail.take_files(context, mails, options.type)
            await job.store()
    except (apsw.FullError, apsw.IOError, apsw.CantOpenError) as error:
        raise VorgangError(f"The temporary file of the import failed: {error}. Make room, or set TMPDIR.") from None
    return counts
