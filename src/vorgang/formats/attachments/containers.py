"""Unpacks files that hold others: ZIP, and Outlook's winmail.dat and .msg."""

import zipfile
from collections.abc import Iterator
from email.message import EmailMessage
from email.utils import format_datetime
from io import BytesIO

from vorgang.formats.attachments import child
from vorgang.formats.attachments.child import Message, Unreadable
from vorgang.formats.files import MAX_FILE, MSG, TNEF, ZIP, file_name, type_of

MAX_MEMBERS = 200
MAX_UNPACKED = 100_000_000
MAX_DEPTH = 3
_TOO_MUCH = f"It holds more than {MAX_MEMBERS} files or {MAX_UNPACKED // 10**6} MB, or a file that is too large."
_CLUTTER = ("__MACOSX/", ".DS_Store", "Thumbs.db", "desktop.ini")
_SMTP_ADDRESS = 0x5D01  # the property with the sender's address, where Exchange gives a name from its directory

Member = tuple[str, bytes]


def opened(content: bytes) -> zipfile.ZipFile:
    """Opens a ZIP file if it is within the limits. zipfile never unpacks more than an entry declares."""
    archive = zipfile.ZipFile(BytesIO(content))
    sizes = [entry.file_size for entry in archive.infolist()]
    if sum(sizes) > MAX_UNPACKED or max(sizes, default=0) > MAX_FILE:
        raise Unreadable(_TOO_MUCH)
    if any(entry.flag_bits & 1 for entry in archive.infolist()):
        raise Unreadable("It is protected by a password.")
    return archive


def _of_zip(content: bytes) -> Iterator[Member]:
    archive = opened(content)
    for entry in archive.infolist():
        if not entry.is_dir() and not any(part in entry.filename for part in _CLUTTER):
            yield entry.filename, archive.read(entry)


def _of_tnef(content: bytes) -> Iterator[Member]:
    """Yields the attachments, and the mail's own text with no name."""
    from tnefparse import TNEF as Winmail

    packed = Winmail(content)
    if body := packed.htmlbody or packed.body or packed.rtfbody:
        body = body.encode() if isinstance(body, str) else body
        yield "", "\n".join(one.get("text", "") for one in child.read(body.rstrip(b"\0"), MAX_FILE)).encode()
    for attachment in packed.attachments:
        yield attachment.long_filename() or "attachment", attachment.data


def as_mail(content: bytes) -> bytes:
    """Returns an Outlook .msg file as a mail. The same file always gives the same bytes."""
    from oxmsg import Message as OutlookMessage

    saved, mail = OutlookMessage.load(content), EmailMessage()
    sender = saved.sender if "@" in (saved.sender or "") else saved.properties.str_prop_value(_SMTP_ADDRESS)
    own = {"from": sender, "subject": saved.subject, "date": saved.sent_date and format_datetime(saved.sent_date)}
    for name, value in (own | {key.lower(): text for key, text in saved.message_headers.items()}).items():
        if value and not name.startswith(("content-", "mime-")):
            mail[name] = " ".join(str(value).split())
    mail.set_content(saved.body or "")
    if html := saved.html_body:
        mail.add_alternative(html, "html")
    for attachment in saved.attachments:
        name = file_name(attachment.file_name or "")
        # A mail inside it has no bytes of its own. This stands in, and is told as a file that is not read.
        mail.add_attachment(attachment.file_bytes or b"\0" + name.encode(), "application", "binary", filename=name)
    for number, part in enumerate(part for part in mail.walk() if part.is_multipart()):
        part.set_boundary(f"=_part_{number}_=")
    return mail.as_bytes()


def members(content: bytes) -> list[Member]:
    """Returns the files in a container, and in place of one inside it, its files. A .msg gives one mail."""
    if type_of(content) == MSG:
        return [("mail.eml", as_mail(content))]
    found: list[Member] = []
    count = size = 0

    def unpack(packed: bytes, depth: int) -> None:
        nonlocal count, size
        if depth > MAX_DEPTH:
            raise Unreadable(f"It has archives inside archives, more than {MAX_DEPTH} deep.")
        for name, member in (_of_tnef if type_of(packed) == TNEF else _of_zip)(packed):
            count, size = count + 1, size + len(member)
            if count > MAX_MEMBERS or size > MAX_UNPACKED:
                raise Unreadable(_TOO_MUCH)
            if type_of(member) in (ZIP, TNEF):
                unpack(member, depth + 1)
            elif member:
                found.append((name, member))

    unpack(content, 1)
    return found


def read(content: bytes, most: int) -> Iterator[Message]:
    """Reads each file in a container, under its name."""
    if not (found := members(content)):
        raise Unreadable("It is empty.")
    for name, member in found:
        label = file_name(name or "text")
        yield {"text": f"[{label}]"}
        for message in child.read(member, most):
            if flaw := message.get("gap") or message.get("conflict") or (message.get("flaw") and _IN_PART):
                yield {"conflict" if "conflict" in message else "gap": f"{label}: {flaw}"}
            if "text" in message:
                yield message | {"flaw": None}


_IN_PART = "A part of it is not read."
