"""How much a mail may hold. Each limit bounds the time or the memory that reading one takes."""

from collections import Counter

from vorgang.core.errors import VorgangError

MAX_MAIL = 50_000_000  # bytes; encoding makes 25 MB of attachments about 35 MB
MAX_HEADERS = 500_000  # bytes, of one part
MAX_PARTS = 1000
MAX_DEPTH = 30
MAX_ATTACHMENTS = 200
MAX_HTML = 5_000_000  # characters, without embedded pictures
MAX_TAGS = 200_000
MAX_TEXT = 900_000  # bytes; escaped as JSON, it still fits into an event
MAX_LINES = 50_000

_LIMITS = {
    "parts": MAX_PARTS,
    "attachments": MAX_ATTACHMENTS,
    "bytes of headers": 4 * MAX_HEADERS,
    "bytes in nested parts": 8 * MAX_MAIL,
    "characters of HTML": MAX_HTML,
    "HTML tags": MAX_TAGS,
    "characters of plain text": 2 * MAX_TEXT,
    "lines of text": MAX_LINES,
    "bytes of text": MAX_TEXT,
}


def too_much(limit: int, what: str) -> VorgangError:
    return VorgangError(f"The mail has more than {limit:,} {what}.")


class Budget:
    """What one mail has used, together with all the mails inside it."""

    def __init__(self) -> None:
        self._used: Counter[str] = Counter()

    def spend(self, amount: int, what: str) -> None:
        self._used[what] += amount
        if self._used[what] > _LIMITS[what]:
            raise too_much(_LIMITS[what], what)
