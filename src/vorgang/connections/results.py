"""What connections share: the trace header, and a reply in a form that can be stored.

A result has `status`, `json` and `text`, and from HTTP `headers`. Where these are not what the target said, it says
so, and a template that asks for them fails: `unreadable` gives the cause for each part that cannot be read, and
`withheld` lists the paths at which a credential stood.
"""

import hashlib
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from vorgang.core import exact_json
from vorgang.core.errors import shorten, storable
from vorgang.core.exact_json import Data, Json
from vorgang.core.outcomes import CallOutcome
from vorgang.core.redaction import MARK, holds_secret, looks_generated, without_secrets
from vorgang.core.settings import Connection
from vorgang.formats.files import MAX_FILE, File
from vorgang.ports import Delivery, Login, LoginFailed, Receipt

MAX_RESULT = 1_000_000  # bytes; a longer reply keeps only its status
TOO_LONG = "it is longer than 1 MB"

_Path = list[str | int]
_CREDENTIAL_HEADER = re.compile(
    "cookie|authorization|authentication|auth$|api-?key|subscription-key|secret|passw|session|jwt|token"
)
_PAGING_HEADER = re.compile("continuation|page|next")  # such a token only says where a list goes on


def secrets_of(connection: Connection, login: Login | None) -> tuple[str, ...]:
    """Returns what no receipt may hold. Ask after the call, which may have fetched a token."""
    return (*connection.secrets, *(login.secrets if login else ()))


def without_login(error: LoginFailed) -> Receipt:
    """Returns the receipt of a call for which no token could be had."""
    outcome = CallOutcome.NOT_SENT if error.passing else CallOutcome.REJECTED
    return Receipt(outcome, f"Nothing was sent. {error}", wait=error.wait)


def with_headers(receipt: Receipt, headers: Mapping[str, str], secrets: Collection[str]) -> Receipt:
    """Adds a reply's headers to its result, in lower case. One that is or holds a credential is withheld."""
    assert receipt.result
    kept, places = {}, []
    for name, value in ((name.lower(), value) for name, value in headers.items()):
        if holds_secret(name, [secret.lower() for secret in secrets]):
            continue
        kept[name] = storable(value)
        if (_CREDENTIAL_HEADER.search(name) and not _PAGING_HEADER.search(name)) or holds_secret(value, secrets):
            kept[name] = MARK
            places.append(["headers", name])
    withheld = {"withheld": [*receipt.result.get("withheld", []), *places]} if places else {}
    return replace(receipt, result=receipt.result | {"headers": kept} | withheld)


def traceparent(delivery: Delivery) -> str:
    """The W3C trace header: that of the call's span, or else a made-up one that is the same on a retry."""
    if delivery.traceparent:
        return delivery.traceparent
    span = hashlib.sha256((delivery.key or exact_json.dumps(delivery.request)).encode()).hexdigest()
    return f"00-{delivery.correlation}-{span[:16]}-01"


def unreadable(status: int | None, cause: str, size: int = 0) -> Data:
    """Returns the result for a reply of `size` bytes of which nothing can be used but its status, if even that."""
    return {"status": status, "json": None, "text": "", "bytes": size, "unreadable": {"json": cause, "text": cause}}


def undecodable(error: UnicodeError) -> str:
    """Returns the cause for bytes that are not in their charset."""
    if isinstance(error, UnicodeDecodeError):
        return f"byte {error.start + 1} is not valid {error.encoding.upper()}"
    return f"it cannot be decoded ({error})"


def result_of(status: int, text: str) -> Data:
    """Returns the result for a reply's text. An empty one has null as its JSON."""
    if (size := len(text.encode(errors="replace"))) > MAX_RESULT:
        return unreadable(status, TOO_LONG, size)
    try:
        exact_json.plain(text)
    except exact_json.JsonError as error:
        return unreadable(status, f"it {error}", size)
    result: Data = {"status": status, "json": None, "text": text}
    if content := text.removeprefix("\ufeff").rstrip():
        try:
            result["json"] = exact_json.parse(content)
        except exact_json.JsonError as error:
            result["unreadable"] = {"json": f"it is not valid JSON ({error})"}
    return result


def result_of_value(status: int, value: object) -> Data:
    """Returns the result for a value that a function or a tool has returned."""
    try:
        spelled = exact_json.dumps(exact_json.plain(value))
    except exact_json.JsonError as error:
        cause = f"it is not valid JSON ({error})"
        if isinstance(value, str):
            return unreadable(status, cause)
        shown = result_of(status, repr(value))
        return shown | {"json": None, "unreadable": shown.get("unreadable", {}) | {"json": cause}}
    result = result_of(status, spelled)
    return result | {"text": value} if isinstance(result["json"], str) else result


def receipt_for_file(opening: str, status: int, name: str, content: bytes, secrets: Collection[str] = ()) -> Receipt:
    """Returns the receipt of a call that has fetched a file. Templates find it as `result.file`."""
    cause = None
    if not content or len(content) > MAX_FILE:
        cause = f"it is larger than {MAX_FILE // 10**6} MB" if content else "it is empty"
    elif any(secret.encode() in content for secret in secrets if looks_generated(secret)):
        cause = "it holds a credential, which is neither stored nor passed on"
    if cause:
        result = unreadable(status, cause, len(content))
        result["unreadable"]["file"] = cause
        return receipt_of(CallOutcome.ACCEPTED, opening, result)
    file = File(name, content)
    result = {"status": status, "json": None, "text": "", "file": dict(file)}
    detail = f"{opening} {file.name} ({file['type']}, {file['size']} bytes)"
    return Receipt(CallOutcome.ACCEPTED, detail, result, files={file["sha256"]: content})


def receipt_of(outcome: CallOutcome, opening: str, result: Data, secrets: Collection[str] = ()) -> Receipt:
    """Returns a receipt with no credential in it, whose detail is `opening` and the reply's beginning."""
    result = _without_credentials(result, secrets)
    return Receipt(outcome, f"{opening} {_beginning(result)}".strip(), result)


def _beginning(result: Data) -> str:
    if cause := result.get("unreadable", {}).get("text"):
        return f"(the reply cannot be read: {cause})"
    text = result["text"] or ("" if result["json"] is None else exact_json.dumps(result["json"]))
    return shorten(" ".join(text.split()))


def _without_credentials(result: Data, secrets: Collection[str]) -> Data:
    """Replaces the credentials that a target has quoted back, and lists their places under `withheld`."""
    if not secrets:
        return result
    places: list[_Path] = []
    cleaned = dict(result)
    # Searched in the parsed value as well, since JSON can spell a secret in more ways than a search of its text knows.
    if holds_secret(exact_json.dumps(result["json"]), secrets):
        cleaned["json"] = _withhold(result["json"], secrets, ["json"], places)
        cleaned["text"] = exact_json.dumps(cleaned["json"])
    cleaned["text"] = without_secrets(cleaned["text"], secrets)
    if cleaned["text"] != result["text"]:
        places.append(["text"])
    if causes := result.get("unreadable"):
        cleaned["unreadable"] = {part: without_secrets(cause, secrets) for part, cause in causes.items()}
    return cleaned | {"withheld": [*result.get("withheld", []), *places]} if places else cleaned


def _withhold(value: Json, secrets: Iterable[str], path: _Path, places: list[_Path]) -> Json:
    """Returns the value with a mark for each entry that holds a secret, and adds the paths of those to `places`."""
    if not holds_secret(exact_json.dumps(value), secrets):
        return value
    if isinstance(value, list):
        return [_withhold(entry, secrets, [*path, index], places) for index, entry in enumerate(value)]
    if isinstance(value, dict) and not holds_secret(exact_json.dumps(list(value)), secrets):
        return {key: _withhold(entry, secrets, [*path, key], places) for key, entry in value.items()}
    places.append(path)
    return MARK
