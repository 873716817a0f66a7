from contextlib import closing

import pytest

from support import dovecot as dovecot_support
from support.desk import Desk, desk
from support.servers import need


@pytest.fixture
def office(tmp_path, opened):
    async def open_desk(**options):
        folder = desk(tmp_path / "desk", **options)
        return Desk(folder, await opened(folder))

    return open_desk


@pytest.fixture(scope="session")
def dovecot():
    """Shared by all tests, each of which makes an account of its own."""
    need(dovecot_support.program(), "Dovecot")
    with closing(dovecot_support.Dovecot()) as server:
        yield server
