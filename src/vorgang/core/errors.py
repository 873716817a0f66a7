"""What a user did wrong, said so that they can put it right."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches

from vorgang.core.i18n import worded


@dataclass(frozen=True)
class Problem:
    """One finding, with the file and line where it has them."""

    message: str
    file: str | None = None
    line: int | None = None
    warning: bool = False

    def __str__(self) -> str:
        place = ":".join(str(part) for part in (self.file, self.line) if part)
        text = worded("Warning: {}", self.message) if self.warning else self.message
        return f"{place}  " + text if place else text


class VorgangError(Exception):
    """Input was refused, and nothing of it was stored. `problems` has each cause."""

    def __init__(self, *problems: Problem | str) -> None:
        self.problems = tuple(Problem(p) if isinstance(p, str) else p for p in problems)
        super().__init__("\n".join(map(str, self.problems)))

    def at(self, file: str, line: int | None = None) -> "VorgangError":
        """Returns the same error, with this file and line for each problem that has no file yet."""
        return VorgangError(*(p if p.file else Problem(p.message, file, line) for p in self.problems))


def suggest(word: str, known: Iterable[str]) -> str:
    """Returns a sentence to append to a message about an unknown name: the nearest name, or all of a few."""
    folded = {name.casefold(): name for name in known}
    if close := get_close_matches(word.casefold(), folded, n=1, cutoff=0.7):
        return worded(' Did you mean "{}"?', folded[close[0]])
    return worded(" Known: {}.", ", ".join(folded.values())) if 0 < len(folded) <= 20 else ""


def storable(text: str) -> str:
    """Returns the text with NUL and lone surrogates, which no store can hold, written as escapes."""
    return text.encode("utf-8", "backslashreplace").decode().replace("\0", "\\x00")


def shorten(text: str, length: int = 300) -> str:
    """Returns the text made storable and cut to `length`, with its full length noted if it was cut."""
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
