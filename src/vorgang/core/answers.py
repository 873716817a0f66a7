"""Finds the JSON object in what a model wrote. It never completes or mends a broken one."""

import re

from vorgang.core import jsontext
from vorgang.core.jsontext import Data, JsonError

_THOUGHT = "think|thinking|reasoning|thought"
_LANDMARK = re.compile(
    rf"""<(?P<opens>{_THOUGHT})>|</(?:{_THOUGHT})>|(?P<json>(?:\[\s*)*\{{\s*(?:["'}}]|\w+\s*:|$))""", re.I
)
_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|[{}\[\]]|</(?:think|thinking|reasoning|thought)>', re.S)


def extract(text: str) -> Data:
    """The one object outside the model's thoughts. Tags inside its strings are left alone."""
    found: list[Data] = []
    broken: JsonError | None = None
    position = 0
    while landmark := _LANDMARK.search(text, position):
        if landmark["json"]:
            try:
                value, position = jsontext.parse_at(text, landmark.start())
                if not isinstance(value, dict):
                    raise JsonError("it is a list, not one object")
                found += [] if value in found else [value]
            except JsonError as error:
                broken, position = error, _past(text, landmark.start())
        elif landmark["opens"]:
            closing = re.compile(f"</{landmark['opens']}>", re.I).search(text, landmark.end())
            if not closing:
                raise JsonError("the answer ends inside its thoughts")
            position = closing.end()
        else:  # some chat templates write the opening tag themselves: all so far was thought
            found, broken, position = [], None, landmark.end()
    if broken:
        raise JsonError(f"the JSON is broken: {broken}")
    if len(found) != 1:
        raise JsonError(f"it has {len(found)} different JSON objects" if found else "it has no JSON object")
    return found[0]


def _past(text: str, start: int) -> int:
    """The end of a broken value, so that an object inside it is not taken for the answer."""
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token[0].startswith("</"):
            return token.start()
        depth += (token[0] in "{[") - (token[0] in "}]")
        if depth == 0:
            return token.end()
    return len(text)
