"""Serves the site on a socket, in the running event loop."""

import asyncio
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn

from vorgang.core.errors import VorgangError
from vorgang.web.app import app_for
from vorgang.web.site import Site


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they are the worker's, which finishes its calls to the outside first


def _listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise VorgangError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port.") from None


@asynccontextmanager
async def serving(site: Site, host: str, port: int) -> AsyncIterator[str]:
    """Yields the address. Port 0 takes a free one."""
    # No access log: a path can hold a sign-in link or what somebody has searched for.
    options = uvicorn.Config(
        app_for(site),
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        timeout_graceful_shutdown=5,
    )
    with _listen(host, port) as listener:
        server = _Server(options)
        running = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"
        finally:
            site.closing = server.should_exit = True
            await running
