"""Mail: the same request always makes the same bytes, which go to an SMTP server or into a folder."""

import asyncio
import os
import re
import ssl
from base64 import b64encode
from contextlib import suppress
from email.message import EmailMessage
from email.policy import SMTP
from email.utils import parseaddr
from pathlib import Path

import aiosmtplib

from vorgang.connections.tls import trust
from vorgang.core.errors import shorten
from vorgang.core.event import new_id
from vorgang.core.settings import FolderConnection, SmtpConnection
from vorgang.ports import Delivery, Receipt


def _on_the_wire(address: str) -> str:
    local, _, domain = address.rpartition("@")
    return f"{local}@{domain.encode('idna').decode()}"


def compose(delivery: Delivery) -> bytes:
    request = delivery.request
    recipients = [_on_the_wire(address) for address in request["to"]]
    policy = SMTP.clone(cte_type="7bit", utf8=not "".join(recipients).isascii(), refold_source="none")
    message = EmailMessage(policy)
    message["From"], message["To"] = request["from"], ", ".join(recipients)
    if "reply_to" in request:
        message["Reply-To"] = _on_the_wire(request["reply_to"])
    subject = (
        f"{request['subject']} {request['subject_tag']}".strip() if "subject_tag" in request else request["subject"]
    )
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
    message.set_content(request["text"], cte="quoted-printable")
    for file in request["attachments"]:
        main, _, sub = file["type"].partition("/")
        name = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]|=(?=\?)", "_", file["name"])
        message.add_attachment((delivery.files or {})[file["sha256"]], main, sub, filename=name)
    if request["attachments"]:
        message.set_boundary(f"=_{delivery.key}")  # neither base64 nor quoted-printable can contain "=_"
    return message.as_bytes()


def _said(status: int, text: str, delivery: Delivery, **more: object) -> dict[str, object]:
    return {
        "status": status,
        "json": {"message_id": delivery.request["message_id"], **more},
        "text": shorten(text, 1000),
    }


class FolderTarget:
    def __init__(self, connection: FolderConnection, folder: Path) -> None:
        self._name, self._path = connection.path, folder / connection.path

    async def send(self, delivery: Delivery) -> Receipt:
        return await asyncio.to_thread(self._write, delivery)

    def _write(self, delivery: Delivery) -> Receipt:
        name, unfinished = f"{delivery.key}.eml", self._path / f".{new_id()}.part"
        try:
            content = compose(delivery)
            self._path.mkdir(parents=True, exist_ok=True)
            with unfinished.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            unfinished.replace(self._path / name)  # whoever picks the files up never sees half a mail
        except (OSError, ValueError) as error:
            with suppress(OSError):
                unfinished.unlink()
            return Receipt("rejected", f"The mail could not be written to {self._name}: {error}.")
        if os.name == "posix":
            descriptor = os.open(self._path, os.O_RDONLY)
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)
        place = f"{self._name}/{name}"
        return Receipt("accepted", f"Written to {place}", _said(250, place, delivery, file=place))

    async def close(self) -> None:
        pass


class SmtpTarget:
    def __init__(self, connection: SmtpConnection, folder: Path) -> None:
        self._connection, self._trust = connection, trust(connection.ca_file, folder)

    async def send(self, delivery: Delivery) -> Receipt:
        settings = self._connection
        client = aiosmtplib.SMTP(
            hostname=settings.host,
            port=settings.port,
            username=settings.user,
            password=settings.password,
            use_tls=settings.tls == "tls",
            start_tls=settings.tls == "starttls",  # True insists: no fallback to plain text
            tls_context=self._trust,
            timeout=None,
        )
        # The library's errors look the same before and after the mail has left, so the phase is kept here.
        handed_over = False
        try:
            async with asyncio.timeout(settings.timeout.total_seconds()):
                content = compose(delivery)
                refused = await self._envelope(client, delivery)
                # While nothing has left, a refusal for now can still be waited out for all of them together.
                if later := next((error for error in refused.values() if _temporary(error)), None):
                    return _refusal(later, delivery)
                if len(refused) == len(delivery.request["to"]):
                    return _refusal(next(iter(refused.values())), delivery)
                handed_over = True
                reply = await client.data(content)
            with suppress(Exception):  # the mail is accepted, whatever happens at QUIT
                await client.quit(timeout=0.5)
        except aiosmtplib.SMTPResponseException as error:
            if 400 <= error.code < 600:
                return _refusal(error, delivery)
            return Receipt(
                "ambiguous" if handed_over else "not_sent", f"The mail server's reply is unreadable: {error}"
            )
        except (aiosmtplib.SMTPException, OSError, ValueError) as error:
            return _broken(error, handed_over)
        finally:
            client.close()
        reasons = {address: shorten(f"{error.code} {error.message}") for address, error in refused.items()}
        reached = [address for address in delivery.request["to"] if address not in refused]
        result = _said(reply.code, reply.message, delivery, accepted=reached, refused=reasons)
        if refused:
            listed = ", ".join(f"{address} ({reason})" for address, reason in reasons.items())
            return Receipt("partly", f"The mail went to {', '.join(reached)}, but not to {listed}.", result)
        return Receipt("accepted", f"{reply.code} {reply.message}", result)

    async def _envelope(
        self, client: aiosmtplib.SMTP, delivery: Delivery
    ) -> dict[str, aiosmtplib.SMTPRecipientRefused]:
        sender = _on_the_wire(parseaddr(delivery.request["from"])[1])
        recipients = {address: _on_the_wire(address) for address in delivery.request["to"]}
        plain = (sender + "".join(recipients.values())).isascii()
        await client.connect()
        await client.mail(sender, options=[] if plain else ["SMTPUTF8"], encoding="utf-8")
        refused = {}
        for address, spelled in recipients.items():
            try:
                await client.rcpt(spelled, encoding="utf-8")
            except aiosmtplib.SMTPRecipientRefused as error:
                refused[address] = error
        return refused

    async def close(self) -> None:
        pass


def _temporary(error: aiosmtplib.SMTPResponseException) -> bool:
    # Old servers say 552 where they mean "too many recipients".
    return error.code < 500 or (error.code == 552 and isinstance(error, aiosmtplib.SMTPRecipientRefused))


def _refusal(error: aiosmtplib.SMTPResponseException, delivery: Delivery) -> Receipt:
    detail = f"The mail server answered {error.code} {error.message.rstrip('.')}."
    return Receipt("throttled" if _temporary(error) else "rejected", detail, _said(error.code, error.message, delivery))


def _broken(error: Exception, handed_over: bool) -> Receipt:
    cause = str(error).rstrip(".") or "it did not answer in time"
    if handed_over:
        return Receipt("ambiguous", f"The mail was handed over, but the server did not confirm it: {cause}.")
    lasting = not isinstance(error, OSError) or any(
        isinstance(reason, ssl.SSLCertVerificationError) for reason in (error, error.__cause__)
    )
    return Receipt("rejected" if lasting else "not_sent", f"The mail was not sent: {cause}.")
