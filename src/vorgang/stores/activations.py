"""The sets of definitions, and which of them is in force."""

from collections.abc import Mapping, Sequence

from vorgang.core import jsontext
from vorgang.core.editing.edits import Edit, Publication, Version
from vorgang.stores import drafts
from vorgang.stores.rows import micros, moment
from vorgang.stores.transactions import Transaction


def activate(tx: Transaction, definition: str, files: Mapping[str, str]) -> None:
    tx.insert("definitions", "id, files", [(definition, jsontext.dumps(files))], "ON CONFLICT DO NOTHING")
    [(last,)] = tx.all("SELECT coalesce(max(number), 0) FROM activations")
    tx.insert("activations", "number, definition, time", [(last + 1, definition, micros(tx.now))])


def active(tx: Transaction) -> str | None:
    return next((row[0] for row in tx.all("SELECT definition FROM activations ORDER BY number DESC LIMIT 1")), None)


def definition(tx: Transaction, definition: str) -> Mapping[str, str]:
    return dict(jsontext.loads(tx.all("SELECT files FROM definitions WHERE id = ?", definition)[0][0]))


def publish(
    tx: Transaction, definition: str, files: Mapping[str, str], publication: Publication, edits: Sequence[Edit]
) -> None:
    if published(tx, publication.id):
        return
    activate(tx, definition, files)
    [(number,)] = tx.all("SELECT max(number) FROM activations")
    row = (number, publication.id, publication.author, publication.drafter, publication.note)
    tx.insert("publications", "number, id, author, drafter, note", [row])
    # What was typed meanwhile stays a draft, and now begins from the published text.
    texts, own = {edit.file: edit.text for edit in edits}, drafts.draft(tx, publication.drafter)
    drafts.save(tx, publication.drafter, [Edit(e.file, texts[e.file], e.text) for e in own if e.file in texts])


def published(tx: Transaction, id: str) -> bool:
    return bool(tx.all("SELECT 1 FROM publications WHERE id = ?", id))


def versions(tx: Transaction, upto: int, limit: int) -> list[Version]:
    # Two workers that see the same edit may both activate it. That is one version.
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
