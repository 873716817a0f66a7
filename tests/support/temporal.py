"""A throwaway Temporal server on loopback. It keeps everything in memory, so a restart wipes it."""

import shutil
import subprocess

from support.servers import free_port


def program():
    return shutil.which("temporal")


class Temporal:
    def __init__(self):
        self.port = free_port()
        self.address = f"127.0.0.1:{self.port}"
        self.start()

    def start(self):
        words = f"server start-dev --headless --ip 127.0.0.1 --port {self.port} --namespace other --log-level never"
        self._server = subprocess.Popen([program(), *words.split()], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        assert self._server.stdout.readline(), "Temporal did not start"  # it prints its addresses once it is ready

    def close(self):
        self._server.kill()
        self._server.communicate()
