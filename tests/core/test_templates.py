from decimal import Decimal

import pytest

from vorgang.core.errors import VorgangError
from vorgang.core.settings import Settings
from vorgang.core.template_filters import SETTINGS
from vorgang.core.templates import ExpressionError, condition, template

EVENT = {"sum": Decimal("1200.505"), "none": None, "items": ["a", "b"], "day": "2026-03-04", "text": "{{ 7 * 7 }}"}


def value(source, language="de"):
    return template(source, "step.md", 3).value({"event": EVENT, SETTINGS: Settings(language=language)})


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("{{ 0.1 + 0.2 }}", Decimal("0.3")),
        ("{{ 1 / 4 }}", Decimal("0.25")),
        ("{{ event.sum * 2 }}", Decimal("2401.01")),
        ("{{ event.sum | round(2) }}", Decimal("1200.51")),
        ("{{ event.items }}", ["a", "b"]),
        ("{{ event.items | map('upper') }}", ["A", "B"]),
        ("{{ event.none }}", None),
        ("{{ event.none | default('–') }}", "–"),
        ("Fehlt: {{ event.items }}", "Fehlt: a, b"),
        ("{{ event.sum | money }} am {{ event.day | date }}", "1.200,51 am 04.03.2026"),
        ("> {{ event.text }}", "> {{ 7 * 7 }}"),
        ("{% for x in event.items %}{{ loop.index }}{{ x }}{% endfor %}", "1a2b"),
        ("a{{ '!' if event.none }}", "a"),
    ],
)
def test_a_template_gives_the_exact_value(source, expected):
    assert value(source) == expected


@pytest.mark.parametrize("text", ["1e999999999", "NaN", "Infinity"])
def test_a_text_that_is_no_storable_number_fails_at_once(text):
    with pytest.raises(ExpressionError, match=r"digits|not a JSON number"):
        value(f"{{{{ '{text}' | int }}}}")


def test_no_template_reaches_the_settings():
    with pytest.raises(ExpressionError, match="undefined"):
        value("{% if false %}{% set _settings = 1 %}{% endif %}{{ _settings.language }}")


def test_money_and_dates_follow_the_language():
    assert value("{{ event.sum | money('EUR') }}, {{ event.day | date }}", "en") == "€1,200.51, Mar 4, 2026"


@pytest.mark.parametrize(
    "source",
    [
        "Sum: {{ event.none }}",
        "{{ 'Sum: ' ~ event.none }}",
        "{{ event.none | upper }}",
        "{{ [event.none] | join }}",
        "{{ event.none > 5 }}",
        "{{ event.missing }}",
        "{{ [event.missing] }}",
        "{{ event.text | int }}",
        "{{ '1.200' | money }}",
        "{{ 1 / 0 }}",
        "{{ 'a' * 1000 }}",
        "{{ event.text.__class__ }}",
        "{{ event.items.append(1) }}",
    ],
)
def test_a_mistake_is_an_error_with_its_place(source):
    with pytest.raises(ExpressionError, match=r"^step\.md:3"):
        value(source)


@pytest.mark.parametrize("source", ["event.sum < 5", "{{ event.sum < 5 }}"])
def test_braces_round_a_condition_do_not_make_it_true(source):
    assert not condition(source, "step.md", 3).holds({"event": EVENT})


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("event.sum > 5.000", "two ways"),
        ("event.sum > 1,5", "point"),
        ("event.sum }} {{ 1", "not one condition"),
        ("event.sum | mony", 'Did you mean "money"'),
        ("event.sum = 5", "Cannot read"),
    ],
)
def test_a_doubtful_condition_is_refused(source, cause):
    with pytest.raises(VorgangError, match=cause):
        condition(source, "step.md", 3)
