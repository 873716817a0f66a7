"""A store as one audience sees it. To every query, the other cases do not exist, so no page can forget to hide them."""

import re
from collections.abc import Callable, Generator, Sequence
from functools import lru_cache
from typing import Any, cast

from vorgang.core import engine_events
from vorgang.core.audience import KEY, Audience
from vorgang.core.case import Case
from vorgang.ports import Row, Store, Transaction

# Each table with rows of cases, and its column that names the case.
TABLES = {
    **dict.fromkeys(("events", "payloads", "case_files", "work", "items", "keys", "calls", "claims"), "case_id"),
    **dict.fromkeys(("runs", "feed", "closings", "answers", "verdicts"), "case_id"),
    "cases": "id",
}
_NAMED = re.compile(rf"\b(?:{'|'.join(TABLES)})\b")


def _listed(texts: Sequence[str], dialect: str) -> str:
    """Spells texts in hexadecimal, so that no name can be taken for SQL or for a place of an argument."""
    spelling = "CAST(x'{}' AS TEXT)" if dialect == "sqlite" else "(SELECT convert_from(decode('{}', 'hex'), 'UTF8'))"
    return ", ".join(spelling.format(text.encode().hex()) for text in (*texts, "\1"))


@lru_cache(2000)
def _narrowed(sql: str, audience: Audience, dialect: str) -> str:
    """Returns the query with a definition before it for each of its tables, with only the audience's rows."""
    names = dict.fromkeys(_NAMED.findall(sql))
    if not names:
        return sql
    whole, types = "main." if dialect == "sqlite" else "", _listed(audience.types, dialect)
    is_record = f"substr(o.case_id, 1, {len(engine_events.RECORD)}) = '{engine_events.RECORD}'"
    is_foreign = (
        f"o.type NOT IN ({types}) OR ({is_record} AND o.author IN ({_listed(audience.hidden_intakes, dialect)}))"
    )

    def part(name: str) -> str:
        case = f"whole.{TABLES[name]}"
        return f"""{name} AS NOT MATERIALIZED (SELECT * FROM {whole}{name} AS whole
            WHERE NOT EXISTS (SELECT 1 FROM all_events AS o
                WHERE o.case_id = {case} AND o.version = 1 AND ({is_foreign}))
            AND NOT EXISTS (SELECT 1 FROM all_keys AS o
                WHERE o.key = '{KEY}' || {case} AND o.owner NOT IN ({types})))"""

    own = [f"all_{name} AS NOT MATERIALIZED (SELECT * FROM {whole}{name})" for name in ("events", "keys")]
    query = f"SELECT * FROM ({sql}) AS own" if sql.lstrip().startswith("WITH") else sql
    return f"WITH {', '.join([*own, *map(part, names)])} {query}"


class _Transaction:
    def __init__(self, whole: Transaction, audience: Audience) -> None:
        self._whole, self._audience = whole, audience

    def __getattr__(self, name: str) -> Any:
        return getattr(self._whole, name)

    def all(self, sql: str, *arguments: Any) -> list[Row]:
        return self._whole.all(_narrowed(sql, self._audience, self._whole.dialect), *arguments)

    def stream(self, sql: str) -> Generator[Row]:
        return self._whole.stream(_narrowed(sql, self._audience, self._whole.dialect))


def _among(tx: Transaction, cases: list[str]) -> set[str]:
    return {case for (case,) in tx.all("SELECT id FROM cases WHERE id = ANY(?)", cases)}


def _has_file(tx: Transaction, sha256: str) -> bool:
    return bool(tx.all("SELECT 1 FROM case_files WHERE sha256 = ? LIMIT 1", sha256))


class _Partial:
    """It can only read. What is not here or in `_HARMLESS` fails."""

    _HARMLESS = ("active", "definition", "moves", "close")

    def __init__(self, whole: Store, audience: Audience) -> None:
        self._whole, self._audience = whole, audience

    def __getattr__(self, name: str) -> Any:
        if name not in self._HARMLESS:
            raise AttributeError(name)
        return getattr(self._whole, name)

    async def read(self, query: Callable[..., Any], *arguments: Any) -> Any:
        return await self._whole.read(lambda tx: query(_Transaction(tx, self._audience), *arguments))

    async def load(self, cases: Sequence[str]) -> list[Case]:
        # Loaded first, so that a case which begins in between is not taken for one that may be seen.
        loaded, seen = await self._whole.load(cases), await self.read(_among, list(cases))
        return [case if case.id in seen else Case(case.id) for case in loaded]

    async def file(self, sha256: str) -> bytes | None:
        return await self._whole.file(sha256) if await self.read(_has_file, sha256) else None


def within(tx: Transaction, audience: Audience | None) -> Transaction:
    """Returns the transaction as the audience reads in it."""
    return cast(Transaction, _Transaction(tx, audience)) if audience else tx


def part_of(store: Store, audience: Audience | None) -> Store:
    return cast(Store, _Partial(store, audience)) if audience else store
