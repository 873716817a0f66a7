"""A trajectory is the list of what a run did. This says which of it is content, and what retention leaves."""

from collections.abc import Iterable

from vorgang.core.exact_json import Data

CONTENT = ("request", "result", "answer", "detail", "errors", "call", "calls")


def expired(trajectory: Iterable[Data]) -> list[Data]:
    """Returns the trajectory without its content, marked where some went. The rest stays, since `whatif` needs it."""
    return [
        {key: value for key, value in entry.items() if key not in CONTENT}
        | ({} if entry.keys().isdisjoint(CONTENT) else {"expired": True})
        for entry in trajectory
    ]
