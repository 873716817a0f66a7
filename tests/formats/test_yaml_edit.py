import random
from copy import deepcopy
from pathlib import Path

import pytest

import vorgang
from vorgang.core.errors import VorgangError
from vorgang.editor.merge import merged
from vorgang.formats.yaml_edit import rewritten, value_of
from vorgang.process.step_file import HEADER

EXAMPLES = Path(vorgang.__file__).parent / "examples"
TEXTS = {
    str(path.relative_to(EXAMPLES)): found[2] if (found := HEADER.match(text := path.read_text())) else text
    for path in sorted(EXAMPLES.glob("*/*"))
    if path.name == "events.yaml" or (path.suffix == ".md" and path.name != "README.md")
}
AWKWARD = [
    "a: b",
    "# x",
    "- 1",
    "x, y",
    "{{ a }}",
    "null",
    "zwei\nZeilen",
    'it\'s "so"',
    "ü ",
    "---",
    "a #b",
    "[",
    "\u2028",
]


def places(value, path=()):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield (*path, key)
        yield from places(value[key], (*path, key))


@pytest.mark.parametrize("name", TEXTS)
def test_any_change_gives_that_value_and_leaves_the_other_keys_lines_alone(name):
    chance, text = random.Random(name), TEXTS[name]
    old = value_of(text)
    assert rewritten(text, deepcopy(old)) is text
    for _ in range(3 if name.endswith(".md") else 6):
        new = holder = deepcopy(old)
        *above, last = path = chance.choice(list(places(old)))
        for key in above:
            holder = holder[key]
        value = chance.choice(
            [*AWKWARD, chance.sample(AWKWARD, 2), {"k": chance.choice(AWKWARD)}, [{"a": "1", "b": None}]]
        )
        match chance.choice(["set", "remove", "add"]):
            case "set":
                holder[last] = value
            case "remove" if len(holder) > 1:
                del holder[last]
            case _:
                holder.insert(last, value) if isinstance(holder, list) else holder.update(neu=value)
        result = rewritten(text, new)
        assert value_of(result) == new
        owner, kept = None, []
        for line in text.split("\n"):
            owner = line.partition(":")[0] if line[:1] not in " #" else owner
            kept += [line] * (owner != path[0] and bool(line))
        left = iter(result.split("\n"))
        assert all(line in left for line in kept), (path, result)


@pytest.mark.parametrize(
    ("text", "new", "expected"),
    [
        ("a: 1   # why\nb: 2\n", {"a": "3", "b": "2"}, "a: 3   # why\nb: 2\n"),
        ("a: 1 # why\n", {"a": "x\ny"}, "a: |- # why\n  x\n  y\n"),
        ("a: # why\n  b: 1\n", {"c": {"b": "1"}}, "c: # why\n  b: 1\n"),
        ("a: [x,  'y']\n", {"a": ["x", "y", "z"]}, "a: [x,  'y', z]\n"),
        ("a:\n  - x # one\n  - y # two\n", {"a": ["y", "x"]}, "a:\n  - y # two\n  - x # one\n"),
        ("a:\n  - when: x\n    writes: y\n", {"a": [{"writes": "y"}]}, "a:\n  - writes: y\n"),
        ("A:\n\nB:\n", {"A": None, "B": None, "C": {"final": "true"}}, "A:\n\nB:\n\nC:\n  final: true\n"),
    ],
)
def test_comments_quotes_and_spacing_stay(text, new, expected):
    assert rewritten(text, new) == expected


def test_a_change_behind_an_alias_is_refused_and_does_not_change_the_other_place():
    with pytest.raises(VorgangError, match="a form cannot change"):
        rewritten("a: &same {x: 1}\nb: *same\n", {"a": {"x": "1"}, "b": {"x": "2"}})


@pytest.mark.parametrize(
    ("ours", "theirs", "both"),
    [
        ("Abc", "aBc", "ABc"),
        ("Abc", "Abc", "Abc"),
        ("xabc", "abcy", "xabcy"),
        ("Abc", "Zbc", None),
        ("abcx", "abcy", None),
    ],
)
def test_edits_of_different_lines_merge_and_those_of_the_same_clash(ours, theirs, both):
    def lines(letters):
        return letters and "".join(f"{letter}\n" for letter in letters)

    assert merged(lines("abc"), lines(ours), lines(theirs)) == lines(both)
