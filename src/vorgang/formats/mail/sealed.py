"""S/MIME and PGP. A signature is taken off unchecked, and what is encrypted is refused."""

from vorgang.core.errors import VorgangError
from vorgang.formats.mail.parts import Part

_PKCS7 = bytes.fromhex("06092a864886f70d0107")  # the object id, less the last byte that says which content
_MAX_CHUNKS = 200_000


class EncryptedError(VorgangError):
    def __init__(self) -> None:
        super().__init__("The mail is encrypted, so it cannot be read. Ask its sender for one that is not.")


def is_sealed(part: Part) -> bool:
    """Whether the mail's content is inside this part. A signed document that is attached has its own name."""
    wrapped = part.type.endswith("pkcs7-mime") and (not part.depth or part.name.lower() in ("", "smime.p7m"))
    return wrapped or part.type == "multipart/encrypted"


def _header(data: bytes, at: int) -> tuple[int, int]:
    """Where the value of the BER element at this place starts, and its length."""
    first = int.from_bytes(data[at + 1 : at + 2])
    extra = first - 128 if first >= 128 else 0
    return at + 2 + extra, int.from_bytes(data[at + 2 : at + 2 + extra]) if first >= 128 else first


def unseal(part: Part) -> bytes:
    """The content of a mail that is wrapped in its signature (RFC 5652, SignedData)."""
    data = part.content()
    found = data.find(_PKCS7 + b"\x01", 0, 300)
    if _PKCS7 + b"\x02" not in data[:30] or found < 0:
        raise EncryptedError
    at = found + len(_PKCS7) + 1
    for wrapper in (b"\xa0", b"\x24"):
        if data[at : at + 1] == wrapper:
            at, _ = _header(data, at)
    chunks: list[bytes] = []
    while data[at : at + 1] == b"\x04" and len(chunks) < _MAX_CHUNKS:
        start, length = _header(data, at)
        chunks.append(data[start : (at := start + length)])
    if not chunks or at >= len(data) or len(chunks) == _MAX_CHUNKS:
        raise VorgangError("The mail is wrapped in a signature that is damaged, so it cannot be read.")
    return b"".join(chunks)
