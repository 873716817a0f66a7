"""Opens the store that the settings name. Each database has one module, and both run the SQL of the others."""

from collections.abc import Callable
from pathlib import Path

from vorgang.core.settings import Settings
from vorgang.ports import Clock, Store, StoreError, SystemClock, T, Transaction


def store_file(folder: Path, settings: Settings) -> Path | None:
    """Returns the path of the SQLite file, or None for a store on a server."""
    return None if "://" in settings.store else folder / Path(settings.store).expanduser()


def _need_libpq() -> None:
    """Raises `StoreError` on a platform for which psycopg brings no client library, and the system has none."""
    try:
        import psycopg  # noqa: F401
    except ImportError:
        raise StoreError(
            "A PostgreSQL store needs libpq. Install PostgreSQL's client, and put it on the PATH."
        ) from None


def open_store(folder: Path, settings: Settings, clock: Clock) -> Store:
    if path := store_file(folder, settings):
        from vorgang.stores.sqlite import SqliteStore

        return SqliteStore(path, clock)
    _need_libpq()
    from vorgang.stores.postgres import PostgresStore

    # Leases go by the server's time, which all workers share. Only a test's clock takes its place.
    return PostgresStore(settings.store, None if isinstance(clock, SystemClock) else clock)


def peek(store: Path | str, query: Callable[[Transaction], T]) -> T | None:
    """Runs a query on the store at this file or URL, and returns its result, or None if there is no store yet.

    It makes no store and migrates none, and soon gives up on one that is locked or down.
    """
    if isinstance(store, Path):
        from vorgang.stores import sqlite

        return sqlite.peek(store, query)
    _need_libpq()
    from vorgang.stores import postgres

    return postgres.peek(store, query)
