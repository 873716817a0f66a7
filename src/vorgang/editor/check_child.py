"""Reads a draft in a child process first. A few lines of YAML can take hours, and only a process can be stopped."""

import atexit
import faulthandler
import json
import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import astuple, dataclass, field
from functools import lru_cache
from pathlib import Path

from vorgang.core.errors import Problem, VorgangError
from vorgang.core.i18n import Worded, from_fields, message_of, worded
from vorgang.core.steps import Process
from vorgang.editor import rights
from vorgang.editor.edits import Files, Objection
from vorgang.formats import yaml
from vorgang.process import loading
from vorgang.process.folder import _HEADER

SECONDS = 5.0  # of processor time. Too low, and a large process cannot be edited; too high, and other editors wait.
MEMORY = 2**31
_TOO_MUCH = worded("The files take too much time or memory to read. Take back the last change.")


@dataclass(frozen=True)
class Report:
    problems: list[Problem]  # if there is one, the files do not load, and the rest says nothing
    objections: list[Objection] = field(default_factory=list)
    new_gates: list[str] = field(default_factory=list)

    @property
    def is_readable(self) -> bool:
        return all(problem.message != _TOO_MUCH for problem in self.problems)


class _Child:
    """Started when it is first needed, and kept: it ends with its input."""

    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._turn = threading.Lock()
        atexit.register(self._stop)

    def ask(self, question: bytes) -> bytes:
        with self._turn:
            if self._process is None or self._process.poll() is not None:
                self._stop()
                program, pipe = (sys.executable, "-P", "-m", __name__), subprocess.PIPE
                self._process = subprocess.Popen(program, stdin=pipe, stdout=pipe, start_new_session=True)
            assert self._process.stdin and self._process.stdout
            with suppress(OSError):  # a broken pipe, which Windows calls an invalid argument
                self._process.stdin.write(question + b"\n")
                self._process.stdin.flush()
            if not (answer := self._process.stdout.readline()).endswith(b"\n"):
                self._stop()
                return b""
            return answer

    def _stop(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(OSError), process:
                process.kill()


_CHILD = _Child()


def examine(before: Files, after: Files) -> Report:
    """Has the child load `after` and judge it against `before`. It blocks, so call it in a thread."""
    if not (answer := _CHILD.ask(json.dumps([SECONDS, dict(before), dict(after)]).encode())):
        return Report([Problem(_TOO_MUCH)])
    problems, objections, new_gates = json.loads(answer)
    objections = [Objection(file, line, from_fields(*message)) for file, line, message in objections]
    return Report([Problem(Worded.of(from_fields(*said)), *place) for said, *place in problems], objections, new_gates)


@lru_cache(2)
def _loaded(files: tuple[tuple[str, str], ...]) -> Process:
    return loading.load(dict(files))


def _report(before: Files, after: Files) -> Report:
    try:
        for name, text in after.items():  # as reading them from the folder would
            header = _HEADER.match(text)
            yaml.refuse_odd_indentation(text if not name.lower().endswith(".md") else header[0] if header else "", name)
        old, new = (_loaded(tuple(files.items())) for files in (before, after))
        return Report([], rights.objections(old, new), rights.new_gates(old, new))
    except VorgangError as error:
        return Report(list(error.problems))
    except (MemoryError, RecursionError):
        return Report([Problem(_TOO_MUCH)])
    except Exception as error:  # what cannot be judged is not allowed
        return Report(
            [Problem(worded("The files cannot be read ({}). Take back the last change.", type(error).__name__))]
        )


def _limit_memory() -> None:
    if sys.platform == "win32":
        return
    import resource

    for limit, value in ((resource.RLIMIT_AS, MEMORY), (resource.RLIMIT_CORE, 0)):
        with suppress(ValueError, OSError):
            resource.setrlimit(limit, (value, value))


@contextmanager
def _at_most(seconds: float) -> Iterator[None]:
    """Ends the process once this time is used up, whatever it is doing."""
    if sys.platform == "win32":
        # It has no timer for processor time. This watchdog goes by the clock, and needs no turn of the interpreter.
        with Path(os.devnull).open("w") as nowhere:
            faulthandler.dump_traceback_later(seconds, file=nowhere, exit=True)
            yield
            faulthandler.cancel_dump_traceback_later()
    else:
        signal.setitimer(signal.ITIMER_PROF, seconds)  # the signal has no handler
        yield


def _serve() -> None:
    _limit_memory()
    for line in sys.stdin.buffer:
        seconds, before, after = json.loads(line)
        with _at_most(seconds):
            report = _report(before, after)
        problems = [(astuple(message_of(one.message)), one.file, one.line, one.warning) for one in report.problems]
        print(json.dumps([problems, list(map(astuple, report.objections)), report.new_gates]), flush=True)


if __name__ == "__main__":
    _serve()
