"""Who published which version."""

from collections.abc import Mapping, Sequence

from vorgang.core.editing.edits import Edit, Publication, Version
from vorgang.ports import Transaction
from vorgang.stores import drafts
from vorgang.stores.definitions import activate, published
from vorgang.stores.rows import moment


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
