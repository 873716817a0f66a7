"""OAuth 2.0 with client credentials. oauthlib writes the request and reads the answer, and this keeps the token."""

import asyncio
import logging
import re
from base64 import b64encode
from collections import deque
from datetime import timedelta
from pathlib import Path
from urllib.parse import quote, urlsplit

import httpx2
from oauthlib.oauth2 import BackendApplicationClient, OAuth2Error

from vorgang.connections.tls import is_barred, is_distrust, route
from vorgang.core.errors import VorgangError, shorten, storable
from vorgang.core.quantities import retry_after
from vorgang.core.redaction import without_secrets
from vorgang.core.settings import OAuth
from vorgang.ports import Clock, LoginFailed

TIMEOUT = 10  # seconds. It is part of the time-out of the call that needs the token
# Before its end, a token is renewed: this long, or half its life. Too short, and a hiccup of the login stops calls.
MARGIN = timedelta(minutes=5)
RETRY = timedelta(seconds=30)  # after a failed renewal, while the old token lasts
UNTOLD_LIFE = 600  # seconds, where the answer names none
REMEMBERED = 32  # tokens that are kept out of replies. A target may quote one long after it was sent
MAX_ANSWER = 200_000  # bytes
log = logging.getLogger("vorgang")


def _spellings(secret: str) -> list[str]:
    """Returns a secret as it is, and as it stands within a longer text in base64, such as a SASL login."""
    shifted = (b64encode(b" " * shift + secret.encode()).decode()[4:-4] for shift in range(3))
    return [secret, *(spelling for spelling in shifted if len(spelling) >= 12)]


class OAuthLogin:
    def __init__(self, settings: OAuth, folder: Path, clock: Clock) -> None:
        self._settings, self._folder, self._clock = settings, folder, clock
        self._name = f"The login at {urlsplit(settings.token_url).netloc}"
        self._basic = f"{quote(settings.client_id, safe='')}:{quote(settings.client_secret, safe='')}"
        self._token: str | None = None
        self._renew_at = self._ends_at = clock.now()
        self._issued: deque[list[str]] = deque(maxlen=REMEMBERED)
        self._renewal: asyncio.Task[str | LoginFailed] | None = None

    @property
    def secrets(self) -> tuple[str, ...]:
        own = (*self._settings.secrets, b64encode(self._basic.encode()).decode())
        return (*own, *(spelling for token in self._issued for spelling in token))

    async def token(self, refused: str | None = None) -> str:
        if refused == self._token:  # otherwise another call has renewed it already
            self._token = None
        if self._token and self._clock.now() < self._renew_at:
            return self._token
        if self._renewal is None or self._renewal.done():
            self._renewal = asyncio.create_task(self._renew())
        # Shielded: all calls wait for the one request, and the time-out of one must not end it for the others.
        if isinstance(outcome := await asyncio.shield(self._renewal), LoginFailed):
            raise LoginFailed(str(outcome), passing=outcome.passing, wait=outcome.wait)
        return outcome

    async def close(self) -> None:
        if self._renewal and not self._renewal.done():
            self._renewal.cancel()
            await asyncio.wait([self._renewal])

    async def _renew(self) -> str | LoginFailed:
        """Returns a new token, or else the old one while it lasts, or else what has gone wrong."""
        asked = self._clock.now()
        try:
            token, life = self._read(*await self._ask())
        except LoginFailed as error:
            now = self._clock.now()
            if not self._token or now >= self._ends_at:
                return error
            log.warning("%s The token in use is still good.", error, extra={"facts": {}})
            self._renew_at = min(now + max(RETRY, timedelta(seconds=error.wait or 0)), self._ends_at)
            return self._token
        self._issued.append(_spellings(token))
        self._token, self._ends_at = token, asked + life
        self._renew_at = self._ends_at - min(MARGIN, life / 2)
        return token

    async def _ask(self) -> tuple[httpx2.Response, str]:
        settings, received = self._settings, bytearray()
        headers = {"Content-Type": "application/x-www-form-urlencoded", "Accept": "application/json"}
        in_body = settings.client_auth == "body"
        if not in_body:
            headers["Authorization"] = f"Basic {b64encode(self._basic.encode()).decode()}"
        body = BackendApplicationClient(settings.client_id).prepare_request_body(
            scope=settings.scope or None,
            include_client_id=in_body,
            client_secret=settings.client_secret if in_body else None,
        )
        try:
            async with (
                asyncio.timeout(TIMEOUT),
                httpx2.AsyncClient(timeout=None, **route(settings.ca_file, settings.proxy, self._folder)) as client,
                client.stream("POST", settings.token_url, headers=headers, content=body) as response,
            ):
                async for chunk in response.aiter_bytes():
                    received += chunk
                    if len(received) > MAX_ANSWER:
                        break
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError, VorgangError) as error:
            cause = "no answer in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
            if isinstance(error, httpx2.RemoteProtocolError):  # it quotes the answer, which may hold a token
                cause = "its answer broke off, or is not HTTP"
            lasting = isinstance(error, VorgangError | httpx2.InvalidURL) or is_distrust(error) or is_barred(error)
            raise LoginFailed(f"{self._name} cannot be reached: {self._quoted(cause)}.", passing=not lasting) from None
        return response, received.decode(errors="replace")

    def _read(self, response: httpx2.Response, text: str) -> tuple[str, timedelta]:
        """Returns the token and its life. Of an answer with none, only the error is quoted: the rest may hold one."""
        status, said, passing = response.status_code, "with no bearer token", response.is_success
        try:
            granted = BackendApplicationClient(self._settings.client_id).parse_request_body_response(text)
            token, life = granted["access_token"], granted.get("expires_in")
            is_bearer = granted.get("token_type", "bearer").lower() == "bearer"
            if status == 200 and is_bearer and re.fullmatch("[!-~]+", token):
                return token, timedelta(seconds=min(max(UNTOLD_LIFE if life is None else life, 0), 86400))
            passing = False
        except OAuth2Error as error:
            if error.error != "missing_token":  # such as a page that says "down for maintenance"
                said = self._quoted(f"{error.error} {error.description or ''}")
                passing = error.error in ("temporarily_unavailable", "server_error")
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError):
            pass  # told below, as an answer with no token
        if passing or status >= 500 or status in (408, 425, 429):
            wait = retry_after(response.headers.get("Retry-After"), self._clock.now())
            raise LoginFailed(f"{self._name} is out of order: HTTP {status} {said}.", passing=True, wait=wait)
        cause = f'{self._name} has refused: HTTP {status} {said}. Check "oauth" in vorgang.yaml.'
        raise LoginFailed(cause, passing=False)

    def _quoted(self, text: str) -> str:
        return shorten(" ".join(storable(without_secrets(text, self.secrets)).split())).rstrip(".")
