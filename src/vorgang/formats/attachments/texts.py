"""Reads files that are text already: plain text, HTML, an e-invoice's XML, and a saved mail."""

from collections.abc import Iterator

from vorgang.formats.attachments import invoice
from vorgang.formats.attachments.child import Message
from vorgang.formats.files import MSG, type_of
from vorgang.formats.text import encoding_of


def _mail(content: bytes) -> Iterator[Message]:
    from vorgang.formats.mail import body, message, mime

    collected = body.Body(message.Budget())
    collected.add_mail(mime.parse(mime.unwrap(content), collected.budget))
    yield {"text": "\n\n".join(collected.mails)}
    if collected.attachments:
        yield {"gap": "The files that are embedded in it are not read."}


def read(content: bytes, most: int) -> Iterator[Message]:
    media_type = type_of(content)
    if media_type == MSG:
        from vorgang.formats.attachments.containers import as_mail

        yield from _mail(as_mail(content))
    elif media_type == "message/rfc822":
        yield from _mail(content)
    elif media_type == "text/html":
        from vorgang.formats.mail import html_text, message, quotes

        yield {"text": quotes.tidy(html_text.to_text(decoded(content), message.Budget()))}
    elif found := invoice.parse(content):
        yield from invoice.told(found)
    else:
        yield {"text": decoded(content)[: most + 1]}


def decoded(content: bytes) -> str:
    return content.decode(encoding_of([content]), "replace")
