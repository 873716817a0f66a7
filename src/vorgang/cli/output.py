"""Printing. Customer text stays text on a terminal too."""

import logging
import re
import sys
from datetime import datetime, tzinfo
from decimal import Decimal

import typer

from vorgang.core import exact_json
from vorgang.core.exact_json import Json

# Control characters can move the cursor or retitle the window; the others reorder a line or fake a new one.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def safe(text: str) -> str:
    """Returns the text with every character escaped that could control a terminal."""
    return _UNSAFE.sub(lambda found: f"\\u{ord(found[0]):04x}", text)


def say(text: str = "", *, colour: str | None = None, bold: bool = False, err: bool = False) -> None:
    typer.secho(safe(text), fg=colour, bold=bold or None, err=err)


def say_json(value: Json) -> None:
    say(exact_json.dumps(value, spaced=True))


def cost(amount: Decimal | None, unpriced: int) -> str:
    if amount is None:
        return "unpriced"
    shown = f"{amount:.6f}".rstrip("0").rstrip(".") if amount >= Decimal("0.0001") else format(amount, "f")
    return shown + (f", and {count(unpriced, 'unpriced call')}" if unpriced else "")


def local_time(moment: datetime, zone: tzinfo) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M:%S}"


def count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"


def table(rows: list[tuple[object, ...]], indent: str = "") -> None:
    cells = [[str(cell) for cell in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        say(indent + "  ".join(cell.ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(self.format(record), colour="red" if record.levelno >= logging.WARNING else None, err=True)


def notice(text: str) -> bytes:
    """Returns a line in the log's format, for a signal handler, which must not use a stream that it has interrupted."""
    record = logging.makeLogRecord({"name": "vorgang", "levelname": "INFO", "msg": text})
    return "".join(f"{handler.format(record)}\n" for handler in logging.getLogger("vorgang").handlers).encode()


def set_up() -> None:
    """Sends the log to standard error, and lets both streams escape what they cannot encode."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    log = logging.getLogger("vorgang")
    log.handlers = [_Handler()]
    log.propagate = False
    log.setLevel(logging.INFO)
