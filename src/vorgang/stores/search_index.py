"""The index of the cases' words: FTS5 in SQLite, and a GIN index in PostgreSQL.

It is a cache, and no part of the store's format. It is made when it is first needed, and no export or seal covers it.
"""

from collections.abc import Mapping, Sequence

from vorgang.core.change import hashed_key
from vorgang.formats.words import Term, Terms
from vorgang.ports import Transaction
from vorgang.stores.migrations import APPLICATION_ID

_STATE = (
    "CREATE TABLE search_state (number BIGINT NOT NULL, recipe TEXT NOT NULL); INSERT INTO search_state VALUES (0, '')"
)
_TABLES = {
    "sqlite": """
        CREATE TABLE search_cases (number INTEGER PRIMARY KEY, case_id TEXT NOT NULL UNIQUE, version INTEGER NOT NULL);
        CREATE VIRTUAL TABLE search_words USING fts5(
            terms, content='', contentless_delete=1, detail=none, tokenize="ascii tokenchars '_'")""",
    # With the terms out of line, a word that every case has reads few pages.
    "postgres": """
        CREATE TABLE search_cases (
            case_id TEXT COLLATE "C" PRIMARY KEY, version BIGINT NOT NULL, terms TSVECTOR NOT NULL
        ) WITH (toast_tuple_target = 128);
        CREATE INDEX search_words ON search_cases USING gin (terms) WITH (gin_pending_list_limit = 512)""",
}
_MATCHING = {
    "sqlite": """SELECT case_id FROM search_words CROSS JOIN search_cases ON number = search_words.rowid
        WHERE search_words MATCH ?""",
    "postgres": "SELECT case_id FROM search_cases WHERE terms @@ ?::tsquery",
}


def mark(what: str, name: str = "") -> Term:
    """Returns the term for a fact about a case, such as a step that has run in it. No typed word can match it."""
    return Term(f"_{hashed_key(what, name)[:16]}")


def exists(tx: Transaction) -> bool:
    if tx.dialect == "postgres":
        return bool(tx.all("SELECT 1 FROM pg_tables WHERE schemaname = 'vorgang' AND tablename = 'search_state'"))
    return bool(tx.all("SELECT 1 FROM sqlite_schema WHERE name = 'search_state'"))


def position(tx: Transaction, recipe: str) -> int | None:
    """Returns the feed's number up to which all is indexed, or None if there is no index by this recipe."""
    found = tx.all("SELECT number FROM search_state WHERE recipe = ?", recipe) if exists(tx) else []
    return found[0][0] if found else None


def begin_anew(tx: Transaction, recipe: str) -> None:
    """Makes an empty index. `recipe` stands for all that decides which terms a case has."""
    if tx.dialect == "postgres":
        tx.all(f"SELECT pg_advisory_xact_lock({APPLICATION_ID})")
    if not exists(tx):
        for statement in f"{_STATE};{_TABLES[tx.dialect]}".split(";"):
            tx.all(statement)
    if tx.all("UPDATE search_state SET number = 0, recipe = ? WHERE recipe <> ? RETURNING 1", recipe, recipe):
        tx.all("DELETE FROM search_cases")
        if tx.dialect == "sqlite":
            tx.all("INSERT INTO search_words (search_words) VALUES ('delete-all')")


def outdated(tx: Transaction, after: int, upto: int, most: int) -> tuple[list[str], int]:
    """Returns up to `most` cases with events past the number `after` that are not indexed, and the number reached."""
    indexed = "coalesce((SELECT s.version FROM search_cases AS s WHERE s.case_id = feed.case_id), 0)"
    news = f"""SELECT number, case_id, version > {indexed} FROM feed WHERE number > ? AND number <= ?
        ORDER BY number LIMIT ?"""
    found, cases = tx.all(news, after, upto, 20 * most), dict[str, None]()
    for number, case, is_new in found:
        if is_new and case not in cases:
            if len(cases) == most:
                return list(cases), number - 1
            cases[case] = None
    return list(cases), found[-1][0] if len(found) == 20 * most else upto


def remove(tx: Transaction, cases: Sequence[str]) -> None:
    if tx.dialect == "sqlite":
        numbers = tx.all("SELECT number FROM search_cases WHERE case_id = ANY(?)", list(cases))
        tx.many("DELETE FROM search_words WHERE rowid = ?", numbers)
    tx.all("DELETE FROM search_cases WHERE case_id = ANY(?)", list(cases))


def put(tx: Transaction, recipe: str, cases: Mapping[str, tuple[int, str]], reached: int) -> None:
    """Stores each case's version and terms, and how far the index has come."""
    if not tx.all("SELECT 1 FROM search_state WHERE recipe = ? FOR UPDATE", recipe):
        return
    # A case that has moved on comes again, and may have been erased: its old terms must not be written after that.
    locked = tx.all("SELECT id, version FROM cases WHERE id = ANY(?) ORDER BY id FOR UPDATE", list(cases))
    rows = [(case, *cases[case]) for case, version in locked if version == cases[case][0]]
    remove(tx, [row[0] for row in rows])
    if tx.dialect == "postgres":
        tx.insert("search_cases", "case_id, version, terms", rows)
    else:
        tx.insert("search_cases", "case_id, version", [row[:2] for row in rows])
        words = (
            "INSERT INTO search_words (rowid, terms) VALUES ((SELECT number FROM search_cases WHERE case_id = ?), ?)"
        )
        tx.many(words, [(case, terms) for case, _, terms in rows])
    tx.all("UPDATE search_state SET number = ? WHERE number < ?", reached, reached)


def _spelled(wanted: Term | Terms, dialect: str) -> str:
    is_sqlite = dialect == "sqlite"
    if isinstance(wanted, Term):  # it has only small letters, digits and "_", so nothing needs escaping
        return (
            (f'"{wanted.text}"' + "*" * wanted.is_beginning) if is_sqlite else wanted.text + ":*" * wanted.is_beginning
        )
    between = {"all": (" & ", " AND "), "any": (" | ", " OR ")}[wanted.needs][is_sqlite]
    return f"({between.join(_spelled(part, dialect) for part in wanted.parts)})"


def among(tx: Transaction, subquery: str) -> str:
    """Returns SQL for "case_id is among these". So written, both databases make the set once, and keep their order."""
    if tx.dialect == "postgres":  # a set that does not fit would be gone through for each row
        tx.all("SELECT set_config('work_mem', '256MB', true), set_config('max_parallel_workers_per_gather', '0', true)")
    return f"(case_id IN ({subquery})) IS TRUE"


def having(tx: Transaction, wanted: Term | Terms) -> tuple[str, str]:
    """Returns SQL for "the case has these terms", and its argument."""
    return among(tx, _MATCHING[tx.dialect]), _spelled(wanted, tx.dialect)
