"""Reads a picture of a paper with Tesseract, if that program and its German data are installed."""

import csv
import os
import re
import shutil
import subprocess
import time
from functools import cache
from io import BytesIO
from itertools import groupby, pairwise
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from PIL.Image import Image

EDGE = 2400  # pixels along a page's longer side: 200 dpi for A4
SECONDS = 20  # of one file. After that no further page is begun
UNSURE = "[?]"  # stands for a word with digits that Tesseract is not sure of, so that it backs no value
_SURE = 70  # percent
_FEWEST = 4  # words that make a picture a paper
_BEGUN = time.monotonic()

Word = dict[str, str]


@cache
def is_installed() -> bool:
    if not shutil.which("tesseract"):
        return False
    return b"deu" in subprocess.run(["tesseract", "--list-langs"], capture_output=True, check=False).stdout.split()


def _evened(grey: "Image") -> "Image":
    """Returns the page with white paper everywhere, whatever shadow lay on it."""
    from PIL import ImageChops, ImageFilter, ImageOps

    paper = grey.reduce(16).filter(ImageFilter.MaxFilter(5)).filter(ImageFilter.BoxBlur(1)).resize(grey.size)
    return ImageOps.autocontrast(ImageOps.invert(ImageChops.subtract(paper, grey)))


def _level(page: "Image") -> "Image":
    """Returns the page turned so that its lines are level: the rows then differ most from their neighbours."""
    from PIL import Image, ImageOps

    ink = ImageOps.invert(page.reduce(4))

    def contrast(angle: float) -> int:
        rows = ink.rotate(angle, Image.Resampling.BILINEAR).resize((1, ink.height), Image.Resampling.BOX).tobytes()
        return sum((upper - lower) ** 2 for upper, lower in pairwise(rows))

    rough = max(sorted(range(-10, 11), key=abs), key=contrast)
    angle = max((rough + step / 4 for step in (0, -1, 1, -2, 2)), key=contrast)
    return page.rotate(angle, Image.Resampling.BICUBIC, expand=True, fillcolor=255) if angle else page


def _unruled(page: "Image") -> "Image":
    """Returns the page without the lines of its tables, which Tesseract takes for parts of the letters."""
    from PIL import ImageChops, ImageFilter

    ink = page.point(lambda value: 255 * (value < 215))
    for reach in ((35, 0), (0, 35)):  # no letter has so long a stroke
        middles = ink.filter(ImageFilter.BoxBlur(reach)).point(lambda value: 255 * (value > 250))
        lines = middles.filter(ImageFilter.BoxBlur((reach[0] + 1, reach[1] + 1))).point(lambda value: 255 * (value > 0))
        page = ImageChops.lighter(page, lines)
    return page


def _words(page: "Image") -> list[Word]:
    _unruled(_level(page)).save(given := BytesIO(), "PPM")
    # As one block, so that a label and its amount stay in one line.
    command = ["tesseract", "-", "-", "-l", "deu", "--psm", "6", "--dpi", "200", "tsv"]
    environment = os.environ | {"OMP_THREAD_LIMIT": "1"}  # its threads only get in each other's way
    table = subprocess.run(command, input=given.getvalue(), capture_output=True, check=True, env=environment).stdout
    rows = csv.DictReader(table.decode().splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    return [row for row in rows if (row["text"] or "").strip()]


def _sure_words(words: list[Word]) -> int:
    return sum(float(word["conf"]) >= 80 and len(word["text"]) > 3 for word in words)


def _line(words: list[Word]) -> str:
    pieces, end = [], 0
    for word in words:
        # In a table, 2 pieces at 450,00 must not read as "2 450,00".
        pieces.append("\t" if int(word["left"]) - end > 1.5 * int(word["height"]) else " ")
        pieces.append(UNSURE if float(word["conf"]) < _SURE and re.search(r"\d", word["text"]) else word["text"])
        end = int(word["left"]) + int(word["width"])
    return "".join(pieces[1:])


def text_of(picture: "Image") -> str | None:
    """Returns the text in a picture, which is empty if it shows no paper. None: it has not been tried."""
    from PIL import ImageOps

    if not is_installed() or time.monotonic() - _BEGUN > SECONDS:
        return None
    page = _evened(ImageOps.contain(picture.convert("L"), (EDGE, EDGE)))
    best = _words(page)
    for angle in (270, 90, 180):  # many words and few sure ones: it may lie on its side
        if len(best) >= 3 * _FEWEST and _sure_words(best) < len(best) / 6:
            best = max(best, _words(page.rotate(angle, expand=True)), key=_sure_words)
    if _sure_words(best) < _FEWEST:
        return ""
    lines = groupby(best, lambda word: (word["block_num"], word["par_num"], word["line_num"]))
    return "\n".join(_line(list(words)) for _, words in lines)
