"""An xlsx file: its sheets, number formats and shared texts.

openpyxl knows the formats and the calendar. Its reader is not used: it keeps every shared text in memory, and when it
streams it shows neither merged cells, nor hidden rows, nor whether an empty cell is a formula with no result.
"""

import re
import struct
from collections.abc import Iterator
from datetime import datetime, timedelta
from decimal import Context, Decimal
from functools import lru_cache
from typing import BinaryIO

from openpyxl.styles.numbers import BUILTIN_FORMATS, is_date_format
from openpyxl.utils.datetime import MAC_EPOCH, WINDOWS_EPOCH, from_excel

from vorgang.formats.tables.archives import Archive, Attributes
from vorgang.formats.tables.parts import MAX_CELL, Cell, Flaw, Number

_SHOWN = Context(prec=15)  # Excel's own precision: what lies beyond is the noise of binary fractions
_SPAN = struct.Struct("QQ")
_ESCAPE = re.compile("_x(00[01][0-9A-Fa-f]|005[Ff])_")
_LOCAL_DATES = {*range(27, 37), *range(50, 59)}  # built in, and spelled differently in each East Asian locale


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
    def __init__(self, archive: Archive, texts: BinaryIO, spans: BinaryIO) -> None:
        """`texts` and `spans` are empty files, for the shared texts and for where each of them lies."""
        self.archive, self._texts, self._spans = archive, texts, spans
        roots = archive.links("").values() if "_rels/.rels" in archive.parts else ()
        main = next((name for kind, name in roots if kind == "officeDocument"), "")
        if not main.endswith(".xml") or main.startswith(("word/", "ppt/")):
            what = "an OpenDocument file, such as .ods" if "content.xml" in archive.parts else "not an xlsx workbook"
            raise archive.source.error(f"This is {what}. Save the table as .xlsx or CSV, and do not pack it.")
        links, self._epoch = archive.links(main), WINDOWS_EPOCH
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
                self.sheets[name := attributes.get("name", "")] = links[link][1]
                self.visible += [name] if attributes.get("state", "visible") == "visible" else []
        self._parts = {kind: name for kind, name in links.values() if name in archive.parts}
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
        text, at = Text(), 0

        def start(tag: str, _: Attributes) -> None:
            text.on, text.phonetic = tag == "t", text.phonetic or tag == "rPh"

        def end(tag: str) -> None:
            nonlocal at
            text.on, text.phonetic = False, text.phonetic and tag != "rPh"
            if tag == "si":
                self._spans.write(_SPAN.pack(at, size := self._texts.write(text.take().encode())))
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
        return Flaw("the cell is formatted as a time or date, but holds no day. Format it as text and enter it again")
