"""Opens a file or a pipe, and tells from the content what it is."""

import codecs
import io
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile
from typing import BinaryIO

from vorgang.core.errors import Problem, VorgangError
from vorgang.formats.files import MSG, type_of
from vorgang.formats.tables.rows import MAX_ROW
from vorgang.formats.text import encoding_of

CHUNK = 1 << 16
_SAVE = "Save it as .xlsx or CSV."
_FOREIGN = (
    (rb"%PDF-", "This is a PDF, not a table. Import the table that it was made from, or attach it to an event."),
    (rb"\x1f\x8b|7z\xbc\xaf|Rar!\x1a", "This is a packed file. Unpack it first."),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a", "This is a picture, not a table."),
)
_MARKUP = re.compile(r"<(\?xml|!doctype|html|table|meta)", re.I)
_MAIL = re.compile(r"(Return-Path|Received|Delivered-To|MIME-Version|Message-ID): ", re.I)
# Read as Windows text, the umlauts of Excel's "CSV (MS-DOS)" and "CSV (Macintosh)" become these signs inside words.
_OTHER_UMLAUTS = {
    "cp850": re.compile(rb"[A-Za-z][\x81\x84\x94][a-z]|[\x8e\x99][a-z]{2}|[Ss]tra\xe1e"),
    "mac-roman": re.compile(rb"[A-Za-z][\x8a\x9a\x9f][a-z]|[a-z]\xa7[a-z]|\x86[a-z]{2}"),
}


class Source:
    """An open file. Each reading, as bytes, text or lines, starts at its beginning."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self.file = file
        self.name = name
        self.encoding = "utf-8"

    def error(self, cause: str, line: int | None = None) -> VorgangError:
        return VorgangError(Problem(cause, self.name, line))

    def chunks(self) -> Iterator[bytes]:
        self.file.seek(0)
        return iter(partial(self.file.read, CHUNK), b"")

    def detect_format(self, encoding: str | None) -> str:
        """Returns "xlsx" for any workbook, "json" or "csv", and settles the encoding. Refuses any other file."""
        head = next(self.chunks(), b"")
        if head.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            return "xlsx"
        if head.startswith(b"\xd0\xcf\x11\xe0"):
            if any("EncryptedPackage".encode("utf-16-le") in chunk for chunk in self.chunks()):
                raise self.error("This workbook is protected by a password. Save a copy without one.")
            if type_of(head) == MSG:
                raise self.error("This is a mail of Outlook. Import it from a file whose name ends in .msg.")
            return "xlsx"
        if cause := next((cause for mark, cause in _FOREIGN if re.match(mark, head)), None):
            raise self.error(cause)
        self.encoding = encoding or encoding_of(self.chunks())
        if not encoding and self.encoding == "cp1252" and not head.lstrip().startswith((b"{", b"[")):
            self._doubt_cp1252()
        start = next(filter(None, (piece.lstrip() for piece in self.text())), "")
        if not start:
            raise self.error("The file is empty.")
        if _MARKUP.match(start):
            raise self.error(f"This is HTML or XML, whatever its name says. Open it in Excel. {_SAVE}")
        if start.startswith("```"):
            raise self.error("The file begins with a Markdown fence (```). Delete it, and the one at the end.", 1)
        if _MAIL.match(start):
            raise self.error("This is a mail. Import it from a file whose name ends in .eml.")
        named_json = self.name.lower().endswith((".json", ".jsonl", ".ndjson"))
        if re.match(r"\{|\[\s*([\[{\]]|$)", start) or (named_json and not re.match(r"[^\n\[{]*[,;\t]", start)):
            return "json"
        return "csv"

    def _doubt_cp1252(self) -> None:
        other = None
        for chunk in self.chunks():
            if re.search(rb"[\xe4\xf6\xfc]", chunk):
                return
            other = other or next((name for name, signs in _OTHER_UMLAUTS.items() if signs.search(chunk)), None)
        if other:
            raise self.error(
                f"The file is not UTF-8, and its letters look like {other} rather than Windows text. "
                f"Say which it is: --encoding {other} or --encoding cp1252."
            )

    def text(self) -> Iterator[str]:
        """The text in pieces, with every line ending as a line feed."""
        decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder(self.encoding)(), translate=True)
        line, chunks, first = 1, self.chunks(), True
        while True:
            chunk = next(chunks, b"")
            try:
                piece = decoder.decode(chunk, final=not chunk)
            except UnicodeError as error:
                line += chunk.count(b"\n", 0, getattr(error, "start", 0))
                cause = f"This is not text in one encoding ({self.encoding} fails here)."
                raise self.error(f"{cause} Save it as UTF-8, or name it with --encoding.", line) from None
            if "\0" in piece:
                line += piece.count("\n", 0, piece.index("\0"))
                raise self.error("This line has a NUL character. Save the file as plain text.", line)
            yield piece.lstrip("\ufeff") if first else piece
            line, first = line + piece.count("\n"), False
            if not chunk:
                return

    def lines(self) -> Iterator[str]:
        """Each line with its line feed."""
        begun, number = list[str](), 1
        for piece in self.text():
            *whole, rest = piece.split("\n")
            for line in whole:
                yield "".join([*begun, line, "\n"])
                begun, number = [], number + 1
            begun.append(rest)
            if sum(map(len, begun)) > MAX_ROW:
                raise self.error(f"This line is longer than {MAX_ROW:,} characters, which is the limit.", number)
        if last := "".join(begun):
            yield last


@contextmanager
def opened(path: Path) -> Iterator[Source]:
    """Opens a file or a pipe as a Source."""
    try:
        with path.open("rb") as file:
            if file.seekable():
                yield Source(file, str(path))
                return
            with TemporaryFile() as copy:  # a pipe can be read only once
                shutil.copyfileobj(file, copy)
                yield Source(copy, str(path))
    except OSError as error:
        raise VorgangError(Problem(f"The file cannot be read: {error.strerror}.", str(path))) from None
