"""Keeps secrets and fields marked `sensitive` out of trajectories."""

import re
from collections.abc import Iterable
from decimal import Decimal
from json import dumps as json_dumps
from urllib.parse import quote

from vorgang.core import jsontext
from vorgang.core.errors import shorten
from vorgang.core.jsontext import Json

MARK = "[redacted]"


def _spellings(value: str) -> set[str]:
    plain = {value, value.replace(" ", "")}
    return {s for v in plain for s in (v, quote(v, safe=""), json_dumps(v)[1:-1], jsontext.dumps(v)[1:-1]) if s}


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    # A shorter one would match ordinary words and numbers, and falsify them.
    for spelling in sorted({s for secret in secrets if len(secret) >= 6 for s in _spellings(secret)}, key=len)[::-1]:
        text = text.replace(spelling, MARK)
    return text


class Redactor:
    """By value, wherever it stands; and by field name, for a value that no event holds, as in a refused answer."""

    def __init__(self, values: Iterable[str], fields: Iterable[str], hides_answers: bool = False) -> None:
        self.hides_answers = hides_answers
        spellings = sorted({s for value in values for s in _spellings(value)}, key=len, reverse=True)
        # Spaces may fall anywhere in an IBAN; a short value must stand alone to be taken for the secret.
        loose = ["(?: |%20)?".join(map(re.escape, s)) if 6 <= len(s) <= 60 else re.escape(s) for s in spellings]
        bounded = [p if len(s) >= 6 else rf"(?<!\w){p}(?!\w)" for p, s in zip(loose, spellings, strict=True)]
        self._values = re.compile("|".join(bounded) or "(?!)", re.I)
        self._fields = set(fields)
        listed = "|".join(map(re.escape, self._fields)) or "(?!)"
        self._pairs = re.compile(rf'("(?:{listed})"\s*:\s*)(?:"(?:[^"\\]|\\.)*"?|\[[^\]]*\]?|\{{[^}}]*\}}?|[^,}}\s]+)')
        self._errors = re.compile(rf"^((?:\S*\.)?(?:{listed})(?:[.\[]\S*)?: ).*", re.S)

    def apply(self, value: Json, length: int = 2000) -> Json:
        """Redacts first and shortens then, so that no beginning of a secret is left over."""
        if isinstance(value, dict):
            return {key: MARK if key in self._fields else self.apply(entry, length) for key, entry in value.items()}
        if isinstance(value, list):
            return [self.apply(entry, length) for entry in value[:200]]
        if isinstance(value, str):
            named = self._errors.sub(rf"\1{MARK}", self._pairs.sub(rf'\1"{MARK}"', value))
            return shorten(self._values.sub(MARK, named), length)
        number = isinstance(value, int | Decimal) and not isinstance(value, bool)
        return MARK if number and self._values.fullmatch(jsontext.dumps(value)) else value
