"""A file's media type, judged by its content, and a name for it that is safe to show and to save."""

import codecs
import hashlib
import re
import unicodedata
from contextlib import suppress
from io import BytesIO
from typing import Any

import filetype

from vorgang.core.errors import storable

UNKNOWN = "application/octet-stream"
ZIP, TNEF, MSG = "application/zip", "application/ms-tnef", "application/vnd.ms-outlook"
_OLE = "application/x-ole-storage"  # an old Office file, of a kind that only its reader can tell
OFFICE = (  # how their types begin
    *("application/vnd.openxmlformats", "application/vnd.oasis.opendocument", "application/rtf", _OLE),
    *("application/msword", "application/vnd.ms-excel", "application/vnd.ms-powerpoint"),
)
MAX_FILE = 50_000_000
MAX_NAME = 200  # bytes; file systems allow 255

_HEAD = 8192
_BINARY = re.compile(r"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_PROLOGUE = r"(?:\s|<\?xml[^>]*+>|<!--.*?-->)*+"
_SVG = re.compile(_PROLOGUE + r"<(?:!doctype\s+)?svg[\s>]", re.I | re.S)
_HTML = re.compile(
    _PROLOGUE + r"<(?:!doctype\s+html|html|head|body|meta|title|script|style|iframe|table|div|p|h1)[\s>]", re.I | re.S
)
_HEADERS = re.compile(r"(?:From .*\n)?((?:[\w-]+:.*\n(?:[ \t].*\n)*+)++)")
_OFFICE = "application/vnd.openxmlformats-officedocument."
_PACKAGES = {
    b"word/document.xml": _OFFICE + "wordprocessingml.document",
    b"xl/workbook.xml": _OFFICE + "spreadsheetml.sheet",
    b"ppt/presentation.xml": _OFFICE + "presentationml.presentation",
}
_PHOTOS = {b"avif": "image/avif", b"heic": "image/heic", b"heix": "image/heic", b"mif1": "image/heif"}
# Formats that may consist of printable characters. Any other match in a text is chance: "BMW" is no bitmap.
_PRINTABLE = ("application/pdf", "application/rtf", "application/postscript")


def _as_text(head: bytes) -> str | None:
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = head.decode("utf-16", "replace")
    else:
        text = head.removeprefix(codecs.BOM_UTF8).decode("latin-1")
    return None if not text or _BINARY.search(text) else text


def _is_mail(text: str) -> bool:
    block = _HEADERS.match(text)
    names = set(re.findall(r"^([\w-]+):", block[1].lower(), re.M)) if block else set()
    return len(names) > 2 and bool(names & {"received", "message-id", "mime-version"})


def type_of(content: bytes) -> str:
    """The media type of this content. A name or a declared type is only the sender's word, so neither counts."""
    head = content[:_HEAD]
    guess: str | None = filetype.guess_mime(head) if head else None
    if guess in _PRINTABLE:
        return guess
    if re.match(rb"(?:\xef\xbb\xbf)?\s{0,1000}%PDF-\d", head):
        return "application/pdf"
    # Some portals save their own bytes before it. An archive or a mail may hold a PDF, and is none.
    is_wrapped = re.search(rb"%PDF-\d", head) and b"%%EOF" in content[-1024:] and not guess
    if head.startswith(b"\x78\x9f\x3e\x22"):
        return TNEF
    if head.startswith(b"\xd0\xcf\x11\xe0"):
        return MSG if "__substg1.0_".encode("utf-16-le") in content else guess or _OLE
    if is_wrapped and not _is_mail(head.decode("latin-1")):
        return "application/pdf"
    if (text := _as_text(head)) is not None:
        if _SVG.match(text):
            return "image/svg+xml"
        if _HTML.match(text):
            return "text/html"
        return "message/rfc822" if _is_mail(text) else "text/plain"
    if head[4:8] == b"ftyp":
        brands = head[8 : min(int.from_bytes(head[:4]), 64)]
        guess = next((media_type for brand, media_type in _PHOTOS.items() if brand in brands), guess)
    if guess == ZIP:
        # The list of a zip's files stands at its end, each name 46 bytes into its entry.
        listed = content[-1_000_000:]
        for name, media_type in _PACKAGES.items():
            if re.search(rb"PK\x01\x02.{42}" + re.escape(name), listed, re.S):
                return media_type
        if re.search(rb"PK\x01\x02.{42}META-INF/manifest\.xml", listed, re.S):
            return "application/vnd.oasis.opendocument.text"
    return guess or UNKNOWN


def edges_of(picture: bytes) -> tuple[int, int] | None:
    """Returns a picture's width and height, by its header alone, or None if that does not tell."""
    import imagesize  # late, since it loads an HTTP client that would slow every command's start

    with suppress(Exception):  # it may raise anything at a damaged header
        width, height = imagesize.get(BytesIO(picture), exif_rotation=False)
        return (int(width), int(height)) if min(width, height) > 0 else None
    return None


def file_name(raw: str) -> str:
    """A safe form of the name: never empty or hidden, with no path and no character that hides or reorders."""
    last = re.split(r"[/\\]", raw.rstrip("/\\"))[-1]
    last = " ".join((last if len(last) < 2000 else last[:1000] + last[-1000:]).split())
    shown = "".join(char for char in last if unicodedata.category(char) not in ("Cc", "Cf", "Cs"))
    name = re.sub(r'[<>:"|?*]', "_", unicodedata.normalize("NFC", shown)).strip(". ")
    if len(name.encode()) > MAX_NAME:
        ending = found[0] if (found := re.search(r"\.[A-Za-z0-9]{1,10}$", name)) else ""
        name = name.encode()[: MAX_NAME - len(ending)].decode(errors="ignore").rstrip(". ") + ending
    return name or "attachment"


class File(dict[str, Any]):
    """A file with its `content`. As a dictionary it is what an event holds: `name`, `type`, `size` and `sha256`."""

    def __init__(self, name: str, content: bytes) -> None:
        self.content = bytes(content)
        digest = hashlib.sha256(content).hexdigest()
        super().__init__(name=file_name(storable(name)), type=type_of(self.content), size=len(content), sha256=digest)

    @property
    def name(self) -> str:
        return str(self["name"])
