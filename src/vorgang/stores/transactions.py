"""What the shared SQL needs of a database."""

from collections.abc import Generator, Sequence
from datetime import datetime
from typing import Any, Protocol

from vorgang.stores.rows import Row


class Transaction(Protocol):
    """Statements are PostgreSQL's, with `?` for a value. `= ANY(?)` takes a list of texts.

    Whoever changes a case's events, work or items first locks its row in `cases`, with FOR UPDATE. SQLite has one
    writer anyway, and leaves that clause out.
    """

    dialect: str  # "sqlite" or "postgres"
    now: datetime  # by the database's clock
    repeated: bool  # the answer to an earlier COMMIT was lost, so what is to be stored may be there already

    def all(self, sql: str, *arguments: Any) -> list[Row]: ...

    def stream(self, sql: str) -> Generator[Row]:
        """Row by row, in flat memory. Close it before the next statement."""

    def many(self, sql: str, rows: Sequence[Row]) -> None: ...

    def insert(self, table: str, columns: str, rows: Sequence[Row], conflict: str = "") -> None:
        """All rows at once. With an ON CONFLICT clause, no two of them may have the same key."""
