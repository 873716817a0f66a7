"""What connections share: the trace header, and an answer in a form that can be stored."""

import hashlib
from collections.abc import Iterable

from vorgang.core import exact_json
from vorgang.core.errors import shorten, storable
from vorgang.core.exact_json import Data
from vorgang.core.redaction import without_secrets
from vorgang.ports import Delivery

MAX_RESULT = 1_000_000  # bytes; a longer answer keeps its status and its beginning


def traceparent(delivery: Delivery) -> str:
    """The W3C trace header: that of the call's span, or else a made-up one that is the same on a retry."""
    if delivery.traceparent:
        return delivery.traceparent
    span = hashlib.sha256((delivery.key or exact_json.dumps(delivery.request)).encode()).hexdigest()
    return f"00-{delivery.correlation}-{span[:16]}-01"


def result_of(status: int, text: str, secrets: Iterable[str] = ()) -> Data:
    """A target's answer as it is stored: the status, the text without secrets, and its JSON if it has any."""
    text = without_secrets(storable(text), secrets)  # some targets quote the request's headers back
    if (size := len(text.encode())) > MAX_RESULT:
        return {"status": status, "json": None, "text": shorten(text, 2000), "bytes": size}
    try:
        return {"status": status, "json": exact_json.parse(text.removeprefix("\ufeff")), "text": text}
    except exact_json.JsonError:
        return {"status": status, "json": None, "text": text}
