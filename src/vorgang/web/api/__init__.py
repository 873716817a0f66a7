"""The HTTP API, for programs."""

from vorgang.web.api import cases, inbox, monitoring, schemas, stream, webhooks

ROUTERS = [cases.router, inbox.router, stream.router, webhooks.router, monitoring.router, schemas.router]
