"""A throwaway PostgreSQL server on loopback."""

import itertools
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import psycopg

from support.servers import free_port

# PostgreSQL refuses to run as root.
OWNER = {"user": "nobody", "group": "nogroup", "extra_groups": []} if os.geteuid() == 0 else {}


def programs():
    """The folder with the server's programs, or None. Debian keeps it off the PATH."""
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    return found and Path(found).resolve().parent


class Postgres:
    def __init__(self, **settings):
        self.home, self.port = Path(tempfile.mkdtemp(prefix="vorgang-postgres-")), free_port()
        self._numbers = itertools.count(1)
        if OWNER:
            shutil.chown(self.home, OWNER["user"])
        self._call("initdb", "--no-sync", "--auth=trust", "--username=vorgang", "--encoding=UTF8", "--locale=C")
        settings = {"port": self.port, "listen_addresses": "127.0.0.1", "unix_socket_directories": "", **settings}
        with (self.home / "data/postgresql.conf").open("a") as file:
            file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())
        self.start()

    def _call(self, program, *words):
        command = [programs() / program, "-D", self.home / "data", *words]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL, cwd=self.home, **OWNER)

    def start(self):
        self._call("pg_ctl", "start", "--wait", "--log", self.home / "log")

    def crash(self):
        """With no checkpoint, so the next start has to recover."""
        self._call("pg_ctl", "stop", "--wait", "--mode=immediate")

    def url(self, database="postgres"):
        return f"postgresql://vorgang@127.0.0.1:{self.port}/{database}"

    def database(self, options=""):
        """The URL of a new, empty database."""
        name = f"store{next(self._numbers)}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)

    def drop(self, url):
        """Quick while its files are still only in memory. Deleting many databases at the end is not."""
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"DROP DATABASE {url.rpartition('/')[2]} WITH (FORCE)")

    def close(self):
        try:
            self.crash()
        finally:
            shutil.rmtree(self.home)
