"""How sure a model was of its choices and booleans, from the probabilities of its tokens.

Some servers report these before the schema has ruled tokens out, and some after. Only the tokens that lead to an
allowed choice are compared, so both give the same figure.
"""

import math
import re
from collections.abc import Iterator
from itertools import accumulate

from vorgang.core.exact_json import Data, Json, dumps

ALTERNATIVES = 20  # for each token; the most that providers give


def _choices(schema: Json) -> Iterator[tuple[str, Json]]:
    """Yields each choice of each field, at any depth, with the field's name."""
    if isinstance(schema, list):
        for entry in schema:
            yield from _choices(entry)
    elif isinstance(schema, dict):
        for name, field in schema.get("properties", {}).items():
            if isinstance(field, dict):
                types = field.get("type", "")
                values = field.get("enum") or ([True, False] if "boolean" in types else [])
                yield from ((name, value) for value in (*values, *([None] if values and "null" in types else [])))
                yield from _choices(field)
        for key in ("items", "anyOf", "oneOf", "allOf"):
            yield from _choices(schema.get(key))


def _spelling(token: Data) -> bytes:
    return bytes(token["bytes"]) if token.get("bytes") else str(token["token"]).encode(errors="replace")


def _share(token: Data, lead: bytes, typed: bytes, chosen: bytes, allowed: set[bytes]) -> float:
    """Of the tokens here that lead to an allowed choice, the share that leads to the chosen one.

    The token may begin with `lead`, before the choice, or else go on with the choice after `typed`.
    """
    weights = {_spelling(other): math.exp(other["logprob"]) for other in (*token.get("top_logprobs", []), token)}
    own = everything = 0.0
    for spelling, weight in weights.items():
        if spelling.startswith(lead) and (begun := typed + spelling[len(lead) :]):
            fitting = {choice for choice in allowed if choice.startswith(begun) or begun.startswith(choice)}
            everything += weight * bool(fitting)
            own += weight * (chosen in fitting)
    # With no rival in the list, nothing says that the others had no chance. The token's own probability does.
    return own / everything if len(weights) > 1 and everything else own


def of_choices(tokens: list[Data] | None, schema: Data) -> float | None:
    """Returns the probability of all the answer's choices together, or None if it has none or no tokens are given.

    `tokens` have the form of `logprobs.content` in a chat completion.
    """
    allowed: dict[str, set[bytes]] = {}
    for name, value in _choices(schema):
        allowed.setdefault(name, set()).add(dumps(value).encode())
    spellings = [_spelling(token) for token in tokens or ()]
    text, starts = b"".join(spellings), [0, *accumulate(map(len, spellings))]
    shares = []
    for name, choices in allowed.items():
        either = b"|".join(map(re.escape, sorted(choices, key=len, reverse=True)))
        for found in re.finditer(rb"%s\s*:\s*(%s)" % (re.escape(dumps(name).encode()), either), text):
            begin, end = found.span(1)
            for token, start, stop in zip(tokens or (), starts, starts[1:], strict=False):
                if stop > begin and start < end:
                    shares.append(_share(token, text[start:begin], text[begin:start], found[1], choices))
    return min(math.prod(shares), 1.0) if shares else None
