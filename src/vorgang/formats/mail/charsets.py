"""Decodes the bytes of a mail into text, even where the charset's label or the encoding is wrong."""

import binascii
import codecs
import re
import unicodedata
from encodings.aliases import aliases
from itertools import groupby

import webencodings

# The web's table of labels reads a narrow charset as its wider successor, which is what mail programs write.
# For these three, Python has a codec that fits mail better than the one that the table names.
_WIDER = {"gbk": "gb18030", "big5": "cp950", "iso-2022-jp": "iso2022_jp_ext"}
# A browser refuses ISO-2022-KR ("replacement"), and takes the label "unicode" for UTF-16. Mail must do neither.
_WEB_ONLY = ("replacement", "x-user-defined", "utf-16le", "utf-16be")
_WEB_SPELLING = {"latin_1": "latin1", "iso2022_jp": "iso-2022-jp"}
_PYTHON_CODECS = {*aliases.values(), "cp874"}
_MULTIBYTE = ("gb", "euc", "cp932", "cp949", "cp950", "big5")
_CP1252 = "".join(bytes([byte]).decode("cp1252", "ignore") or "\ufffd" for byte in range(256))
_STRAY = {0xDC00 + byte: _CP1252[byte] for byte in range(128, 256)}
_BREAKS = re.compile("\r\n?|[\x0b\x0c\x85\u2028\u2029]")
# Controls, soft hyphens, and what reorders or hides text. Joiners stay: Persian and emoji need them.
_UNSEEN = re.compile(
    "\x1b\\[[0-9;]{0,20}m|"  # a terminal's colours
    "[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u034f\u200b\u202a-\u202e\u2060\u2066-\u2069\ufeff\U000e0000-\U000e007f]"
)
_MARKS = re.compile(r"[^\x00-\u02ff]{200}")
_WORD = re.compile(
    r"=\?([\w.:-]{0,40})(?:\*[\w-]{0,20})?\?([bq])\?((?:[^?]|\?(?!=|[\w-]{1,40}\?[bq]\?))*+)(?:\?=|$)", re.I
)
_NOT_BASE64 = bytes(set(range(256)) - set(b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="))


def _codec(label: str) -> str | None:
    """Python's codec for a charset's label, or None. Mail also uses charsets that the web lacks, such as UTF-7."""
    name = re.sub(r"[^a-z0-9]+", "_", label[:40].lower()).strip("_").removeprefix("x_")
    name = aliases.get(name, name)
    web = webencodings.lookup(_WEB_SPELLING.get(name, name.replace("_", "-")))
    if web and web.name not in _WEB_ONLY:
        return _WIDER.get(web.name) or str(web.codec_info.name).replace("-", "_")
    return name if name in _PYTHON_CODECS else None


def _attempt(data: bytes, codec: str | None, errors: str = "strict") -> str | None:
    try:
        return data.decode(codec, errors) if codec else None
    except (ValueError, LookupError, RuntimeError):
        return None


def decode(data: bytes, label: str = "") -> str:
    """Decodes by the label, as UTF-8 or as Windows-1252. The order is fixed, so the result never varies."""
    codec = _codec(label) or ("iso2022_jp_ext" if b"\x1b$B" in data else "utf_8")
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return data.decode("utf-16", "replace")
    if codec.startswith(("utf_16", "utf_32")) and b"\0" not in data and data.isascii():
        codec = "utf_8"
    # Other text is hardly ever valid UTF-8 by chance, so UTF-8 goes before a label of one byte a letter.
    labelled_first = data.isascii() or codec.startswith((*_MULTIBYTE, "utf_16", "utf_32"))
    for candidate in (codec, "utf_8") if labelled_first else ("utf_8", codec):
        if (text := _attempt(data, candidate)) is not None:
            return text
    if codec not in ("utf_8", "cp1252") and (text := _attempt(data, codec, "replace")) is not None:
        return text
    # UTF-8 with a stray byte, as a footer adds it, or no UTF-8 at all?
    valid = data.decode("utf-8", "ignore")
    if len(valid) - len(valid.encode("ascii", "ignore")) > len(data) - len(valid.encode()) or "ü" in valid:
        return data.decode("utf-8", "surrogateescape").translate(_STRAY)
    return codecs.charmap_decode(data, "replace", _CP1252)[0]


def clean(text: str) -> str:
    """The text in NFC, with plain line ends and blanks, and no character that is unseen or cannot be stored."""
    text = _UNSEEN.sub("", _BREAKS.sub("\n", text)).replace("\xa0", " ")
    text = re.sub("[\ud800-\udfff]", "\ufffd", text)
    if text.isascii():
        return text
    # Sorting an endless row of combining marks takes quadratic time, so such rows are normalised piece by piece.
    pieces = _MARKS.sub(lambda row: row[0] + "\0" if all(map(unicodedata.combining, row[0][-30:])) else row[0], text)
    return unicodedata.normalize("NFC", pieces).replace("\0", "")


def unbase64(data: bytes) -> bytes:
    """Decodes base64, even with stray characters, or with padding that is missing or stands in the middle."""
    letters = data.translate(None, _NOT_BASE64)
    pieces = re.split(rb"=+", letters, maxsplit=100_000) if b"=" in letters[:-2] else [letters]
    whole = (piece.replace(b"=", b"") for piece in pieces)
    return b"".join(binascii.a2b_base64((piece[:-1] if len(piece) % 4 == 1 else piece) + b"==") for piece in whole)


def decode_words(header: str) -> str:
    """A header's value on one line, with its encoded words (RFC 2047) decoded."""
    pieces: list[tuple[str | None, bytes]] = []
    end = 0
    for word in _WORD.finditer(header):
        if (between := header[end : word.start()]).strip():
            pieces.append((None, between.encode(errors="replace")))
        data = word[3].encode(errors="replace")
        pieces.append((word[1].lower(), unbase64(data) if word[2] in "bB" else binascii.a2b_qp(data, header=True)))
        end = word.end()
    pieces.append((None, header[end:].encode(errors="replace")))
    # Neighbours are decoded together, since some programs cut a letter in two.
    runs = groupby(pieces, key=lambda piece: piece[0])
    text = "".join(decode(b"".join(data for _, data in run), label or "") for label, run in runs)
    return " ".join(clean(text).split())
