"""Names as a reader sees them. Every template has these functions."""

from typing import TYPE_CHECKING

from vorgang.core.titles import TITLES

if TYPE_CHECKING:
    from vorgang.web.pages import Tongue


def type_name(t: "Tongue", name: str) -> str:
    """A process's own types are the department's words already."""
    return t(*TITLES[name]) if name in TITLES else name


def field_name(name: str) -> str:
    words = name.replace("_", " ").strip() or name
    return words[:1].upper() + words[1:]
