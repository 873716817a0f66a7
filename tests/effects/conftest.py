import pytest

from support import shop
from support.folders import make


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
