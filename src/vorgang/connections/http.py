"""HTTP: one request, no redirects and no retries of the client's own, so that "not sent" is the truth."""

import asyncio
import codecs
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
    secrets_of,
    traceparent,
    undecodable,
    unreadable,
    with_headers,
    without_login,
)
from vorgang.connections.tls import is_barred, is_distrust, route_of
from vorgang.core.exact_json import Data
from vorgang.core.outcomes import CallOutcome
from vorgang.core.quantities import retry_after
from vorgang.core.redaction import without_secrets
from vorgang.core.reply_parts import xml_charset
from vorgang.core.settings import HttpConnection
from vorgang.formats.files import MAX_FILE
from vorgang.ports import Clock, Delivery, Login, LoginFailed, Receipt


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
    def __init__(self, connection: HttpConnection, folder: Path, clock: Clock, login: Login | None = None) -> None:
        self._connection, self._clock, self._login = connection, clock, login
        self._client = httpx2.AsyncClient(
            **route_of(connection, folder),
            timeout=None,
            # One case's cookie must not travel with another's request.
            cookies=CookieJar(DefaultCookiePolicy(allowed_domains=[])),
            # A kept connection that the server has just closed would turn a write into a doubt.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
        )

    def _headers(self, delivery: Delivery, token: str | None) -> httpx2.Headers:
        connection, request = self._connection, delivery.request
        headers = httpx2.Headers(request["headers"])
        headers.update(connection.headers)
        headers.update({"X-Correlation-ID": delivery.correlation, "traceparent": traceparent(delivery)})
        if token:
            headers["Authorization"] = f"Bearer {token}"
        if delivery.key is None:
            headers.setdefault("Cache-Control", "no-cache")
        elif connection.key_header:
            headers[connection.key_header] = f'"{delivery.key}"' if connection.key_quoted else delivery.key
        if "multipart" in request:  # from the key: the same in every attempt, and unknown to whoever made the files
            headers["Content-Type"] = f"multipart/form-data; boundary={delivery.key or delivery.correlation}"
        return headers

    async def send(self, delivery: Delivery) -> Receipt:
        left = False  # whether any of the request may have gone out

        async def watch(event: str, facts: Any) -> None:
            nonlocal left
            # To ask a proxy for a tunnel sends nothing to the target.
            if event.endswith("send_request_headers.started") and facts["request"].method != b"CONNECT":
                left = True

        try:
            async with asyncio.timeout(self._connection.timeout.total_seconds()):
                token = await self._login.token() if self._login else None
                receipt = await self._exchange(delivery, token, watch)
                if self._login and receipt.result and receipt.result["status"] == 401:
                    left = False  # the target has not acted, so this is still the same attempt
                    receipt = await self._exchange(delivery, await self._login.token(refused=token), watch)
                return receipt
        except LoginFailed as error:
            return without_login(error)
        except (httpx2.HTTPError, httpx2.InvalidURL, OSError) as error:
            cause = "no answer in time" if isinstance(error, TimeoutError) else str(error) or type(error).__name__
            cause = without_secrets(cause, secrets_of(self._connection, self._login)).rstrip(".")
            if isinstance(error, httpx2.ProxyError):
                cause = f"the proxy answered {cause}"
            if is_distrust(error) or is_barred(error):
                return Receipt(CallOutcome.REJECTED, f"The request was not sent: {cause}.")
            if left:
                return Receipt(CallOutcome.AMBIGUOUS, f"The request has left, but the reply was lost: {cause}.")
            return Receipt(CallOutcome.NOT_SENT, f"The request was not sent: {cause}.")

    async def _exchange(self, delivery: Delivery, token: str | None, watch: Any) -> Receipt:
        request, body = delivery.request, delivery.request["body"]
        async with self._client.stream(
            request["method"],
            self._connection.base_url + request["path"],
            headers=self._headers(delivery, token),
            content=body.encode(request["charset"]) if "charset" in request else body,
            files=_parts(delivery) or None,
            extensions={"trace": watch},
        ) as response:
            status, secrets = response.status_code, secrets_of(self._connection, self._login)
            if "download" in request and classify(status) is CallOutcome.ACCEPTED:
                content, own = await _body(response, MAX_FILE), self._login.secrets if self._login else ()
                receipt = receipt_for_file(f"HTTP {status}", status, request["download"], content, own)
            else:
                receipt = receipt_of(classify(status), f"HTTP {status}", await _read(response), secrets)
                receipt = replace(receipt, wait=retry_after(response.headers.get("Retry-After"), self._clock.now()))
        return with_headers(receipt, response.headers, secrets)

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
    status, body, declared = response.status_code, b"", None
    try:
        if len(body := await _body(response, MAX_RESULT)) > MAX_RESULT:
            return unreadable(status, TOO_LONG, len(body))
        declared = _charset(response, body)
        return result_of(status, body.decode(declared or "utf-8"))
    except httpx2.DecodingError as error:
        return unreadable(status, f"it cannot be unpacked ({error})", response.num_bytes_downloaded)
    except UnicodeError as error:
        undeclared = "" if declared else ", and it names no other charset"
        return unreadable(status, undecodable(error) + undeclared, len(body))
    except LookupError:
        return unreadable(status, "its charset is not known", len(body))


def _charset(response: httpx2.Response, body: bytes) -> str | None:
    """Returns the charset that a reply declares: in its header, by a byte order mark, or in an XML declaration."""
    if response.charset_encoding:
        return response.encoding
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return "utf-16"
    named = xml_charset(body[:200].decode("latin-1"))
    # A declaration that can be read byte by byte is not in UTF-16, though .NET often says so.
    return None if named and named.lower().startswith("utf-16") else named
