"""Runs business processes that are written as Markdown files.

The names in `__all__`, and those of `vorgang.testing`, are the whole public API.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from vorgang.app.api import Vorgang
    from vorgang.app.check import check
    from vorgang.bench.run import run_bench
    from vorgang.bench.whatif.run import run_whatif
    from vorgang.core.errors import Problem, Rejected, Throttled, VorgangError
    from vorgang.core.event import Event
    from vorgang.fleet.queues import Fleet
    from vorgang.formats.files import File
    from vorgang.inbox.item import Item
    from vorgang.process.examples import init
    from vorgang.process.loading import graph

__all__ = [
    "Event",
    "File",
    "Fleet",
    "Item",
    "Problem",
    "Rejected",
    "Throttled",
    "Vorgang",
    "VorgangError",
    "check",
    "graph",
    "init",
    "run_bench",
    "run_whatif",
]

# Imported on first use, so that `vorgang --help` answers at once.
_HOMES = {
    "app.api": ("Vorgang",),
    "app.check": ("check",),
    "bench.run": ("run_bench",),
    "bench.whatif.run": ("run_whatif",),
    "core.errors": ("Problem", "Rejected", "Throttled", "VorgangError"),
    "core.event": ("Event",),
    "fleet.queues": ("Fleet",),
    "formats.files": ("File",),
    "process.loading": ("graph",),
    "inbox.item": ("Item",),
    "process.examples": ("init",),
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        for module, names in _HOMES.items():
            if name in names:
                return getattr(import_module(f"vorgang.{module}"), name)
        raise AttributeError(f"module 'vorgang' has no attribute {name!r}")
