"""Events from systems that prove themselves by a Standard Webhooks signature, and not by a token."""

import base64
import hmac
import re
from datetime import datetime

from fastapi import HTTPException, Request, Response

from vorgang.core.errors import shorten, suggest
from vorgang.core.settings import Webhook
from vorgang.intake import submit
from vorgang.web.api.schemas import WEBHOOK, answer, body_of, described, json_of, router_for
from vorgang.web.site import Here

router = router_for("Webhooks")
_HEADERS = ("webhook-id", "webhook-timestamp", "webhook-signature")
_ROUTE = described(201, json_of("Receipt"), 401, 403, 410, takes=WEBHOOK, open=True)
_ROUTE["openapi_extra"]["parameters"] = [
    {"name": name, "in": "header", "required": True, "schema": {"type": "string"}} for name in _HEADERS
]


def _unsigned() -> HTTPException:
    # The same for a webhook that does not exist, so that a stranger learns no names.
    return HTTPException(401, f"This takes a valid Standard Webhooks signature: {', '.join(_HEADERS)}.")


async def _signed_id(request: Request, hook: Webhook, now: datetime) -> str:
    """Checks the request's signature and its age, and returns its webhook-id."""
    id, sent, signatures = (request.headers.get(name, "") for name in _HEADERS)
    if not (re.fullmatch("[!-~]{1,255}", id) and re.fullmatch("[0-9]{1,12}", sent) and signatures):
        raise _unsigned()
    content = f"{id}.{sent}.".encode() + await request.body()
    given = signatures.encode("latin-1").split()
    ours = [b"v1," + base64.b64encode(hmac.digest(base64.b64decode(key), content, "sha256")) for key in hook.secrets]
    if not any(hmac.compare_digest(one, other) for one in ours for other in given):
        raise _unsigned()
    if (off := abs(now.timestamp() - int(sent))) > hook.tolerance.total_seconds():
        raise HTTPException(401, f"The webhook-timestamp is {off:.0f} s away from this server's time.")
    return id


@router.post("/api/webhooks/{name}", **_ROUTE)
async def receive_webhook(request: Request, site: Here, name: str) -> Response:
    """Appends a signed outside event. The same `webhook-id` again changes nothing."""
    if (hook := site.settings.web.webhooks.get(name)) is None:
        raise _unsigned()
    id = await _signed_id(request, hook, site.context.clock.now())
    body = await body_of(request, WEBHOOK)
    if (type_name := body["type"]) not in hook.types:
        raise HTTPException(403, f'This webhook does not take "{shorten(type_name, 80)}".{suggest("", hook.types)}')
    sent = submit.Submission(
        sender=f"webhook {name}",
        type=type_name,
        data=body.get("data", {}),
        case=body.get("case"),
        at=body.get("timestamp"),
        key=("webhook", name, id),
    )
    event, _ = await submit.receive(site.context, sent)
    return answer({"case": event.case, "version": event.version, "id": event.id}, 201)
