from datetime import date
from decimal import Decimal

import pytest

from vorgang.core.settings import Settings
from vorgang.core.steps import Process
from vorgang.editor import draft, publish
from vorgang.editor.edits import Edit, Publication
from vorgang.process.replacing import Replacement
from vorgang.stores import definitions, open_store
from vorgang.stores.definitions import Source


@pytest.fixture
async def store(tmp_path, place, clock):
    yield (store := open_store(tmp_path, Settings(store=place), clock))
    await store.close()


async def test_a_publication_ends_its_draft_once_and_joins_the_versions_from_disk(store, clock):
    edits = [Edit("a.md", "1", "2"), Edit("b.md", None, ""), Edit("c.md", "3", None)]
    await store.write(draft.store_edits, "ä", edits)
    await store.write(draft.store_edits, "other", edits[:1])
    assert await store.read(draft.draft, "ä") == edits and await store.read(draft.authors) == {
        "other": clock.now(),
        "ä": clock.now(),
    }
    for _ in range(2):  # two workers
        await store.activate("one", {"a.md": "1"})
    await store.write(draft.store_edits, "ä", [Edit("a.md", "1", "typed meanwhile")])
    publication = Publication(id="p", author="admin", drafter="ä", note="Why")
    two, source = (
        Process(id="two", files={"a.md": "2"}, declared={}, steps={}),
        Source(host="h", folder="/f", store=None),
    )
    replacement = Replacement(process=two, source=source, after=2, removes=[], to_tell=[])
    for _ in range(2):  # an answer was lost
        await store.write(publish.record_publication, replacement, publication, edits)
    assert (
        await store.active() == "two"
        and await store.read(definitions.published, "p")
        and not await store.read(definitions.published, "q")
    )
    assert (
        await store.read(draft.draft, "ä") == [Edit("a.md", "2", "typed meanwhile")]
        and await store.read(draft.draft, "other") == edits[:1]
    )
    versions = [(v.number, v.former, v.definition, v.publication) for v in await store.read(publish.versions, 2**62, 9)]
    assert versions == [(3, "one", "two", publication), (1, None, "one", None)]
    assert [version.number for version in await store.read(publish.versions, 2, 9)] == [1]

    await store.write(draft.spend, day := date(2026, 3, 5), 1, Decimal("0.25"))
    assert await store.write(draft.spend, day, 1, Decimal("0.5")) == (2, Decimal("0.75"))
    assert await store.write(draft.spend, date(2026, 3, 6), 0, Decimal(0)) == (0, 0)
