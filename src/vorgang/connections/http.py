"""HTTP: one request, no redirects and no retries of the client's own, so that "not sent" is the truth."""

import asyncio
import ssl
from dataclasses import replace
from http.cookiejar import CookieJar, DefaultCookiePolicy
from pathlib import Path
from typing import Any

import httpx2

from vorgang.connections.results import (
    MAX_RESULT,
    TOO_LONG,
    receipt_for_file,
    receipt_of,
    result_of,
    traceparent,
    undecodable,
    unreadable,
)
from vorgang.connections.tls import trust
from vorgang.core.exact_json import Data
from vorgang.core.outcomes import CallOutcome
from vorgang.core.quantities import retry_after
from vorgang.core.redaction import without_secrets
from vorgang.core.settings import HttpConnection
from vorgang.formats.files import MAX_FILE
from vorgang.ports import Clock, Delivery, Receipt


def classify(status: int) -> CallOutcome:
    """Returns what an HTTP status proves about the call."""
    if status == 207:
        return CallOutcome.PARTLY
    if 200 <= status < 300:
        return CallOutcome.ACCEPTED
    if status in (408, 421, 425, 429):
        return CallOutcome.THROTTLED
    # A 409 can mean "still running", a 303 "done, look there", and a proxy says 503 for a request that it passed on.
    return CallOutcome.REJECTED if 400 <= status < 500 and status != 409 else CallOutcome.AMBIGUOUS


class HttpTarget:
    def __init__(self, connection: HttpConnection, folder: Path, clock: Clock) -> None:
        self._connection, self._clock = connection, clock
        self._client = httpx2.AsyncClient(
            verify=trust(connection.ca_file, folder),
            timeout=None,
            trust_env=False,
            # One case's cookie must not travel with another's request.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            # A kept connection that the server has just closed would turn a write into a doubt.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
        )

    def _headers(self, delivery: Delivery) -> httpx2.Headers:
        connection, request = self._connection, delivery.request
        headers = httpx2.Headers(request["headers"])
        headers.update(connection.headers)
        headers.update({"X-Correlation-ID": delivery.correlation, "traceparent": traceparent(delivery)})
        if delivery.key is None:
            headers.setdefault("Cache-Control", "no-cache")
        elif connection.key_header:
            headers[connection.key_header] = f'"{delivery.key}"' if connection.key_quoted else delivery.key
        if "multipart" in request:  # from the key: the same in every attempt, and unknown to whoever made the files
            headers["Content-Type"] = f"multipart/form-data; boundary={delivery.key or delivery.correlation}"
        return headers

    async def send(self, delivery: Delivery) -> Receipt:
        request = delivery.request
        left = False  # whether any of the request may have gone out

        async def watch(event: str, _: Any) -> None:
            nonlocal left
            left = left or "send_request" in event

        try:
            async with (
                asyncio.timeout(self._connection.timeout.total_seconds()),
                self._client.stream(
                    request["method"],
                    self._connection.base_url + request["path"],
                    headers=self._headers(delivery),
                    content=request["body"],
                    files=_parts(delivery) or None,
                    extensions={"trace": watch},
                ) as response,
            ):
                wait = retry_after(response.headers.get("Retry-After"), self._clock.now())
                if "download" in request and classify(response.status_code) is CallOutcome.ACCEPTED:
                    status, content = response.status_code, await _body(response, MAX_FILE)
                    return receipt_for_file(f"HTTP {status}", status, request["download"], content)
                result = await _read(response)
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            cause = "no answer in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
            cause = without_secrets(cause, self._connection.secrets)
            if left:
                return Receipt(
                    CallOutcome.AMBIGUOUS, f"The request has left, but the reply was lost: {cause.rstrip('.')}."
                )
            outcome = CallOutcome.REJECTED if _untrusted(error) else CallOutcome.NOT_SENT
            return Receipt(outcome, f"The request was not sent: {cause.rstrip('.')}.")
        status = response.status_code
        return replace(receipt_of(classify(status), f"HTTP {status}", result, self._connection.secrets), wait=wait)

    async def close(self) -> None:
        await self._client.aclose()


def _parts(delivery: Delivery) -> list[tuple[str, Any]]:
    """Returns the parts of a multipart body, as the client takes them."""

    def part(value: Any) -> tuple[Any, ...]:
        return (
            (None, value) if isinstance(value, str) else (value["name"], delivery.files[value["sha256"]], value["type"])
        )

    return [(one["name"], part(one["value"])) for one in delivery.request.get("multipart", ())]


async def _body(response: httpx2.Response, most: int) -> bytes:
    """Returns a reply's body, or a beginning of it that is longer than `most`."""
    body = bytearray()
    async for chunk in response.aiter_bytes():  # unpacked in bounded pieces
        body += chunk
        if len(body) > most:
            break
    return bytes(body)


async def _read(response: httpx2.Response) -> Data:
    """Returns a reply's result. Its status stands, whatever is wrong with a body that has arrived."""
    status, body = response.status_code, b""
    try:
        if len(body := await _body(response, MAX_RESULT)) > MAX_RESULT:
            return unreadable(status, TOO_LONG, len(body))
        return result_of(status, body.decode(response.encoding or "utf-8"))
    except httpx2.DecodingError as error:
        return unreadable(status, f"it cannot be unpacked ({error})", response.num_bytes_downloaded)
    except UnicodeError as error:
        undeclared = "" if response.charset_encoding else ", and it names no other charset"
        return unreadable(status, undecodable(error) + undeclared, len(body))


def _untrusted(error: BaseException | None) -> bool:
    """Whether a certificate that cannot be verified is among the causes of an error."""
    while error and not isinstance(error, ssl.SSLCertVerificationError):
        error = error.__cause__ or error.__context__
    return error is not None
