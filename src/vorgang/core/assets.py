"""The forms and pictures that documents use. They are kept with each version of the files, as base64."""

import base64
from collections.abc import Mapping

PICTURES = ("png", "jpg", "jpeg", "svg")
ENDINGS = ("pdf", *PICTURES)
MAX_BYTES = 5_000_000


def is_asset(name: str) -> bool:
    return name.rpartition(".")[2].lower() in ENDINGS


def as_text(content: bytes) -> str:
    return base64.b64encode(content).decode()


def content_of(files: Mapping[str, str], name: str) -> bytes:
    return base64.b64decode(files[name])
