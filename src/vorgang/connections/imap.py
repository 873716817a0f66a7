"""A mailbox on an IMAP server. It is opened read-only: people work in it too, so no flag is set or relied on."""

import asyncio
import imaplib
import re
import socket
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import TypeVar

from vorgang.connections.tls import trust
from vorgang.core.errors import VorgangError, shorten
from vorgang.core.settings import ImapConnection
from vorgang.ports import Letter, MailboxDown, MailboxError

T = TypeVar("T")
# `timeout` bounds each silence, so that a large mail gets through a slow line. This many of them bound a whole call.
PATIENCE = 20
_TROUBLE = (imaplib.IMAP4.error, OSError, ValueError)
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


def _quoted(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


def _on_the_wire(name: str) -> str:
    """IMAP's own variant of UTF-7."""

    def encoded(run: re.Match[str]) -> str:
        return "&" + b64encode(run[0].encode("utf-16-be"), b"+,").decode().rstrip("=") + "-"

    return _quoted(re.sub(r"[^ -~]+", encoded, name.replace("&", "&-")))


def _arrived(line: bytes) -> date:
    found = re.search(rb'INTERNALDATE " ?(\d+)-(\w{3})-(\d{4})', line)
    return date(int(found[3]), _MONTHS.index(found[2].decode().lower()) + 1, int(found[1])) if found else date.max


class ImapMailbox:
    def __init__(self, connection: ImapConnection, folder: Path) -> None:
        self._settings, self._folder, self._secret = connection, folder, ""
        self._client: imaplib.IMAP4 | None = None
        self._validity, self._last = "", 0
        self._waiting: dict[str, Letter] = {}

    async def look(self) -> list[Letter]:
        try:
            return await self._call(self._look)
        except MailboxError as error:
            raise MailboxDown(str(error)) from None

    async def fetch(self, letter: Letter, limit: int) -> bytes | None:
        return await self._call(lambda client: self._fetch(client, letter, limit))

    def done(self, letter: Letter) -> None:
        self._waiting.pop(letter.place, None)

    def close(self) -> None:
        """Also wakes a thread that waits for the server."""
        client, self._client = self._client, None
        if client:
            with suppress(OSError):
                socket.socket.shutdown(client.sock, socket.SHUT_RDWR)
            with suppress(OSError):
                client.sock.close()

    async def _call(self, command: Callable[[imaplib.IMAP4], T]) -> T:
        try:
            async with asyncio.timeout(self._settings.timeout.total_seconds() * PATIENCE):
                if client := self._client:
                    with suppress(*_TROUBLE):  # servers end a session that is idle, or whose token has expired
                        return await asyncio.to_thread(command, client)
                    self.close()
                return await asyncio.to_thread(command, await asyncio.to_thread(self._connect))
        except BaseException as error:
            self.close()
            if isinstance(error, _TROUBLE):
                raise MailboxError(self._cause(error)) from None
            raise

    def _cause(self, error: BaseException) -> str:
        said = error.args[0].decode(errors="replace") if error.args and type(error.args[0]) is bytes else str(error)
        said = "The server did not answer in time" if isinstance(error, TimeoutError) else said
        return shorten(said.replace(self._secret, "[secret]") if self._secret else said).rstrip(".") + "."

    def _connect(self) -> imaplib.IMAP4:
        settings, stage = self._settings, f"No connection to {self._settings.host}:{self._settings.port}"
        try:
            self._secret = settings.password or settings.token or self._token_from_file()
            tls, timeout = trust(settings.ca_file, self._folder), settings.timeout.total_seconds()
            client = self._client = (
                imaplib.IMAP4_SSL(settings.host, settings.port, ssl_context=tls, timeout=timeout)
                if settings.tls == "tls"
                else imaplib.IMAP4(settings.host, settings.port, timeout)
            )
            if settings.tls == "starttls":
                client.starttls(tls)  # it insists: no fallback to plain text
            stage = f"The login of {settings.user} failed"
            self._log_in(client)
            stage = f'The folder "{settings.mailbox}" cannot be opened'
            self._examine(client)
        except (*_TROUBLE, VorgangError) as error:
            raise MailboxDown(f"{stage}: {self._cause(error)}") from None
        return client

    def _token_from_file(self) -> str:
        name = self._settings.token_file or ""
        try:
            return (self._folder / name).read_text("utf-8-sig").strip()
        except OSError as error:
            raise MailboxDown(f'The token_file "{name}" cannot be read: {error.strerror}.') from None

    def _log_in(self, client: imaplib.IMAP4) -> None:
        user, secret, offered = self._settings.user, self._secret, client.capabilities
        if self._settings.password is None:
            mechanism = "OAUTHBEARER" if "AUTH=OAUTHBEARER" in offered and "AUTH=XOAUTH2" not in offered else "XOAUTH2"
            named = f"user={user}" if mechanism == "XOAUTH2" else f"n,a={user.replace('=', '=3D').replace(',', '=2C')},"
            # A refusal comes as a second challenge, which must be answered before the server says no.
            answers = [f"{named}\1auth=Bearer {secret}\1\1", "" if mechanism == "XOAUTH2" else "\1"]
        elif "AUTH=PLAIN" not in offered and re.fullmatch("[ -~]+", user + secret):  # LOGIN can carry only ASCII
            client.login(_quoted(user), secret)
            return
        else:
            mechanism, answers = "PLAIN", [f"\0{user}\0{secret}"]
        client.authenticate(mechanism, lambda _: answers.pop(0).encode() if answers else None)

    def _examine(self, client: imaplib.IMAP4) -> int:
        """Counts the mails."""
        status, said = client.select(_on_the_wire(self._settings.mailbox), readonly=True)
        if status != "OK":
            raise imaplib.IMAP4.error(said[-1])
        if (validity := (client.response("UIDVALIDITY")[1][-1] or b"").decode()) != self._validity:
            self._validity, self._last, self._waiting = validity, 0, {}  # every UID is void
        return int(said[-1] or 0)

    def _look(self, client: imaplib.IMAP4) -> list[Letter]:
        settings, found = self._settings, {}
        any_mail = self._examine(client)  # some servers refuse "*" in an empty mailbox
        for line in self._uid_fetch(client, f"{self._last + 1}:*", "RFC822.SIZE INTERNALDATE") if any_mail else ():
            uid, size = (re.search(rb"[( ]%b (\d+)" % word, line[0]) for word in (b"UID", b"RFC822.SIZE"))
            # "n:*" gives the last mail even if its UID is below n.
            if uid and size and int(uid[1]) > self._last:
                found[int(uid[1])] = (int(size[1]), _arrived(line[0]))
        for number, (length, day) in sorted(found.items()):
            place = f"imap {settings.user}@{settings.host} {settings.mailbox} {self._validity} {number} {length}"
            if day >= (settings.since or date.min):
                name = f"UID {number} in {settings.mailbox}"
                self._waiting[place] = Letter(place=place, handle=str(number), name=name, size=length)
            self._last = number
        return list(self._waiting.values())

    def _fetch(self, client: imaplib.IMAP4, letter: Letter, limit: int) -> bytes | None:
        if letter.place not in self._waiting:  # a new session has found another UIDVALIDITY
            return None
        answers = self._uid_fetch(client, letter.handle, f"BODY.PEEK[]<0.{limit}>")
        if content := next((answer[1] for answer in answers if len(answer) > 1), None):
            return content
        if self._examine(client) and self._uid_fetch(client, letter.handle, "RFC822.SIZE"):
            if letter.size:
                raise imaplib.IMAP4.error("The server lists the mail, and does not hand it out")
            return b""
        self.done(letter)  # somebody has deleted it
        return None

    def _uid_fetch(self, client: imaplib.IMAP4, uids: str, what: str) -> list[tuple[bytes, ...]]:
        status, lines = client.uid("FETCH", uids, f"(UID {what})")
        if status != "OK":
            raise imaplib.IMAP4.error(lines[-1])
        return [line if isinstance(line, tuple) else (line,) for line in lines if line]
