"""What a user did wrong, said so that they can put it right.

Numbers and lengths of time as files and headers spell them.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from difflib import get_close_matches
from email.utils import parsedate_to_datetime


@dataclass(frozen=True)
class Problem:
    """One finding, with the file and line where it has them."""

    message: str
    file: str | None = None
    line: int | None = None
    warning: bool = False

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        text = f"Warning: {self.message}" if self.warning else self.message
        return f"{place}  {text}" if place else text


class VorgangError(Exception):
    """Input was refused, and nothing of it was stored. `problems` has each cause."""

    def __init__(self, *problems: Problem | str) -> None:
        self.problems = tuple(Problem(p) if isinstance(p, str) else p for p in problems)
        super().__init__("\n".join(map(str, self.problems)))

    def at(self, file: str, line: int | None = None) -> "VorgangError":
        """The same error, placed where it has no place yet."""
        return VorgangError(*(p if p.file else Problem(p.message, file, line) for p in self.problems))


def suggest(word: str, known: Iterable[str]) -> str:
    """A sentence to append to a message about a name that does not exist."""
    folded = {name.casefold(): name for name in known}
    if close := get_close_matches(word.casefold(), folded, n=1, cutoff=0.7):
        return f' Did you mean "{folded[close[0]]}"?'
    return f" Known: {', '.join(folded.values())}." if 0 < len(folded) <= 20 else ""


def storable(text: str) -> str:
    """Text from a model or a target, with what no store can hold spelled out."""
    return text.encode("utf-8", "backslashreplace").decode().replace("\0", "\\x00")


def shorten(text: str, length: int = 300) -> str:
    text = storable(text)
    return text if len(text) <= length else f"{text[:length]}… ({len(text)} characters)"


class Rejected(Exception):
    """Raised by a user's function to say: nothing was changed, and trying again will not help."""

    def __init__(self, reason: str, *, status: int = 400) -> None:
        super().__init__(reason)
        self.status = status


class Throttled(Exception):
    """Raised by a user's function to say: nothing was changed; try again, in `wait` seconds if given."""

    def __init__(self, reason: str, *, wait: float | None = None) -> None:
        super().__init__(reason)
        self.wait = wait


_UNITS = {
    0.001: "ms",
    1: "s sec second seconds sekunde sekunden",
    60: "m min minute minutes minuten",
    3600: "h hour hours stunde stunden",
    86400: "d day days tag tage",
    604800: "w week weeks woche wochen",
}
_SECONDS = {name: seconds for seconds, names in _UNITS.items() for name in names.split()}


def parse_duration(text: str) -> timedelta | None:
    found = re.fullmatch(r"([0-9]{1,5}(?:\.[0-9]+)?) *([a-z]+)", text.strip().lower())
    if not found or found[2] not in _SECONDS:
        return None
    return timedelta(seconds=float(found[1]) * _SECONDS[found[2]])


def spell_duration(length: timedelta) -> str:
    seconds = length.total_seconds()
    for size, unit in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def ambiguity(number: str) -> str | None:
    """A message if German and English readers would take the number differently."""
    if not re.fullmatch(r"-?[1-9][0-9]{0,2}\.[0-9]{3}", number):
        return None
    return f"{number} can be read in two ways. Write {number.replace('.', '')}, or {number}0 for the small number."


def retry_after(header: str | None, now: datetime) -> float | None:
    """The seconds that a Retry-After header asks for. It holds either seconds or an HTTP date."""
    if header is None:
        return None
    if re.fullmatch(r"\s*[0-9]+(?:\.[0-9]+)?\s*", header):
        return min(float(header), 1e9)
    try:
        moment = parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return None
    return max(0.0, (moment.replace(tzinfo=moment.tzinfo or UTC) - now).total_seconds())
