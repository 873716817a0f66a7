"""Turns HTML into the text that its reader sees, and marks the lines that are quoted.

One expression finds the tags, in linear time. The standard parser is quadratic on unclosed tags. A browser's parser,
such as Lexbor, copies them into each later paragraph, so that 14 kB of HTML can take 400 MB.
"""

import re
from collections import Counter
from dataclasses import dataclass
from html import unescape

from vorgang.formats import as_seen
from vorgang.formats.mail.charsets import clean
from vorgang.formats.mail.message import Budget

# Starts a line that the markup shows to be a quote. `clean` removes it, so no sender can write it.
QUOTED = "\x02"

_TAG = re.compile(
    r"<!--.*?(?:--!?>|\Z)|<[!?][^>]*+>?"
    r"""|<(/?)([a-z][\w:-]*+)((?:[^>=]++|=\s*+(?:"[^"<]*+"|'[^'<]*+')?)*+)>?""",
    re.I | re.S,
)
_ATTRIBUTE = re.compile(r"""(?<![\w-])([\w-]++)(?:\s*+=\s*+(?:"([^"]*+)"|'([^']*+)'|(\S*+)))?""")
_UNREAD = {name: re.compile(rf"</{name}\s*+>|<body[\s>]", re.I) for name in ("script", "style", "title", "xml")}
_HIDDEN = re.compile(r"(?:^|;)(?:display:none|visibility:hidden|opacity:0(?:;|$))")
_RAISED = re.compile(r"vertical-align:(?:super|text-top|top)")
_SMALL = re.compile(r"font-size:(?:[1-7]\d%|0?\.[1-7]\d*em|smaller)")
_LOOKS = re.compile(r"\.([\w-]{1,60}+)\s*+\{([^{}]{0,500}+)\}")  # a rule of a style sheet
# What a mail's plain form would lose, and so would state another amount.
MEANS_MORE = re.compile(r"<(?:s|del|strike)[\s>]|line-through|\d\W?<sup[\s>]|vertical-align:\s*super", re.I)
_QUOTE = re.compile(r"yahoo_quoted|protonmail_quote|tutanota_quote|zmail_extra|^(?:x_)*(?:quote|quoted-content)$")
_HISTORY = re.compile(r"divrplyfwdmsg|mail-editor-reference-message-container")
_EMPTY = {"br", "hr", "img", "meta", "link", "input", "col", "area", "base", "wbr", "source", "embed"}
_PARAGRAPHS = {"p", "h1", "h2", "h3", "h4", "h5", "h6", "table", "blockquote", "pre", "hr"}
_LINES = {"div", "tr", "li", "ul", "ol", "dt", "dd", "section", "article", "header", "footer", "address", "center"}
_CLOSED_BY_NEXT = {"p", "li", "td", "th", "a"}


@dataclass
class _Element:
    """An element that is open, with what it inherits from those around it."""

    name: str
    hidden: bool = False
    quoted: bool = False
    struck: bool = False
    raised: bool = False
    link: str = ""
    start: int = 0  # how many pieces of text came before it
    items: int = 0
    tight: bool = False  # Outlook makes a paragraph of each line


def _is_quote(name: str, attributes: dict[str, str], style: str) -> bool:
    if name == "blockquote":  # without its bar it only indents
        return "border:none" not in style or "border-left" in style or attributes.get("type") == "cite"
    return any(_QUOTE.search(attributes.get(key, "").lower()) for key in ("class", "id", "name"))


def _is_raised(style: str) -> bool:
    """Whether the style raises its text. Editors align whole paragraphs to the top, so that needs a small font too."""
    return "vertical-align:super" in style or bool(_RAISED.search(style) and _SMALL.search(style))


class _Page:
    """Collects the visible text while tags open and close."""

    def __init__(self, classes: dict[str, str]) -> None:
        self.classes = classes  # the style of each
        self.pieces: list[str] = []
        self.open = [_Element("")]
        self.counts: Counter[str] = Counter()
        self.lists: list[_Element] = []
        self.breaks = 0  # line ends that are due before the next text
        self.gap = ""  # what is due before it on the same line
        self.bullet = ""
        self.history = False
        self.cell_opens = False  # a paragraph at the start of a cell does not leave the row
        self.in_quote = False

    def write(self, text: str) -> None:
        if self.open[-1].hidden or not text:
            return
        if self.open[-1].struck and text.strip():
            text = " " if self.pieces and self.pieces[-1].endswith(as_seen.STRUCK.strip()) else as_seen.STRUCK
        elif self.open[-1].raised:
            text = as_seen.raised(text)
        if self.counts["pre"]:
            for index, line in enumerate(text.split("\n")):
                if index:
                    self.breaks += 1
                self._put(line)
            return
        self.gap = self.gap or (" " if text[0].isspace() else "")
        self._put(" ".join(text.split()))
        self.gap = self.gap or (" " if text[-1].isspace() else "")

    def _put(self, text: str) -> None:
        if not text:
            return
        quoted = self.history or self.open[-1].quoted
        if self.breaks or quoted != self.in_quote or not self.pieces:
            self.gap = "\n" * min(self.breaks or 1, 2) + (QUOTED if quoted else "") + self.bullet
        self.pieces.append(self.gap + text)
        self.breaks = 0
        self.gap = self.bullet = ""
        self.in_quote = quoted
        self.cell_opens = False

    def _break_around(self, element: _Element) -> None:
        if element.name in ("td", "th"):
            if len(self.pieces) > element.start:
                self.breaks = min(self.breaks, 1)
            self.cell_opens = False
        elif not (element.hidden or self.cell_opens) and (element.name in _PARAGRAPHS or element.name in _LINES):
            self.breaks = max(self.breaks, 1 if element.tight or element.name in _LINES else 2)

    def start(self, name: str, source: str) -> None:
        if name in _CLOSED_BY_NEXT and self.open[-1].name == name:
            self.end(name)
        attributes = {key.lower(): "".join(value) for key, *value in _ATTRIBUTE.findall(source[:5000])}
        style = "".join(attributes.get("style", "").lower().split())
        looks = style + "".join(self.classes.get(one, "") for one in attributes.get("class", "").split()[:20])
        outer = self.open[-1]
        element = _Element(
            name,
            hidden=outer.hidden or name == "template" or "hidden" in attributes or bool(_HIDDEN.search(style)),
            quoted=outer.quoted or _is_quote(name, attributes, style),
            struck=outer.struck or name in ("s", "del", "strike") or "line-through" in looks,
            raised=outer.raised or name == "sup" or (name == "span" and _is_raised(looks)),
            link=clean(_unescape(attributes.get("href", ""))).strip() if name == "a" else "",
            start=len(self.pieces),
            tight=name == "p" and (bool(self.lists) or "msonormal" in attributes.get("class", "").lower()),
        )
        self.history |= bool(_HISTORY.search(attributes.get("id", "").lower()))
        self._break_around(element)
        if name in ("ul", "ol"):
            self.lists.append(element)
        if not element.hidden:
            self._start_cell_or_line(name)
        if name not in _EMPTY:
            self.open.append(element)
            self.counts[name] += 1

    def _start_cell_or_line(self, name: str) -> None:
        if name == "br":
            self.breaks += 1
        elif name in ("td", "th"):
            self.cell_opens = True
            if len(self.pieces) == self.open[-1].start:
                return
            self.breaks = 0
            if "|" in self.gap:  # an empty cell keeps its place, so that values stay in their columns
                self.gap = self.gap[-60:] + "| "
            else:
                self.gap = " " if self.pieces[-1].endswith(":") else " | "
        elif name == "li":
            around = self.lists[-1] if self.lists else _Element("ul")
            around.items += 1
            self.bullet = "  " * len(self.lists[1:6]) + (f"{around.items}. " if around.name == "ol" else "- ")

    def end(self, name: str) -> None:
        while self.counts[name]:
            element = self.open[-1]
            if re.match(r"https?://|mailto:|tel:", element.link, re.I) and len(self.pieces) > element.start:
                target = "".join(element.link.split()).removeprefix("mailto:").removeprefix("tel:")
                shown = "".join("".join(self.pieces[element.start : element.start + 20]).split())
                if re.sub(r"^https?://", "", target).rstrip("/") not in shown:
                    self.write(f" <{target}>")
            self.open.pop()
            self.counts[element.name] -= 1
            if element.name in ("ul", "ol"):
                self.lists.pop()
            self._break_around(element)
            if element.name == name:
                return


def _unescape(text: str) -> str:
    return unescape(re.sub(r"&#\d{10,}", "\ufffd", text)) if "&" in text else text


def to_text(html: str, budget: Budget) -> str:
    """The visible text, with QUOTED at the start of each quoted line. Raises VorgangError past a limit."""
    budget.spend(len(html), "characters of HTML")
    html = clean(html)
    rules = _LOOKS.findall(html) if MEANS_MORE.search(html) or "vertical-align" in html else []
    page = _Page({name: "".join(style.lower().split()) for name, style in rules})
    at = 0
    unclosed = set()
    while tag := _TAG.search(html, at):
        budget.spend(1, "HTML tags")
        if tag.start() > at:
            page.write(clean(_unescape(html[at : tag.start()])))
        at = tag.end()
        closing, name, attributes = tag[1], (tag[2] or "").lower(), tag[3]
        if not name:
            continue
        if attributes.startswith("@") or re.match(r"\.[\w.-]+@", attributes):
            page.write(tag[0])  # an address in brackets that nobody escaped
        elif closing:
            page.end(name)
        elif name not in _UNREAD:
            page.start(name, attributes)
        elif name not in unclosed and not attributes.endswith("/"):
            if end := _UNREAD[name].search(html, at):
                at = end.start()
            elif name in ("script", "style"):
                at = len(html)
            else:
                unclosed.add(name)
    page.write(clean(_unescape(html[at:])))
    return as_seen.with_cents("".join(page.pieces).strip("\n"))
