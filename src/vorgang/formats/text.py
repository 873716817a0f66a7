"""Decodes text files as editors and Windows save them."""

import codecs
import re
from collections.abc import Iterable
from itertools import chain

from vorgang.core.errors import Problem, VorgangError
from vorgang.core.i18n import worded

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_UTF8_LETTER = re.compile(rb"\xc3[\x80-\xbf]|\xe2[\x80-\x82][\x80-\xbf]")


def encoding_of(chunks: Iterable[bytes]) -> str:
    """The codec of a file that is given in chunks: UTF-8, UTF-16, UTF-32, or else Windows-1252."""
    rest = iter(chunks)
    raw = next(rest, b"")
    if marked := next((name for mark, name in _MARKS if raw.startswith(mark)), None):
        return marked
    even, odd = raw[0:200:2], raw[1:200:2]
    for name, zeros, others in (("utf-16-le", odd, even), ("utf-16-be", even, odd)):
        if zeros.count(0) > len(zeros) / 2 and 0 not in others:
            return name
    decoder = codecs.getincrementaldecoder("utf-8")()
    valid = True
    tail = b""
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
    """A file's text, with plain line ends. Raises VorgangError, with the line, if it is not text in one encoding."""
    try:
        text = raw.decode(encoding_of([raw]))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise VorgangError(Problem(worded("This is not text in one encoding. Save it as UTF-8."), file, line)) from None
    text = re.sub(r"\r\n?", "\n", text)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise VorgangError(Problem(worded("This line has a NUL character. Save the file as plain text."), file, line))
    return text
