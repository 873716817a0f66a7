from contextlib import closing

import apsw
import psycopg
import pytest

from support.folders import make

EVENTS = """\
Asked: {from: outside, fields: {text: text, photo: optional file}}
Read: {fields: {note: text}}
Sent: {}
Late: {}
"""
STEPS = {
    "reader": "listens: Asked\nwrites: Read",
    "mail": "kind: effect\nlistens: Read\ncall: {to: a@example.org, subject: Hi, text: '{{ event.note }}'}\n"
    "repeat: never\nwrites: Sent",
    "timer": "kind: timer\nlistens: Sent\nwait: 7 days\nwrites: Late",
}


@pytest.fixture
def office(tmp_path, opened, place):
    """An agent with a scripted model, a mail and a timer, on each kind of store. A case has five events."""

    async def open_office(answer=None, settings="", events=EVENTS, **steps):
        make(tmp_path, events, f"store: {place}\n{settings}", **(STEPS | steps))
        return await opened(tmp_path, {"reader": answer or {"note": "Zwetschgenkuchen"}})

    return open_office


@pytest.fixture
def sql(tmp_path, place):
    """Runs statements behind the engine's back, with the triggers off."""

    def run(statements):
        if "://" in place:
            with psycopg.connect(place, options="-c search_path=vorgang -c session_replication_role=replica") as server:
                cursor = server.execute(statements)
                return cursor.fetchall() if cursor.description else []
        with closing(apsw.Connection(str(tmp_path / place))) as file:
            file.config(apsw.SQLITE_DBCONFIG_ENABLE_TRIGGER, 0)
            return file.execute(statements).fetchall()

    return run


@pytest.fixture
def photo(tmp_path):
    (path := tmp_path / "photo.bin").write_bytes(b"Lichtbild " * 3000)
    return path
