"""Reads one PDF from standard input, and writes a JSON line for each page or a picture of the first.

It runs as a process of its own.
"""

import ctypes
import json
import re
import resource
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import pypdfium2 as pdfium
from pypdfium2 import raw

_UNPRINTABLE = re.compile("[\0-\x08\x0b-\x1f\x7f-\x9f\xad\ufffe\uffff]")
_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)


def _say(**message: object) -> None:
    print(json.dumps(message), flush=True)


def _string(getter: Callable[..., int], *arguments: object) -> str:
    buffer = ctypes.create_string_buffer(size := getter(*arguments, None, 0))
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw[:-2].decode("utf-16-le", "replace").strip()


def _far_apart(letters: Any, before: int, after: int) -> bool:
    (left, low, right, high), (start, bottom, end, top) = (letters.get_charbox(i, loose=True) for i in (before, after))
    gap = max(start - right, left - end, bottom - high, low - top)  # the page may be turned
    return bool(gap > 1.2 * min(right - left, high - low))


def _printed(page: Any, most: int) -> tuple[str, bool]:
    """The page's text, and whether its font hides which letters it draws."""
    letters = page.get_textpage()
    found: list[str] = []
    unnamed = 0
    last_digit = -1
    for index in range(min(letters.count_chars(), most)):
        code = raw.FPDFText_GetUnicode(letters, index)
        letter = chr(code) if code <= sys.maxunicode else "\ufffd"
        if code == 2:  # the hyphen of a word that is divided at the end of a line
            letter = "-"
        unnamed += raw.FPDFText_HasUnicodeMapError(letters, index) == 1
        # In a table, 2 pieces at 450,00 must not read as "2 450,00".
        if letter.isdigit():
            if last_digit == index - 2 >= 0 and found[-1] == " " and _far_apart(letters, last_digit, index):
                found[-1] = "\t"
            last_digit = index
        found.append(letter)
    return "".join(found), unnamed > len(found) / 2


def _field(form: Any, widget: Any) -> str:
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)
    if raw.FPDFAnnot_GetFormFieldType(form, widget) in _TICKED and not raw.FPDFAnnot_IsChecked(form, widget):
        return ""
    label = _string(raw.FPDFAnnot_GetFormFieldAlternateName, form, widget)
    return value and f"{label or _string(raw.FPDFAnnot_GetFormFieldName, form, widget)}: {value}"


def _filled_in(page: Any, form: Any) -> Iterator[str]:
    """Form fields, and what was typed onto a form that has none."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note = raw.FPDFPage_GetAnnot(page, index)
        subtype = raw.FPDFAnnot_GetSubtype(note)
        if subtype == raw.FPDF_ANNOT_WIDGET:
            yield _field(form, note)
        elif subtype == raw.FPDF_ANNOT_FREETEXT:
            yield _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
        raw.FPDFPage_CloseAnnot(note)


def _tidy(text: str) -> str:
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    lines = (_UNPRINTABLE.sub("", line).strip() for line in text.splitlines())
    return "\n".join(filter(None, lines))


def _read(content: bytes, most: int) -> None:
    try:
        document = pdfium.PdfDocument(content)
    except pdfium.PdfiumError as error:
        _say(done=True, encrypted=error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY))
        return
    dynamic = document.get_formtype() == raw.FORMTYPE_XFA_FULL
    _say(pages=len(document), dynamic=dynamic, embedded=document.count_attachments())
    # Made by hand, since the library makes none for fields that the catalogue does not list. It runs no scripts.
    settings = raw.FPDF_FORMFILLINFO(version=1)
    form = raw.FPDFDOC_InitFormFillEnvironment(document, settings)
    for number in range(len(document)):
        try:
            page = document[number]
            raw.FORM_OnAfterLoadPage(page, form)
            printed, garbled = _printed(page, 4 * most)
            text = _tidy("\n".join([printed, *_filled_in(page, form)]))
            # A scanner or a fax often prints one line onto its picture.
            pictured = len(text) < 100 and any(page.get_objects([raw.FPDF_PAGEOBJ_IMAGE]))
            whole = len(printed) < 4 * most
            raw.FORM_OnBeforeClosePage(page, form)
            page.close()
        except pdfium.PdfiumError:
            _say(text="", flaw="broken", whole=True)
            continue
        flaws = {"garbled": garbled, "blank": not text, "pictured": pictured}
        flaw = next((name for name, applies in flaws.items() if applies), None)
        _say(text=text[: most + 1], flaw=flaw, whole=whole)
    _say(done=True)


def _draw(content: bytes, pixels: int) -> None:
    document = pdfium.PdfDocument(content)
    document.init_forms()
    page = document[0]
    page.render(scale=pixels / max(page.get_size())).to_pil().save(sys.stdout.buffer, "PNG", compress_level=3)


def main() -> None:
    most, seconds, memory = map(int, sys.argv[2:])
    # The limit on time also ends a reader whose parent has died.
    for limit, value in ((resource.RLIMIT_CPU, seconds), (resource.RLIMIT_AS, memory), (resource.RLIMIT_CORE, 0)):
        with suppress(ValueError, OSError):  # a stricter one is in force, or the system has no such limit
            resource.setrlimit(limit, (value, value))
    if sys.argv[1] == "picture":
        _draw(sys.stdin.buffer.read(), most)
        return
    _say(started=True)
    _read(sys.stdin.buffer.read(), most)


if __name__ == "__main__":
    main()
