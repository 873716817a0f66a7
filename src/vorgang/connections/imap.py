"""A mailbox on an IMAP server. It is opened read-only: people work in it too, so no flag is set or relied on.

IMAPClient encodes names and parses answers. Its client class cannot fetch a range of UIDs, so imaplib holds the line.
"""

import asyncio
import imaplib
import re
import socket
from base64 import b64encode
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any, TypeVar

from imapclient import imap_utf7
from imapclient.response_parser import parse_fetch_response

from vorgang.connections.tls import trust
from vorgang.core.errors import VorgangError, shorten
from vorgang.core.redaction import without_secrets
from vorgang.core.settings import ImapConnection
from vorgang.ports import Letter, Login, LoginFailed, MailboxDown, MailboxError

T = TypeVar("T")
# `timeout` bounds each silence, so that a large mail gets through a slow line. This many of them bound a whole call.
PATIENCE = 20
_TROUBLE = (imaplib.IMAP4.error, OSError, ValueError)


class _LoginRefused(MailboxDown):
    pass


def _backoff(error: BaseException) -> float | None:
    """Returns the seconds for which Microsoft 365 asks to be left alone, if the error says so."""
    found = re.search(r"Suggested Backoff Time: *([0-9]{1,12}) *milliseconds", str(error), re.I)
    return int(found[1]) / 1000 if found else None


def _quoted(text: str) -> str:
    return '"' + re.sub(r'(["\\])', r"\\\1", text) + '"'


class ImapMailbox:
    def __init__(self, connection: ImapConnection, folder: Path, login: Login | None = None) -> None:
        self._settings, self._folder, self._login = connection, folder, login
        self._secret = ""
        self._sent = ""  # the login in base64, as a server would quote it
        self._client: imaplib.IMAP4 | None = None
        self._validity = ""  # UIDs hold only as long as the server keeps this UIDVALIDITY
        self._last_uid = 0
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
        """Ends the session, which also wakes a thread that waits for the server."""
        client, self._client = self._client, None
        if client:
            with suppress(OSError):
                socket.socket.shutdown(client.sock, socket.SHUT_RDWR)
            with suppress(OSError):
                client.sock.close()

    async def _call(self, command: Callable[[imaplib.IMAP4], T]) -> T:
        """Runs a command in a thread. If the kept session fails, it is tried once more in a new one."""
        try:
            async with asyncio.timeout(self._settings.timeout.total_seconds() * PATIENCE):
                if client := self._client:
                    try:
                        return await asyncio.to_thread(command, client)
                    except _TROUBLE as error:  # servers end a session that is idle, or whose token has expired
                        if _backoff(error) is not None:
                            raise
                    self.close()
                return await asyncio.to_thread(command, await self._session())
        except BaseException as error:
            self.close()
            if isinstance(error, LoginFailed):
                raise MailboxDown(str(error), error.wait) from None
            if isinstance(error, _TROUBLE):
                wait = _backoff(error)  # throttling is no fault of the mail that was asked for
                raise (
                    MailboxError(self._cause(error)) if wait is None else MailboxDown(self._cause(error), wait)
                ) from None
            raise

    async def _session(self) -> imaplib.IMAP4:
        """Opens a session. If a token is refused, a new one is tried once."""
        if not self._login:
            return await asyncio.to_thread(self._connect, None)
        token = await self._login.token()
        try:
            return await asyncio.to_thread(self._connect, token)
        except _LoginRefused:
            self.close()
            return await asyncio.to_thread(self._connect, await self._login.token(refused=token))

    def _cause(self, error: BaseException) -> str:
        """The error as a sentence, without the secret."""
        said = error.args[0].decode(errors="replace") if error.args and type(error.args[0]) is bytes else str(error)
        said = "The server did not answer in time" if isinstance(error, TimeoutError) else said
        said = without_secrets(said, (self._sent, *(self._login.secrets if self._login else ())))
        return shorten(said.replace(self._secret, "[secret]") if self._secret else said).rstrip(".") + "."

    def _connect(self, token: str | None) -> imaplib.IMAP4:
        settings = self._settings
        stage = f"No connection to {settings.host}:{settings.port}"
        logging_in = False
        try:
            self._secret = token or settings.password or settings.token or self._token_from_file()
            tls = trust(settings.ca_file, self._folder)
            timeout = settings.timeout.total_seconds()
            client: imaplib.IMAP4
            if settings.tls == "tls":
                client = imaplib.IMAP4_SSL(settings.host, settings.port, ssl_context=tls, timeout=timeout)
            else:
                client = imaplib.IMAP4(settings.host, settings.port, timeout)
            self._client = client
            if settings.tls == "starttls":
                client.starttls(tls)  # it insists: no fallback to plain text
            stage = f"The login of {settings.user} failed"
            logging_in = True
            self._log_in(client)
            logging_in = False
            stage = f'The folder "{settings.mailbox}" cannot be opened'
            self._examine(client)
        except (*_TROUBLE, VorgangError) as error:
            wait = _backoff(error)
            refused = logging_in and wait is None and type(error) is imaplib.IMAP4.error
            raise (_LoginRefused if refused else MailboxDown)(f"{stage}: {self._cause(error)}", wait) from None
        return client

    def _token_from_file(self) -> str:
        name = self._settings.token_file or ""
        try:
            return (self._folder / name).read_text("utf-8-sig").strip()
        except OSError as error:
            raise MailboxDown(f'The token_file "{name}" cannot be read: {error.strerror}.') from None

    def _log_in(self, client: imaplib.IMAP4) -> None:
        user, secret, offered = self._settings.user, self._secret, client.capabilities
        if self._settings.password is not None:
            if "AUTH=PLAIN" not in offered and re.fullmatch("[ -~]+", user + secret):  # LOGIN can carry only ASCII
                client.login(_quoted(user), secret)
                return
            mechanism, answers = "PLAIN", [f"\0{user}\0{secret}"]
        # A token is refused by a second challenge, which must be answered before the server says no.
        elif "AUTH=OAUTHBEARER" in offered and "AUTH=XOAUTH2" not in offered:
            escaped = user.replace("=", "=3D").replace(",", "=2C")
            mechanism, answers = "OAUTHBEARER", [f"n,a={escaped},\1auth=Bearer {secret}\1\1", "\1"]
        else:
            mechanism, answers = "XOAUTH2", [f"user={user}\1auth=Bearer {secret}\1\1", ""]
        self._sent = b64encode(answers[0].encode()).decode()
        client.authenticate(mechanism, lambda _: answers.pop(0).encode() if answers else None)

    def _examine(self, client: imaplib.IMAP4) -> int:
        """Opens the folder read-only, and returns how many mails it has. A new UIDVALIDITY voids all that was seen."""
        status, said = client.select(_quoted(imap_utf7.encode(self._settings.mailbox).decode()), readonly=True)
        if status != "OK":
            raise imaplib.IMAP4.error(said[-1])
        if (validity := (client.response("UIDVALIDITY")[1][-1] or b"").decode()) != self._validity:
            self._validity = validity
            self._last_uid = 0
            self._waiting = {}
        return int(said[-1] or 0)

    def _look(self, client: imaplib.IMAP4) -> list[Letter]:
        settings = self._settings
        any_mail = self._examine(client)  # some servers refuse "*" in an empty mailbox
        listed = _uid_fetch(client, f"{self._last_uid + 1}:*", "RFC822.SIZE INTERNALDATE") if any_mail else {}
        for uid, facts in sorted(listed.items()):
            size, arrived = facts.get(b"RFC822.SIZE"), facts.get(b"INTERNALDATE")
            if size is None or uid <= self._last_uid:  # "n:*" gives the last mail even if its UID is below n
                continue
            if arrived is None or arrived.date() >= (settings.since or date.min):
                place = f"imap {settings.user}@{settings.host} {settings.mailbox} {self._validity} {uid} {size}"
                name = f"UID {uid} in {settings.mailbox}"
                self._waiting[place] = Letter(place=place, handle=str(uid), name=name, size=size)
            self._last_uid = uid
        return list(self._waiting.values())

    def _fetch(self, client: imaplib.IMAP4, letter: Letter, limit: int) -> bytes | None:
        if letter.place not in self._waiting:  # a new session has found another UIDVALIDITY
            return None
        facts = _uid_fetch(client, letter.handle, f"BODY.PEEK[]<0.{limit}>").get(int(letter.handle), {})
        if content := facts.get(b"BODY[]<0>") or facts.get(b"BODY[]"):
            return bytes(content)
        if self._examine(client) and _uid_fetch(client, letter.handle, "RFC822.SIZE"):
            if letter.size:
                raise imaplib.IMAP4.error("The server lists the mail, and does not hand it out")
            return b""
        self.done(letter)  # somebody has deleted it
        return None


def _uid_fetch(client: imaplib.IMAP4, uids: str, what: str) -> dict[int, dict[bytes, Any]]:
    """Returns the facts of each mail by its UID. Times stay in the server's zone."""
    status, lines = client.uid("FETCH", uids, f"(UID {what})")
    if status != "OK":
        raise imaplib.IMAP4.error(lines[-1])
    return dict(parse_fetch_response(lines, normalise_times=False))
