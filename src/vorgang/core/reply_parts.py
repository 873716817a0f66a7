"""Reads XML, forms and the charsets that they declare, and gives templates a reply's headers in any letter case."""

import re
from collections.abc import Callable, Iterable
from typing import Any
from urllib.parse import parse_qsl
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException, ElementTree

from vorgang.core.exact_json import MAX_DEPTH, Json

Leaf = Callable[[str], Json]  # what a template gets for a text


def charset_in(content_type: str) -> str | None:
    """Returns the charset that a Content-Type header names."""
    found = re.search(r';\s*charset\s*=\s*"?([\w.:-]+)', content_type, re.I)
    return found[1] if found else None


def xml_charset(beginning: str) -> str | None:
    """Returns the charset that an XML declaration names."""
    found = re.match(r"""\s*<\?xml\s[^>]*?encoding\s*=\s*["']([\w.:-]+)["']""", beginning)
    return found[1] if found else None


class Headers(dict[str, Any]):
    """Headers that are kept in lower case, and found in any."""

    missing = 'the reply has no header "{}"'

    def __contains__(self, name: object) -> bool:
        return super().__contains__(str(name).lower())

    def __getitem__(self, name: str) -> Any:
        return super().__getitem__(name.lower())


class _Fields(dict[str, Any]):
    """Values by name. A name that is repeated has a list, and "name[]" is a list however often the name is there."""

    @classmethod
    def of(cls, pairs: Iterable[tuple[str, Json]]) -> "_Fields":
        lists: dict[str, list[Json]] = {}
        for name, value in pairs:
            lists.setdefault(name, []).append(value)
        return cls({name: one if len(one) > 1 or name.endswith("[]") else one[0] for name, one in lists.items()})

    def __contains__(self, name: object) -> bool:
        return super().__contains__(name) or str(name).endswith("[]")

    def __missing__(self, name: str) -> list[Json]:
        if not name.endswith("[]"):
            raise KeyError(name)
        found = self.get(name.removesuffix("[]"), [])
        return found if isinstance(found, list) else [found]


class _Blank(str):
    """An empty element. It is an empty text, and also a parent with no children."""

    __slots__ = ()

    def __getitem__(self, name: Any) -> Any:
        return [] if isinstance(name, str) and name.endswith("[]") else super().__getitem__(name)


def root_of(text: str) -> Element:
    """Parses XML, or raises a ValueError with the cause. A DTD is refused, since its entities can read and swell."""
    try:
        return ElementTree.fromstring(text.lstrip("\ufeff \t\r\n"), forbid_dtd=True)
    except DefusedXmlException:
        raise ValueError("it is XML with a DTD, which is not read") from None
    except ParseError as error:
        raise ValueError(f"it is not valid XML ({error})") from None


def xml(text: str, leaf: Leaf) -> Json:
    """Returns a document as fields, by names without their namespace. Raises a ValueError with the cause."""

    def local(name: str) -> str:
        return name.rpartition("}")[2]

    def value(element: Element, depth: int) -> Json:
        if depth > MAX_DEPTH:
            raise ValueError(f"it is nested deeper than {MAX_DEPTH} levels")
        pairs = [(f"@{local(name)}", leaf(given)) for name, given in element.attrib.items()]
        pairs += [(local(child.tag), value(child, depth + 1)) for child in element]
        words = "".join([element.text or "", *(child.tail or "" for child in element)]).strip()
        if not pairs:
            return leaf(words) if words else _Blank()
        return _Fields.of([*pairs, ("#text", leaf(words))] if words or not len(element) else pairs)

    root = root_of(text)
    return _Fields({local(root.tag): value(root, 1)})


def form(text: str, content_type: str, leaf: Leaf) -> Json:
    """Returns the fields of a URL-encoded form. Raises a ValueError with the cause."""
    charset = charset_in(content_type) or "utf-8"
    try:
        pairs = parse_qsl(text.strip(), keep_blank_values=True, strict_parsing=True, encoding=charset, errors="strict")
    except (ValueError, LookupError):
        raise ValueError(f"it is not a form in {charset.upper()}") from None
    return _Fields.of((name, leaf(value)) for name, value in pairs)
