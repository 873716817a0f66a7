"""What a target answered, in a form that can be stored."""

from collections.abc import Iterable

from vorgang.core import jsontext
from vorgang.core.errors import shorten, storable
from vorgang.core.jsontext import Data
from vorgang.core.redaction import without_secrets

MAX_RESULT = 1_000_000  # bytes; a longer answer keeps its status and its beginning


def result_of(status: int, text: str, secrets: Iterable[str] = ()) -> Data:
    text = without_secrets(storable(text), secrets)  # some targets quote the request's headers back
    if len(text.encode()) > MAX_RESULT:
        return {"status": status, "json": None, "text": shorten(text, 2000)}
    try:
        return {"status": status, "json": jsontext.parse(text.removeprefix("\ufeff")), "text": text}
    except jsontext.JsonError:
        return {"status": status, "json": None, "text": text}
