"""Reads a `call`. Its keys say what it is: a mail, an HTTP request, an MCP tool or a Python function."""

import re

from vorgang.connections.settings import header_name
from vorgang.core.event_types import is_email
from vorgang.core.exact_json import Data
from vorgang.core.steps import Call
from vorgang.formats.yaml import Node
from vorgang.steps import header


def _mail(keys: dict[str, Node]) -> Data:
    for entry in keys["to"].entries():
        if isinstance(address := header.fill(entry), str) and not is_email(address):
            raise entry.must_be("one e-mail address, or a list of them in brackets")
    fields = {key: header.fill(keys[key]) for key in ("to", "attachments") if key in keys}
    return fields | {key: header.template(keys[key]) for key in ("subject", "text")}


def _http(keys: dict[str, Node]) -> Data:
    path = keys["path"].text()
    if not re.match(r"/(?!/)", path):
        raise keys["path"].must_be("a path that starts with one slash. The host belongs to the connection")
    if "json" in keys and "form" in keys:
        raise keys["form"].error('A request has either "json" or "form".')
    fields: Data = {
        "method": keys["method"].choice("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE") if "method" in keys else None,
        "path": header.template(keys["path"]),
    }
    fields |= {key: header.fills(keys[key]) for key in ("query", "form") if key in keys}
    if "headers" in keys:
        fields["headers"] = {header_name(v, name): header.template(v) for name, v in keys["headers"].pairs().items()}
    return fields | ({"json": header.fill(keys["json"])} if "json" in keys else {})


def _python(keys: dict[str, Node]) -> Data:
    if not keys["function"].text().isidentifier() or keys["function"].text().startswith("_"):
        raise keys["function"].must_be("the name of a public function in the connection's module")
    return {"function": keys["function"].text(), "arguments": header.fills(keys.get("arguments"))}


def _mcp(keys: dict[str, Node]) -> Data:
    if "{" in keys["tool"].text():
        raise keys["tool"].must_be("a tool's name, not a template")
    return {"tool": keys["tool"].name(), "arguments": header.fills(keys.get("arguments"))}


_FORMS = {
    "mcp": (("tool",), ("arguments",), _mcp),
    "http": (("path",), ("method", "query", "headers", "json", "form"), _http),
    "python": (("function",), ("arguments",), _python),
    "mail": (("to", "subject", "text"), ("attachments",), _mail),
}


def read(node: Node, *, reading: bool = False) -> Call:
    given = node.pairs().keys()
    form = max(_FORMS, key=lambda form: len(given & {*_FORMS[form][0], *_FORMS[form][1]}))
    required, optional, fields_of = _FORMS[form]
    if not given - {"via"}:
        raise node.error(
            "A call needs to, subject and text (mail), method and path (HTTP), tool (MCP), or function (Python)."
        )
    keys = node.keyed(("via", *required, *optional), required)
    fields = fields_of(keys)
    if form == "http" and fields["method"] is None:
        if not reading:
            raise node.error('"method" is missing under "call".')
        fields["method"] = "GET"
    if reading and (form == "mail" or fields.get("method", "GET") not in ("GET", "HEAD")):
        raise node.error("This call may be repeated freely, so it must only read: use GET. To write, use an effect.")
    return Call(form=form, via=keys["via"].name() if "via" in keys else None, fields=fields, line=node.line)
