"""Runs Typst on one of our own programs. What a template or a customer has written reaches it only as JSON data."""

import json
from collections.abc import Mapping
from datetime import UTC, date, datetime, time
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import typst

from vorgang.core.errors import VorgangError, shorten

MAX_TEXT = 200_000  # characters in one document


@cache
def _fonts() -> typst.Fonts:
    return typst.Fonts()


def printable(text: str) -> str:
    """Returns the text with plain line ends, and with a space for each other control character."""
    lines = (
        "".join(" " if sign < " " or "\x7f" <= sign <= "\x9f" else sign for sign in line) for line in text.splitlines()
    )
    return "\n".join(lines)


def typeset(program: str, data: Any, day: date, pictures: Mapping[str, bytes] = {}, *, archival: bool = True) -> bytes:
    """Returns the PDF that a .typ file beside this one makes of the data. The same input gives the same bytes.

    An `archival` one is PDF/A, which refuses a character that no font has. Any other would show an empty box for it.
    """
    with TemporaryDirectory(prefix="vorgang-") as root:  # all that the program or an SVG can reach
        for name, content in pictures.items():
            Path(root, name).write_bytes(content)
        main = Path(root, "main.typ")
        main.write_bytes(Path(__file__).with_name(f"{program}.typ").read_bytes())
        try:
            compiler = typst.Compiler(main, root, _fonts(), sys_inputs={"data": json.dumps(data)})
            made = compiler.compile(
                pdf_standards=["a-2b"] if archival else [],
                timestamp=datetime.combine(day, time(12), UTC),
                pdf_tags=False,
            )
        except typst.TypstError as error:
            hint = " Install a font that has it on the workers, such as Noto." if "font" in error.message else ""
            cause = shorten(error.message.removeprefix("panicked with: ").rstrip("."))
            raise VorgangError(f"The PDF cannot be made: {cause}.{hint}") from None
    assert isinstance(made, bytes)
    return made
