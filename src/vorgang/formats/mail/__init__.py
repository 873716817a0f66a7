"""Reads a mail as it was sent: its new text, its history, its files, and whether a person wrote it."""

import re
from dataclasses import replace

from vorgang.core.errors import VorgangError
from vorgang.formats.child_process import unpacked
from vorgang.formats.files import MSG, type_of
from vorgang.formats.mail import automatic, headers, quotes
from vorgang.formats.mail.body import Body
from vorgang.formats.mail.charsets import clean
from vorgang.formats.mail.message import MAX_MAIL, Budget, Mail, too_much
from vorgang.formats.mail.mime import Part, parse, split, unwrap
from vorgang.formats.mail.quotes import without

__all__ = ["MAX_MAIL", "glance", "read", "without"]

_USUAL = {"from", "to", "subject", "date", "message-id", "received", "return-path", "mime-version", "content-type"}
_NEXT_MAIL = re.compile(rb"\nFrom \S{1,200} +\w{3} \w{3} +\d\d? \d\d:\d\d.{1,40}\n[\w-]{1,40}: ")


def glance(raw: bytes) -> Mail:
    """Reads only the headers, for a mail that `read` refuses. Never raises."""
    top = split(unwrap(raw))
    sender, name = headers.author(top)
    kind, why = automatic.classify(top, automatic.Notice("", "", ()))
    return Mail(
        kind=kind,
        why=why,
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
        reply_to=automatic.reply_to(top),
        is_circular=automatic.is_circular(top, ""),
    )


def _not_a_mail(raw: bytes) -> VorgangError:
    if raw.startswith(b"\xd0\xcf\x11\xe0"):
        return VorgangError("This is not a mail but an Office file, or a damaged .msg of Outlook.")
    cause = "it does not start with headers such as From or Subject" if raw.strip() else "it is empty"
    return VorgangError(f"This is not a mail: {cause}.")


def _with_body(mail: Mail, top: Part, budget: Budget) -> Mail:
    body = Body(budget)
    whole = body.text_of(top)
    whole = whole if whole.strip() else body.packed_text
    budget.spend(sum(len(text.encode()) for text in (whole, *body.mails)), "bytes of text")
    budget.spend(whole.count("\n"), "lines of text")
    lines = quotes.sort(whole, reply=bool(mail.parents) or headers.is_reply(top), forward=headers.is_forward(top))
    forwarded = "\n\n".join(filter(None, (lines.forwarded, *body.mails)))
    # Once more, since joining lines and tags can bring a letter and its accent together.
    text, quoted, forwarded = map(clean, (lines.text, lines.quoted, forwarded))
    mail = replace(mail, is_circular=automatic.is_circular(top, whole)) if mail.kind == "bulk" else mail
    return replace(mail, text=text, quoted=quoted, forwarded=forwarded, attachments=body.files())


def read(raw: bytes) -> Mail:
    """Reads a whole mail. Raises VorgangError if it is no mail, is encrypted, or is past a limit in `message`."""
    if len(raw) > MAX_MAIL:
        raise too_much(MAX_MAIL, "bytes")
    if type_of(raw) == MSG and (converted := unpacked(raw)):
        [(_, raw)] = converted
    budget = Budget()
    top = parse(unwrap(raw), budget)
    if not _USUAL & top.headers.keys():
        raise _not_a_mail(raw)
    notice = automatic.examine(top)
    kind, why = automatic.classify(top, notice)
    mail = replace(glance(raw), kind=kind, why=why)
    if kind in ("bounce", "delay", "receipt"):
        action = "failed" if kind == "bounce" else "delayed"
        failures = () if kind == "receipt" else automatic.failures(top, notice, action)
        return replace(mail, text=notice.said, failures=failures, returned=automatic.returned(top, notice))
    if raw.startswith(b"From ") and _NEXT_MAIL.search(top.body):
        raise VorgangError("This is an mbox file with several mails. Save each as a file of its own.")
    return _with_body(mail, top, budget)
