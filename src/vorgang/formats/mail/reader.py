from dataclasses import replace

from vorgang.core.errors import VorgangError
from vorgang.core.mails import Attachment, Mail
from vorgang.formats.contents import file_name, type_of
from vorgang.formats.mail import headers
from vorgang.formats.mail.charsets import clean
from vorgang.formats.mail.limits import MAX_MAIL, Budget, too_much
from vorgang.formats.mail.parts import parse, split, unwrap


def glance(raw: bytes) -> Mail:
    """What the headers alone say. Never raises."""
    top = split(unwrap(raw))
    sender, name = headers.author(top)
    automatic = top.token("auto-submitted") not in ("", "no")
    return Mail(
        kind="auto_reply" if automatic else "person",
        why="Auto-Submitted" if automatic else "",
        fingerprint=headers.fingerprint(top),
        sender=sender,
        name=name,
        recipients=headers.addresses(top),
        subject=headers.subject(top),
        date=headers.date(top),
        message_id=next(iter(headers.ids(top.get("message-id"))), None),
        parents=headers.parents(top),
        text="",
        quoted="",
        forwarded="",
        attachments=(),
    )


def read(raw: bytes) -> Mail:
    if len(raw) > MAX_MAIL:
        raise too_much(MAX_MAIL, "bytes")
    top = parse(unwrap(raw), Budget())
    if not top.headers:
        raise VorgangError("This is not a mail: it has no headers.")
    leaves = [part for part in top.walk() if not part.children]
    lines = clean("\n".join(p.text() for p in leaves if p.type == "text/plain" and not p.name)).split("\n")
    return replace(
        glance(raw),
        text="\n".join(line for line in lines if not line.startswith(">")).strip(),
        quoted="\n".join(line for line in lines if line.startswith(">")),
        attachments=tuple(
            Attachment(name=file_name(p.name), type=type_of(c), content=c)
            for p in leaves
            if p.name and (c := p.content())
        ),
    )
