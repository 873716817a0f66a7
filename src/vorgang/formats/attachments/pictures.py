"""Reads a picture if it looks like a paper. A photo of anything else has no text, and lacks none."""

from collections.abc import Iterator
from io import BytesIO

from PIL import Image, ImageChops, ImageOps, ImageSequence

from vorgang.formats.attachments import ocr
from vorgang.formats.attachments.child import Message, Unreadable
from vorgang.formats.files import type_of

_PAPER = 0.12  # the share of a picture that must be bright and colourless, as a receipt on a table is


def _opened(content: bytes, pixels: int) -> Image.Image:
    if type_of(content) in ("image/heic", "image/heif"):
        try:
            import pi_heif
        except ImportError:
            raise Unreadable("HEIC pictures are not read here: the package pi-heif is missing.") from None
        pi_heif.register_heif_opener()
    picture = Image.open(BytesIO(content))
    picture.draft("RGB", (pixels // 2, pixels // 2))
    return picture


def _as_shown(picture: Image.Image) -> Image.Image:
    upright = ImageOps.exif_transpose(picture).convert("RGBA")
    return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert("RGB")


def _may_be_paper(picture: Image.Image) -> bool:
    _, colour, light = ImageOps.contain(picture, (400, 400)).convert("HSV").split()
    paper = ImageChops.multiply(colour.point(lambda v: 255 * (v < 70)), light.point(lambda v: 255 * (v > 130)))
    darkest, brightest = light.getextrema()
    return paper.histogram()[255] > _PAPER * paper.width * paper.height and darkest != brightest


def read(content: bytes, most: int) -> Iterator[Message]:
    picture = _opened(content, 2 * ocr.EDGE)
    is_scan = picture.format == "TIFF"  # and so its frames are pages
    for page in map(_as_shown, ImageSequence.Iterator(picture) if is_scan else [picture]):
        if not is_scan and not _may_be_paper(page):
            return
        if text := ocr.text_of(page):
            yield {"text": text, "ocr": True}
        elif is_scan:
            yield {"text": "", "flaw": "blank"}
        elif text is None:
            yield {"gap": "It may show a paper, whose text is not read."}


def draw(content: bytes, pixels: int) -> Image.Image:
    picture = _as_shown(_opened(content, 2 * pixels))
    picture.thumbnail((pixels, pixels))
    return picture
