"""Finds the JSON object in what a model wrote. It never completes or mends a broken one."""

import re

from vorgang.core import exact_json
from vorgang.core.exact_json import Data, Json, JsonError

_TAGS = ("think", "thinking", "thought", "reasoning", "reflection", "scratchpad", "seed:think")
_THOUGHTS = {
    **{f"<{tag}>": f"</{tag}>" for tag in _TAGS},
    "[think]": "[/think]",
    "◁think▷": "◁/think▷",
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|channel|>analysis": "<|channel|>final",
}
_OPENS, _CLOSES = ("|".join(map(re.escape, marks)) for marks in (_THOUGHTS, _THOUGHTS.values()))
_LANDMARK = re.compile(
    rf"""(?P<opens>{_OPENS})|{_CLOSES}|(?P<json>(?:\[\s{{0,80}})?\{{\s*+(?:["'“„}}]|/[/*]|\w++\s*+:|$))""", re.I | re.A
)
_TOKEN = re.compile(
    rf"""(?:"(?:[^"\\]|\\.)*+"?|(?<=[\s:,{{\[])'[^'\n]*+')|(?P<closes>{_CLOSES})|[{{}}\[\]]""", re.S | re.I
)
# What stands beside an object that is only a piece of a larger one.
_GOES_ON = re.compile(r'\s*+(?:[}\]]|,\s*+"[^"\n]{0,200}"\s*+:)')
_AFTER_A_KEY = re.compile(r'"\s{0,8}:\s{0,8}$')


def extract(text: str) -> Data:
    """The one object outside the model's thoughts. Tags inside its strings are left alone."""
    starts: list[int] = []
    position = 0
    while landmark := _LANDMARK.search(text, position):
        if landmark["json"]:
            starts.append(landmark.start())
            position = _past(text, landmark.start())
        elif landmark["opens"]:
            closes = re.compile(re.escape(_THOUGHTS[landmark["opens"].lower()]), re.I)
            if not (closing := closes.search(text, landmark.end())):
                raise JsonError("the answer ends inside its thoughts")
            position = closing.end()
        else:  # some chat templates write the opening tag themselves: all so far was thought
            starts, position = [], landmark.end()
    if len(starts) == 1:
        return _object_at(text, starts[0])
    found = {exact_json.dumps(_sorted(value)): value for value in (_object_at(text, start) for start in starts)}
    if len(found) != 1:
        raise JsonError(f"it has {len(found)} different JSON objects" if found else "it has no JSON object")
    return next(iter(found.values()))


def _object_at(text: str, start: int) -> Data:
    try:
        value, end = exact_json.parse_at(text, start)
    except JsonError as error:
        raise JsonError(f"the JSON is broken: {error}") from None
    if not isinstance(value, dict):
        raise JsonError("the JSON is broken: it is a list, not one object")
    if _GOES_ON.match(text, end) or _AFTER_A_KEY.search(text[max(0, start - 20) : start]):
        raise JsonError("the JSON is broken: its brackets do not match")
    return value


def _sorted(value: Json) -> Json:
    """For comparing by spelling, since to Python 1 and true are equal."""
    if isinstance(value, dict):
        return {key: _sorted(value[key]) for key in sorted(value)}
    return [_sorted(entry) for entry in value] if isinstance(value, list) else value


def _past(text: str, start: int) -> int:
    """The end of a value, whole or broken, so that an object inside it is not taken for the answer."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token["closes"]:
            return token.start()
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
        if depth == 0:
            return token.end()
    return len(text)
