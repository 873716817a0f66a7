import pytest

from support.folders import EVENTS, READER, make
from support.providers import enforcing, model_entry
from support.servers import in_turn


@pytest.fixture
def provided(tmp_path, opened, http):
    """Opens a process whose model is on a server that enforces the provider's rules. The server is kept as `server`."""

    async def start(provider, *replies, model="", more="", events=EVENTS, **steps):
        server = http(enforcing(provider, in_turn(*replies)))
        settings = f"models:\n  default: {model_entry(provider, server, model)}\n{more}"
        process = await opened(make(tmp_path / "process", events, settings, **steps or {"reader": READER}))
        process.server = server
        return process

    return start


@pytest.fixture
def asked(provided):
    """Runs one case."""

    async def run(*arguments, text="Es sind 50 Euro.", data=None, **options):
        process = await provided(*arguments, **options)
        await process.submit("Asked", {"text": text, **(data or {})}, case="c")
        await process.run(until_idle=True)
        return process

    return run
