"""The one rule for case ids, keys and names that come from outside."""

import unicodedata

from vorgang.core.errors import VorgangError, shorten


def identifier(value: object, what: str) -> str:
    """Returns the value as trimmed NFC text, or raises. `what` names it in the message."""
    text = str(value) if type(value) is int else value
    if not isinstance(text, str) or not text.strip() or len(text) > 200 or not text.strip().isprintable():
        raise VorgangError(f"{what} must be text of 1 to 200 printable characters, not {shorten(repr(value), 60)}.")
    return unicodedata.normalize("NFC", text.strip())
