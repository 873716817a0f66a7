"""The probability of an answer's choices, from made-up tokens."""

import math

import pytest

from support.folders import last
from support.providers import THINKER
from support.servers import completion
from vorgang.models.probability import of_choices

SCHEMA = {
    "properties": {
        "art": {"enum": ["own car", "own home", "Gebäude"]},
        "eilig": {"type": ["boolean", "null"]},
        "text": {"type": "string"},
    }
}


def token(text, chance=1.0, rivals=None):
    def entry(spelling, share):
        return {
            "token": "?",
            "bytes": list(spelling if isinstance(spelling, bytes) else spelling.encode()),
            "logprob": math.log(share),
        }

    return entry(text, chance) | {"top_logprobs": [entry(*pair) for pair in {text: chance, **(rivals or {})}.items()]}


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        (
            [
                token('{"art":'),
                token(' "', 0.1, {"\n": 0.9}),
                token("own", 0.3, {"Geb": 0.1, "no": 0.6}),
                token(' car"}', 0.4, {" home": 0.4}),
            ],
            0.375,
        ),
        (
            [
                token('{"eilig":'),
                token(" true", 0.2, {" false": 0.1, " null": 0.1, " tr": 0.1, ' "': 0.5}),
                token("}", 0.01),
            ],
            0.6,
        ),
        (
            [
                token('{"art": "'),
                token(b"Geb\xc3", 0.6, {"own": 0.2}),
                token(b'\xa4ude", "eilig": '),
                token("false", 0.5, {"true": 0.5}),
            ],
            0.375,
        ),
        ([token('{"eilig": '), token("true", 0.7)], 0.7),
        ([token('{"text": "\\"eilig\\": '), token("true", 0.7), token('"}')], None),
        (None, None),
    ],
    ids=["only allowed rivals count", "two spellings", "two fields", "no rivals given", "prose", "no tokens"],
)
def test_the_choices_are_weighed_against_the_other_allowed_ones(tokens, expected):
    assert of_choices(tokens, SCHEMA) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("provider", "model", "supervised", "wanted"),
    [
        ("vllm", "", True, True),
        ("vllm", "", False, False),
        ("vllm", "probabilities: false", True, False),
        ("openai", f"model: {THINKER}", True, False),
        ("openai", f"model: {THINKER}, effort: none", True, True),
    ],
)
async def test_a_provider_that_gives_them_is_asked_for_a_supervised_agents_score(
    asked, provider, model, supervised, wanted
):
    status, body = completion({"eilig": True})
    body["choices"][0]["logprobs"] = {"content": [token('{"eilig": '), token("true", 0.6, {"false": 0.2}), token("}")]}
    events = "Asked: {from: outside, fields: {text: text}}\nRead: {fields: {eilig: boolean}}"
    reader = "listens: Asked\nwrites: Read" + "\nsupervision: clerks" * supervised
    process = await asked(provider, (status, body), model=model, events=events, reader=reader)
    assert ("logprobs" in process.server.seen[0].json) == wanted
    if supervised:
        assert (await last(process, "vorgang.proposed")).notes["answer"]["score"] == 0.75 * wanted
