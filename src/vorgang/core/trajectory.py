"""A trajectory is the list of what a run did. This says which of it is content, and what retention leaves."""

from collections.abc import Iterable

from vorgang.core.exact_json import Data

CONTENT = ("request", "result", "answer", "detail", "errors", "call", "calls")


def expired(trail: Iterable[Data]) -> list[Data]:
    """What happened stays, since `whatif` rests on it. What was said goes, and leaves a mark."""
    return [
        {key: value for key, value in entry.items() if key not in CONTENT}
        | ({} if entry.keys().isdisjoint(CONTENT) else {"expired": True})
        for entry in trail
    ]
