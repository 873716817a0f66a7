"""Cuts a mail into its MIME parts. An S/MIME signature is taken off unchecked, and what is encrypted is refused.

The standard `email` package loses text and files where a boundary, a folded header or base64 is broken.
"""

import binascii
import codecs
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import unquote_to_bytes

from vorgang.core.errors import VorgangError
from vorgang.formats.mail.charsets import decode, decode_words, unbase64
from vorgang.formats.mail.message import MAX_DEPTH, MAX_HEADERS, Budget, too_much

MAILS = ("message/rfc822", "message/global")

_FIELD = re.compile(rb"([A-Za-z0-9][!-9;-~]{0,99})[ \t]*:(.*)", re.S)
_BLANK = re.compile(rb"\n\r?\n")
_PARAMETER = re.compile(r"""[;\s]([\w-]{1,40})(?:\*(\d{1,3}))?(\*)?\s*+=\s*+(?:"((?:[^"\\]|\\.)*+)"?|([^;]*+))""")
_BOUNDARY = re.compile(rb"^--(\S{1,200})[ \t]*\r?\ncontent-", re.M | re.I)
_PKCS7 = bytes.fromhex("06092a864886f70d0107")  # the object id, less the last byte that says which content
_MAX_CHUNKS = 200_000


def _parameters(header: str) -> dict[str, str]:
    """A header's parameters by name. A value in the form of RFC 2231 goes before a plain one of the same name."""
    plain: dict[str, str] = {}
    pieces: dict[str, dict[int, tuple[bool, str]]] = {}
    for name, number, encoded, quoted, bare in _PARAMETER.findall(header[:20_000]):
        value = re.sub(r'\\(["\\])', r"\1", quoted) or bare.strip()
        if number or encoded:
            pieces.setdefault(name.lower(), {})[int(number or 0)] = (bool(encoded), value)
        else:
            plain.setdefault(name.lower(), value)
    for name, numbered in pieces.items():
        charset, data = "", b""
        for index, (_, (encoded, value)) in enumerate(sorted(numbered.items())):
            if encoded and index == 0 and value.count("'") >= 2:
                charset, _language, value = value.split("'", 2)
            data += unquote_to_bytes(value) if encoded else value.encode()
        plain[name] = decode(data, charset).encode(errors="replace").decode()
    return plain


@dataclass
class Part:
    """A whole mail, or one MIME part of it."""

    headers: dict[str, list[str]]  # by lower-case name; unfolded, with encoded words left as they are
    body: bytes  # as it was sent; once a multipart is cut up, only what follows its last boundary
    depth: int = 0
    default: str = "text/plain"
    children: list["Part"] = field(default_factory=list)

    def get(self, name: str) -> str:
        return self.headers.get(name, [""])[0]

    def token(self, name: str) -> str:
        """A header's first word in lower case, without comments and parameters."""
        found = re.search(r"[\w/+.-]+", re.sub(r"\([^()]*\)", " ", self.get(name)[:1000]).partition(";")[0], re.A)
        return found[0].lower() if found else ""

    @cached_property
    def type(self) -> str:
        return declared if "/" in (declared := self.token("content-type")) else self.default

    @cached_property
    def parameters(self) -> dict[str, str]:
        return _parameters(self.get("content-type"))

    @cached_property
    def name(self) -> str:
        return decode_words(
            _parameters(self.get("content-disposition")).get("filename") or self.parameters.get("name", "")
        )

    def content(self) -> bytes:
        """The body with its transfer encoding undone."""
        encoding = self.token("content-transfer-encoding")
        if encoding == "base64":
            return self._unbase64()
        if encoding == "quoted-printable":
            return binascii.a2b_qp(re.sub(rb"=[ \t]{1,80}(?=\r?\n)", b"=", self.body))
        if "uue" in encoding and (start := re.search(rb"^begin \d+ .*\n", self.body, re.M)):
            with suppress(ValueError):
                return codecs.decode(self.body[start.start() :].replace(b"\r", b"") + b"\nend\n", "uu")
        return self.body

    def _unbase64(self) -> bytes:
        if not self.type.startswith("text/") or len(self.body) > 1_000_000:
            return unbase64(self.body)
        # Gateways append a footer in plain text, or decode the text and leave the label.
        plain = re.search(rb"[^\s] +[^\s]|^--", self.body, re.M)
        cut = self.body.rfind(b"\n", 0, plain.start()) + 1 if plain else len(self.body)
        encoded, rest = self.body[:cut], self.body[cut:]
        if rest and not re.fullmatch(rb"[A-Za-z0-9+/=\s]*", encoded):
            return self.body
        if rest and not encoded and re.match(rb"[A-Za-z0-9+/]{40}", rest):
            return unbase64(rest)
        return unbase64(encoded) + (b"\n" + rest if rest else b"")

    def text(self) -> str:
        content = self.content()
        label = self.parameters.get("charset", "")
        if not label and self.type == "text/html":
            meta = re.search(rb"charset=[\"']?([\w-]+)", content[:2000], re.I)
            label = meta[1].decode() if meta else ""
        return decode(content, label.partition(" ")[0])

    def walk(self) -> Iterator["Part"]:
        """This part and those in it, but not those of an attached mail."""
        yield self
        for child in self.children:
            yield from child.walk()


def unwrap(raw: bytes) -> bytes:
    """Removes what saving a mail as a file adds: a byte order mark, odd line ends, an mbox's first line."""
    if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        raw = raw.decode("utf-16", "replace").encode()
    raw = raw.removeprefix(codecs.BOM_UTF8).lstrip()
    first = re.search(rb"\r{0,2}\n|\r", raw[:MAX_HEADERS])
    if first and first[0] == b"\r\r\n":
        raw = raw.replace(b"\r\n", b"\n")
    elif first and first[0] == b"\r":
        raw = raw.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return raw.partition(b"\n")[2] if re.match(rb">?From (?!\s*:)", raw[:100]) else raw


def split(raw: bytes) -> Part:
    """Splits a part into its headers and its uncut body. Reads at most MAX_HEADERS bytes, and never raises."""
    if raw.startswith((b"\n", b"\r\n")):
        return Part({}, raw.partition(b"\n")[2])
    blank = _BLANK.search(raw, 0, MAX_HEADERS)
    end, start = blank.span() if blank else (MAX_HEADERS, MAX_HEADERS)
    lines = raw[:end].split(b"\n")
    last = max((i for i, line in enumerate(lines) if _FIELD.match(line)), default=-1)
    fields: list[tuple[str, list[bytes]]] = []
    at = 0
    for index, line in enumerate(lines):
        if found := _FIELD.match(line):
            fields.append((found[1].decode().lower(), [found[2].rstrip(b"\r")]))
        elif fields and line[:1] in b" \t":
            fields[-1][1].append(line.rstrip(b"\r"))
        elif fields and not line.startswith(b"--") and blank and (index < last or _continues(fields[-1][1], line)):
            fields[-1][1].append(b" " + line.rstrip(b"\r"))  # folded without the blank
        else:
            start = at  # the empty line before the body is missing
            break
        at += len(line) + 1
    values = [(name, b"".join(value).strip()) for name, value in fields]
    declared = next((re.search(rb'charset="?([\w-]+)', v, re.I) for name, v in values if name == "content-type"), None)
    label = declared[1].decode() if declared else ""
    headers: dict[str, list[str]] = {}
    for name, value in values:
        text = decode(value, label if not value.isascii() and not label.lower().startswith("utf") else "")
        headers.setdefault(name, []).append(text.encode(errors="replace").decode())
    return Part(headers, raw[start:])


def _continues(value: list[bytes], line: bytes) -> bool:
    return value[-1].rstrip().endswith((b";", b",")) or line.startswith((b"=?", b"<"))


def _sections(body: bytes, boundary: bytes, budget: Budget) -> tuple[list[bytes], bytes]:
    """The pieces between the boundaries, and what follows the closing one."""
    sections: list[bytes] = []
    start = None
    body = b"\n" + body
    for line in re.finditer(rb"\n--" + re.escape(boundary) + rb"(--)?[ \t]*+\r?(?=\n|\Z)", body):
        budget.spend(1, "parts")
        if start is not None:
            sections.append(body[start : line.start()].removesuffix(b"\r"))
        if line[1]:
            return sections, body[line.end() :]
        start = line.end() + 1
    return sections if start is None else [*sections, body[start:]], b""


def parse(raw: bytes, budget: Budget, depth: int = 0, default: str = "text/plain") -> Part:
    """Cuts a mail into its tree of parts, leaving attached mails whole. Raises VorgangError past a limit."""
    if depth > MAX_DEPTH:
        raise too_much(MAX_DEPTH, "levels of parts within parts")
    part = split(raw)
    part.depth, part.default = depth, default
    size = len(raw) - len(part.body)
    if size >= MAX_HEADERS - 200:
        raise too_much(MAX_HEADERS, "bytes of headers")
    budget.spend(size, "bytes of headers")
    budget.spend(len(raw), "bytes in nested parts")
    del raw
    if part.type.startswith("multipart/"):
        boundary = part.parameters.get("boundary", "").strip()[:200].encode()
        sections, rest = _sections(part.body, boundary, budget) if boundary else ([], b"")
        if not sections and (used := _BOUNDARY.search(part.body, 0, 100_000)):
            sections, rest = _sections(part.body, used[1], budget)
        if sections:
            part.body = rest
            inner = MAILS[0] if part.type == "multipart/digest" else "text/plain"
            sections.reverse()
            while sections:  # each is let go as soon as it is read
                part.children.append(parse(sections.pop(), budget, depth + 1, inner))
    return part


class EncryptedError(VorgangError):
    """The content of a mail is encrypted with S/MIME or PGP."""

    def __init__(self) -> None:
        super().__init__("The mail is encrypted, so it cannot be read. Ask its sender for one that is not.")


def is_sealed(part: Part) -> bool:
    """Whether this part wraps the mail's content in a signature or a cipher. An attached signed file does not."""
    wrapped = part.type.endswith("pkcs7-mime") and (not part.depth or part.name.lower() in ("", "smime.p7m"))
    return wrapped or part.type == "multipart/encrypted"


def _ber_element(data: bytes, at: int) -> tuple[int, int]:
    """Where the value of the BER element at this place starts, and its length."""
    first = int.from_bytes(data[at + 1 : at + 2])
    if first < 128:
        return at + 2, first
    start = at + 2 + first - 128
    return start, int.from_bytes(data[at + 2 : start])


def unseal(part: Part) -> bytes:
    """The content of a mail that is wrapped in its signature (RFC 5652, SignedData)."""
    data = part.content()
    found = data.find(_PKCS7 + b"\x01", 0, 300)
    if _PKCS7 + b"\x02" not in data[:30] or found < 0:
        raise EncryptedError
    at = found + len(_PKCS7) + 1
    for wrapper in (b"\xa0", b"\x24"):
        if data[at : at + 1] == wrapper:
            at, _ = _ber_element(data, at)
    chunks: list[bytes] = []
    while data[at : at + 1] == b"\x04" and len(chunks) < _MAX_CHUNKS:
        start, length = _ber_element(data, at)
        at = start + length
        chunks.append(data[start:at])
    if not chunks or at >= len(data) or len(chunks) == _MAX_CHUNKS:
        raise VorgangError("The mail is wrapped in a signature that is damaged, so it cannot be read.")
    return b"".join(chunks)
