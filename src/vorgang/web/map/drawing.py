"""The process as boxes and lines, for `map.html`."""

import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, replace

from vorgang.core.event_types import EventType
from vorgang.core.steps import Process, Step
from vorgang.web.map import step_facts
from vorgang.web.map.layout import Line, lay_out
from vorgang.web.names import type_name
from vorgang.web.translator import Translator

STEP_WIDTH, EVENT_WIDTH, PADDING = 204, 190, 11
_FONTS = {"kind": (11, 15), "name": (14.5, 19), "type": (12.5, 16), "remark": (11.5, 15), "guard": (12, 15)}


@dataclass(frozen=True, kw_only=True)
class Box:
    """A step or an event type on the map."""

    name: str
    step: Step | None  # None for an event type
    style: str
    width: float
    height: float
    texts: list[tuple[str, str, int]]  # style, words and baseline
    x: float = 0
    y: float = 0


@dataclass(frozen=True)
class Gap:
    """A place on an arrow where a step can be put in: from a type to a step, or from a step to a final type."""

    type: str
    step: str
    is_before_step: bool
    x: int
    y: int


@dataclass(frozen=True)
class Drawing:
    """A whole map, in pixels."""

    width: int
    height: int
    boxes: list[Box]  # as the eye reads them, which is also the order for the keyboard
    paths: list[tuple[str, bool]]  # each with whether it leads back
    gaps: list[Gap]


def _width(text: str, size: float) -> float:
    """Estimates a text's width in pixels, on the wide side, since the reader's font is not known."""

    def em(sign: str) -> float:
        if sign in "MWmw@%" or ord(sign) > 0x24F:
            return 1.3 if unicodedata.east_asian_width(sign) in "WF" else 1.0
        return 0.36 if sign in " ijlftrI.,:;" else 0.74 if sign.isupper() else 0.61

    return size * sum(map(em, text))


def _wrapped(text: str, size: float, room: float) -> Iterator[str]:
    line = ""
    for word in text.split():
        if line and _width(f"{line} {word}", size) > room:
            yield line
            line = ""
        line = f"{line} {word}".lstrip()
        while _width(line, size) > room:
            fits = next(n for n in range(1, len(line) + 1) if _width(line[: n + 1] + "-", size) > room)
            fits = min(fits, max(1, len(line) - 3))  # never one letter alone
            yield line[:fits].removesuffix("-") + "-"
            line = line[fits:]
    yield line


def _typeset(parts: list[tuple[str, str]], room: float, y: int) -> list[tuple[str, str, int]]:
    texts = []
    for style, words in parts:
        size, leading = _FONTS[style]
        for line in _wrapped(words, size, room):
            y += leading
            texts.append((style, line, y))
    return texts


def _step_box(t: Translator, step: Step) -> Box:
    guards = [("guard", guard) for guard in step_facts.guards(t, step)]
    parts = [("kind", step_facts.kind_name(t, step)), ("name", step.name)]
    parts += [*(("remark", remark) for remark in step_facts.remarks(t, step)), *guards]
    texts = _typeset(parts, STEP_WIDTH - 2 * PADDING, 3)
    height = texts[-1][2] + (11 if step.kind == "intake" else 34)  # room for the counts
    style = f"{step.kind} guarded" if guards else step.kind
    return Box(name=step.name, step=step, style=style, width=STEP_WIDTH, height=height, texts=texts)


def _event_style(event_type: EventType) -> str:
    if event_type.final:
        return "final"
    if event_type.outside:
        return "outside"
    return "engine" if event_type.line is None else ""


def _event_box(t: Translator, process: Process, name: str) -> Box:
    texts = _typeset([("type", type_name(t, name))], EVENT_WIDTH - 2 * PADDING, 2)
    width = max(80, *(_width(line, _FONTS["type"][0]) + 2 * PADDING for _, line, _ in texts))
    style = _event_style(process.types[name])
    return Box(name=name, step=None, style=style, width=round(width), height=texts[-1][2] + 23, texts=texts)


def _svg_path(line: Line) -> str:
    points = line.points[::-1] if line.back else line.points
    moves = ["M{:.0f} {:.0f}".format(*points[0])]
    for index in range(1, len(points)):
        (from_x, from_y), (x, y) = points[index - 1], points[index]
        if index % 2:
            moves.append(f"V{y:.0f}")
        else:
            # The last bit is straight, so that the arrow points at its box.
            if index == len(points) - 2:
                y += 7 if line.back else -7
            moves.append(f"C{from_x:.0f} {(from_y + y) / 2:.0f} {x:.0f} {(from_y + y) / 2:.0f} {x:.0f} {y:.0f}")
    return "".join(moves)


def changed_boxes(before: Process, after: Process) -> set[tuple[bool, str]]:
    """Returns the boxes that are new or differ, each as whether it is a step, and its name."""
    texts = {step.name: before.files[step.file] for step in before.steps.values()}
    steps = {(True, name) for name, step in after.steps.items() if texts.get(name) != after.files[step.file]}
    types = ((name, one, before.declared.get(name)) for name, one in after.declared.items())
    return steps | {(False, name) for name, one, old in types if not old or replace(old, line=one.line) != one}


def _gap_on(line: Line, process: Process) -> Gap | None:
    ends = dict(end.split(" ", 1) for end in (line.start, line.end))
    is_before_step, own = line.start.startswith("type "), process.types[ends["type"]]
    if not (is_before_step or (own.final and own.name in process.steps[ends["step"]].writes)):
        return None
    # Lines part towards their ends, so each has its own place there.
    (from_x, from_y), (x, y) = line.points[-3:-1] if len(line.points) > 2 else line.points
    return Gap(ends["type"], ends["step"], is_before_step, round((from_x + x) / 2), round((from_y + y) / 2))


def draw(t: Translator, process: Process) -> Drawing:
    """Lays out the process's steps and event types, with their texts in the reader's language."""
    steps = process.steps.values()
    edges = [(f"type {name}", f"step {step.name}") for step in steps for name in step.hears]
    edges += [(f"step {step.name}", f"type {name}") for step in steps for name in (*step.outputs, *step.opens)]
    used = {end for edge in edges for end in edge}
    names = [name for name in process.types if name in process.declared or f"type {name}" in used]
    boxes = {f"step {step.name}": _step_box(t, step) for step in process.intakes}
    boxes |= {f"type {name}": _event_box(t, process, name) for name in names}
    boxes |= {f"step {step.name}": _step_box(t, step) for step in steps}
    layout = lay_out({key: (box.width, box.height) for key, box in boxes.items()}, edges)
    placed = [replace(boxes[key], x=round(x), y=round(y)) for key, (x, y) in layout.corners.items()]
    placed.sort(key=lambda box: (round((box.y + box.height / 2) / 10), box.x))
    paths = [(_svg_path(line), line.back) for line in layout.lines]
    gaps = list(filter(None, (_gap_on(line, process) for line in layout.lines)))
    return Drawing(round(layout.width), round(layout.height), placed, paths, gaps)
