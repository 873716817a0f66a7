"""Reads a PDF page by page, with its scans and the e-invoice inside it."""

import re
from collections.abc import Iterator
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

from vorgang.formats.attachments import invoice, ocr, pdf_text
from vorgang.formats.attachments.child import Message, Unreadable

_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\xad\ufffe\uffff]")
_STAMP = 1000  # characters that a scanner, a fax or a post room may print onto its picture
_MOST_EMBEDDED = 20


def _opened(content: bytes) -> Any:
    try:
        return pdfium.PdfDocument(content[max(0, content.find(b"%PDF-")) :])
    except pdfium.PdfiumError as error:
        is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
        raise Unreadable("The PDF is protected by a password." if is_locked else "The PDF is damaged.") from None


def _tidy(text: str) -> str:
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    lines = (_UNPRINTABLE.sub("", line).strip() for line in text.splitlines())
    return "\n".join(filter(None, lines))


def _pictured(page: Any) -> float:
    """Returns the share of the page that pictures cover."""
    boxes = (picture.get_bounds() for picture in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
    return float(sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)) / max(
        1.0, float(page.get_width() * page.get_height())
    )


def _has_hidden_layer(page: Any) -> bool:
    """Whether most of its text is unseen, as is what a scanner has read by its own OCR."""
    modes = [raw.FPDFTextObj_GetTextRenderMode(text) for text in page.get_objects([raw.FPDF_PAGEOBJ_TEXT])]
    return 2 * modes.count(raw.FPDF_TEXTRENDERMODE_INVISIBLE) > len(modes)


def _scanned(page: Any) -> str | None:
    """Reads the page by OCR, without its print, which is known exactly."""
    if not ocr.is_installed():
        return None
    for text in page.get_objects([raw.FPDF_PAGEOBJ_TEXT]):
        raw.FPDFTextObj_SetTextRenderMode(text, raw.FPDF_TEXTRENDERMODE_INVISIBLE)
    return ocr.text_of(page.render(scale=ocr.EDGE / max(page.get_size()), grayscale=True, draw_annots=False).to_pil())


def _page(page: Any, form: Any, most: int) -> Message:
    printed, garbled = pdf_text.printed(page, 4 * most)
    text = _tidy("\n".join([printed, *pdf_text.filled_in(page, form)]))
    found: Message = {
        "text": text[: most + 1],
        "whole": len(printed) < 4 * most,
        "flaw": "garbled" if garbled else None,
    }
    pictured = _pictured(page)
    if pictured > 0.3 and _has_hidden_layer(page):
        return found | {"ocr": True}
    if not text or (pictured and len(text) < 100) or (pictured > 0.3 and len(text) < _STAMP):
        if any(page.get_objects(max_depth=1)) and (scanned := _scanned(page)):
            return found | {"text": f"{text}\n{scanned}".strip(), "ocr": True}
        found["flaw"] = found["flaw"] or ("pictured" if text else "blank")
    return found


def _embedded(document: Any) -> tuple[invoice.Invoice | None, list[str]]:
    """Returns the e-invoice among the files in a PDF, and what is to be said of the others."""
    found, gaps, count = None, [], document.count_attachments()
    for index in range(min(count, _MOST_EMBEDDED)):
        try:
            found = found or invoice.parse(bytes(document.get_attachment(index).get_data()))
        except Unreadable as cause:
            gaps.append(str(cause))
        except pdfium.PdfiumError:
            continue
    return found, gaps + ["The files that are embedded in it are not read."] * (count > bool(found))


def read(content: bytes, most: int) -> Iterator[Message]:
    document = _opened(content)
    yield {"pages": len(document)}
    if document.get_formtype() == raw.FORMTYPE_XFA_FULL:
        yield {"gap": "It is an XFA form, whose entries are not read."}
    inside, gaps = _embedded(document)
    yield from ({"gap": gap} for gap in gaps)
    # Made by hand, since the library makes none for fields that the catalogue does not list. It runs no scripts.
    settings = raw.FPDF_FORMFILLINFO(version=1)
    form, seen = raw.FPDFDOC_InitFormFillEnvironment(document, settings), []
    for number in range(len(document)):
        try:
            page = document[number]
            raw.FORM_OnAfterLoadPage(page, form)
            message = _page(page, form, most)
            raw.FORM_OnBeforeClosePage(page, form)
            page.close()
        except pdfium.PdfiumError:
            message = {"text": "", "flaw": "broken"}
        seen += [message["text"]] if inside else []
        yield message
    if inside:  # only now, so that no invoice is passed on that has not been compared
        if conflict := any(seen) and invoice.conflict(inside, "\n".join(seen)):
            yield {"conflict": conflict}
        yield from invoice.told(inside)


def draw(content: bytes, pixels: int) -> Any:
    document = _opened(content)
    document.init_forms()
    page = document[0]
    return page.render(scale=pixels / max(page.get_size())).to_pil()
