"""Stores people's verdicts on agents' answers, reads them, and erases them with what was learnt from them."""

from collections.abc import Sequence
from dataclasses import dataclass

from vorgang.core import exact_json
from vorgang.core.change import Verdict
from vorgang.core.exact_json import Data
from vorgang.ports import Row, Transaction
from vorgang.stores.rows import micros, moment

_FACTS = "id, case_id, step, time, author, truth, said, source, setup, probability, drawn, fair, held, passed"
# A later word on the same answer replaces the truth. That it was once drawn and judged blind stays so.
_LATER = """ON CONFLICT (id) DO UPDATE SET truth = excluded.truth, author = excluded.author, touched = excluded.touched,
    drawn = verdicts.drawn | excluded.drawn, fair = verdicts.fair | excluded.fair"""


@dataclass(frozen=True, slots=True)
class Stored:
    """A verdict with its place among its step's. `first_said` is what was answered then, whoever was asked since."""

    verdict: Verdict
    number: int
    first_said: Data | None


def last_touched(tx: Transaction, step: str) -> int:
    """Returns a number that rises with each new or changed verdict of the step."""
    [(last,)] = tx.all("SELECT coalesce(max(touched), 0) FROM verdicts WHERE step = ?", step)
    return int(last)


def add(tx: Transaction, verdicts: Sequence[Verdict]) -> None:
    last = {step: last_touched(tx, step) for step in {verdict.step for verdict in verdicts}}
    found = []
    for one in {verdict.id: verdict for verdict in verdicts}.values():
        last[one.step] = number = last[one.step] + 1
        truth, question = exact_json.dumps(one.truth), exact_json.dumps([list(pair) for pair in one.question])
        said = None if one.said is None else exact_json.dumps(one.said)
        flags = map(int, (one.drawn, one.fair, one.held, one.passed))
        facts = (one.id, one.case, one.step, micros(one.time), one.by, truth, said, one.source, one.setup)
        found.append((*facts, one.probability, *flags, question, said, number, number))
    for start in range(0, len(found), 1000):
        tx.insert("verdicts", f"{_FACTS}, question, first_said, number, touched", found[start : start + 1000], _LATER)


def _stored(row: Row) -> Stored:
    said, first_said = (text and exact_json.loads(text) for text in (row[6], row[15]))
    verdict = Verdict(
        id=row[0], case=row[1], step=row[2], time=moment(row[3]), by=row[4], truth=exact_json.loads(row[5]), said=said,
        source=row[7], setup=row[8], probability=row[9], drawn=bool(row[10]), fair=bool(row[11]), held=bool(row[12]),
        passed=bool(row[13]), question=[(name, data) for name, data in exact_json.loads(row[14])],
    )  # fmt: skip
    return Stored(verdict, row[16], first_said)


def newest(tx: Transaction, step: str, limit: int, which: str = "1 = 1", touched_after: int = 0) -> list[Stored]:
    """Returns the step's latest verdicts that meet the SQL condition `which`, oldest first."""
    query = f"""SELECT {_FACTS}, question, first_said, number FROM verdicts
        WHERE step = ? AND touched > ? AND {which} ORDER BY number DESC, id LIMIT ?"""
    return [_stored(row) for row in reversed(tx.all(query, step, touched_after, limit))]


def known(tx: Transaction, ids: Sequence[str]) -> set[str]:
    return {row[0] for row in tx.all("SELECT id FROM verdicts WHERE id = ANY(?)", list(ids))}


def said_anew(tx: Transaction, step: str, setup: str, answers: Sequence[tuple[str, Data, float | None]]) -> None:
    """Records what a model says to verdicts' questions under another prompt or model: id, labels and probability."""
    update = "UPDATE verdicts SET said = ?, setup = ?, probability = ?, touched = ? WHERE id = ?"
    touched = last_touched(tx, step) + 1
    tx.many(update, [(exact_json.dumps(said), setup, chance, touched, id) for id, said, chance in answers])


def erase(tx: Transaction, case: str) -> int:
    """Deletes the case's verdicts, and the learners that may have its words. Returns how many verdicts there were."""
    gone = tx.all("DELETE FROM verdicts WHERE case_id = ? RETURNING step, held", case)
    # The new revision keeps a worker that is training on them just now from storing its learner.
    for step in sorted({step for step, _ in gone}):
        again = "ON CONFLICT (step) DO UPDATE SET revision = autonomy.revision + 1"
        tx.insert("autonomy", "step, revision, state", [(step, 1, "{}")], again)
    tx.many("DELETE FROM learners WHERE step = ?", sorted({(step,) for step, held in gone if not held}))
    return len(gone)
