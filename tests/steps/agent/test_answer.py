from decimal import Decimal

import pytest

from vorgang.core import exact_json
from vorgang.steps.agent.answer import extract


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1}',
        '```json\n{"a": 1}\n```',
        'Sure {as asked}, here it is: {"a": 1} Anything else?',
        '<think>Perhaps {"a": 2}? Or {"a": </think>\n{"a": 1}',
        'Perhaps {"a": 2}.</think>{"a": 1}',
        '{"a": 1}\nOnce more: {"a": 1}',
        '[THINK]{"a": 2}[/THINK]{"a": 1}',
        '<Thinking>{"a": 2}</thinking>```{"a": 1}```<think>or {"a": 3}</think>',
        '<think>{"a": "</think>"} or {"a": 2}</think>{"a": 1}',
        '<|channel|>analysis<|message|>{"a": 2}<|end|><|start|>assistant<|channel|>final<|message|>{"a": 1}',
        '\ufeffHere\'s the "answer" [1]:\n<answer>{"a": 1}</answer>\n- "a": it\'s one',
    ],
)
def test_the_real_answer_is_found(text):
    assert extract(text) == {"a": 1}


def test_tags_inside_a_string_stay():
    assert extract('{"a": "<think>not</think> ok ```"}') == {"a": "<think>not</think> ok ```"}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('{"a": 1', "broken"),
        ('{"outer": {"a": 1}, "b": ', "broken"),
        ('{"a": 1} no, wait: {"a": 2', "broken"),
        ("{'a': 1}", "broken"),
        ('{"a": 1} or {"a": 2}', "2 different"),
        ('{"a": 1} or {"a": true}', "2 different"),
        ('{"a": 1}, "b": 2}', "brackets"),
        ('"outer": {"a": 1}', "brackets"),
        ('[1, {"a": 1}]', "brackets"),
        ('{ // all of it\n outer = {"a": 1},', "broken"),
        ('{"a": 1,}', "broken"),
        ("{'a': '</think>{\"ok\": true} yes'}", "broken"),
        ('<think>{"a": 1}', "inside its thoughts"),
        ('<think>{"a": 1}</think>', "no JSON"),
        ('[{"a": 1}]', "list"),
        ('{"a": NaN}', "a: NaN"),
        ('{"a": 1, "a": 2}', "twice"),
        ('{"a": "\\ud800"}', "surrogate"),
        ('{"a": "\\u0000"}', "NUL"),
        ('{"a": 1e999999999}', "digits"),
        ('{"a": ' + "[" * 5000 + "]" * 5000 + "}", "deeper"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_answer_is_never_guessed_at(text, cause):
    with pytest.raises(exact_json.JsonError, match=cause):
        extract(text)


def test_numbers_keep_every_digit():
    text = '{"a":0.10,"b":12345678901234567890.123456789012345678901}'
    assert exact_json.dumps(exact_json.parse(text)) == text
    assert exact_json.plain(0.1) == Decimal("0.1")


def test_no_beginning_of_an_answer_is_read():
    text = '<think>{"a": 0}</think>```json\n{"a": {"b": [{"c": "} {}"}]}, "d": {}}'
    for length in range(len(text)):
        with pytest.raises(exact_json.JsonError):
            extract(text[:length])
    assert extract(text) == {"a": {"b": [{"c": "} {}"}]}, "d": {}}


@pytest.mark.parametrize("piece", ["[", "{", "[ ", '{"a" 1}', '{"\\', "{ ", "<think>", "{a:'"])
def test_a_megabyte_of_brackets_is_refused(piece):
    with pytest.raises(exact_json.JsonError):
        extract(piece * (1_000_000 // len(piece)))
