"""`examples:` that names a file."""

import pytest

import vorgang
from support.folders import READER, edit, make
from vorgang.editor import files
from vorgang.process.folder import Folder

EXAMPLES = "- given: It cost 12 euros.\n  with: {amount: 12}\n"


@pytest.mark.parametrize("name", ["shown.yaml", "more/für reader.yml"])
async def test_the_file_is_a_part_of_the_version_in_force(tmp_path, opened, name):
    make(tmp_path, reader=f"{READER}\nexamples: {name}  # for the model")
    (tmp_path / "more").mkdir()
    (tmp_path / name).write_text(EXAMPLES)
    process = await opened(tmp_path, {"reader": {}})
    for old, new in (("cost", "was"), ("was", "took")):
        edit(tmp_path / name, old, new)
        await process.submit("Asked", {"text": "a"})
        await process.run(until_idle=True)
        assert f"It {new} 12" in process.model.requests[-1].messages[1]["content"]
    assert len({event.definition for event in await process.log()}) == 2
    assert files.read(tmp_path).files == Folder(tmp_path).files()


@pytest.mark.parametrize(
    ("name", "text", "place", "said"),
    [
        ("missing.yaml", None, ("reader.md", 4), 'no file "missing.yaml"'),
        ("../outside.yaml", EXAMPLES, ("reader.md", 4), "file in this folder"),
        ("vorgang.yaml", None, ("reader.md", 4), "file in this folder"),
        ("bad.yaml", f"{EXAMPLES}- given: x\n  with: {{amount: many}}\n", ("bad.yaml", 3), "wrong answer"),
    ],
)
def test_a_mistake_names_its_file_and_line(tmp_path, name, text, place, said):
    folder = make(tmp_path / "process", reader=f"{READER}\nexamples: {name}")
    if text:
        (folder / name).write_text(text)
    [problem] = vorgang.check(folder)
    assert (problem.file, problem.line) == place and said in problem.message
