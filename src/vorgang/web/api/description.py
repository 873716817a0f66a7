"""The OpenAPI document. It has the process's own event types as they are now, so a generated client knows them."""

from fastapi import Request, Response

from vorgang.core.event_types import EventType, is_file, relocated
from vorgang.core.exact_json import Data, Json
from vorgang.web.api import shapes
from vorgang.web.api.messages import answer
from vorgang.web.site import Here

router = shapes.router_for("Description")


def _with_uploads(schema: Json) -> Json:
    if is_file(schema):
        return shapes.UPLOAD | {key: schema[key] for key in ("type", "description") if key in schema}
    if isinstance(schema, dict):
        return {key: _with_uploads(entry) for key, entry in schema.items()}
    return [_with_uploads(entry) for entry in schema] if isinstance(schema, list) else schema


def _either(shape: EventType, kinds: list[EventType]) -> Data:
    """The body once for each event type that it can carry."""
    options = []
    for index, kind in enumerate(kinds):
        data = relocated(_with_uploads(kind.schema), f"/components/schemas/{shape.name}/oneOf/{index}/properties/data")
        fields = shape.schema["properties"] | {"type": {"const": kind.name}, "data": data}
        required = ["type", "data"] if kind.errors({}) else ["type"]
        options.append(shape.schema | {"title": kind.name, "properties": fields, "required": required})
    return {"oneOf": options} if options else shape.schema


@router.get("/openapi.json", include_in_schema=False)
async def get_description(request: Request, site: Here) -> Response:
    outside = [kind for kind in (await site.context.definitions.newest()).declared.values() if kind.outside]
    hooked = [kind for kind in outside if any(kind.name in hook.types for hook in site.settings.web.webhooks.values())]
    schemas = shapes.ANSWERS | {shapes.DECISION.name: shapes.DECISION.schema}
    for shape, kinds in ((shapes.NEW_CASE, outside), (shapes.NEW_EVENT, outside), (shapes.WEBHOOK, hooked)):
        schemas[shape.name] = _either(shape, kinds)
    bearer = {"type": "http", "scheme": "bearer", "description": "From: vorgang user add NAME --role ROLE"}
    components = {"schemas": schemas, "securitySchemes": {"token": bearer}}
    return answer(request.app.openapi() | {"components": components, "security": [{"token": []}]})
