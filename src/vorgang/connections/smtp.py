"""Sends mail through an SMTP server, and tells a mail that has not left from one that may have."""

import asyncio
import ssl
from contextlib import suppress
from dataclasses import replace
from email.utils import parseaddr
from pathlib import Path

import aiosmtplib

from vorgang.connections.mail import compose, mail_result, on_the_wire
from vorgang.connections.results import secrets_of, without_login
from vorgang.connections.tls import trust
from vorgang.core.errors import shorten
from vorgang.core.outcomes import CallOutcome
from vorgang.core.redaction import without_secrets
from vorgang.core.settings import SmtpConnection
from vorgang.ports import Clock, Delivery, Login, LoginFailed, Receipt


class SmtpTarget:
    def __init__(self, connection: SmtpConnection, folder: Path, clock: Clock, login: Login | None = None) -> None:
        self._connection, self._login = connection, login
        self._trust = trust(connection.ca_file, folder)

    async def send(self, delivery: Delivery) -> Receipt:
        receipt = await self._hand_over(delivery)
        return replace(receipt, detail=self._quoted(receipt.detail))

    def _quoted(self, said: str) -> str:
        return without_secrets(said, secrets_of(self._connection, self._login))

    async def _hand_over(self, delivery: Delivery) -> Receipt:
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
        except LoginFailed as error:
            return without_login(error)
        except aiosmtplib.SMTPResponseException as error:
            error.message = self._quoted(error.message)
            if 400 <= error.code < 600:
                return _refusal(error, delivery)
            return Receipt(
                CallOutcome.AMBIGUOUS if handed_over else CallOutcome.NOT_SENT,
                f"The mail server's reply is unreadable: {error}",
            )
        except (aiosmtplib.SMTPException, OSError, ValueError) as error:
            return _broken(error, handed_over)
        finally:
            client.close()
        reasons = {address: shorten(f"{error.code} {error.message}") for address, error in refused.items()}
        reached = [address for address in delivery.request["to"] if address not in refused]
        result = mail_result(reply.code, self._quoted(reply.message), delivery, accepted=reached, refused=reasons)
        if refused:
            listed = ", ".join(f"{address} ({reason})" for address, reason in reasons.items())
            return Receipt(CallOutcome.PARTLY, f"The mail went to {', '.join(reached)}, but not to {listed}.", result)
        return Receipt(CallOutcome.ACCEPTED, f"{reply.code} {reply.message}", result)

    async def _envelope(
        self, client: aiosmtplib.SMTP, delivery: Delivery
    ) -> dict[str, aiosmtplib.SMTPRecipientRefused]:
        """Connects, names the sender and the recipients, and returns the refusal for each one that is refused."""
        sender = on_the_wire(parseaddr(delivery.request["from"])[1])
        recipients = {address: on_the_wire(address) for address in delivery.request["to"]}
        plain = (sender + "".join(recipients.values())).isascii()
        await self._connect(client)
        await client.mail(sender, options=[] if plain else ["SMTPUTF8"], encoding="utf-8")
        refused = {}
        for address, spelled in recipients.items():
            try:
                await client.rcpt(spelled, encoding="utf-8")
            except aiosmtplib.SMTPRecipientRefused as error:
                error.message = self._quoted(error.message)
                refused[address] = error
        return refused

    async def _connect(self, client: aiosmtplib.SMTP) -> None:
        """Connects and logs in. If a token is refused, a new one is tried once, on a new connection."""
        if not self._login:
            await client.connect()
            return
        token = await self._login.token()  # first, so that no connection stands idle while the login is slow
        try:
            await self._connect_with(client, token)
        except aiosmtplib.SMTPAuthenticationError as error:
            if _temporary(error):
                raise
            client.close()
            await self._connect_with(client, await self._login.token(refused=token))

    async def _connect_with(self, client: aiosmtplib.SMTP, token: str) -> None:
        async def given() -> str:
            return token

        await client.connect(oauth_token_generator=given)

    async def close(self) -> None:
        pass


def _temporary(error: aiosmtplib.SMTPResponseException) -> bool:
    # Old servers say 552 where they mean "too many recipients".
    return error.code < 500 or (error.code == 552 and isinstance(error, aiosmtplib.SMTPRecipientRefused))


def _refusal(error: aiosmtplib.SMTPResponseException, delivery: Delivery) -> Receipt:
    detail = f"The mail server answered {error.code} {error.message.rstrip('.')}."
    return Receipt(
        CallOutcome.THROTTLED if _temporary(error) else CallOutcome.REJECTED,
        detail,
        mail_result(error.code, error.message, delivery),
    )


def _broken(error: Exception, handed_over: bool) -> Receipt:
    """The receipt for a connection that failed with no reply from the server."""
    cause = str(error).rstrip(".") or "it did not answer in time"
    if handed_over:
        return Receipt(CallOutcome.AMBIGUOUS, f"The mail was handed over, but the server did not confirm it: {cause}.")
    lasting = not isinstance(error, OSError) or any(
        isinstance(reason, ssl.SSLCertVerificationError) for reason in (error, error.__cause__)
    )
    return Receipt(CallOutcome.REJECTED if lasting else CallOutcome.NOT_SENT, f"The mail was not sent: {cause}.")
