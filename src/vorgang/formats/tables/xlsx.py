"""Reads the rows of an xlsx file's sheets, streamed and within limits.

openpyxl knows the formats and the calendar. Its reader is not used: it keeps every shared text in memory, and when it
streams it shows neither merged cells, nor hidden rows, nor whether an empty cell is a formula with no result.
"""

import posixpath
import re
import struct
import zipfile
import zlib
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from decimal import Context, Decimal
from functools import cached_property, lru_cache
from typing import BinaryIO
from xml.parsers import expat

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils.cell import column_index_from_string, get_column_letter
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from vorgang.core.errors import VorgangError, shorten
from vorgang.core.exact_json import MAX_DEPTH
from vorgang.formats.tables.rows import (
    MAX_CELL,
    MAX_COLUMNS,
    MAX_ROW,
    MERGED,
    NO_DAY,
    TOTALS,
    Cell,
    Flaw,
    Number,
    Row,
    filled,
)
from vorgang.formats.tables.source import CHUNK, Source

MAX_UNPACKED = 2_000_000_000
MAX_RATIO = 200  # real sheets shrink 10 to 30 times
SMALL = 20_000_000  # a workbook may shrink by any ratio below this, and a part that is kept in memory must stay below
MAX_TAG = 1_000_000
MAX_MERGES = 200_000
_DAMAGE = (zipfile.BadZipFile, zlib.error, expat.ExpatError, EOFError, RuntimeError, ValueError, LookupError)

Attributes = dict[str, str]

_SHOWN = Context(prec=15)  # Excel's own precision: what lies beyond is the noise of binary fractions
_SPAN = struct.Struct("QQ")
_ESCAPE = re.compile("_x(00[01][0-9A-Fa-f]|005[Ff])_")  # "_x000D_", a control character
_LOCAL_DATES = {*range(27, 37), *range(50, 59)}  # built in, and spelled differently in each East Asian locale
# mergeCell ref="A1:C2"
_MERGE = re.compile(rb"""mergeCell\s+ref=["']([A-Z]{1,3})(\d{1,7}):([A-Z]{1,3})(\d{1,7})["']""")
# a formula that adds up one column: SUM(C2:C9), SUBTOTAL(109,[Betrag])
_SUM = re.compile(r"SUBTOTAL\(1?0?9,[^()]*\[|(?:SUM\(|SUBTOTAL\(1?0?9,)\$?([A-Z]+)\$?\d+:\$?\1\$?\d+\)")


class Archive:
    """The zip file of a workbook, and the XML parts in it."""

    def __init__(self, source: Source) -> None:
        self.source = source
        try:
            self._zip = zipfile.ZipFile(source.file)
        except _DAMAGE as error:
            raise self.damaged(error) from None
        self.parts = {part.filename.replace("\\", "/").lower(): part for part in self._zip.infolist()}
        # zipfile never unpacks more than a part declares, so the declared sizes are a true bound.
        unpacked, packed = sum(part.file_size for part in self.parts.values()), source.file.seek(0, 2)
        if unpacked > min(MAX_UNPACKED, max(SMALL, MAX_RATIO * packed)):
            raise source.error(
                f"This file unpacks to {unpacked // 10**6:,} MB. The limit is {MAX_UNPACKED // 10**6:,} MB, "
                f"and {MAX_RATIO} times its own size. Save the table as CSV."
            )
        if any(part.flag_bits & 1 for part in self.parts.values()):
            raise source.error("This file is protected by a password. Save a copy without one.")

    def damaged(self, cause: object) -> VorgangError:
        return self.source.error(
            f"This workbook is damaged or incomplete ({shorten(str(cause), 80)}). Open it in Excel and save it again."
        )

    def chunks(self, name: str) -> Iterator[bytes]:
        try:
            if self.parts[name].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("it is packed in a way that Excel does not use")
            with self._zip.open(self.parts[name]) as part:
                while chunk := part.read(CHUNK):
                    yield chunk
        except _DAMAGE as error:
            raise self.damaged(error) from None

    def parse(
        self,
        name: str,
        start: Callable[[str, Attributes], None],
        end: Callable[[str], None] = lambda tag: None,
        text: Callable[[str], None] | None = None,
    ) -> Iterator[None]:
        """Calls the handlers, with tags less their prefix, and pauses after each chunk."""
        depth = fed = 0

        def opened(tag: str, attributes: Attributes) -> None:
            nonlocal depth
            if (depth := depth + 1) > MAX_DEPTH:
                raise ValueError(f"its XML is nested deeper than {MAX_DEPTH} levels")
            start(tag.rpartition(":")[2] if ":" in tag else tag, attributes)

        def closed(tag: str) -> None:
            nonlocal depth
            depth -= 1
            end(tag.rpartition(":")[2] if ":" in tag else tag)

        def doctype(*_: object) -> None:  # with no DTD there are no entities to expand or fetch
            raise ValueError("its XML has a DOCTYPE")

        parser = expat.ParserCreate(intern=None)
        parser.StartElementHandler, parser.EndElementHandler, parser.CharacterDataHandler = opened, closed, text
        parser.StartDoctypeDeclHandler, parser.buffer_text = doctype, True
        try:
            for chunk in self.chunks(name):
                parser.Parse(chunk)
                if (fed := fed + len(chunk)) - parser.CurrentByteIndex > MAX_TAG:
                    raise ValueError("an XML tag is longer than 1 MB")
                yield
            parser.Parse(b"", True)
        except (*_DAMAGE, ArithmeticError) as error:
            raise self.damaged(error) from None
        yield

    def elements(self, name: str, *tags: str) -> list[tuple[str, Attributes]]:
        """These elements of a small part, in their order."""
        if name in self.parts and self.parts[name].file_size > SMALL:
            raise self.damaged(f"{name} is larger than {SMALL // 10**6} MB")
        found = []
        for _ in self.parse(name, lambda tag, attributes: found.append((tag, attributes)) if tag in tags else None):
            pass
        return found

    def links(self, name: str) -> dict[str, tuple[str, str]]:
        """What a part refers to: for each id, the relation and the name of the other part."""
        folder, base = posixpath.split(name)
        return {
            link.get("Id", ""): (
                link.get("Type", "").rpartition("/")[2],
                posixpath.normpath(posixpath.join("/", folder, link.get("Target", ""))).lstrip("/").lower(),
            )
            for _, link in self.elements(posixpath.join(folder, "_rels", f"{base}.rels"), "Relationship")
        }


class Text:
    """Collects the text of one cell."""

    def __init__(self) -> None:
        self.on = self.phonetic = False
        self._text = ""

    def add(self, piece: str) -> None:
        if self.on and not self.phonetic:
            self._text += piece
            if len(self._text) > MAX_CELL:
                raise ValueError(f"a cell is longer than {MAX_CELL:,} characters")

    def take(self) -> str:
        text, self._text = self._text, ""
        if "_x" in text:
            text = _ESCAPE.sub(lambda found: chr(int(found[1], 16)), text)
        return text.replace("\r\n", "\n").replace("\r", "\n").strip()


class Workbook:
    """The sheets, number formats and shared texts. `texts` and `spans` are empty files to keep those texts in."""

    def __init__(self, archive: Archive, texts: BinaryIO, spans: BinaryIO) -> None:
        self.archive = archive
        self._texts, self._spans = texts, spans
        roots = archive.links("").values() if "_rels/.rels" in archive.parts else ()
        main = next((name for relation, name in roots if relation == "officeDocument"), "")
        if not main.endswith(".xml") or main.startswith(("word/", "ppt/")):
            raise archive.source.error(
                "This is not an xlsx workbook. Save the table as .xlsx or CSV, and do not pack it."
            )
        links = archive.links(main)
        self._epoch = WINDOWS_EPOCH
        self.sheets: dict[str, str] = {}
        self.visible: list[str] = []
        self.uncalculated = False  # written by a program that puts 0 where a formula's result belongs
        for tag, attributes in archive.elements(main, "workbookPr", "calcPr", "sheet"):
            link = next((value for key, value in attributes.items() if key.endswith(":id")), "")
            if attributes.get("date1904") in ("1", "true"):
                self._epoch = MAC_EPOCH
            elif attributes.get("fullCalcOnLoad") in ("1", "true"):
                self.uncalculated = True
            elif tag == "sheet" and links.get(link, ("",))[0] == "worksheet":
                name = attributes.get("name", "")
                self.sheets[name] = links[link][1]
                if attributes.get("state", "visible") == "visible":
                    self.visible.append(name)
        self._parts = {relation: name for relation, name in links.values() if name in archive.parts}
        self._formats = self._read_formats()
        self.shared = lru_cache(256)(self._shared)

    def _read_formats(self) -> dict[str, tuple[str, bool]]:
        """For each style, its number format and whether that shows a date."""
        codes = {str(key): code for key, code in (BUILTIN_FORMATS | dict.fromkeys(_LOCAL_DATES, "yyyy-mm-dd")).items()}
        styles, section = list[str](), ""
        tags = ("numFmts", "cellStyleXfs", "cellXfs", "dxfs", "numFmt", "xf")
        for tag, found in self.archive.elements(self._parts["styles"], *tags) if "styles" in self._parts else ():
            if (section, tag) == ("numFmts", "numFmt"):
                codes[found.get("numFmtId", "")] = found.get("formatCode", "")[:255]
            elif (section, tag) == ("cellXfs", "xf"):
                styles.append(codes.get(found.get("numFmtId", "0"), "General"))
            elif tag not in ("numFmt", "xf"):
                section = tag
        dated = {code: bool(is_date_format(code)) for code in set(styles)}
        return {str(index): (code, dated[code]) for index, code in enumerate(styles)}

    def spool_texts(self) -> Iterator[None]:
        """Copies the shared texts to disk, pausing after each chunk. Run it to its end before reading a sheet."""
        text, at = Text(), 0

        def start(tag: str, _: Attributes) -> None:
            text.on, text.phonetic = tag == "t", text.phonetic or tag == "rPh"

        def end(tag: str) -> None:
            nonlocal at
            text.on, text.phonetic = False, text.phonetic and tag != "rPh"
            if tag == "si":
                size = self._texts.write(text.take().encode())
                self._spans.write(_SPAN.pack(at, size))
                at += size

        if "sharedStrings" in self._parts:
            yield from self.archive.parse(self._parts["sharedStrings"], start, end, text.add)

    def _shared(self, index: int) -> str:
        self._spans.seek(max(index, 0) * _SPAN.size)
        if index < 0 or not (span := self._spans.read(_SPAN.size)):
            raise ValueError("a cell refers to a text that is missing")
        at, size = _SPAN.unpack(span)
        self._texts.seek(at)
        return self._texts.read(size).decode()

    def number(self, digits: str, style: str) -> Cell:
        code, dated = self._formats.get(style, ("General", False))
        value = Decimal(digits)
        if not value.is_finite() or abs(value.adjusted()) > 400:
            return Flaw(f"{digits[:30]} is not a number")
        if not dated:
            return Number(value if digits.isdigit() else _SHOWN.normalize(value), code)
        shows_day = re.search("[dy]|mmm", re.sub(r'"[^"]*"|\[[^]]*]', "", code), re.I)
        if shows_day and 0 <= value < 2_900_000 and isinstance(day := from_excel(float(value), self._epoch), datetime):
            return (day + timedelta(milliseconds=500)).replace(microsecond=0)
        return Flaw(NO_DAY)


class _Reader:
    """Builds rows from the XML tags of a sheet."""

    def __init__(self, book: Workbook) -> None:
        self.done: list[Row] = []
        self.text = Text()
        self._book = book
        self._row = Row(0, [])
        self._cell: Attributes = {}
        self._formula: str | None = None
        self._column = self._size = 0
        self._valued = False

    def start(self, tag: str, attributes: Attributes) -> None:
        if tag == "c":
            self._cell, self._formula, self._valued = attributes, None, False
            letters = attributes.get("r", "").rstrip("0123456789")
            self._column = column_index_from_string(letters) if letters else self._column + 1
        elif tag in ("v", "t", "f"):
            self.text.on = bool(self._cell or self._column)
            self._valued = self._valued or tag != "f"
        elif tag == "row":
            number = int(attributes.get("r", self._row.number + 1))
            self._row = Row(number, [], hidden=attributes.get("hidden") in ("1", "true"))
            self._column = self._size = 0
        elif tag == "rPh":
            self.text.phonetic = True

    def end(self, tag: str) -> None:
        self.text.on = False
        if tag == "c":
            if (value := self._value(self.text.take())) != "":
                self._put(value)
        elif tag == "f":
            self._formula = self.text.take()
        elif tag == "row":
            if self._row.cells:
                self.done.append(self._row)
            self._cell, self._column = {}, 0
        elif tag == "rPh":
            self.text.phonetic = False

    def _put(self, value: Cell) -> None:
        cells = self._row.cells
        self._size += len(value) if isinstance(value, str) else 0
        if self._column > MAX_COLUMNS or self._size > MAX_ROW:
            cause = f"This row is beyond the limit of {MAX_COLUMNS:,} columns and {MAX_ROW:,} characters."
            raise self._book.archive.source.error(cause, self._row.number)
        cells += [""] * (self._column - len(cells))
        cells[self._column - 1] = value
        total = _SUM.match(self._formula) if self._formula else None
        if total and total[1] in (None, get_column_letter(self._column)):
            self._row.fault = TOTALS

    def _value(self, text: str) -> Cell:
        cell_type = self._cell.get("t", "n")
        if self._formula is not None:
            missing = not text and not (cell_type == "str" and self._valued)
            if missing or (text == "0" and cell_type == "n" and self._book.uncalculated):
                return Flaw("this formula has no saved result. Open the file in Excel and save it again")
        if not text:
            return ""
        if cell_type == "s":
            return self._book.shared(int(text))
        if cell_type == "n":
            return self._book.number(text, self._cell.get("s", "0"))
        if cell_type == "e":
            return Flaw(f"the cell shows the error {text[:20]}")
        if cell_type == "d" and re.match(r"\d{4}-", text):
            return datetime.fromisoformat(text)
        return text in ("1", "true") if cell_type == "b" else text


class Sheet:
    """The rows of one sheet. The size that a sheet declares is often wrong, and is not used."""

    def __init__(self, book: Workbook, name: str) -> None:
        self._book, self._part = book, book.sheets[name]

    @cached_property
    def _merges(self) -> list[tuple[int, int, int, int]]:
        """Top, bottom, left and right, from the last to the first. They stand after the rows in the file."""
        found, tail = set[tuple[int, int, int, int]](), b""
        for chunk in self._book.archive.chunks(self._part):
            for left, top, right, bottom in _MERGE.findall(tail + chunk):
                first, last = (column_index_from_string(letters.decode()) for letters in (left, right))
                found.add((int(top), int(bottom), first, min(last, MAX_COLUMNS)))
            if len(found) > MAX_MERGES:
                raise self._book.archive.source.error(f"The sheet has more than {MAX_MERGES:,} merged cells.")
            tail = chunk[-100:]
        return sorted(found, reverse=True)

    def rows(self) -> Iterator[Row]:
        reader = _Reader(self._book)
        ahead = list(self._merges)
        active: list[tuple[int, int, int, int]] = []
        for _ in self._book.archive.parse(self._part, reader.start, reader.end, reader.text.add):
            done, reader.done = reader.done, []
            for row in done:
                while ahead and ahead[-1][0] <= row.number:
                    active.append(ahead.pop())
                active = [merge for merge in active if merge[1] >= row.number]
                if sum(max(1, right - left) for *_, left, right in active) > 2 * MAX_COLUMNS:
                    raise self._book.archive.damaged("merged cells overlap")
                for top, _bottom, left, right in active:
                    # Whether a merged amount is each row's or is shared among them, only its author knows.
                    cause = MERGED.format(f"{get_column_letter(left)}{top}")
                    row.cells += [""] * (right - len(row.cells))
                    first = left if row.number == top else left - 1  # the top left cell keeps its value
                    for index in range(first, right):
                        row.cells[index] = Flaw(cause, blank=True)
                if any(map(filled, row.cells)):
                    yield row
