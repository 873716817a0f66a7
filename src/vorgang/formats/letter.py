"""Makes a letter's PDF from Markdown.

The values are put in after the Markdown has been parsed, so no customer's text can become a heading or a picture.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any
from urllib.parse import unquote

from babel.dates import format_date
from markdown_it import MarkdownIt
from markdown_it.tree import SyntaxTreeNode

from vorgang.core.errors import VorgangError
from vorgang.formats.typesetting import MAX_TEXT, printable, typeset

_MARKDOWN = MarkdownIt("zero").enable(
    ["heading", "lheading", "list", "blockquote", "hr", "table", "emphasis", "newline", "escape", "entity", "image"]
)
_GAP = re.compile("\ue000([0-9]+)\ue001")
_MARKS = re.compile(r"(?m)^[ \xa0#>*+|:.)0-9-]+")  # what begins a heading, a list, a quote or a table


@dataclass
class Values:
    """Takes the values out of a template's text, and leaves a numbered gap for each."""

    texts: list[str] = field(default_factory=list)
    size: int = 0

    def gap_for(self, text: str) -> str:
        self.size += len(text) + 1
        if self.size > MAX_TEXT:
            raise ValueError(f"a document may have {MAX_TEXT} characters")
        self.texts.append(printable(text))
        return f"\ue000{len(self.texts) - 1}\ue001"

    def filled(self, text: str) -> str:
        return _GAP.sub(lambda gap: self.texts[int(gap[1])], text)


def _parsed(markdown: str) -> SyntaxTreeNode:
    # Text pasted from a web page has no-break spaces, after which Markdown would print its marks.
    markdown = _MARKS.sub(lambda marks: marks[0].replace("\xa0", " "), markdown)
    return SyntaxTreeNode(_MARKDOWN.parse(markdown))


def _source(picture: SyntaxTreeNode) -> str:
    return unquote(str(picture.attrs["src"])).removeprefix("./")


def pictures_in(markdown: str) -> Iterator[str]:
    """Yields the names of the pictures that a text shows."""
    return (_source(node) for node in _parsed(markdown).walk() if node.type == "image")


def _tree(node: SyntaxTreeNode, values: Values, files: Mapping[str, str]) -> Any:
    """Returns a node as `letter.typ` draws it. `files` has the name under which Typst finds each picture."""
    match node.type:
        case "text":
            return values.filled(node.content)
        case "softbreak" | "hardbreak":
            return " " if node.type == "softbreak" else "\n"
        case "image":
            if _source(node) not in files:
                raise VorgangError("A picture must be a file of the folder, named in the letter's own text.")
            return {"tag": "img", "file": files[_source(node)], "parts": []}
        case "table":
            rows = [row.children for part in node.children for row in part.children]
            sides = [str(cell.attrs.get("style", "left")).removeprefix("text-align:") for cell in rows[0]]
            return {
                "tag": "table",
                "align": sides,
                "rows": [[_tree(cell, values, files) for cell in row] for row in rows],
            }
    parts = [_tree(child, values, files) for child in node.children]
    if node.type == "heading":
        return {"tag": "heading", "level": int(node.tag[1]), "parts": parts}
    if node.is_root or node.hidden:
        return {"tag": "", "parts": parts}
    return {"tag": node.tag, "start": int(node.attrs.get("start", 1)), "parts": parts}


def _words(tree: Any) -> str:
    if isinstance(tree, str):
        return tree
    if tree["tag"] == "table":
        return "".join("\t".join(map(_words, row)) + "\n" for row in tree["rows"])
    return "".join(map(_words, tree["parts"])) + ("\n" if tree["tag"] in ("p", "heading", "li") else "")


@dataclass(frozen=True, kw_only=True)
class Letter:
    """A letter whose templates have been worked out."""

    markdown: str  # with gaps
    values: Values
    title: str
    day: date
    language: str
    address: str | None = None
    letterhead: str | None = None
    pictures: Mapping[str, bytes] = field(default_factory=dict)  # by name, the letterhead among them

    def made(self) -> tuple[bytes, str]:
        """Returns the PDF and its text."""
        names = {name: f"{number}.{name.rpartition('.')[2].lower()}" for number, name in enumerate(self.pictures)}
        pictures = {names[name]: content for name, content in self.pictures.items()}
        address = None if self.address is None else "\n".join(filter(str.strip, printable(self.address).split("\n")))
        data = {
            "title": self.title,
            "language": self.language,
            "address": address,
            "date": format_date(self.day, "long", locale=self.language),
            "letterhead": self.letterhead and names[self.letterhead],
            "body": _tree(_parsed(self.markdown), self.values, names),
        }
        # PDF/A cannot embed a PDF, so the characters are checked on a letter without that letterhead.
        is_archival = not (self.letterhead or "").lower().endswith(".pdf")
        if not is_archival:
            typeset("letter", data | {"letterhead": None}, self.day, pictures)
        text = (f"{address}\n{data['date']}\n" if address else "") + _words(data["body"])
        return typeset("letter", data, self.day, pictures, archival=is_archival), text.strip()
