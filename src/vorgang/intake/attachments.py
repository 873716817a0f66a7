"""Files that come with an event: the event names them, and the store keeps them by hash."""

import base64
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from vorgang.core.errors import VorgangError, shorten
from vorgang.core.event_types import is_file, main_type
from vorgang.core.exact_json import Json, child
from vorgang.formats.files import MAX_FILE, File

MAX_FILES = 1000  # different ones, in one event
MAX_TOTAL = 500_000_000  # they are held in memory, and stored in one transaction
SENT = '{"name": ..., "content_base64": ...}'  # how a file is sent in JSON, for messages


class TooLarge(VorgangError):
    """The input is past a limit on its size, whatever it says."""


@dataclass(frozen=True, repr=False)
class Upload:
    """A file that has come over the network. It stands in the data where a Path could."""

    name: str
    content: bytes


def _decoded(file: Mapping[str, Json], field: str) -> Upload:
    name, encoded = file.get("name"), file.get("content_base64")
    if len(file) != 2 or not isinstance(name, str) or not isinstance(encoded, str):
        raise VorgangError(f"{field}: a file must be attached, not described. In JSON, that is {SENT}.")
    try:
        # The tool base64 breaks its lines.
        return Upload(name, base64.b64decode(encoded.replace("\n", "").replace("\r", ""), validate=True))
    except ValueError:
        raise VorgangError(f"{field}: content_base64 is not base64.") from None


def _read(path: Path, field: str) -> bytes:
    try:
        if path.exists() and not path.is_file():
            raise VorgangError(f"{field}: {path} is not a file.")
        with path.open("rb") as file:
            return file.read(MAX_FILE + 1)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", error)
        raise VorgangError(f"{field}: {shorten(str(path))} cannot be read: {cause}.") from None


def _path_inside(name: str, base: Path | None, field: str) -> Path:
    """Returns the path of a file that the data names. Anybody may have written that, so it must be inside `base`."""
    if base is None:
        option = f"--attach {field.partition('[')[0]}=FILE"
        raise VorgangError(f"{field}: attach a file with {option}, as a Path in Python, or as {SENT}.")
    if "\0" in name or any(part.startswith(".") and part != "." for part in Path(name).parts):
        raise VorgangError(f'{field}: "{shorten(name)}" is hidden, or is not inside {base}.')
    if not (base / name).resolve().is_relative_to(base.resolve()):
        raise VorgangError(f'{field}: "{shorten(name)}" is not inside {base}.')
    return base / name


def take_files(value: Json, schema: Json, files: dict[str, bytes], base: Path | None, field: str = "") -> Json:
    """Returns the data with each file replaced by its description, and puts the contents into `files`, by hash."""
    if is_file(schema) and isinstance(value, File):
        value = Upload(value.name, value.content)
    if is_file(schema) and isinstance(value, Mapping):
        value = _decoded(value, field)
    if is_file(schema) and isinstance(value, str | Path | Upload):
        source = _path_inside(value, base, field) if isinstance(value, str) else value
        content = source.content if isinstance(source, Upload) else _read(source, field)
        if not content or len(content) > MAX_FILE:
            named = shorten(source.name) if isinstance(source, Upload) else source
            if not content:
                raise VorgangError(f"{field}: {named} is empty.")
            raise TooLarge(f"{field}: {named} is larger than {MAX_FILE // 10**6} MB.")
        file = File(source.name, content)
        files[file["sha256"]] = content
        if len(files) > MAX_FILES or sum(map(len, files.values())) > MAX_TOTAL:
            most = f"{MAX_FILES} files, and {MAX_TOTAL // 10**6} MB of them"
            raise TooLarge(f"{field}: one event may have {most}. Send the rest with a further event.")
        return dict(file)
    if is_file(schema) and value is not None:
        raise VorgangError(f"{field}: a file must be attached, not described.")
    if main_type(schema) == "array" and isinstance(value, list | tuple | Path | Upload):
        entries = [value] if isinstance(value, Path | Upload) else value
        return [take_files(v, schema.get("items"), files, base, child(field, i)) for i, v in enumerate(entries)]
    if isinstance(value, Mapping) and isinstance(schema, dict):
        fields = schema.get("properties", {})
        return {key: take_files(v, fields.get(key), files, base, child(field, key)) for key, v in value.items()}
    if any(isinstance(entry, Path | Upload) for entry in (value if isinstance(value, list) else [value])):
        raise VorgangError(f"{field}: this is not a field for files.")
    return value
