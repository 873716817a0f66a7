"""A trajectory as it may be kept and shown: with no secret, no sensitive value, and nothing long."""

from collections.abc import Iterable
from functools import lru_cache

from vorgang.core import jsontext
from vorgang.core.cases import Case
from vorgang.core.expiry import CONTENT
from vorgang.core.jsontext import Data
from vorgang.core.redaction import MARK, Redactor
from vorgang.core.schemas import PDF, is_file
from vorgang.core.settings import Settings
from vorgang.core.steps import Process

_redactor = lru_cache(64)(Redactor)


def redactor_for(case: Case, processes: Iterable[Process], settings: Settings) -> Redactor:
    values: set[str] = set(settings.secrets)
    fields: set[str] = set()
    papers = False
    for process in (process for process in processes if process.sensitive):
        fields |= process.sensitive
        for event in case.events:
            for leaf in process.type(event.type).leaves(event.data):
                if leaf.schema.get("x-sensitive") and not isinstance(leaf.value, bool):
                    value = leaf.value["name"] if is_file(leaf.schema) else leaf.value
                    values.add(value if isinstance(value, str) else jsontext.dumps(value))
                    papers |= is_file(leaf.schema) and leaf.value["type"] == PDF
    return _redactor(frozenset(values), frozenset(fields), papers)


def cleaned(trail: Iterable[Data], redactor: Redactor) -> list[Data]:
    # A model may quote any part of a sensitive PDF, in any words, so no search could find it.
    hidden = {"answer": MARK, "errors": [MARK]} if redactor.hides_answers else {}
    return [
        {key: redactor.apply(v and hidden.get(key, v)) if key in CONTENT else v for key, v in entry.items()}
        for entry in trail
    ]
