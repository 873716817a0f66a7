"""Reads a `call`. Its keys say what it is: a mail, an HTTP request, an MCP tool or a Python function."""

import re
from collections.abc import Callable
from typing import NamedTuple

from vorgang.connections.settings import header_name
from vorgang.core.event_types import is_email
from vorgang.core.exact_json import Data
from vorgang.core.i18n import Message, worded
from vorgang.core.steps import Call
from vorgang.formats.keys import Key
from vorgang.formats.yaml import Node
from vorgang.steps import header


def _mail(keys: dict[str, Node]) -> Data:
    for entry in keys["to"].entries():
        if isinstance(address := header.fill(entry), str) and not is_email(address):
            raise entry.must_be(worded("one e-mail address, or a list of them in brackets"))
    fields = {key: header.fill(keys[key]) for key in ("to", "attachments") if key in keys}
    return fields | {key: header.template(keys[key]) for key in ("subject", "text", "link") if key in keys}


def _http(keys: dict[str, Node]) -> Data:
    path = keys["path"].text()
    if not re.match(r"/(?!/)", path):
        raise keys["path"].must_be(worded("a path that starts with one slash. The host belongs to the connection"))
    if len(bodies := [key for key in ("json", "form", "xml", "multipart") if key in keys]) > 1:
        raise keys[bodies[1]].error(worded('A request has either "{}" or "{}".', bodies[0], bodies[1]))
    fields: Data = {
        "method": keys["method"].choice("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE") if "method" in keys else None,
        "path": header.template(keys["path"]),
    }
    fields |= {key: header.fills(keys[key]) for key in ("query", "form", "multipart") if key in keys}
    if "xml" in keys:
        if any("{{" in section for section in re.findall(r"<!\[CDATA\[.*?]]>", keys["xml"].text(), re.S)):
            raise keys["xml"].error(worded("Values are escaped for XML, so they cannot stand in CDATA. Take it out."))
        fields["xml"] = header.template(keys["xml"])
    if "download" in keys:
        fields["download"] = header.template(keys["download"])
    if "headers" in keys:
        fields["headers"] = {header_name(v, name): header.template(v) for name, v in keys["headers"].pairs().items()}
    return fields | ({"json": header.fill(keys["json"])} if "json" in keys else {})


def _python(keys: dict[str, Node]) -> Data:
    if not keys["function"].text().isidentifier() or keys["function"].text().startswith("_"):
        raise keys["function"].must_be(worded("the name of a public function in the connection's module"))
    return {"function": keys["function"].text(), "arguments": header.fills(keys.get("arguments"))}


def _mcp(keys: dict[str, Node]) -> Data:
    if "{" in keys["tool"].text():
        raise keys["tool"].must_be(worded("a tool's name, not a template"))
    return {"tool": keys["tool"].name(), "arguments": header.fills(keys.get("arguments"))}


class _Syntax(NamedTuple):
    required: tuple[str, ...]
    optional: tuple[str, ...]
    read: Callable[[dict[str, Node]], Data]


# By form, as in `connections.calls.FORMS`. Of two that fit a call's keys equally well, the earlier wins.
_SYNTAX = {
    "mcp": _Syntax(("tool",), ("arguments",), _mcp),
    "http": _Syntax(("path",), ("method", "query", "headers", "json", "form", "xml", "multipart", "download"), _http),
    "python": _Syntax(("function",), ("arguments",), _python),
    "mail": _Syntax(("to", "subject", "text"), ("attachments", "link"), _mail),
}


_WORDS = {
    "to": Key("line", Message("Mail to")),
    "subject": Key("line", Message("Subject")),
    "text": Key("text", Message("Text")),
    "link": Key("line", Message("The words before the customer's link")),
}
_EVERY = ("via", *(key for syntax in _SYNTAX.values() for key in (*syntax.required, *syntax.optional)))
CALL = Key("block", Message("What is sent"), keys={key: _WORDS.get(key, Key("other")) for key in _EVERY})


def read(node: Node, *, reading: bool = False) -> Call:
    """Reads a call as the form that knows most of its keys. With `reading`, one that would write is refused."""
    given = node.pairs().keys()
    if not given - {"via"}:
        raise node.error(
            worded(
                "A call needs to, subject and text (mail), method and path (HTTP), tool (MCP), or function (Python)."
            )
        )
    form = max(_SYNTAX, key=lambda name: len(given & {*_SYNTAX[name].required, *_SYNTAX[name].optional}))
    syntax = _SYNTAX[form]
    keys = node.keyed(("via", *syntax.required, *syntax.optional), syntax.required)
    fields = syntax.read(keys)
    if form == "http" and fields["method"] is None:
        if not reading:
            raise node.error(worded('"method" is missing under "call".'))
        fields["method"] = "GET"
    if reading and (form == "mail" or fields.get("method", "GET") not in ("GET", "HEAD")):
        raise node.error(
            worded("This call may be repeated freely, so it must only read: use GET. To write, use an effect.")
        )
    return Call(form=form, via=keys["via"].name() if "via" in keys else None, fields=fields, line=node.line)
