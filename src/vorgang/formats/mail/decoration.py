"""Tells a logo, an icon or a signature from a picture that the sender means to show."""

import re

from vorgang.formats.files import edges_of
from vorgang.formats.mail.message import Attachment

_TAG = re.compile(r"<img\s[^<>]{0,2000}+", re.I)
_SIZE = re.compile(r"""(?<![\w-])(?:width|height)\s*[=:]\s*["']?(\d{1,5})(?![\d.]|\s*(?:%|in|cm|em))""", re.I)
_SAYS_SO = re.compile(
    r"logo|\bicon|signatur|unterschrift|banner|facebook|instagram|linkedin|xing|youtube|twitter", re.I
)
_MADE_UP = re.compile(r"image\d{3}\.|outlook-", re.I)  # names by which Outlook passes inline pictures on
_DRAWN = ("image/svg+xml", "image/x-icon")


def tags_in(html: str) -> dict[str, str]:
    """Returns the tag that shows each inline picture, by its Content-ID."""
    return {found[1]: tag for tag in _TAG.findall(html) if (found := re.search(r"""cid:([^\s"'>]+)""", tag))}


def is_decoration(picture: Attachment, tag: str) -> bool:
    """Whether a picture only adorns the mail. `tag` is the HTML that shows it, if any does."""
    if picture.type in _DRAWN:
        return True
    short, long = sorted(edges_of(picture.content) or (10**4, 10**4))
    if picture.type not in ("image/png", "image/gif") and short >= 600:  # as only a camera makes them
        return False
    if _SAYS_SO.search(f"{picture.name} {tag}"):
        return True
    is_shown_small = max(map(int, _SIZE.findall(tag)), default=long) <= 200
    is_small = long < 300 or is_shown_small or (long > 2.5 * short and short < 400)
    return is_small and (picture.inline or bool(tag) or bool(_MADE_UP.match(picture.name)))
