"""What may stand between a worker and a test's PostgreSQL server."""

import os
import shutil
import socket
import subprocess
import threading
from contextlib import suppress

from support.folders import wait_for
from support.postgres import OWNER
from support.servers import free_port


def pgbouncer():
    return shutil.which("pgbouncer", path=f"{os.environ['PATH']}:/usr/sbin")


class Between:
    def __init__(self, server, port):
        self._server, self._port = server, port

    def database(self):
        """The URL of a new, empty database, by way of this."""
        return self._server.database().replace(f":{self._server.port}/", f":{self._port}/") + "?sslmode=disable"


class Pooler(Between):
    """PgBouncer in transaction mode. It wipes a session after each transaction, so nothing can work by luck."""

    def __init__(self, server):
        super().__init__(server, free_port())
        (settings := server.home / f"pgbouncer-{self._port}.ini").write_text(
            f"[databases]\n* = host=127.0.0.1 port={server.port} user=vorgang\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {self._port}\nunix_socket_dir =\nauth_type = any\n"
            "pool_mode = transaction\ndefault_pool_size = 2\nserver_reset_query_always = 1\n"
        )
        self._process = subprocess.Popen([pgbouncer(), "--quiet", settings], **OWNER)
        wait_for(self._listens)

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0

    def close(self):
        self._process.kill()
        self._process.wait()


class Cutter(Between):
    """Passes all on, until `cut` is "answer" or "request". Then it ends the line at that part of the next COMMIT."""

    def __init__(self, server):
        self._listener, self.cut = socket.create_server(("127.0.0.1", 0)), None
        super().__init__(server, self._listener.getsockname()[1])
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, server = self._listener.accept()[0], socket.create_connection(("127.0.0.1", self._server.port))
                for way in ((client, server, "request"), (server, client, "answer")):
                    threading.Thread(target=self._pass_on, args=way, daemon=True).start()

    def _pass_on(self, source, sink, part):
        with source, suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(65536):
                if self.cut == part and b"COMMIT\0" in data:
                    self.cut = None
                    break
                sink.sendall(data)
        with suppress(OSError):
            sink.shutdown(socket.SHUT_RDWR)

    def close(self):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()
