"""The controls of the editor's forms. Each shows one value of a file, and gives it back as it was unless touched."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import ClassVar
from urllib.parse import quote

from vorgang.core.errors import Problem
from vorgang.core.periods import WorkingDays, parse_period
from vorgang.editor.draft import typed
from vorgang.editor.sources import Pairs, listed
from vorgang.formats.yaml_edit import Value, spelled
from vorgang.web.forms.typed import Unfit
from vorgang.web.translator import Translator

Posted = Mapping[str, list[str]]
_SECONDS = {"days": 86400, "hours": 3600, "minutes": 60, "seconds": 1}


@dataclass(kw_only=True)
class Control:
    """A value that is only shown, and the base of all that can be changed. `form` names its macro."""

    form: ClassVar[str] = "kept"
    old: Value = None  # None: the file does not have the key
    label: str = ""
    hint: str = ""
    name: str = ""  # in the form; its container gives it
    is_admins: bool = False
    is_rare: bool = False  # it is folded away
    error: str = ""  # about what was typed
    problems: list[Problem] = field(default_factory=list)  # that the check has found in its lines
    posted: list[str] | None = None

    def children(self) -> Mapping[str, "Control"]:
        return {}

    def walk(self, name: str = "f") -> Iterator["Control"]:
        """Yields it and all within, and names them by their keys."""
        self.name = name
        yield self
        for key, child in self.children().items():
            yield from child.walk(f"{name}/{quote(key, safe='')}")

    def shown(self) -> list[str]:
        """Returns what a browser posts for it, as long as nobody touches it."""
        return []

    @property
    def texts(self) -> list[str]:
        return self.shown() if self.posted is None else self.posted

    @property
    def text(self) -> str:
        return next(iter(self.texts), "")

    @property
    def source(self) -> str:
        return spelled({"_": self.old}).removeprefix("_:").strip("\n")

    def read(self) -> Value:
        """Returns the value that was typed, or raises `Unfit`."""
        return self.old

    def fill_in(self, posted: Posted) -> None:
        for control in self.walk():
            control.posted = [typed(text) for text in posted.get(control.name, ()) if text.strip()]

    @property
    def is_touched(self) -> bool:
        own = sorted(self.texts) != sorted(text for text in self.shown() if text.strip()) and self.posted is not None
        return own or any(child.is_touched for child in self.children().values())

    def value(self) -> Value:
        if self.is_touched:
            try:
                return self.read()
            except Unfit as error:
                self.error = str(error)
        return self.old


@dataclass(kw_only=True)
class Line(Control):
    form = "line"
    suggestions: Sequence[str] = ()
    is_long: bool = False

    def shown(self) -> list[str]:
        return [self.old or ""]

    def read(self) -> Value:
        return self.text.strip() or None


@dataclass(kw_only=True)
class Lines(Line):
    """A list, with one entry on each line."""

    is_long: bool = True

    def shown(self) -> list[str]:
        return ["\n".join(listed(self.old))]

    def read(self) -> Value:
        return [line.strip() for line in self.text.split("\n") if line.strip()] or None


@dataclass(kw_only=True)
class Pick(Control):
    form = "pick"
    options: Mapping[str, str]  # each with its words
    nothing: str | None = "–"  # the words for no choice; None if there must be one

    def __post_init__(self) -> None:
        # What the file has is always on offer, or opening the form would change it.
        self.options = {**self.options, **{own: own for own in self.shown() if own and own not in self.options}}

    def shown(self) -> list[str]:
        return [self.old or ""]

    def read(self) -> Value:
        return self.text or None


@dataclass(kw_only=True)
class Picks(Pick):
    form = "picks"

    def shown(self) -> list[str]:
        return listed(self.old)

    def read(self) -> Value:
        names = list(dict.fromkeys([*(name for name in self.shown() if name in self.texts), *self.texts]))
        return names if names[1:] or (names and isinstance(self.old, list)) else next(iter(names), None)


@dataclass(kw_only=True)
class Flag(Control):
    form = "flag"
    when_ticked: str = "true"

    def shown(self) -> list[str]:
        is_true = str(self.old).lower() in ("true", "yes", "ja")
        is_ticked = {"true": is_true, "false": not is_true and self.old is not None}.get(self.when_ticked, self.old)
        return ["on"] if is_ticked else []

    def read(self) -> Value:
        return self.when_ticked if self.texts else None


@dataclass(kw_only=True)
class Group(Control):
    """A set of keys. Those with no control stay as they are."""

    form = "group"
    parts: dict[str, Control] = field(default_factory=dict)
    short_for: str | None = None  # the key for which one word may stand

    def children(self) -> Mapping[str, Control]:
        return self.parts

    def pairs(self) -> Pairs:
        own = self.old if isinstance(self.old, dict) else {}
        changed = {key: part.value() for key, part in self.parts.items() if part.is_touched or key not in own}
        return {key: value for key, value in (own | changed).items() if value is not None or key not in changed}

    def read(self) -> Value:
        pairs = self.pairs()
        is_short = list(pairs) == [self.short_for] and not isinstance(self.old, dict)
        return pairs[self.short_for or ""] if is_short else pairs or None


@dataclass(kw_only=True)
class Inline(Group):
    """A group whose controls stand in one row."""

    form = "inline"


@dataclass(kw_only=True)
class Period(Inline):
    t: Translator

    def __post_init__(self) -> None:
        t, length = self.t, parse_period(self.old or "")
        number, unit = None, "days"
        if isinstance(length, WorkingDays):
            number, unit = length.days, "working days"
        elif length:
            is_calendar = bool(re.search("(?i)[dtw]", re.sub("(?i)second|minute|stunde|sekunde", "", self.old)))
            units = (pair for pair in _SECONDS.items() if pair[0] != "days" or is_calendar)
            unit, size = next((pair for pair in units if length.total_seconds() % pair[1] == 0), ("seconds", 1))
            number = int(length.total_seconds() // size)
        words = (t("working days"), t("days"), t("hours"), t("minutes"), t("seconds"))
        options = dict(zip(("working days", *_SECONDS), words, strict=True))
        self.parts = {
            "number": Line(old=None if number is None else str(number), label=t("Number")),
            "unit": Pick(old=unit, options=options, nothing=None, label=t("Unit")),
        }

    def read(self) -> Value:
        if not (number := self.parts["number"].text.strip()):
            return None
        if not re.fullmatch("[1-9][0-9]{0,3}", number):
            raise Unfit(self.t("Please give a whole number."))
        return f"{number} {self.parts['unit'].text.removesuffix('s' if number == '1' else '')}"


@dataclass(kw_only=True)
class Row(Group):
    """One entry of a list, which can be taken out or moved."""

    form = "row"
    t: Translator
    is_sorted: bool = False

    def __post_init__(self) -> None:
        moves = {"up": self.t("Move up"), "down": self.t("Move down")} if self.is_sorted else {}
        self.fate = Pick(options=moves | {"gone": self.t("Remove")}, nothing=self.t("Keep"), label=self.label)

    def children(self) -> Mapping[str, Control]:
        return self.parts if self.old is None else {**self.parts, ".fate": self.fate}


@dataclass(kw_only=True)
class Rows(Control):
    """A list. A row with no old value is there to be filled in."""

    form = "rows"
    rows: Sequence[Row]

    def children(self) -> Mapping[str, Control]:
        return {str(number): row for number, row in enumerate(self.rows)}

    def kept(self) -> list[Row]:
        rows = [row for row in self.rows if row.fate.text != "gone" and row.value() is not None]
        moved = {id(row): n + {"up": -1.5, "down": 1.5}.get(row.fate.text, 0) for n, row in enumerate(rows)}
        return sorted(rows, key=lambda row: moved[id(row)])

    def read(self) -> Value:
        return [row.value() for row in self.kept()] or None
