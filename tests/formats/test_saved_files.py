"""YAML and JSON as people save them: the right value, or a message with the cause."""

from dataclasses import replace

import pytest

import vorgang
from support.folders import EVENTS, READER, make
from vorgang.bench import case_files
from vorgang.cli import options
from vorgang.formats import yaml
from vorgang.intake import submit
from vorgang.process import loading
from vorgang.process.folder import Folder


def test_a_merge_key_fills_in_what_is_not_set():
    text = "a: &a {p: 1, q: 1}\nb: &b {p: 2, r: 2}\nc: {q: 3, <<: [*a, *b]}\nd: {'<<': *a}\ne: !!str 12"
    data = yaml.parse(text, "f").json()
    assert (data["c"], data["d"], data["e"]) == ({"p": 1, "q": 3, "r": 2}, {"<<": {"p": 1, "q": 1}}, "12")


MERGES = "k0: &k0 {a: 1}\n" + "".join(f"k{n + 1}: &k{n + 1} {{<<: [{f'*k{n}, ' * 9}]}}\n" for n in range(12))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a: 1\nb: &b {c: *b}", "f:2  This value contains itself"),
        ("a: &a {<<: *a}", "f:1  This value contains itself"),
        (MERGES, "counting each use of an alias"),
        (f"a: &a {'x' * 20_000}\nb: [{'*a, ' * 1000}]", "counting each use of an alias"),
        ("a: " + "[" * 41 + "]" * 41, "deeper than 40 levels"),
        ("a: {<<: 1}", '"<<" must be made of "key: value" pairs'),
        ("a: 1\nb:\xa02\nc: 3", "f:2  This line has a no-break space"),
        ("```yaml\na: 1\n```", "Remove the lines with ```"),
        ("a: 1\n---\nb: 2", 'f:2  .* Remove this "---"'),
        ('a: "\\U99999999"', "names no character"),
        ("%YAML 1.3\n---\na: 1", "no known version"),
    ],
    ids=lambda value: ascii(value[:20]),
)
def test_bad_yaml_is_refused_with_its_cause(text, message):
    with pytest.raises(vorgang.VorgangError, match=message):
        yaml.parse(text, "f")


def test_indenting_with_no_break_spaces_does_not_move_a_key_up(tmp_path):
    events = "Asked: {from: outside}\nRead:\n\xa0\xa0description:"
    assert "events.yaml:3  This line has a no-break space" in str(vorgang.check(make(tmp_path, events))[0])
    assert "Read" in loading.load({"events.yaml": events}).types  # a store may hold such a set
    make(tmp_path, reader=f"{READER}\nlimits:\n\xa0\xa0name: x")
    assert "reader.md:5  This line has a no-break space" in str(vorgang.check(tmp_path)[0])
    make(tmp_path, reader=f"{READER}\nwith:\n  note: |\n    a\n    \xa0\xa0Betrag: 5")
    assert not [problem for problem in vorgang.check(tmp_path) if not problem.warning]


def test_settings_that_notepad_has_saved_are_not_passed_over(tmp_path):
    (make(tmp_path) / "vorgang.yaml.txt").write_text("language: en")
    with pytest.raises(vorgang.VorgangError, match=r"Rename this file to vorgang\.yaml"):
        Folder(tmp_path).settings()


def test_bench_cases_count_whatever_the_case_of_their_ending(tmp_path):
    (make(tmp_path, reader=READER) / "cases").mkdir()
    for name in ("a.yaml", "b.YAML"):
        (tmp_path / "cases" / name).write_text(f"name: {name}\ngiven: {{Asked: {{text: x}}}}\nexpect: Read")
    (tmp_path / "cases/._a.yaml").write_bytes(b"\0\5\x16\7")
    cases, _ = case_files.read(tmp_path, loading.load(Folder(tmp_path).files()), Folder(tmp_path).settings())
    assert [case.name for case in cases] == ["a.yaml", "b.YAML"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "It is empty"),
        ('```json\n{"a": 1}\n```', "Remove the lines"),
        ('// note\n{"a": 1}', "no comments"),
        ('{"a": "//#", }', "Remove the comma"),
        ("{“a”: 1}", "straight double quotes"),
        (" " * 101 + "{}", "larger than"),
    ],
)
def test_a_data_file_is_refused_with_its_cause(tmp_path, monkeypatch, text, message):
    monkeypatch.setattr(options, "MAX_JSON", 100)
    (tmp_path / "data.json").write_text(text)
    with pytest.raises(vorgang.VorgangError, match=message):
        options.json_option(f"@{tmp_path}/data.json", "--data")


async def test_a_repeat_stays_one_although_its_file_is_described_otherwise(tmp_path, opened):
    process = await opened(make(tmp_path, EVENTS.replace("email: optional email", "paper: file")))
    (paper := tmp_path / "a?.txt").write_text("Hello")
    first = await process.submit("Asked", {"text": "x", "paper": paper})
    assert (first.data["paper"]["name"], first.data["paper"]["type"]) == ("a_.txt", "text/plain")
    entry = submit.Entry(type="Asked", data=first.data)
    older = replace(first, data={"text": "x", "paper": {**first.data["paper"], "type": "application/octet-stream"}})
    assert submit._repeated(entry, older) is older
    with pytest.raises(vorgang.VorgangError, match="different content"):
        submit._repeated(entry, replace(older, data={"text": "x", "paper": {**older.data["paper"], "sha256": ""}}))
