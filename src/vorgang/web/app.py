"""Puts the routes together."""

from importlib.metadata import version

from fastapi import FastAPI, Response
from fastapi.staticfiles import StaticFiles

from vorgang.web import dashboard, files, problems, signing_in
from vorgang.web.guard import Guard
from vorgang.web.pages import see
from vorgang.web.site import Site

ROUTERS = [
    dashboard.router,
    files.router,
    signing_in.router,
]


async def _home() -> Response:
    return see("/inbox")


def app_for(site: Site) -> FastAPI:
    # FastAPI's own pages of documentation would load their scripts from the internet.
    app = FastAPI(title="Vorgang", version=version("vorgang"), docs_url=None, redoc_url=None, redirect_slashes=False)
    app.state.site = site
    app.get("/", include_in_schema=False)(_home)
    for router in ROUTERS:
        app.include_router(router)
    app.mount("/static", StaticFiles(packages=[("vorgang.web", "static")]))
    problems.install(app)
    app.add_middleware(Guard, site=site)
    return app
