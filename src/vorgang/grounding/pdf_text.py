"""The texts of a case's PDFs, as much of them as one step is shown."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.event_types import PDF, Leaf, is_file
from vorgang.core.exact_json import Data, Json, dumps
from vorgang.core.settings import Limits, ModelSettings
from vorgang.core.steps import Process
from vorgang.formats.excerpts import beginning, inert

_USUAL_BYTES = 40_000
_EMBEDDED_BYTES = 4000  # its context is small, and it reads slowly
_UNREAD: Data = {"text": "", "gaps": ["Its text was not read when it came in."]}
_CUT = "Only the first {} of {} characters are shown: there is no room for more."


@dataclass(frozen=True)
class Document:
    version: int  # of the event in which the step reads it
    field: str
    name: str
    sha256: str
    arrival: Event  # the event that has its text
    whole: str
    gaps: Sequence[str]
    shown: int

    @property
    def text(self) -> str:
        return self.whole[: self.shown]

    @property
    def cut(self) -> bool:
        return self.shown < len(self.whole)

    @property
    def entry(self) -> tuple[str, Json]:
        gaps = [*self.gaps, *[_CUT.format(self.shown, len(self.whole))] * self.cut]
        return "PDF", {"name": self.name, "text": self.text, **({"incomplete": " ".join(gaps)} if gaps else {})}


def pdfs_in(event: Event, process: Process) -> Iterator[Leaf]:
    leaves = process.type(event.type).leaves(event.data)
    return (leaf for leaf in leaves if is_file(leaf.schema) and leaf.value["type"] == PDF)


def among(read: Iterable[Event], case: Case, process: Process) -> list[Document]:
    """Each PDF once. A step may have passed it on, so its text can be with any event of the case."""
    arrivals = {digest: event for event in reversed(case.events) for digest in event.notes.get("texts", ())}
    found: dict[str, Document] = {}
    for event in read:
        for leaf in pdfs_in(event, process):
            arrival = arrivals.get(digest := leaf.value["sha256"], event)
            note = arrival.notes.get("texts", {}).get(digest, _UNREAD)
            place = (event.version, leaf.path, leaf.value["name"], digest)
            found.setdefault(digest, Document(*place, arrival, note["text"], note["gaps"], len(note["text"])))
    return list(found.values())


def _room(limits: Limits, model: ModelSettings | None, taken: int) -> int:
    """At most half of what the rest of the prompt leaves free: repairs and tool results need room too."""
    usual = _EMBEDDED_BYTES if model and model.provider == "local" else _USUAL_BYTES
    free = limits.input_bytes - taken
    if model and model.context:
        free = min(free, 2 * (model.context - limits.output_tokens) - taken)  # a token has hardly under two bytes
    return max(0, min(usual if limits.pdf_bytes is None else limits.pdf_bytes, free // 2))


def _size(text: str) -> int:
    return len(inert(dumps(text)).encode()) - 2


def fitted(documents: Sequence[Document], limits: Limits, model: ModelSettings | None, taken: int) -> list[Document]:
    """Short texts stay whole and long ones share the rest, so terms and conditions never crowd out an invoice."""
    room, shown = _room(limits, model, taken), {}
    for done, document in enumerate(sorted(documents, key=lambda document: _size(document.whole))):
        share = room // (len(documents) - done)
        text = beginning(document.whole, share)
        while (size := _size(text)) > share:
            text = beginning(document.whole, len(text) * share // size)
        room, shown[document.sha256] = room - size, len(text)
    return [replace(document, shown=shown[document.sha256]) for document in documents]


def notes(documents: Iterable[Document]) -> Data:
    cut = [{"name": d.name, "file": d.sha256, "shown": d.shown, "of": len(d.whole)} for d in documents if d.cut]
    return {"partly_read": cut} if cut else {}
