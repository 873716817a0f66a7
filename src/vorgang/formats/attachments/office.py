"""Reads Word, Excel, PowerPoint, OpenDocument and RTF files, old and new."""

import re
from collections.abc import Iterable, Iterator
from html import unescape

import anydoc

from vorgang.formats import as_seen
from vorgang.formats.attachments import containers
from vorgang.formats.attachments.child import UNREAD, Message, Unreadable

_RAISES = re.compile(rb'"superscript"|text-position="(?:super|[1-9])|\\super\b|baseline="[1-9]')
_MARGINS = re.compile(r"word/(?:header|footer)\d*\.xml|styles\.xml")
_BODIES = re.compile(r"word/document\.xml|content\.xml|ppt/slides/slide\d+\.xml")
_LOGO = 20_000  # bytes; a larger picture may hold a paper


class _Text:
    """Turns the library's blocks into lines.

    The library tells where a run of text begins, but not whether it is raised. So in a document that `raises`
    anything, a run of one or two digits straight after a digit is taken as raised.
    """

    def __init__(self, *, raises: bool) -> None:
        self._raises = raises

    def _inline(self, runs: Iterable[anydoc.Inline]) -> str:
        pieces = [""]
        for run in runs:
            if run.kind == "checkbox":
                pieces.append("[x] " if run.checked else "[ ] ")
            elif run.kind in ("line_break", "note_ref"):
                pieces.append("\n" if run.kind == "line_break" else " ")
            elif run.style and run.style.strike:
                pieces.append(as_seen.STRUCK)
            elif text := run.text or self._inline(run.content or ()):
                is_raised = self._raises and re.fullmatch(r"\d\d?\)?", text) and re.search(r"\d$", pieces[-1])
                pieces.append(as_seen.raised(text) if is_raised else text)
        return as_seen.with_cents("".join(pieces))

    def lines(self, blocks: Iterable[anydoc.Block]) -> Iterator[str]:
        for block in blocks:
            yield block.text or self._inline(block.content or ())
            yield from self.lines(block.blocks or ())
            for item in block.list.items if block.list else ():
                yield "- " + "\n".join(filter(None, self.lines(item.blocks)))
            for row in block.table.grid if block.table else ():
                cells = (" ".join(self.lines(slot.cell.blocks)).strip() if slot.cell else "" for slot in row)
                yield as_seen.unboxed("\t".join(cells)).replace("\t", " | ").strip(" |")


def _margins(xml: bytes) -> Iterator[str]:
    """Yields the paragraphs of a header or footer, which the library leaves out. A letter has its IBAN there."""
    for paragraph in re.split(r"</(?:w|text):p>", xml.decode(errors="replace"))[:-1]:
        yield unescape(
            re.sub(r"<[^<>]*+>", "", re.sub(r"<(?:w|text):(?:tab|br|s|line-break)\b[^<>]*+>", " ", paragraph))
        )


def read(content: bytes, most: int) -> Iterator[Message]:
    bodies, margins = [content], list[bytes]()
    if content.startswith(b"PK"):
        package = containers.opened(content)
        bodies, margins = ([package.read(n) for n in package.namelist() if p.fullmatch(n)] for p in (_BODIES, _MARGINS))
    try:
        document = anydoc.to_document(content)
    except anydoc.EncryptedError:
        raise Unreadable("It is protected by a password.") from None
    except anydoc.UnsupportedError:
        raise Unreadable(UNREAD) from None
    except anydoc.ResourceLimitError:
        raise Unreadable("It needs too much memory.") from None
    text = _Text(raises=any(map(_RAISES.search, bodies)))
    blocks = [*document.blocks, *(block for note in document.notes for block in note.blocks)]
    lines = [*text.lines(blocks), *dict.fromkeys(line for xml in margins for line in _margins(xml))]
    yield {"text": (whole := "\n".join(filter(None, map(str.strip, lines))))[: most + 1]}
    if any(len(asset.data) > _LOGO or not whole for asset in document.assets):
        yield {"gap": "The pictures in it are not read."}
