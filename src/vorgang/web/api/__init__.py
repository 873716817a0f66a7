"""The HTTP API, for programs."""

from vorgang.web.api import cases, description, inbox, monitoring, stream, webhooks

ROUTERS = [cases.router, inbox.router, stream.router, webhooks.router, monitoring.router, description.router]
