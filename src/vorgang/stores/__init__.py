"""One module for each database. The SQL that they share is in `sql`.

Opens the store that the settings name.
"""

from pathlib import Path

from vorgang.core.settings import Settings
from vorgang.ports import Clock, Store, SystemClock


def store_file(folder: Path, settings: Settings) -> Path | None:
    """None for a store on a server."""
    return None if "://" in settings.store else folder / Path(settings.store).expanduser()


def open_store(folder: Path, settings: Settings, clock: Clock) -> Store:
    if path := store_file(folder, settings):
        from vorgang.stores.sqlite import SqliteStore

        return SqliteStore(path, clock)
    from vorgang.stores.postgres import PostgresStore

    # Leases go by the server's time, which all workers share. Only a test's clock takes its place.
    return PostgresStore(settings.store, None if isinstance(clock, SystemClock) else clock)
