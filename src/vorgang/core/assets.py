"""The forms and pictures that documents use. They are kept with each version of the files, as base64."""

import base64
from collections.abc import Mapping

PICTURES = ("png", "jpg", "jpeg", "svg")
ENDINGS = ("pdf", *PICTURES)
MAX_BYTES = 5_000_000


def folder_of(file: str) -> str:
    """Returns the included folder that a step's file is in, with its slash, or "" for the process's own."""
    return file[: file.rfind("/") + 1]


def beside(files: Mapping[str, str], file: str) -> dict[str, str]:
    """Returns the files by the names under which a step in this file knows them."""
    return {
        name.removeprefix(folder_of(file)): text for name, text in files.items() if name.startswith(folder_of(file))
    }


def is_asset(name: str) -> bool:
    return name.rpartition(".")[2].lower() in ENDINGS


def as_text(content: bytes) -> str:
    return base64.b64encode(content).decode()


def content_of(files: Mapping[str, str], name: str) -> bytes:
    return base64.b64decode(files[name])
