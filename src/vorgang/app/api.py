"""The Python API: what the commands do, as one class."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from vorgang.core.errors import Problem, VorgangError, shorten, storable
from vorgang.core.event import Event
from vorgang.engine.batches import shared_look
from vorgang.ports import Clock, Model, Store, SystemClock
from vorgang.process.folder import Folder
from vorgang.process.in_force import Copy
from vorgang.stores import open_store, read, store_file

if TYPE_CHECKING:
    from vorgang.app.stubs import Stubs
    from vorgang.app.wiring import Parts
    from vorgang.engine.context import Context
    from vorgang.fleet.queues import Fleet
    from vorgang.inbox.item import Item
    from vorgang.process.live import LiveDefinitions


class Vorgang:
    """A process folder and its store. Use it with `async with`. Refused input raises `VorgangError`.

    `models` and `clock` take the stand-ins of `vorgang.testing`. `store` is a path or a PostgreSQL URL in place of the
    settings'. With `stubs`, which are written as in a bench case, no connection is opened and no mailbox is read.
    """

    def __init__(
        self,
        folder: str | Path = ".",
        *,
        models: Mapping[str, Model] | None = None,
        clock: Clock | None = None,
        store: str | Path | None = None,
        stubs: Mapping[str, Any] | None = None,
    ) -> None:
        self._folder = Folder(Path(folder).absolute())
        self._models = models or {}
        self._clock = clock or SystemClock()
        if store is not None:
            self._folder = self._on_other_store(store, stubbed=stubs is not None)
        elif stubs is not None:
            raise VorgangError("stubs= needs store=. The real store would record effects that have never happened.")
        self._settings = self._folder.settings(reading_only=True)
        self._stubs = None if stubs is None else self._checked(stubs)
        path = store_file(self._folder.path, self._settings)
        if path and not (path.exists() or (self._folder.path / "events.yaml").exists() or self._folder.included()):
            cause = "This is not a process folder: it has no events.yaml. Start one with: vorgang init DIR"
            raise VorgangError(Problem(cause, str(self._folder.path)))
        self._store = open_store(self._folder.path, self._settings, self._clock)
        self._copy = Copy(self._folder.path, self._settings, self._store)
        self._compared = False  # whether a reading has compared the folder with the version in force
        self._wired: tuple[Parts, Context, LiveDefinitions] | None = None
        self._context = shared_look(self._loaded)

    def _on_other_store(self, store: str | Path, *, stubbed: bool) -> Folder:
        from vorgang.app.other_store import OnOtherStore, place_of

        unused = [("store",), *(("models", name) for name in self._models)]
        unused += [("connections",), ("web",), ("notify",)] if stubbed else []
        return OnOtherStore(self._folder.path, store=place_of(store), unused=tuple(unused))

    def _checked(self, given: Mapping[str, Any]) -> "Stubs":
        from vorgang.app import stubs
        from vorgang.process import loading

        settings, process, problems = loading.inspect(self._folder)
        if not settings or not process:
            raise loading.errors(problems)
        return stubs.checked(given, self._folder.path, settings, process)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._wired:
            await self._wired[0].close()
        await self._store.close()

    def _wire(self) -> tuple["Parts", "Context", "LiveDefinitions"]:
        if self._wired is None:
            from vorgang.app import wiring
            from vorgang.process.live import LiveDefinitions

            parts = wiring.Parts(self._folder.path, self._clock, self._models)
            if self._stubs is not None:
                from vorgang.app.stubs import StubbedParts

                parts = StubbedParts(self._folder.path, self._clock, self._models, self._stubs)
            definitions = LiveDefinitions(self._folder, self._store, self._copy)
            self._wired = parts, wiring.context_for(definitions, self._store, self._clock, parts), definitions
        return self._wired

    async def _loaded(self) -> "Context":
        _, context, definitions = self._wire()
        await definitions.load()
        return context

    def _working(self) -> AbstractContextManager[None]:
        *_, definitions = self._wire()
        return definitions.working()

    async def _reading(self) -> Store:
        """Returns the store for a reading that needs no process. The first one warns if this is another copy."""
        if not self._compared:
            self._compared = True
            await self._copy.tell_if_other()
        return self._store

    async def deploy(self, *, confirm: Callable[[dict[str, Any]], bool] | None = None) -> dict[str, Any]:
        """Puts this folder in force, whichever copy was. Returns the `files` that change and the `removed_gates`.

        `confirm` is shown the same first. If it returns False, nothing changes, and `deployed` is False.
        """
        from vorgang.process import deploy

        return await deploy.deploy(self._folder, self._store, self._copy.source(), confirm)

    async def submit(
        self,
        type: str,
        data: Mapping[str, Any] | None = None,
        *,
        case: str | None = None,
        id: str | None = None,
        at: datetime | str | None = None,
        expected_version: int | None = None,
    ) -> Event:
        """Appends an outside event. A `Path` in a file field is attached. The same `id` again changes nothing."""
        from vorgang.intake import submit

        data = {} if data is None else data
        fields = dict(data) if isinstance(data, Mapping) else data
        context = await self._context()
        return await submit.submit(context, type, fields, case=case, key=id, at=at, expected=expected_version)

    async def import_files(
        self,
        *files: str | Path,
        type: str | None = None,
        case_column: str | None = None,
        id_column: str | None = None,
        at_column: str | None = None,
        rename: Mapping[str, str] | None = None,
        ignore: Sequence[str] = (),
        as_is: Sequence[str] = (),
        decimal: str | None = None,
        dates: str | None = None,
        encoding: str | None = None,
        delimiter: str | None = None,
        sheet: str | None = None,
        hidden_rows: str | None = None,
        skip_bad: bool = False,
        on_progress: Callable[[str, int, int | None], None] | None = None,
    ) -> dict[str, int]:
        """Appends rows once all are good. Counts the events `stored`, their `cases`, and the rows already `known`.

        The options are those of the command. `on_progress` gets the stage, the rows done, and their total or None.
        """
        from vorgang.formats.tables.options import Options
        from vorgang.intake import table_import

        options = Options(
            type=type,
            case=case_column,
            id=id_column,
            at=at_column,
            rename=rename or {},
            ignore=[ignore] if isinstance(ignore, str) else ignore,
            as_is=[as_is] if isinstance(as_is, str) else as_is,
            decimal=decimal,
            dates=dates,
            encoding=encoding,
            delimiter=delimiter,
            sheet=sheet,
            hidden_rows=hidden_rows,
            skip_bad=skip_bad,
        )
        return await table_import.import_files(
            await self._context(), [Path(file) for file in files], options, on_progress
        )

    async def teach(
        self,
        step: str,
        *files: str | Path,
        by: str = "admin",
        on_progress: Callable[[str, int, int | None], None] | None = None,
        **options: Any,
    ) -> dict[str, Any]:
        """Teaches a supervised agent from tables of decided cases. Returns the share that can now pass `unseen`.

        `options` are those of `import_files` that say how a table is read, such as `rename`, `ignore` and `sheet`.
        """
        from vorgang.formats.tables.options import Options
        from vorgang.intake import teach

        if stray := options.keys() - teach.OPTIONS:
            raise TypeError(f"teach() has no option {min(stray)!r}")
        lists: dict[str, Any] = {
            key: [options[key]] for key in ("ignore", "as_is") if isinstance(options.get(key), str)
        }
        given = Options(**{key: value for key, value in (options | lists).items() if value is not None})
        return await teach.teach(await self._context(), step, [Path(file) for file in files], given, by, on_progress)

    async def run(
        self,
        *,
        until_idle: bool = False,
        stop: asyncio.Event | None = None,
        on_event: Callable[[Event], None] | None = None,
        fleet: "Fleet | None" = None,
    ) -> None:
        """Works until `stop` is set or the task is cancelled. `until_idle` ends once nothing is due within a minute."""
        from vorgang.inbox import digests
        from vorgang.reports import standing

        if fleet:
            self._folder = replace(self._folder, calls_model=fleet.takes_model)
        await standing.before_work(self._store)
        with self._working():
            context = await self._context()
            context.on_event = on_event or context.on_event
            async with digests.beside(context):
                await self._work(context, until_idle, stop, fleet)
            if until_idle:
                await digests.send_due(context)

    async def _work(
        self, context: "Context", until_idle: bool, stop: asyncio.Event | None, fleet: "Fleet | None"
    ) -> None:
        from vorgang.app import wiring
        from vorgang.engine.worker import Worker
        from vorgang.intake import mail_polling
        from vorgang.steps import kinds

        mailbox = self._wire()[0].mailbox
        if fleet:
            from vorgang.app.fleet import run

            await run(context, fleet, until_idle, stop, mailbox)
            return
        wiring.warm_up(context, await context.definitions.newest())
        await mail_polling.beside(
            lambda: Worker(context, kinds.runners()).run(until_idle=until_idle, stop=stop),
            context,
            mailbox,
            until_idle,
            stop,
        )

    async def log(
        self, case: str | None = None, *, after: Event | None = None, limit: int | None = None
    ) -> list[Event]:
        """The events of one case, or of all by case and version. `after` and `limit` page through them."""
        store = await self._reading()
        if case is None:
            return await store.read(
                read.events, (after.case, after.version) if after else None, 2**62 if limit is None else limit, False
            )
        [found] = await store.load([storable(case)])
        if not found.events:
            raise VorgangError(f'There is no case "{shorten(case, 60)}".')
        return list(found.events[after.version if after else 0 :][:limit])

    async def attachment(self, sha256: str) -> bytes:
        """The content of the attached file with this hash."""
        if (content := await self._store.file(storable(sha256))) is None:
            raise VorgangError(f'There is no attachment "{shorten(sha256, 64)}".')
        return content

    async def mail(self, id: str | None = None) -> list[dict[str, Any]]:
        """The mail that had no case, or that of one case, or one mail. `attachment` gives the bytes for its `raw`."""
        from vorgang.inbox.mail_list import list_mail

        return await list_mail(await self._reading(), id)

    async def inbox(self) -> list["Item"]:
        """The items that wait for a person."""
        store = await self._reading()
        if not (open_items := await store.read(read.open_items)):
            return []
        from vorgang.inbox import item

        return await item.items(await self._context(), open_items)

    async def decide(
        self,
        item: str,
        decision: str,
        *,
        by: str,
        why: str | None = None,
        type: str | None = None,
        data: Mapping[str, Any] | None = None,
        result: Any = None,
        case: str | None = None,
    ) -> Event:
        """`decision` is one of the item's `choices`. `data` has an event's fields, `result` a target's answer.

        `case` is where a mail belongs.
        """
        from vorgang.inbox import decide
        from vorgang.inbox.decision import Decision

        fields = dict(data) if isinstance(data, Mapping) else data
        said = Decision(word=decision, by=by, why=why, type=type, data=fields, result=result, case=case)
        return await decide.decide(await self._context(), item, said)

    async def decide_all(
        self,
        decision: str,
        *,
        by: str,
        why: str | None = None,
        kind: str | None = None,
        step: str | None = None,
        reason: str | None = None,
        confirm: Callable[[dict[str, Any]], bool] | None = None,
    ) -> dict[str, Any]:
        """Makes one decision on all items that fit. Returns their `count`, the events `decided`, and those `refused`.

        `confirm` is shown the preview first. If it returns False, nothing is decided.
        """
        from vorgang.inbox import decide_all
        from vorgang.inbox.decision import Decision

        context, said = await self._context(), Decision(word=decision, by=by, why=why)
        found = await decide_all.preview(context, said, kind=kind, step=step, reason=reason)
        items = found.items if confirm is None or confirm(found.as_json()) else []
        decided: list[Event] = []
        refused = await decide_all.decide_all(context, said, items, decided.append)
        return found.as_json() | {"decided": decided, "refused": refused}

    async def reopen(self, item: str, *, by: str, why: str | None = None) -> Event:
        """Opens an item again that was dismissed, discarded or rejected. A case's id stands for its last decision."""
        from vorgang.inbox import reopen

        return await reopen.reopen(await self._context(), item, by, why)

    async def correct(
        self,
        case: str,
        version: int,
        data: Mapping[str, Any] | None = None,
        *,
        by: str,
        type: str | None = None,
        why: str | None = None,
        again: bool = False,
    ) -> Event:
        """Appends the right values for an earlier event. Fields that `data` leaves out stay.

        `type` is another of those that its step writes. With `again`, the event goes to its listeners once more.
        """
        from vorgang.inbox import correct

        fields = dict(data) if isinstance(data, Mapping) else data
        said = correct.Correction(version=version, by=by, data=fields, type=type, why=why, again=again)
        return await correct.correct(await self._context(), case, said)

    async def note(self, case: str, text: str, *, by: str) -> Event:
        """Appends a person's note. It wakes nothing, and no model reads it."""
        from vorgang.inbox import correct

        return await correct.note(await self._context(), case, text, by)

    async def stalled(self) -> list[str]:
        """The ids of the open cases that nothing will ever move."""
        from vorgang.reports import stalled

        return await stalled.ids(await self._reading())

    async def resume(self, *cases: str, by: str) -> list[Event]:
        """Gives these stalled cases, or all if none is named, to the steps that never had their event."""
        from vorgang.admin import resume
        from vorgang.reports import stalled

        context = await self._context()
        names = cases or await stalled.ids(self._store, await context.definitions.newest())
        return await resume.resume_many(context, names, by, strict=bool(cases))

    async def cancel(self, case: str, *, by: str, why: str | None = None) -> Event:
        """Stops the case's work, timers and items. What is in doubt about the outside world stays in the inbox."""
        from vorgang.admin import cancel

        return await cancel.cancel(await self._context(), case, by, why)

    async def erase(self, case: str, *, by: str, rewrite: bool = True) -> dict[str, Any]:
        """Removes the case's content for good. Counts what went, and says what `remains` in the database's files."""
        from vorgang.admin import erase

        return await erase.erase(await self._context(), self._folder.path, case, by, rewrite)

    async def find(self, address: str, *, export: str | Path | None = None) -> dict[str, Any]:
        """The `cases`, `mails` and `taught` rows that have this e-mail address. `export` writes them to a ZIP file."""
        from vorgang.admin import person

        return await person.find(await self._reading(), address, None if export is None else Path(export))

    async def audit(
        self, case: str | None = None, *, anchor: str | Path | None = None, save_anchor: str | Path | None = None
    ) -> dict[str, Any]:
        """Checks one case, or all. `problems` counts what was changed or is missing, and `findings` names it."""
        from vorgang.admin import audit

        old, new = (None if name is None else Path(name) for name in (anchor, save_anchor))
        return await audit.audit(await self._reading(), case and storable(case), old, new)

    async def trace(self, id: str) -> list[dict[str, Any]]:
        """The runs that belong to a run, event, case or correlation id, each with its `trail` and what it `touched`."""
        from vorgang.reports import trace

        return await trace.trace(await self._context(), id)

    async def export(self, file: str | Path, *, move: bool = False) -> dict[str, Any]:
        """Writes the whole store into a new file. `move` seals the store first."""
        from vorgang.admin import backup

        # On a connection of its own, or a worker of this object would have to wait for it.
        store = open_store(self._folder.path, self._settings, self._clock)
        try:
            return await backup.export(store, self._clock, Path(file), move=move)
        finally:
            await store.close()

    async def restore(self, file: str | Path) -> dict[str, Any]:
        """Fills an empty store. Unless this completes a move, effects are paused until `release`."""
        from vorgang.admin import backup

        return await backup.restore(self._store, Path(file))

    async def release(self, *, by: str, except_cases: Sequence[str] = ()) -> None:
        """Ends the pause. The actions that wait in `except_cases` go to the inbox unsent."""
        from vorgang.admin import backup

        await backup.release(self._store, by, [except_cases] if isinstance(except_cases, str) else except_cases)

    async def unseal(self, *, by: str) -> None:
        """Calls a move off, so that work can go on in this store."""
        from vorgang.admin import backup

        await backup.unseal(self._store, by)

    async def standing(self) -> dict[str, Any]:
        """`sealed`, `effects_paused`, the `paused_actions`, and the record of `moves`. `report` has them too."""
        from vorgang.reports import standing

        return await standing.standing(self._store)

    async def report(self) -> dict[str, Any]:
        """The figures of the whole store: cases, calls, cost, effects, and what is waiting."""
        from vorgang.reports import autonomy, totals

        store = await self._reading()
        supervised = await autonomy.figures(await self._context(), store) if await store.read(autonomy.has_any) else []
        return await totals.report(store) | {"supervision": supervised}


@dataclass(frozen=True)
class Handle:
    """The parts behind a `Vorgang`, for the pages and commands that need more than its public methods."""

    folder: Path
    store: Store
    context: Callable[[], Awaitable["Context"]]  # loads the folder, or what has changed in it
    working: Callable[[], AbstractContextManager[None]]  # for a server that is about to start a worker


def handle_of(process: Vorgang) -> Handle:
    """Returns the parts of an open `Vorgang`. It is no method, since it is no part of the public API."""
    return Handle(process._folder.path, process._store, process._context, process._working)
