"""The texts of a case's attached files, as much of them as one step is shown."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from vorgang.core.case import Case
from vorgang.core.event import Event
from vorgang.core.event_types import PDF, Leaf, is_file
from vorgang.core.exact_json import Data, Json, dumps
from vorgang.core.notes import Notes
from vorgang.core.settings import ANSWER_TOKENS, Limits, ModelSettings
from vorgang.core.steps import Process
from vorgang.formats.excerpts import beginning, inert

_USUAL_BYTES = 40_000
_EMBEDDED_BYTES = 4000  # its context is small, and it reads slowly
_UNREAD: Data = {"text": "", "gaps": ["Its text was not read when it came in."]}
_CUT = "Only the first {} of {} characters are shown: there is no room for more."


@dataclass(frozen=True)
class Document:
    """One file's text, and how much of it a step is shown."""

    version: int  # of the event in which the step reads it
    field: str
    name: str
    sha256: str
    arrival: Event  # the event that has its text
    whole: str
    gaps: Sequence[str]
    shown: int  # characters
    label: str = "PDF"
    by_ocr: Sequence[Sequence[int]] = ()  # spans in its text

    def is_by_ocr(self, place: int) -> bool:
        return any(start <= place < end for start, end in self.by_ocr)

    @property
    def text(self) -> str:
        return self.whole[: self.shown]

    @property
    def cut(self) -> bool:
        return self.shown < len(self.whole)

    @property
    def entry(self) -> tuple[str, Json]:
        """The label and the content under which a prompt shows it."""
        gaps = list(self.gaps)
        if self.cut:
            gaps.append(_CUT.format(self.shown, len(self.whole)))
        more = {"read_by": self.by_ocr and "OCR, which may misread", "incomplete": " ".join(gaps)}
        return self.label, {"name": self.name, "text": self.text} | {key: said for key, said in more.items() if said}


def files_in(event: Event, process: Process) -> Iterator[Leaf]:
    event_type = process.type(event.type)
    return (leaf for leaf in (event_type.leaves(event.data) if event_type.has_files else ()) if is_file(leaf.schema))


def among(read: Iterable[Event], case: Case, process: Process) -> list[Document]:
    """Returns each file in the events `read` once, less photos. Its text may be stored with any event of the case."""
    arrivals = {digest: event for event in reversed(case.events) for digest in event.notes.get("texts", ())}
    found: dict[str, Document] = {}
    for event in read:
        for leaf in files_in(event, process):
            digest, label = leaf.value["sha256"], "PDF" if leaf.value["type"] == PDF else "File"
            if digest not in arrivals and leaf.value["type"].startswith("image/"):
                continue
            arrival = arrivals.get(digest, event)
            note = arrival.notes.get("texts", {}).get(digest, _UNREAD)
            place = (event.version, leaf.path, leaf.value["name"], digest, arrival)
            text, by_ocr = note["text"], note.get("ocr", ())
            found.setdefault(digest, Document(*place, text, note["gaps"], len(text), label, by_ocr))
    return list(found.values())


def _room(limits: Limits, model: ModelSettings | None, taken: int) -> int:
    """Returns the bytes for the files: at most half of what is free, as repairs and tool results need room too."""
    usual = _EMBEDDED_BYTES if model and model.provider == "local" else _USUAL_BYTES
    free = limits.input_bytes - taken
    if model and model.context:
        answer = limits.output_tokens or ANSWER_TOKENS
        free = min(free, 2 * (model.context - answer) - taken)  # a token has hardly under two bytes
    return max(0, min(usual if limits.pdf_bytes is None else limits.pdf_bytes, free // 2))


def _prompt_bytes(text: str) -> int:
    return len(inert(dumps(text)).encode()) - 2


def fitted(documents: Sequence[Document], limits: Limits, model: ModelSettings | None, taken: int) -> list[Document]:
    """Cuts the texts to fit a prompt that has `taken` bytes. Short ones stay whole, and long ones share the rest."""
    room = _room(limits, model, taken)
    shown = {}
    for done, document in enumerate(sorted(documents, key=lambda document: _prompt_bytes(document.whole))):
        share = room // (len(documents) - done)
        text = beginning(document.whole, share)
        while (size := _prompt_bytes(text)) > share:
            text = beginning(document.whole, len(text) * share // size)
        room -= size
        shown[document.sha256] = len(text)
    return [replace(document, shown=shown[document.sha256]) for document in documents]


def notes(documents: Iterable[Document]) -> Notes:
    """Returns the event note that lists the files which were shown only in part."""
    cut = [{"name": d.name, "file": d.sha256, "shown": d.shown, "of": len(d.whole)} for d in documents if d.cut]
    return {"partly_read": cut} if cut else {}
