"""Serves the site on a socket, in the running event loop."""

import asyncio
import errno
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

import uvicorn

from vorgang.core.errors import VorgangError
from vorgang.web import pages
from vorgang.web.app import app_for
from vorgang.web.site import Site


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # they are the worker's, which finishes its calls to the outside first


def _listen(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        option = "--port" if error.errno in (errno.EADDRINUSE, errno.EACCES) else "--host"
        raise VorgangError(f"Cannot listen on {host}:{port}: {cause}. Try another {option}.") from None
    # asyncio sets this only on sockets of its own making. Without it, each answer's body waits 40 ms for an ACK.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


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
        proxy_headers=False,  # the guard believes only the proxies that the settings name
        timeout_graceful_shutdown=5,
    )
    with _listen(host, port) as listener:
        await asyncio.to_thread(pages.warm_up)
        server = _Server(options)
        running = asyncio.create_task(server.serve([listener]))
        shown = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        try:
            yield f"http://{f'[{shown}]' if ':' in shown else shown}:{listener.getsockname()[1]}"
        finally:
            site.closing = server.should_exit = True
            await running
