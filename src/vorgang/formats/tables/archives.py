"""The XML files inside an xlsx, streamed within limits."""

import posixpath
import zipfile
import zlib
from collections.abc import Callable, Iterator
from xml.parsers import expat

from vorgang.core.errors import VorgangError, shorten
from vorgang.core.exact_json import MAX_DEPTH
from vorgang.formats.tables.sources import CHUNK, Source

MAX_UNPACKED = 2_000_000_000
MAX_RATIO = 200  # real sheets shrink 10 to 30 times
SMALL = 20_000_000  # a workbook may shrink by any ratio below this, and a part that is kept in memory must stay below
MAX_TAG = 1_000_000
_DAMAGE = (zipfile.BadZipFile, zlib.error, expat.ExpatError, EOFError, RuntimeError, ValueError, LookupError)

Attributes = dict[str, str]


class Archive:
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
        """What a part refers to: for each id, the kind and the name of the other part."""
        folder, base = posixpath.split(name)
        return {
            link.get("Id", ""): (
                link.get("Type", "").rpartition("/")[2],
                posixpath.normpath(posixpath.join("/", folder, link.get("Target", ""))).lstrip("/").lower(),
            )
            for _, link in self.elements(posixpath.join(folder, "_rels", f"{base}.rels"), "Relationship")
        }
