"""What a person says about an item."""

from dataclasses import dataclass

from vorgang.core.jsontext import Json


@dataclass(frozen=True, kw_only=True)
class Decision:
    word: str
    by: str
    why: str | None = None
    type: str | None = None
    data: Json = None
    result: Json = None
    case: str | None = None  # to which a mail belongs
