"""Keeps secrets and sensitive values out of what is stored and shown about a run."""

import json
import re
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache
from html import escape
from urllib.parse import quote, quote_plus

from vorgang.core import exact_json
from vorgang.core.case import Case
from vorgang.core.errors import shorten
from vorgang.core.event_types import is_file
from vorgang.core.exact_json import Data, Json
from vorgang.core.settings import Settings
from vorgang.core.steps import Process
from vorgang.core.templates import MARK as MARK
from vorgang.core.trajectory import CONTENT


def _spellings(value: str) -> set[str]:
    plain = {value, value.replace(" ", "")}
    spelled = {s for v in plain for s in (v, quote(v, safe=""), json.dumps(v)[1:-1], exact_json.dumps(v)[1:-1])}
    return (spelled | {quote_plus(value), escape(value), escape(value, quote=False)}) - {""}  # in a form, and in XML


def looks_generated(value: str) -> bool:
    """Returns whether a value is too long or too mixed to be an ordinary word or number."""
    return len(value) >= 16 or (len(value) >= 8 and not value.isalpha() and not value.isdigit())


@lru_cache(64)
def _sought(secrets: frozenset[str]) -> list[str]:
    """Returns the spellings of the secrets, longest first. One of under six characters would match ordinary words."""
    spellings = {spelling for secret in secrets if len(secret) >= 6 for spelling in _spellings(secret)}
    return sorted(spellings | {spelling.replace("/", "\\/") for spelling in spellings}, key=len, reverse=True)


def holds_secret(text: str, secrets: Iterable[str]) -> bool:
    """Returns whether `without_secrets` would change the text."""
    return any(spelling in text for spelling in _sought(frozenset(secrets)))


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    """Returns the text with each secret replaced, also where it is escaped.

    Such a text is for people, not for steps.
    """
    for spelling in _sought(frozenset(secrets)):
        text = text.replace(spelling, MARK)
    return text


def pattern_for(values: Iterable[str]) -> re.Pattern[str]:
    """Returns a pattern that finds the values in a text, also where they are escaped or spaced otherwise."""
    spellings = sorted({s for value in values for s in _spellings(value)}, key=len, reverse=True)
    # Spaces may fall anywhere in an IBAN; a short value must stand alone to be taken for the secret.
    loose = ["(?: |%20)?".join(map(re.escape, s)) if 6 <= len(s) <= 60 else re.escape(s) for s in spellings]
    bounded = [p if len(s) >= 6 else rf"(?<!\w){p}(?!\w)" for p, s in zip(loose, spellings, strict=True)]
    return re.compile("|".join(bounded) or "(?!)", re.I)


class Redactor:
    """Hides sensitive values wherever they stand, and sensitive fields by name, as in a refused answer."""

    def __init__(self, values: Iterable[str], fields: Iterable[str], hides_answers: bool = False) -> None:
        self.hides_answers = hides_answers
        self._values = pattern_for(values)
        self._fields = set(fields)
        listed = "|".join(map(re.escape, self._fields)) or "(?!)"
        self._pairs = re.compile(rf'("(?:{listed})"\s*:\s*)(?:"(?:[^"\\]|\\.)*"?|\[[^\]]*\]?|\{{[^}}]*\}}?|[^,}}\s]+)')
        self._errors = re.compile(rf"^((?:\S*\.)?(?:{listed})(?:[.\[]\S*)?: ).*", re.S)

    def apply(self, value: Json, length: int = 2000) -> Json:
        """Returns the value redacted and then shortened. In that order, no beginning of a secret is left over."""
        if isinstance(value, dict):
            return {key: MARK if key in self._fields else self.apply(entry, length) for key, entry in value.items()}
        if isinstance(value, list):
            return [self.apply(entry, length) for entry in value[:200]]
        if isinstance(value, str):
            named = self._errors.sub(rf"\1{MARK}", self._pairs.sub(rf'\1"{MARK}"', value))
            return shorten(self._values.sub(MARK, named), length)
        number = isinstance(value, int | Decimal) and not isinstance(value, bool)
        return MARK if number and self._values.fullmatch(exact_json.dumps(value)) else value


_redactor = lru_cache(64)(Redactor)


def redactor_for(case: Case, processes: Iterable[Process], settings: Settings) -> Redactor:
    """Returns a redactor for the settings' secrets and for the case's values in sensitive fields."""
    values: set[str] = set(settings.secrets)
    fields: set[str] = set()
    has_text = False
    for process in (process for process in processes if process.sensitive):
        fields |= process.sensitive
        read = {digest for event in case.events for digest in event.notes.get("texts", ())}
        contents = [(event.type, event.data) for event in case.events]
        inner = (*(one.data for one in case.corrections), *(e.notes.get("proposal") for e in case.events))
        for name, data in contents + [(one["type"], one["data"]) for one in inner if one]:
            for leaf in process.type(name).leaves(data):
                if leaf.schema.get("x-sensitive") and not isinstance(leaf.value, bool):
                    value = leaf.value["name"] if is_file(leaf.schema) else leaf.value
                    values.add(value if isinstance(value, str) else exact_json.dumps(value))
                    has_text |= is_file(leaf.schema) and leaf.value["sha256"] in read
    return _redactor(frozenset(values), frozenset(fields), has_text)


def cleaned(trajectory: Iterable[Data], redactor: Redactor) -> list[Data]:
    """Returns the trajectory with its content redacted and shortened, as it is stored."""
    # A model may quote any part of a sensitive file, in any words, so no search could find it.
    hidden = {"answer": MARK, "errors": [MARK]} if redactor.hides_answers else {}
    return [
        {key: redactor.apply(v and hidden.get(key, v)) if key in CONTENT else v for key, v in entry.items()}
        for entry in trajectory
    ]
