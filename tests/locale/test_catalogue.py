"""The German catalogue fits the source. Where it does not, `make messages` is the first step."""

import ast
import json
import runpy
from dataclasses import astuple
from pathlib import Path
from string import Formatter
from types import SimpleNamespace

import jinja2
import pytest
from jinja2 import nodes

from vorgang.core.i18n import Message, from_fields, in_context, plural, verbatim
from vorgang.locale import translate

tool = SimpleNamespace(**runpy.run_path(str(Path(__file__).parents[2] / "tools" / "messages.py")))


@pytest.fixture(scope="module")
def extracted():
    return tool.extracted()


def forms(text):
    return (text,) if isinstance(text, str) else tuple(text)


def gaps(text):
    return sorted(field[1:] for field in Formatter().parse(text) if field[1] is not None)


def calls(path):
    """The line, the function's name and the arguments of each call. An argument that is no literal is None."""
    source = path.read_text(encoding="utf-8")
    if path.suffix == ".html":
        for call in jinja2.Environment().parse(source).find_all(nodes.Call):
            literals = [one.value if isinstance(one, nodes.Const) else None for one in call.args]
            yield call.lineno, getattr(call.node, "name", ""), literals
        return
    for call in ast.walk(ast.parse(source)):
        if isinstance(call, ast.Call):
            name = getattr(call.func, "id", getattr(call.func, "attr", ""))
            if isinstance(call.func, ast.Call) and getattr(call.func.func, "id", "") == "translator":
                name = "t"
            yield call.lineno, name, [one.value if isinstance(one, ast.Constant) else None for one in call.args]


def test_the_catalogue_has_every_message_and_no_other(extracted):
    catalogue = tool.written()
    assert len(extracted) > 800
    assert {(entry.id, entry.context) for entry in catalogue if entry.id} == extracted
    assert not catalogue.obsolete


def test_every_message_has_its_own_german_with_the_same_gaps():
    same = set()
    for entry in (entry for entry in tool.written() if entry.id):
        assert not entry.fuzzy, entry.id
        for english, german in zip(forms(entry.id), forms(entry.string), strict=True):
            assert german.strip() and gaps(german) == gaps(english), english
            if german == english and any(map(str.isalpha, english)):
                same.add(english)
    assert same == {"Agent", "Editor", "IBAN", "Mail", "Name", "Text"}


def test_the_compiled_catalogue_is_up_to_date():
    assert tool.MO.read_bytes() == tool.compiled(tool.written())


def test_every_message_is_a_literal_that_extraction_finds(extracted):
    missed = []
    for path in tool.sources():
        for line, name, arguments in calls(path):
            first, second, *_ = (*arguments, None, None)
            key = {"in_context": (second, first), "plural": ((first, second), None)}.get(name, (first, None))
            if name in tool.KEYWORDS and key not in extracted:
                missed.append(f"{path}:{line}")
    assert missed == []


@pytest.mark.parametrize(
    ("message", "english", "german"),
    [
        (Message("From") + in_context("source of a value", "From"), "From From", "Von Aus"),
        (plural("1 model call", "{} model calls", 1).of(1), "1 model call", "1 Modellaufruf"),
        (plural("1 model call", "{} model calls", 0).of(0), "0 model calls", "0 Modellaufrufe"),
        (Message("by {}").of(Message(" or ").join(["Inbox", "{0}"])), "by Inbox or {0}", "von Inbox oder {0}"),
        (Message(" or ").join([]), "", ""),
        (verbatim("Inbox") + verbatim("{"), "Inbox {", "Inbox {"),
    ],
)
def test_messages_are_translated_and_their_plain_values_are_not(message, english, german):
    assert str(message) == translate(message, "en") == english
    assert translate(message, "de") == german
    assert {from_fields(*json.loads(json.dumps(astuple(message))))} == {message}
