"""The web application: its routes, and the server that runs it in the current event loop."""

import asyncio
import errno
import socket
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI, Response
from fastapi.staticfiles import StaticFiles

from vorgang.core.errors import VorgangError
from vorgang.web import add, agents, amend, api, case_list, cases, dashboard, files, problems, render, sign_in, stalled
from vorgang.web.connection import Connection, most_connections
from vorgang.web.editor import changes, forms, pages, publish, trials
from vorgang.web.forms.page import router as forms_router
from vorgang.web.inbox import item, listing, many, team
from vorgang.web.map.page import router as map_router
from vorgang.web.security import Guard
from vorgang.web.site import Site

ROUTERS = [
    dashboard.router,
    *api.ROUTERS,
    add.router,
    agents.router,
    amend.router,
    case_list.router,
    cases.router,
    pages.router,
    publish.router,
    trials.router,
    forms.router,
    changes.router,
    files.router,
    map_router,
    forms_router,
    listing.router,
    item.router,
    many.router,
    team.router,
    stalled.router,
    sign_in.router,
]


async def _home() -> Response:
    return render.see("/inbox")


def app_for(site: Site) -> FastAPI:
    """Builds the application, with the guard in front of every route."""
    # FastAPI's own pages of documentation would load their scripts from the internet.
    # Its spans and logs would carry a request's address, which can hold a sign-in link or a customer's name.
    app = FastAPI(
        title="Vorgang",
        version=version("vorgang"),
        openapi_url=None,
        redirect_slashes=False,
        telemetry={"tracing": False, "logs": False},
    )
    app.state.site = site
    app.get("/", include_in_schema=False)(_home)
    for routes in ROUTERS:
        app.include_router(routes)
    app.mount("/static", StaticFiles(packages=[("vorgang.web", "static")]))
    problems.install(app)
    app.add_middleware(Guard, site=site)
    return app


class _Server(uvicorn.Server):
    @contextmanager
    def capture_signals(self) -> Iterator[None]:
        yield  # signals are left to the worker, which first finishes its calls to the outside


def listen(host: str, port: int) -> socket.socket:
    """Opens the listening socket, or says which option to change."""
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
    """Serves the site while the block runs, and yields its address. Port 0 takes a free one."""
    # No access log: a path can hold a sign-in link or what somebody has searched for.
    options = uvicorn.Config(
        app_for(site),
        http=Connection,
        backlog=most_connections() // 4,  # this many are accepted at a time, before any of them is counted
        lifespan="off",
        ws="none",
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,  # the guard believes only the proxies that the settings name
        timeout_graceful_shutdown=5,
    )
    with listen(host, port) as listener:
        await asyncio.to_thread(render.warm_up)
        server = _Server(options)
        running = asyncio.create_task(server.serve([listener]))
        shown = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
        if ":" in shown:
            shown = f"[{shown}]"
        try:
            yield f"http://{shown}:{listener.getsockname()[1]}"
        finally:
            site.ending.set()
            server.should_exit = True
            await running
