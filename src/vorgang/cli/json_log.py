"""A log of one JSON object a line, for a collector. What might quote a customer is left out, whoever logs it.

A record of ours vouches for its message's arguments by carrying `extra={"facts": {...}}`.
"""

import json
import logging
import sys
import threading
import traceback
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from vorgang.ports import StoreError

LEFT_OUT = "[left out]"
log = logging.getLogger("vorgang")


def _harmless(argument: object) -> object:
    if isinstance(argument, int | float | StoreError):  # a store's errors name its place and its state
        return argument
    return type(argument).__name__ if isinstance(argument, BaseException) else LEFT_OUT


def _said(record: logging.LogRecord) -> dict[str, Any]:
    if record.name.partition(".")[0] != "vorgang":
        return {"message": LEFT_OUT, "at": f"{Path(record.pathname).name}:{record.lineno}"}
    if (facts := getattr(record, "facts", None)) is not None:
        return {"message": record.getMessage(), **facts}
    arguments = tuple(map(_harmless, record.args)) if isinstance(record.args, tuple) else ()
    return {"message": str(record.msg) % arguments if arguments else str(record.msg)}


def _raised(error: BaseException) -> dict[str, Any]:
    frames = traceback.walk_tb(error.__traceback__)
    stack = [f"{Path(frame.f_code.co_filename).name}:{line} {frame.f_code.co_name}" for frame, line in frames]
    return {"error": type(error).__name__, "stack": stack}


class _Handler(logging.Handler):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": "info" if record.name == "vorgang.runs" else record.levelname.lower(),
            "logger": record.name,
            **_said(record),
            **(_raised(record.exc_info[1]) if record.exc_info and record.exc_info[1] else {}),
        }
        return json.dumps(line)

    def emit(self, record: logging.LogRecord) -> None:
        sys.stderr.write(self.format(record) + "\n")
        sys.stderr.flush()


def _uncaught(_: object, error: BaseException | None, __: object = None) -> None:
    log.error("Stopped by an error.", exc_info=error)


def switch_on() -> None:
    """Turns the whole log into JSON lines, with that of libraries, warnings and uncaught errors."""
    log.handlers = [_Handler()]
    logging.getLogger("vorgang.runs").setLevel(logging.DEBUG)
    logging.basicConfig(handlers=[_Handler(logging.WARNING)], force=True)
    logging.captureWarnings(True)
    sys.excepthook = _uncaught
    threading.excepthook = lambda thread: _uncaught(None, thread.exc_value)
