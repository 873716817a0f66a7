"""Finding words in a case, whatever their letter case and however an umlaut is typed."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal

from vorgang.core import engine_events
from vorgang.core.event import Event, holds_file
from vorgang.core.exact_json import Json


def folded(text: str) -> str:
    plain = unicodedata.normalize("NFC", text).casefold()
    return plain.replace("ä", "ae").replace("ö", "oe").replace("ü", "ue")


def words_of(query: str) -> list[str]:
    """The longest first, since it rules out the most."""
    return sorted(dict.fromkeys(folded(query).split()), key=len, reverse=True)


def anchor(word: str) -> str:
    """A part of the word that stands in the stored JSON as plain ASCII, so that a database can look for it."""
    runs: list[str] = re.findall(r"[a-z0-9@.-]+", re.sub(r"s{2,}|[aou]e", " ", word))
    return max(runs, key=len, default="")


def _values(value: Json) -> Iterator[str]:
    if holds_file(value):
        yield str(value["name"])
    elif isinstance(value, dict | list):
        for entry in value.values() if isinstance(value, dict) else value:
            yield from _values(entry)
    elif isinstance(value, str):
        yield value
    elif type(value) in (int, Decimal):
        yield format(Decimal(value), "f")


def texts_of(event: Event) -> Iterator[str]:
    """Not the engine's bookkeeping: it may quote a refused answer, and a search would give that away."""
    if event.type == engine_events.DECIDED:
        yield from _values([event.data.get("by"), event.data.get("why")])
    elif event.origin != "engine" and not event.type.startswith(engine_events.PREFIX):
        mail, pdfs = event.notes.get("mail", {}), event.notes.get("texts", {}).values()
        yield from _values([event.data, mail.get("sender"), mail.get("subject"), [pdf["text"] for pdf in pdfs]])


def place(word: str, text: str) -> tuple[int, int] | None:
    """Where it stands in the text as that is written. Folding changes lengths, so the place is found by halving."""
    if (at := folded(text).find(word)) < 0:
        return None

    def last_within(length: int) -> int:
        low, high = 0, min(len(text), 4 * length + 4)
        while low < high:
            middle = (low + high + 1) // 2
            low, high = (middle, high) if len(folded(text[:middle])) <= length else (low, middle - 1)
        return low

    start = last_within(at)
    return start, max(last_within(at + len(word)), start + 1)
