"""Which files a model can be shown. A file's content says what it is, never its name."""

import struct
from collections.abc import Sequence

from vorgang.models.providers import ImageLimits
from vorgang.ports import Image

_FRAMES = set(range(0xC0, 0xD0)) - {0xC4, 0xC8, 0xCC}  # the JPEG segments that state a size


def _jpeg(content: bytes) -> tuple[int, ...]:
    at = 2
    for _ in range(10_000):
        mark, kind, length = struct.unpack_from(">BBH", content, at)
        if mark != 0xFF:
            break
        if kind in _FRAMES:
            return struct.unpack_from(">HH", content, at + 5)
        at += 1 if kind == 0xFF else 2 + length
    return (0, 0)


def _webp(content: bytes) -> tuple[int, ...]:
    if content[12:16] == b"VP8X":
        return tuple(int.from_bytes(edge, "little") + 1 for edge in struct.unpack_from("3s3s", content, 24))
    if content[12:16] == b"VP8L":
        [bits] = struct.unpack_from("<I", content, 21)
        return (bits & 0x3FFF) + 1, (bits >> 14 & 0x3FFF) + 1
    return tuple(edge & 0x3FFF for edge in struct.unpack_from("<HH", content, 26))


def measure(content: bytes) -> tuple[str, tuple[int, ...]] | None:
    """The format and the two edges in pixels, from the header."""
    try:
        if content.startswith(b"\x89PNG\r\n\x1a\n") and content[12:16] == b"IHDR":
            return "png", struct.unpack_from(">II", content, 16)
        if content.startswith(b"\xff\xd8"):
            return "jpeg", _jpeg(content)
        if content.startswith((b"GIF87a", b"GIF89a")):
            return "animated gif" if b"NETSCAPE2.0" in content else "gif", struct.unpack_from("<HH", content, 6)
        return ("webp", _webp(content)) if content[:4] + content[8:12] == b"RIFFWEBP" else None
    except struct.error:
        return None


def admit(name: str, content: bytes, taken: Sequence[Image], limits: ImageLimits) -> Image | str:
    """The image, or why it is left out."""
    kind, edges = measure(content) or ("", (0, 0))
    if kind not in limits.formats or not all(edges):
        return f"it is not a readable image of type {', '.join(limits.formats)}"
    if len(content) > limits.each:
        return f"it has over {limits.each} bytes"
    if max(edges) > limits.edge:
        return f"it has an edge of over {limits.edge} pixels"
    if len(taken) >= limits.count:
        return f"only {limits.count} images fit into one call"
    if len(content) + sum(len(image.content) for image in taken) > limits.total:
        return f"only {limits.total} bytes of images fit into one call"
    return Image(name, f"image/{kind}", content)
