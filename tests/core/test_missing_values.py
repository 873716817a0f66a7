"""Every operator, test and filter on a value that is missing, null, unreadable or of the wrong type."""

from decimal import Decimal

import pytest

from vorgang.core import templates
from vorgang.core.settings import Settings
from vorgang.core.template_filters import SETTINGS
from vorgang.core.templates import ExpressionError, UnreadableReply, result_in_scope

FAILS = object()
ARGUMENTS = {
    **dict.fromkeys(
        [
            "==",
            "!=",
            "<",
            "<=",
            ">",
            ">=",
            "eq",
            "equalto",
            "ne",
            "lt",
            "lessthan",
            "le",
            "gt",
            "greaterthan",
            "ge",
            "divisibleby",
        ],
        "(1)",
    ),
    "in": "([1, none])",
    "sameas": "(none)",
    "mentioning": "('a')",
    "replace": "('a', 'b')",
    "find": "('#')",
    "map": "('upper')",
    "selectattr": "('a')",
    "rejectattr": "('a')",
}
FORMS = [
    *(
        f"X {sign} 1"
        for sign in ["==", "!=", "<", "<=", ">", ">=", "+", "-", "*", "/", "//", "%", "**", "~", "and", "or"]
    ),
    *(f"1 {sign} X" for sign in ("==", "!=", "<", "+", "*", "~", "and", "in", "not in")),
    *("not X", "-X", "X in [1]", "X not in [1]", "X == none", "none != X", "1 if X else 2", "X[0]", "X.a", "[X]"),
    *("'%s' % X", "'{}'.format(X)", "'a' | replace('a', X)", "[X] | join", "[X] | reject('none') | list"),
    *(
        f"X is {name}{ARGUMENTS.get(name, '')}"
        for name in templates.TESTS
        if name.isidentifier() and "defined" not in name
    ),
    *(f"X | {name}{ARGUMENTS.get(name, '')}" for name in templates.FILTERS),
]


def value(form, result):
    try:
        scope = {"result": result_in_scope(result), SETTINGS: Settings()}
        return templates.template(f"{{{{ {form} }}}}", "a.md", 1).value(scope)
    except ExpressionError:
        return FAILS


def reply(json, **more):
    return {"status": 200, "json": json, "text": "", **more}


@pytest.mark.parametrize("form", FORMS)
def test_a_missing_value_is_null_or_an_error(form):
    null = value(form.replace("X", "result.json.key"), reply({"key": None}))
    assert not isinstance(null, str) or "None" not in null
    assert value(form.replace("X", "result.json.key"), reply({})) in (null, FAILS)
    assert value(form.replace("X", "result.json.group.key"), reply({"group": None})) in (null, FAILS)


@pytest.mark.parametrize("form", [*FORMS, "X is defined", "X is undefined"])
def test_nothing_passes_over_what_could_not_be_read_or_was_withheld(form):
    for place in ("result.json", "result.json.key"):
        assert value(form.replace("X", place), reply(None, unreadable={"json": "it is HTML"})) is FAILS
    assert value(form.replace("X", "result.json.key"), reply({"key": "?"}, withheld=[["json", "key"]])) is FAILS


@pytest.mark.parametrize("wrong", ["viel", [1], {"a": 1}])
@pytest.mark.parametrize("form", ["X > 1", "1 <= X", "X - 1", "X * 2", "X / 2", "X | round", "X | money", "X | int"])
def test_a_calculation_on_another_type_is_an_error(form, wrong):
    assert value(form.replace("X", "result.json"), reply(wrong)) is FAILS


def test_a_reply_can_still_be_asked_what_it_has():
    assert value("result.json.key is none", reply({})) is True
    assert value("[result.json.a is defined, result.json.b is defined]", reply({"a": None})) == [True, False]
    assert value("result.status", reply(None, unreadable={"json": "it is HTML"})) == 200
    assert value("result.json.a", reply({"a": 1, "b": "?"}, withheld=[["json", "b"]])) == 1
    assert value("result.json", reply({"a": 1, "b": "?"}, withheld=[["json", "b"]])) is FAILS


def test_the_error_names_why_the_reply_cannot_be_read():
    scope = {"result": result_in_scope(reply(None, unreadable={"json": "it is HTML"}))}
    with pytest.raises(UnreadableReply, match=r"a\.md:1 .* it is HTML"):
        templates.condition("result.json.blocked | default(false)", "a.md", 1).holds(scope)


@pytest.mark.parametrize(
    ("form", "amount", "spelled"),
    [("money('KWD')", "12.345", "KWD12.345"), ("money('JPY')", "1234.5", "¥1,235"), ("money", "-0.001", "0.00")],
)
def test_money_has_the_places_of_its_currency(form, amount, spelled):
    assert value(f"result.json | {form}", reply(Decimal(amount))) == spelled
