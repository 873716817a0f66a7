"""Composes an outgoing mail, for an SMTP server or a folder."""

import re
from base64 import b64encode
from email.message import EmailMessage
from email.policy import SMTP

from vorgang.core.errors import shorten
from vorgang.ports import Delivery


def on_the_wire(address: str) -> str:
    """The address with its domain in ASCII."""
    local, _, domain = address.rpartition("@")
    return f"{local}@{domain.encode('idna').decode()}"


def compose(delivery: Delivery) -> bytes:
    """The mail's bytes. The same request always makes the same bytes, so a mail that is sent again is recognisable."""
    request = delivery.request
    recipients = [on_the_wire(address) for address in request["to"]]
    policy = SMTP.clone(cte_type="7bit", utf8=not "".join(recipients).isascii(), refold_source="none")
    message = EmailMessage(policy)
    message["From"], message["To"] = request["from"], ", ".join(recipients)
    if "reply_to" in request:
        message["Reply-To"] = on_the_wire(request["reply_to"])
    subject = request["subject"]
    if "subject_tag" in request:
        subject = f"{subject} {request['subject_tag']}".strip()
    if "=?" in subject:
        # The library would decode this as an encoded word, line breaks included.
        pieces = (b64encode(subject[at : at + 11].encode()).decode() for at in range(0, len(subject), 11))
        message.set_raw("Subject", "\r\n ".join(f"=?utf-8?b?{piece}?=" for piece in pieces))
    else:
        message["Subject"] = subject
    message["Date"] = request["date"]
    message.set_raw("Message-ID", request["message_id"])
    if references := request.get("references"):
        message.set_raw("In-Reply-To", references[-1])
        message.set_raw("References", "\r\n ".join(references))
    message["Auto-Submitted"] = "auto-generated"  # so that an out-of-office robot does not answer it
    message["X-Correlation-ID"] = delivery.correlation
    text = f"{request['text'].rstrip()}\n\n{request['link']}\n{delivery.link}\n" if delivery.link else request["text"]
    message.set_content(text, cte="quoted-printable")
    for file in request["attachments"]:
        main, _, sub = file["type"].partition("/")
        name = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]|=(?=\?)", "_", file["name"])
        message.add_attachment(delivery.files[file["sha256"]], main, sub, filename=name)
    if request["attachments"]:
        message.set_boundary(f"=_{delivery.key}")  # neither base64 nor quoted-printable can contain "=_"
    return message.as_bytes()


def mail_result(status: int, text: str, delivery: Delivery, **more: object) -> dict[str, object]:
    """A receipt's result for a mail, with `more` beside its Message-ID."""
    facts = {"message_id": delivery.request["message_id"], **more}
    return {"status": status, "json": facts, "text": shorten(text, 1000)}
