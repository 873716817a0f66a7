"""Several files change as one, whenever the writer dies."""

import pytest

from support.folders import READER, make, step
from vorgang.editor import files, publish
from vorgang.editor.edits import Publication
from vorgang.process import journal, loading, replacing
from vorgang.process.folder import Folder


def half_written(folder, monkeypatch, writes):
    """A journal whose writer has died after this many files, the journal being the first."""
    old, put, done = (folder / "a.md").read_bytes(), journal._put, []
    changes = {"a.md": (old, old + b"More.\n"), "b.md": (None, step(READER).encode()), "c.md": (old, None)}

    def dying(*arguments):
        if len(done) == writes:
            raise SystemExit
        done.append(put(*arguments))
        return done[-1]

    with monkeypatch.context() as patch:
        patch.setattr(journal, "_put", dying)
        try:
            journal.Journal(folder, "p", changes).write()
        except SystemExit:
            assert writes < 4


async def in_force(process):
    context = await process._context()
    await context.definitions.activate()
    return (await context.definitions.newest()).files


@pytest.mark.parametrize("writes", [1, 2, 3, 4])
async def test_a_publication_that_the_store_does_not_know_is_taken_back(tmp_path, opened, monkeypatch, writes):
    before = Folder(make(tmp_path, a=READER, c=READER)).files()
    half_written(tmp_path, monkeypatch, writes)
    assert await in_force(await opened(tmp_path)) == before == Folder(tmp_path).files()
    assert not journal.is_open(tmp_path)


async def test_a_publication_that_the_store_knows_stays(tmp_path, opened, monkeypatch):
    process = await opened(make(tmp_path, a=READER, c=READER))
    half_written(tmp_path, monkeypatch, 4)
    after = loading.load(Folder(tmp_path).files())
    replacement = await replacing.plan(process._store, None, after, process._copy.source())
    await process._store.write(
        publish.record_publication, replacement, Publication(id="p", author="a", drafter="a", note="n"), []
    )
    assert await in_force(process) == after.files == Folder(tmp_path).files() and "b.md" in after.files
    assert not journal.is_open(tmp_path)


async def test_a_worker_neither_takes_up_nor_takes_back_what_is_being_written(tmp_path, opened, monkeypatch):
    process = await opened(make(tmp_path, a=READER, c=READER))
    before, definitions = await in_force(process), (await process._context()).definitions
    with journal.locked(tmp_path):
        half_written(tmp_path, monkeypatch, 2)
        await definitions.refresh()
        assert (await definitions.newest()).files == before != Folder(tmp_path).files()
    (tmp_path / "a.md").write_text(edited := step(READER, "Edited after the crash."))
    assert await in_force(process) == {**before, "a.md": edited}


@pytest.mark.parametrize(
    ("old", "text", "new"),
    [
        (b"a\r\nb\r\n", "ä\nc\n", "ä\r\nc\r\n".encode()),
        (b"\xef\xbb\xbfa\n", "ä\n", "ä\n".encode("utf-8-sig")),
        (b"\xe4\r\n", "„ö“\n", "„ö“\r\n".encode("cp1252")),
        (b"\xe4\n", "ä → ö\n", "ä → ö\n".encode("utf-8-sig")),
        (b"\xe4\n", "Ã¤\n", "Ã¤\n".encode("utf-8-sig")),
        ("a\r\n".encode("utf-16"), "ä\n", "ä\r\n".encode("utf-16")),
    ],
)
def test_a_file_keeps_its_encoding_and_line_ends_if_the_text_allows(tmp_path, old, text, new):
    (tmp_path / "a.md").write_bytes(old)
    assert files.read(tmp_path).encoded("a.md", text) == new
