"""The text on a PDF's page as a reader sees it: its print, and what has been filled in."""

import ctypes
import math
import re
import sys
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any

from pypdfium2 import raw

from vorgang.formats import as_seen

_TICKED = (raw.FPDF_FORMFIELD_CHECKBOX, raw.FPDF_FORMFIELD_RADIOBUTTON)
_COMB = 1 << 24  # a field's flag: one character to a box
_MOST = 2000  # lines, and pieces of text, that are compared on one page
Box = tuple[float, float, float, float]  # left, bottom, right, top


def _string(getter: Callable[..., int], *arguments: object) -> str:
    buffer = ctypes.create_string_buffer(size := getter(*arguments, None, 0))
    getter(*arguments, ctypes.cast(buffer, ctypes.POINTER(raw.FPDF_WCHAR)), size)
    return buffer.raw[:-2].decode("utf-16-le", "replace").strip()


def _notes(page: Any) -> Iterator[tuple[Any, int, Box]]:
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        note, place = raw.FPDFPage_GetAnnot(page, index), raw.FS_RECTF()
        raw.FPDFAnnot_GetRect(note, place)
        (left, right), (bottom, top) = sorted((place.left, place.right)), sorted((place.bottom, place.top))
        yield note, raw.FPDFAnnot_GetSubtype(note), (left, bottom, right, top)
        raw.FPDFPage_CloseAnnot(note)


def _struck(page: Any, letters: Any) -> set[int]:
    """Returns the letters that a line runs through. A table's rule that crosses text goes on far beyond it."""
    paths = islice(page.get_objects([raw.FPDF_PAGEOBJ_PATH], max_depth=1), _MOST)
    drawn = ((path.get_bounds(), raw.FPDFPath_CountSegments(path)) for path in paths)
    lines = [b for b, points in drawn if b[2] - b[0] > 6 and (b[3] - b[1] < 3 or (points == 2 and b[3] - b[1] < 30))]
    lines += [box for _, kind, box in _notes(page) if kind == raw.FPDF_ANNOT_STRIKEOUT]
    found: set[int] = set()
    for left, bottom, right, top in lines:
        level = (bottom + top) / 2
        first, last = (raw.FPDFText_GetCharIndexAtPos(letters, x, level, 6, 1) for x in (left + 2, right - 2))
        if 0 <= first <= last < first + 300:
            boxes = {index: letters.get_charbox(index) for index in range(first, last + 1)}
            low, high = min(box[1] for box in boxes.values()), max(box[3] for box in boxes.values())
            if high - low < 60 and 0.25 < (level - low) / (high - low or 1) < 0.75:
                found |= {index for index, box in boxes.items() if left - 1 <= (box[0] + box[2]) / 2 <= right + 1}
    return found


def _far_apart(letters: Any, before: int, after: int) -> bool:
    (left, low, right, high), (start, bottom, end, top) = (letters.get_charbox(i, loose=True) for i in (before, after))
    gap = max(start - right, left - end, bottom - high, low - top)  # the page may be turned
    return bool(gap > 1.2 * min(right - left, high - low))


def _size(letters: Any, index: int) -> float:
    raw.FPDFText_GetMatrix(letters, index, matrix := raw.FS_MATRIX())
    return float(raw.FPDFText_GetFontSize(letters, index) * math.hypot(matrix.c, matrix.d))


def _is_raised(letters: Any, base: int, index: int, *, is_next: bool) -> bool:
    """Whether a digit is set smaller just after the letter `base`, and higher or with no space before it."""
    if not 0 < _size(letters, index) < 0.85 * (size := _size(letters, base)):
        return False
    (_, low, right, high), (start, bottom, _, _) = letters.get_charbox(base), letters.get_charbox(index)
    if is_next and not _far_apart(letters, index - 1, index):
        return True
    return bool(-0.2 * size < start - right < 0.5 * size and low + 0.15 * size < bottom < high + 0.5 * size)


def printed(page: Any, most: int) -> tuple[str, bool]:
    """The page's text, and whether its font hides which letters it draws."""
    letters = page.get_textpage()
    struck, found = _struck(page, letters), list[str]()
    unnamed, last_digit, base, last_raised = 0, -1, -1, -2
    for index in range(min(letters.count_chars(), most)):
        code = raw.FPDFText_GetUnicode(letters, index)
        letter = chr(code) if code <= sys.maxunicode else "\ufffd"
        if code == 2:  # the hyphen of a word that is divided at the end of a line
            letter = "-"
        unnamed += raw.FPDFText_HasUnicodeMapError(letters, index) == 1
        if index in struck:
            letter = "" if index - 1 in struck else as_seen.STRUCK
        elif letter.isdigit():
            is_next = index - 1 == last_raised or (index - 1 == base >= 0 and found[base].isdigit())
            if base >= 0 and index - max(base, last_raised) < 4 and _is_raised(letters, base, index, is_next=is_next):
                for between in range(max(base, last_raised) + 1, index):  # the library may take it for a new line
                    found[between] = ""
                letter, last_raised = as_seen.raised(letter), index
            # In a table, 2 pieces at 450,00 must not read as "2 450,00".
            elif last_digit == index - 2 >= 0 and found[-1] == " " and _far_apart(letters, last_digit, index):
                found[-1] = "\t"
            last_digit = index
        base = index if letter.strip() and last_raised != index else base
        found.append(letter)
    return as_seen.unboxed(as_seen.with_cents("".join(found))), unnamed > len(found) / 2


class _Labels:
    """Finds the printed words that belong to a form's field."""

    def __init__(self, page: Any) -> None:
        letters = page.get_textpage()
        boxes = map(letters.get_rect, range(min(letters.count_rects(), _MOST)))
        pieces = ((box, " ".join(letters.get_text_bounded(*box).split()).strip(" :_.")) for box in boxes)
        self._pieces = [(box, text) for box, text in pieces if re.search(r"[^\W\d]", text)]

    def of(self, field: Box, *, is_box: bool) -> str:
        left, bottom, right, top = field
        row = sorted(piece for piece in self._pieces if bottom - 2 < (piece[0][1] + piece[0][3]) / 2 < top + 2)
        before = [text for box, text in row if box[0] < left]
        after = next((text for box, text in row if -2 < box[0] - right < 30), "") if is_box else ""
        if after or before:  # "ja" says nothing without the question at the start of its row
            own = after or before[-1]
            return f"{before[0]} {own}" if is_box and len(own) <= 4 and before and before[0] != own else own
        column = (piece for piece in self._pieces if piece[0][0] < right and piece[0][2] > left)
        distance, text = min(((max(box[1] - top, bottom - box[3]), text) for box, text in column), default=(0, ""))
        return text if distance < 15 else ""


def _field(form: Any, widget: Any, place: Box, labels: _Labels) -> str:
    value = _string(raw.FPDFAnnot_GetFormFieldValue, form, widget)
    is_box = raw.FPDFAnnot_GetFormFieldType(form, widget) in _TICKED
    name, tip = (
        _string(get, form, widget) for get in (raw.FPDFAnnot_GetFormFieldName, raw.FPDFAnnot_GetFormFieldAlternateName)
    )
    seen = labels.of(place, is_box=is_box) if value or is_box else ""
    label = tip if tip not in ("", name) else seen or name
    if is_box:
        is_ticked = raw.FPDFAnnot_IsChecked(form, widget)
        if seen:
            return f"[{'x' if is_ticked else ' '}] {seen if label in seen else f'{label} {seen}'}"
        return f"{label}: {value}" if is_ticked else ""
    if raw.FPDFAnnot_GetFormFieldFlags(form, widget) & _COMB:
        value = as_seen.as_date(value, label) or value
    return value and f"{label}: {value}"


def filled_in(page: Any, form: Any) -> Iterator[str]:
    """Form fields by their visible labels, and what was typed onto a form that has none."""
    labels = None
    for note, kind, place in _notes(page):
        if kind == raw.FPDF_ANNOT_WIDGET:
            yield _field(form, note, place, labels := labels or _Labels(page))
        elif kind == raw.FPDF_ANNOT_FREETEXT:
            yield _string(raw.FPDFAnnot_GetStringValue, note, b"Contents")
