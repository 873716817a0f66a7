import subprocess
from contextlib import AsyncExitStack, ExitStack, closing
from datetime import UTC, datetime

import pytest
from hypothesis import settings

import vorgang
from support import postgres as postgres_support
from support import shop
from support import temporal as temporal_support
from support.folders import command, make
from support.servers import Http, Smtp, need
from support.tasks import tasks as tasks
from vorgang.ports import ManualClock
from vorgang.process import live
from vorgang.testing import ScriptedModel

settings.register_profile("seeded", derandomize=True, max_examples=150, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    """Files count at once. The tests about half-saved files undo this."""
    monkeypatch.setattr(live, "STILL", 0)
    monkeypatch.setattr(live, "LOOK_EVERY", 0.01)


@pytest.fixture(autouse=True)
def no_downloads(request, monkeypatch, tmp_path_factory):
    """A test that reaches the embedded model without saying so fails, whatever this machine has cached."""
    if not request.node.get_closest_marker("real_model"):
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.getbasetemp() / "cache"))


@pytest.fixture
def clock():
    return ManualClock(datetime(2026, 3, 5, 9, tzinfo=UTC))


@pytest.fixture
async def opened(clock):
    """Opens a folder on the manual clock. With a script, its model is a scripted one, kept as `model`."""
    async with AsyncExitStack() as stack:

        async def open_folder(folder, script=None, clock=clock):
            model = ScriptedModel(script) if script is not None else None
            process = vorgang.Vorgang(folder, models={"default": model} if model else None, clock=clock)
            process.model = model
            return await stack.enter_async_context(process)

        yield open_folder


@pytest.fixture(scope="session")
def postgres():
    """Shared by all tests. One that stops its server starts its own."""
    need(postgres_support.programs(), "PostgreSQL")
    with closing(postgres_support.Postgres(fsync="off")) as server:
        yield server


@pytest.fixture(scope="module")
def temporal():
    need(temporal_support.program(), "Temporal")
    with closing(temporal_support.Temporal()) as server:
        yield server


@pytest.fixture(params=["sqlite", "postgres"])
def place(request):
    """An empty store of each kind, as the value of `store:`."""
    if request.param == "sqlite":
        yield ".vorgang/store.db"
    else:
        server = request.getfixturevalue("postgres")
        yield (url := server.database())
        server.drop(url)


@pytest.fixture
def claims(tmp_path):
    return vorgang.init(tmp_path / "claims")


@pytest.fixture
def http():
    with ExitStack() as stack:
        yield lambda answer, **options: stack.enter_context(closing(Http(answer, **options)))


@pytest.fixture
def smtp():
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(closing(Smtp(**options)))


@pytest.fixture
def spawn():
    """Starts `vorgang run` as a process of its own."""
    started = []

    def start(folder, *words):
        started.append(subprocess.Popen(command(folder, "run", *words), stdout=subprocess.DEVNULL))
        return started[-1]

    yield start
    for worker in started:
        worker.kill()
        worker.wait()


@pytest.fixture
def ordered(tmp_path, opened, http, clock):
    """Submits one order to a shop whose writes go wrong in the given ways, one after the other."""

    async def order(repeat, *faults, verify=False, header=None, more="", events=shop.EVENTS, run=True, **options):
        left = list(faults)
        target = shop.Shop(
            lambda request: left.pop(0) if left and request.method != "GET" else None,
            now=lambda: clock.now().timestamp(),
        )
        server = http(target)
        target.hang = server.hang
        make(
            tmp_path, events, shop.settings(server, **options), order=f"{header or shop.effect(repeat, verify)}\n{more}"
        )
        process = await opened(tmp_path)
        process.shop, process.server = target, server
        process.writes = lambda: [request for request in server.seen if request.method != "GET"]
        await process.submit("Ordered", {"name": "a"}, case="c")
        if run:
            await process.run(until_idle=True)
        return process

    return order
