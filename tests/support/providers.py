"""Stand-ins for the providers' servers. Each refuses what its provider documents as refused; the answers are scripted.

The rules are written out here and share nothing with the code under test.
"""

import json
import re
from base64 import b64decode

from support.servers import completion

PROVIDERS = ["openai", "azure", "anthropic", "ollama", "vllm", "llamacpp"]
KEY = "sk-loopback-123"
THINKER = "scripted-thinker"  # a model that reasons unless it is told not to
PROJECT = "/api/projects/reisen"
ITEMS = ("function_call", "function_call_output", "message", "reasoning")
NUMBER_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
NEVER = {"allOf", "oneOf", "not", "if", "then", "else", "dependentRequired", "dependentSchemas"}
MAGIC = {"image/png": b"\x89PNG", "image/jpeg": b"\xff\xd8", "image/gif": b"GIF8", "image/webp": b"RIFF"}


class Refused(Exception):
    pass


def demand(fact, message):
    if not fact:
        raise Refused(message)


def nodes(schema, depth=0):
    depth += "properties" in schema or "items" in schema
    yield schema, depth
    named = [*schema.get("properties", {}).values(), *schema.get("$defs", {}).values()]
    for below in [*named, *schema.get("anyOf", []), *([schema["items"]] if "items" in schema else [])]:
        yield from nodes(below, depth)


def is_object(node):
    return "properties" in node or "object" in node.get("type", "")


def closed_and_typed(schema):
    demand(schema.get("type") == "object" and "anyOf" not in schema, "the root must be an object")
    for node, _ in nodes(schema):
        demand(not node.keys() & NEVER, f"not permitted: {node.keys() & NEVER}")
        demand(node.keys() & {"type", "anyOf", "$ref", "enum"}, "a schema must have a type")
        demand(not is_object(node) or node.get("additionalProperties") is False, "additionalProperties must be false")
        demand(not any(key.startswith("x-") for key in node), "unknown keyword")


def openai_rules(schema, properties=5000, levels=10, values=1000, characters=120_000):
    closed_and_typed(schema)
    found = [node for node, _ in nodes(schema)]
    for node in found:
        demand(set(node.get("required", [])) == set(node.get("properties", [])), "every property must be required")
    names = [name for node in found for name in node.get("properties", [])]
    choices = [str(value) for node in found for value in node.get("enum", [])]
    demand(len(names) <= properties, "too many properties")
    demand(max(depth for _, depth in nodes(schema)) <= levels, "too many levels")
    demand(len(choices) <= values, "too many enum values")
    demand(len("".join(names + choices)) <= characters, "too many characters")


def azure_rules(schema):
    openai_rules(schema, properties=100, levels=5, values=500, characters=15_000)
    unsupported = NUMBER_BOUNDS | {"minLength", "maxLength", "pattern", "format", "minItems", "maxItems"}
    for node, _ in nodes(schema):
        demand(not node.keys() & unsupported, f"not permitted: {node.keys() & unsupported}")


def anthropic_rules(schema):
    closed_and_typed(schema)
    found = [node for node, _ in nodes(schema)]
    unsupported = NUMBER_BOUNDS | {"minLength", "maxLength", "maxItems", "uniqueItems"}
    for node in found:
        demand(not node.keys() & unsupported, f"not supported: {node.keys() & unsupported}")
        demand(node.get("minItems", 0) <= 1, "minItems must be 0 or 1")
        demand("$ref" not in node, "recursive schemas are not supported")
        demand(not ("anyOf" in node and node.keys() & {"type", "properties"}), "anyOf must stand alone")
        demand(not re.search(r"\(\?<?[=!]|\\b", node.get("pattern", "")), "unsupported pattern")
    optional = sum(len(node.get("properties", {}).keys() - node.get("required", [])) for node in found)
    demand(optional <= 24, "too many optional parameters")
    demand(sum("anyOf" in node or isinstance(node.get("type"), list) for node in found) <= 16, "too many unions")


def grammar_rules(schema):
    for node, _ in nodes(schema):
        demand(not ("properties" in node and node.keys() & {"anyOf", "oneOf"}), "properties beside a union")
        demand(max(node.get("maxLength", 0), node.get("maxItems", 0)) < 2000, "failed to parse grammar")
        demand(re.fullmatch(r"\^.*\$", node.get("pattern", "^$")), "a pattern must start with ^ and end with $")


SCHEMA_RULES = {"openai": openai_rules, "azure": azure_rules, "anthropic": anthropic_rules}


def offered(request):
    """The schema that a request holds the model to."""
    body = request.json
    if "input" in body:
        return body.get("text", {}).get("format", {}).get("schema")
    return (
        body.get("output_config", {})
        .get("format", body.get("response_format", {}).get("json_schema", {}))
        .get("schema")
    )


def images(request):
    """The images of a request, as type and content."""
    turns = request.json.get("messages") or request.json["input"]
    parts = [part for m in turns if isinstance(m.get("content"), list) for part in m["content"]]
    found = [(p["source"]["media_type"], p["source"]["data"]) for p in parts if p["type"] == "image"]
    found += [p["image_url"]["url"].removeprefix("data:").split(";base64,") for p in parts if p["type"] == "image_url"]
    found += [p["image_url"].removeprefix("data:").split(";base64,") for p in parts if p["type"] == "input_image"]
    return [(kind, b64decode(data)) for kind, data in found]


def check_chat(provider, request):
    body = request.json
    if provider == "azure":
        address = r"/openai/(v1/chat/completions|deployments/[^/]+/chat/completions\?api-version=.+)"
        demand(re.fullmatch(address, request.path), "no such resource")
        demand(request.headers.get("api-key") == KEY or f"Bearer {KEY}" == request.headers.get("authorization"), "key")
        demand("max_tokens" not in body, "use max_completion_tokens")
    else:
        demand(request.path == "/v1/chat/completions", "no such path")
        demand(request.headers.get("authorization") == f"Bearer {KEY}", "key")
    if body["model"] == THINKER and body.get("reasoning_effort") != "none":
        demand("tools" not in body, "Function tools with reasoning_effort are not supported in /v1/chat/completions")
        demand("logprobs" not in body, "logprobs are not supported")
    if provider == "ollama":  # the real one ignores them, which is worse
        demand(not body.keys() & {"max_completion_tokens", "tool_choice"}, "unsupported")
    if shape := body.get("response_format", {}).get("json_schema"):
        demand(shape["schema"].get("type") == "object" or provider not in SCHEMA_RULES, "the root must be an object")
        if shape["strict"] or provider not in SCHEMA_RULES:
            SCHEMA_RULES.get(provider, grammar_rules)(shape["schema"])
    demand(provider != "llamacpp" or not (shape and "tools" in body), "cannot use a grammar with tools")
    asked = [call["id"] for message in body["messages"] for call in message.get("tool_calls", [])]
    demand(asked == [m["tool_call_id"] for m in body["messages"] if m["role"] == "tool"], "unanswered tool call")


def check_responses(provider, request):
    body = request.json
    path = {"openai": "/v1", "azure": "/openai/v1", "foundry": f"{PROJECT}/openai/v1"}[provider]
    demand(request.path == f"{path}/responses", "no such path")
    demand(request.headers.get("api-key") == KEY or f"Bearer {KEY}" == request.headers.get("authorization"), "key")
    allowed = {"input", "store", "max_output_tokens"}
    allowed |= {"agent_reference"} if provider == "foundry" else {"model", "reasoning", "text", "tools", "include"}
    demand(body.keys() - {"top_logprobs"} <= allowed, f"not allowed: {body.keys() - allowed}")
    demand(provider != "foundry" or body["agent_reference"] == {"type": "agent_reference", "name": "pruefer"}, "agent")
    demand(all({"type", "name", "parameters"} <= tool.keys() for tool in body.get("tools", [])), "tools[0].name")
    if (shape := body.get("text", {}).get("format")) and shape["strict"]:
        SCHEMA_RULES[provider](shape["schema"])
    of_type = {name: [item for item in body["input"] if item["type"] == name] for name in ITEMS}
    demand(sum(map(len, of_type.values())) == len(body["input"]), "unknown item")
    asked, answered = ([item["call_id"] for item in of_type[name]] for name in ITEMS[:2])
    demand(asked == answered, "no tool output")
    demand(body["store"] or all("encrypted_content" in item for item in of_type["reasoning"]), "item not found")


def check_messages(request):
    body = request.json
    demand(request.path.endswith("/v1/messages") and "anthropic-version" in request.headers, "no such path")
    demand(request.headers.get("x-api-key") == KEY, "key")
    demand("max_tokens" in body, "max_tokens is required")
    demand(
        body.keys() <= {"model", "max_tokens", "system", "messages", "output_config", "tools", "tool_choice"},
        "extra inputs",
    )
    demand(body.get("output_config", {}).get("effort", "low") in ("low", "medium", "high", "xhigh", "max"), "effort")
    demand(all(message.keys() == {"role", "content"} for message in body["messages"]), "extra inputs")
    roles = [message["role"] for message in body["messages"]]
    demand(roles == ["user", "assistant"] * (len(roles) // 2) + ["user"], "roles must alternate")
    blocks = [block for message in body["messages"] for block in message["content"]]
    demand(all(block["text"].strip() for block in blocks if block["type"] == "text"), "empty text block")
    asked = [block["id"] for block in blocks if block["type"] == "tool_use"]
    demand(asked == [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"], "no tool_result")
    demand(not asked or "tools" in body, "tool blocks need tools")
    demand(all(tool["input_schema"]["type"] == "object" for tool in body.get("tools", [])), "input_schema")
    demand(all(len(content) * 4 / 3 <= 5 * 2**20 for _, content in images(request)), "image exceeds 5 MB")
    if schema := offered(request):
        anthropic_rules(schema)


def enforcing(provider, answer):
    def checked(request):
        try:
            if "input" in request.json:
                check_responses(provider, request)
            else:
                check_messages(request) if provider == "anthropic" else check_chat(provider, request)
            demand(all(content.startswith(MAGIC[kind]) for kind, content in images(request)), "invalid image")
            demand(provider != "azure" or len(images(request)) <= 10, "too many images")
        except Refused as refused:
            return 400, {"error": {"type": "invalid_request_error", "message": str(refused)}}
        return answer(request)

    return checked


def message(*blocks, stop="end_turn", **usage):
    counts = {"input_tokens": 100, "output_tokens": 20, **usage}
    return 200, {"type": "message", "content": list(blocks), "stop_reason": stop, "usage": counts}


def response(*items, status="completed", usage=None, **more):
    """A scripted answer of the Responses API. An item with no type is the JSON of a message."""
    output = [
        item
        if "type" in item
        else {"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": json.dumps(item)}]}
        for item in items
    ]
    return 200, {
        "status": status,
        "output": output,
        "usage": usage or {"input_tokens": 100, "output_tokens": 20},
        **more,
    }


def says(provider, content, **options):
    text = content if isinstance(content, str) else json.dumps(content)
    return message({"type": "text", "text": text}) if provider == "anthropic" else completion(text, **options)


def calls(provider, tool, **arguments):
    if provider == "anthropic":
        return message({"type": "tool_use", "id": "toolu_1", "name": tool, "input": arguments}, stop="tool_use")
    call = {"id": "call_1", "type": "function", "function": {"name": tool, "arguments": json.dumps(arguments)}}
    return completion(None, "tool_calls", tool_calls=[call])


def model_entry(provider, server, more=""):
    if provider == "foundry":
        return f"{{provider: foundry, base_url: '{server.url}{PROJECT}', agent: pruefer, bearer_token: {KEY}, {more}}}"
    name = "" if "model:" in more else "model: scripted,"
    address = server.url + "/v1" * (provider == "openai")
    return f"{{provider: {provider}, base_url: '{address}', {name} api_key: {KEY}, {more}}}"
