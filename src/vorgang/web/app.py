"""Puts the routes together."""

from importlib.metadata import version

from fastapi import FastAPI, Response
from fastapi.staticfiles import StaticFiles

from vorgang.web import api, cases, dashboard, editor, files, forms, problems, process_map, signing_in
from vorgang.web.guard import Guard
from vorgang.web.inbox import item, listing
from vorgang.web.pages import see
from vorgang.web.site import Site

ROUTERS = [
    dashboard.router,
    *api.ROUTERS,
    cases.router,
    editor.router,
    files.router,
    process_map.router,
    forms.router,
    listing.router,
    item.router,
    signing_in.router,
]


async def _home() -> Response:
    return see("/inbox")


def app_for(site: Site) -> FastAPI:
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
    for router in ROUTERS:
        app.include_router(router)
    app.mount("/static", StaticFiles(packages=[("vorgang.web", "static")]))
    problems.install(app)
    app.add_middleware(Guard, site=site)
    return app
