"""Text as editors and Windows save it.

What a file is, judged by its content, and a name for it that is safe to show and to save.
"""

import codecs
import re
import unicodedata
from collections.abc import Iterable
from itertools import chain

import filetype

from vorgang.core.errors import Problem, VorgangError

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_UTF8_LETTER = re.compile(rb"\xc3[\x80-\xbf]|\xe2[\x80-\x82][\x80-\xbf]")


def encoding_of(chunks: Iterable[bytes]) -> str:
    raw = next(rest := iter(chunks), b"")
    if marked := next((name for mark, name in _MARKS if raw.startswith(mark)), None):
        return marked
    even, odd = raw[0:200:2], raw[1:200:2]
    for name, zeros, others in (("utf-16-le", odd, even), ("utf-16-be", even, odd)):
        if zeros.count(0) > len(zeros) / 2 and 0 not in others:
            return name
    decoder, valid, tail = codecs.getincrementaldecoder("utf-8")(), True, b""
    for chunk in chain([raw], rest, [b""]):
        # With some UTF-8 in it, a file that is not valid is damaged or mixed, and cp1252 would garble its umlauts.
        if _UTF8_LETTER.search(tail + chunk):
            return "utf-8"
        tail = chunk[-2:]
        try:
            decoder.decode(chunk, final=not chunk)
        except UnicodeDecodeError:
            valid = False
    return "utf-8" if valid else "cp1252"


def decode(raw: bytes, file: str) -> str:
    try:
        text = raw.decode(encoding_of([raw]))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise VorgangError(Problem("This is not text in one encoding. Save it as UTF-8.", file, line)) from None
    text = re.sub(r"\r\n?", "\n", text)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise VorgangError(Problem("This line has a NUL character. Save the file as plain text.", file, line))
    return text


UNKNOWN = "application/octet-stream"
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
    """The media type. A name or a declared type is the sender's word, so neither is asked."""
    head = content[:_HEAD]
    guess: str | None = filetype.guess_mime(head) if head else None
    if guess in _PRINTABLE:
        return guess
    if re.match(rb"(?:\xef\xbb\xbf)?\s{0,1000}%PDF-\d", head):
        return "application/pdf"
    if (text := _as_text(head)) is not None:
        if _SVG.match(text):
            return "image/svg+xml"
        if _HTML.match(text):
            return "text/html"
        return "message/rfc822" if _is_mail(text) else "text/plain"
    if head[4:8] == b"ftyp":
        brands = head[8 : min(int.from_bytes(head[:4]), 64)]
        guess = next((kind for brand, kind in _PHOTOS.items() if brand in brands), guess)
    if guess == "application/zip":
        # The list of a zip's files stands at its end, each name 46 bytes into its entry.
        listed = content[-1_000_000:]
        for name, kind in _PACKAGES.items():
            if re.search(rb"PK\x01\x02.{42}" + re.escape(name), listed, re.S):
                return kind
    return guess or UNKNOWN


def file_name(raw: str) -> str:
    """Never empty or hidden, with no path, and with no character that hides or reorders others."""
    last = re.split(r"[/\\]", raw.rstrip("/\\"))[-1]
    last = " ".join((last if len(last) < 2000 else last[:1000] + last[-1000:]).split())
    shown = "".join(c for c in last if unicodedata.category(c) not in ("Cc", "Cf", "Cs"))
    name = re.sub(r'[<>:"|?*]', "_", unicodedata.normalize("NFC", shown)).strip(". ")
    if len(name.encode()) > MAX_NAME:
        ending = found[0] if (found := re.search(r"\.[A-Za-z0-9]{1,10}$", name)) else ""
        name = name.encode()[: MAX_NAME - len(ending)].decode(errors="ignore").rstrip(". ") + ending
    return name or "attachment"
