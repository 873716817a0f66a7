"""What an event holds in place of a file."""

from vorgang.core.jsontext import Json

FILE_KEYS = {
    "name": {"type": "string"},
    "type": {"type": "string"},
    "size": {"type": "integer"},
    "sha256": {"type": "string", "pattern": "^[0-9a-f]{64}$"},
}


def holds_file(value: Json) -> bool:
    return isinstance(value, dict) and value.keys() == FILE_KEYS.keys()
