"""A sample of a store's open cases, from which `check` and the editor tell which ones new files would strand."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from vorgang.core import engine_events
from vorgang.core.case import Case
from vorgang.ports import Transaction
from vorgang.stores import definitions, peek, read

MAX_SHAPES = 2000  # one case of each is read whole

# Cases with the same event types, under the same files, waiting for the same steps, fare alike.
# Only skeletons are read. A decision after a final event may have opened the case again.
_SHAPES = f"""
SELECT count(*), min(case_id) FROM (
    SELECT case_id, string_agg(definition || type, ',') AS history FROM events
    WHERE substr(case_id, 1, {len(engine_events.RECORD)}) <> '{engine_events.RECORD}' GROUP BY case_id
    HAVING max(CASE WHEN type = ANY(?) THEN version ELSE 0 END)
        <= max(CASE WHEN type = '{engine_events.DECIDED}' THEN version ELSE 0 END)
) AS open
GROUP BY history,
    (SELECT string_agg(step, ',') FROM work WHERE work.case_id = open.case_id),
    (SELECT string_agg(step, ',') FROM items WHERE items.case_id = open.case_id AND closed IS NULL)
ORDER BY 1 DESC, 2 LIMIT ?
"""


@dataclass(frozen=True)
class Survey:
    """One open case of each shape, and the files that those cases run under."""

    samples: list[tuple[Case, int]] = field(default_factory=list)  # each with how many cases it stands for
    definitions: dict[str, Mapping[str, str]] = field(default_factory=dict)
    whole: bool = True  # False: the rarest shapes are left out


def of(store: Path | str, definition: str, finals: Sequence[str]) -> Survey:
    """Surveys the store at this file or URL. Empty if there is none yet, or it has only known this `definition`."""
    return peek(store, lambda tx: _survey(tx, definition, finals)) or Survey()


def _survey(tx: Transaction, definition: str, finals: Sequence[str]) -> Survey:
    if not tx.all("SELECT 1 FROM definitions WHERE id <> ? LIMIT 1", definition):
        return Survey()
    shapes = tx.all(_SHAPES, list(finals), MAX_SHAPES + 1)
    counts = {case: count for count, case in shapes[:MAX_SHAPES]}
    cases = [case for case in read.load(tx, list(counts), of_any_format=True) if not (case.erased or case.closed)]
    used = {row.definition for case in cases for rows in (case.events, case.work) for row in rows}
    files = {name: definitions.definition(tx, name) for name in used}
    return Survey([(case, counts[case.id]) for case in cases], files, len(shapes) <= MAX_SHAPES)
