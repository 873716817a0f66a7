"""On the PYTHONPATH, takes from each Python process what Windows lacks, and tells Vorgang alone that it is on Windows."""

import asyncio
import os
import signal
import subprocess
import sys

import filelock  # noqa: F401 (it chooses its kind of lock now, and has one for Windows)


class Platform(str):
    __hash__ = str.__hash__

    def __eq__(self, other):
        asker = sys._getframe(1).f_globals.get("__package__") or ""
        return other == ("win32" if asker.partition(".")[0] == "vorgang" else str(self))


def open_no_folder(path, *more, opener=os.open, **options):
    if sys._getframe(1).f_globals["__name__"].startswith("vorgang") and os.path.isdir(path):  # noqa: PTH112
        raise PermissionError(13, "Permission denied", path)
    return opener(path, *more, **options)


def start_with_no_descriptors(self, *words, start=subprocess.Popen.__init__, **options):
    assert not options.get("pass_fds") and not options.get("preexec_fn")
    start(self, *words, **options)


def no_signal_handler(*_):
    raise NotImplementedError


sys.platform = Platform(sys.platform)
sys.modules.update(dict.fromkeys(("fcntl", "resource", "pwd", "grp", "termios")))
os.open, subprocess.Popen.__init__ = open_no_folder, start_with_no_descriptors
asyncio.SelectorEventLoop.add_signal_handler = no_signal_handler
del os.killpg, os.setsid, os.fork, signal.setitimer, signal.alarm, signal.SIGHUP
