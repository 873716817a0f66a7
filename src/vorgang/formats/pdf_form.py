"""Fills in a PDF form.

Each text is stored as its field's value, and is also drawn by Typst. A form's own font mostly knows only Western
letters, and a viewer cuts off what is too long.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from io import BytesIO
from typing import Any

from pypdf import PdfReader, PdfWriter
from pypdf.errors import PyPdfError
from pypdf.generic import (
    ArrayObject,
    BooleanObject,
    DecodedStreamObject,
    DictionaryObject,
    FloatObject,
    NameObject,
    TextStringObject,
)

from vorgang.core.errors import VorgangError, shorten, suggest
from vorgang.formats.typesetting import MAX_TEXT, printable, typeset

_MULTILINE, _PUSH_BUTTON, _EDITABLE, _COMB = 1 << 12, 1 << 16, 1 << 18, 1 << 24  # among a field's flags
_TICKED = {"true": True, "yes": True, "ja": True, "x": True, "false": False, "no": False, "nein": False, "off": False}
_TURNS = {0: (1, 0, 0, 1), 90: (0, 1, -1, 0), 180: (-1, 0, 0, -1), 270: (0, -1, 1, 0)}


def _below(dictionary: Any, key: str) -> Any:
    """Returns the dictionary under this key, or an empty one. The library's own `get` does not follow a reference."""
    return found.get_object() if (found := dictionary.get(key)) is not None else {}


def _state_of(box: Any) -> str | None:
    """Returns the name that a box has when it is ticked."""
    return next((str(state)[1:] for state in _below(_below(box, "/AP"), "/N") if state != "/Off"), None)


@dataclass
class Field:
    """One field of a form, with the boxes in which its pages show it."""

    name: str
    holder: Any  # the dictionary that has its value
    boxes: list[Any] = field(default_factory=list)

    def get(self, key: str, default: Any = None) -> Any:
        return self.holder.get_inherited(key, default)

    @property
    def is_button(self) -> bool:
        return bool(self.get("/FT") == "/Btn")

    @property
    def choices(self) -> dict[str, str]:
        """Its values, by the words for them. A field for free text has none."""
        options = [option.get_object() for option in self.get("/Opt", [])]
        if not self.is_button:
            pairs = [option if isinstance(option, list) else [option, option] for option in options]
            return {str(word): str(pair[0]) for pair in pairs for word in pair}
        states = [state for state in map(_state_of, self.boxes) if state]
        return {state: state for state in states} | dict(zip(map(str, options), states, strict=False))

    def value_for(self, given: str | bool) -> str:
        """Returns the value to store, or raises if the field cannot take what is given."""
        choices, states = self.choices, set(self.choices.values())
        if isinstance(given, str) and given in choices:
            return choices[given]
        if self.is_button:
            ticked = given if isinstance(given, bool) else _TICKED.get(given.lower())
            if ticked is False or (ticked and len(states) == 1):
                return states.pop() if ticked else "Off"
        elif isinstance(given, bool):
            raise VorgangError(f'The field "{self.name}" takes text, and no true or false.')
        elif not choices or not given or self.get("/Ff", 0) & _EDITABLE:
            if len(given) > (most := self.get("/MaxLen", MAX_TEXT)):
                raise VorgangError(f'The field "{self.name}" takes {most} characters, and the text has {len(given)}.')
            return printable(given)
        raise VorgangError(f'The field "{self.name}" cannot be "{shorten(str(given), 60)}".{suggest("", choices)}')


def _opened(form: bytes) -> PdfWriter:
    try:
        return PdfWriter(clone_from=PdfReader(BytesIO(form)))
    except (PyPdfError, ValueError, KeyError, AttributeError) as error:
        raise VorgangError(f"The form cannot be read: {shorten(str(error)).rstrip('.')}.") from None


def _fields(document: PdfWriter) -> dict[str, Field]:
    found: dict[str, Field] = {}
    for box in (note.get_object() for page in document.pages for note in page.annotations or ()):
        if box.get("/Subtype") != "/Widget" or box.get_inherited("/FT") not in ("/Tx", "/Ch", "/Btn"):
            continue
        named, at = [], box
        for _ in range(50):  # a damaged form can be its own parent
            named += [at] if "/T" in at else []
            at = _below(at, "/Parent")
        if named and not box.get_inherited("/Ff", 0) & _PUSH_BUTTON:
            name = ".".join(str(one["/T"]) for one in reversed(named))
            found.setdefault(name, Field(name, named[0])).boxes.append(box)
    return found


def fields_of(form: bytes) -> dict[str, Field]:
    """Returns the fields that can be filled in, by their full names."""
    return _fields(_opened(form))


def _turn_of(box: Any) -> int:
    return int(_below(box, "/MK").get("/R", 0)) % 360


def _entries(one: Field, value: str) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Yields each box of a text field, with what `form_entries.typ` needs to draw it."""
    flags, shown = one.get("/Ff", 0), {stored: word for word, stored in one.choices.items()}.get(value, value)
    for box in one.boxes:
        left, low, right, high = map(float, box["/Rect"])
        sides = [max(abs(right - left), 4), max(abs(high - low), 4)]
        width, height = reversed(sides) if _turn_of(box) % 180 else sides
        size = re.search(r"([0-9]+)(?:\.[0-9]*)?\s+Tf", str(box.get_inherited("/DA", "")))
        entry = {"name": one.name, "text": shown, "width": width, "height": height, "wraps": bool(flags & _MULTILINE)}
        entry["cells"] = int(one.get("/MaxLen", 0)) if flags & _COMB else 0
        yield box, entry | {"side": int(box.get_inherited("/Q", 0)) % 3, "size": max(int(size[1]) if size else 0, 11)}


def _show(document: PdfWriter, box: Any, page: Any) -> None:
    """Makes a page the appearance of a box."""
    drawing = DecodedStreamObject()
    drawing.set_data(contents.get_data() if (contents := page.get_contents()) is not None else b"")
    facts = {
        "/Type": NameObject("/XObject"),
        "/Subtype": NameObject("/Form"),
        "/BBox": page.mediabox,
        "/Matrix": ArrayObject(map(FloatObject, (*_TURNS.get(_turn_of(box), _TURNS[0]), 0, 0))),
        "/Resources": page["/Resources"].clone(document),
    }
    drawing.update({NameObject(key): value for key, value in facts.items()})
    box[NameObject("/AP")] = DictionaryObject({NameObject("/N"): document._add_object(drawing.flate_encode())})


def filled(form: bytes, values: Mapping[str, str | bool], day: date) -> tuple[bytes, str]:
    """Returns the form with these values in it, and the entries as text."""
    document = _opened(form)
    fields, entries, lines = _fields(document), list[tuple[Any, dict[str, Any]]](), []
    for name, given in values.items():
        one = fields[name]
        value = one.value_for(given)
        lines.append(f"{one.holder.get('/TU', name)}: {value}")
        if one.is_button:
            one.holder[NameObject("/V")] = NameObject(f"/{value}")
            for box in one.boxes:
                box[NameObject("/AS")] = NameObject(f"/{value}" if _state_of(box) == value else "/Off")
        else:
            one.holder[NameObject("/V")] = TextStringObject(value)
            entries += _entries(one, value)
    if entries:
        drawn = PdfReader(BytesIO(typeset("form_entries", [entry for _, entry in entries], day)))
        for (box, _), page in zip(entries, drawn.pages, strict=True):
            _show(document, box, page)
    if "/AcroForm" in document.root_object:
        settings: Any = document.root_object["/AcroForm"]
        settings.pop("/XFA", None)  # or a viewer would show that empty copy of the form
        settings[NameObject("/NeedAppearances")] = BooleanObject(False)
    document.write(made := BytesIO())
    return made.getvalue(), "\n".join(lines)
