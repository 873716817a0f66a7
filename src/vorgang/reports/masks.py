"""Loads what it takes to mask a case."""

from collections.abc import Iterable

from vorgang.core.case import Case
from vorgang.core.masking import Mask
from vorgang.core.steps import Process
from vorgang.engine.context import Context


async def processes(context: Context, definitions: Iterable[str]) -> dict[str, Process]:
    """Loads these sets of definitions, and returns them by id."""
    return {name: await context.definitions.get(name) for name in set(definitions)}


async def processes_of(context: Context, cases: Iterable[Case]) -> dict[str, Process]:
    """Loads the definitions that the events and work rows of these cases name."""
    return await processes(
        context, (row.definition for case in cases for rows in (case.events, case.work) for row in rows)
    )


async def mask_of(context: Context, case: Case, newest: Process | None = None) -> Mask:
    return Mask(case, await processes_of(context, [case]), newest or await context.definitions.newest())
