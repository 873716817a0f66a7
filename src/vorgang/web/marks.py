"""Which words of an event are marked on the case page: backed values, and the source that a reader has asked for."""

from collections.abc import Iterator
from dataclasses import dataclass

from vorgang.grounding.provenance import Provenance, Span


@dataclass(frozen=True)
class Mark:
    """With no `href`, it is the source itself."""

    id: str
    href: str | None = None


SOURCE = Mark("source")


class Marks:
    """What `values.html` knows as `origins`."""

    def __init__(self) -> None:
        self._places: dict[str, list[tuple[Span | None, Mark]]] = {}
        self.notes: list[tuple[Mark, Provenance]] = []

    def add(self, mark: Mark, origin: Provenance) -> None:
        self._places.setdefault(origin.field, []).append((origin.span, mark))
        self.notes.append((mark, origin))

    def add_source(self, origin: Provenance) -> None:
        self._places.setdefault(origin.file or origin.source_field, []).insert(0, (origin.source_span, SOURCE))

    def whole(self, path: str) -> Mark | None:
        return next((mark for _, mark in self._places.get(path, ())), None)

    def pieces(self, path: str, text: str) -> Iterator[tuple[str, Mark | None]]:
        """Cut here and not in a script, which would count an emoji twice."""
        done, places = 0, [(span or (0, len(text)), mark) for span, mark in self._places.get(path, ())]
        for (start, end), mark in sorted(places, key=lambda place: place[0][0]):
            if done <= start < end <= len(text):
                yield from ((text[done:start], None), (text[start:end], mark))
                done = end
        yield text[done:], None
