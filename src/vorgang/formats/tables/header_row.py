"""Finds the header, and the field that each of its columns fills."""

import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import tzinfo

from vorgang.core.errors import VorgangError, shorten, suggest
from vorgang.core.event_types import FIELD_TYPES, EventType, is_file, main_type
from vorgang.core.exact_json import Data
from vorgang.formats.tables.cells import folded, shown
from vorgang.formats.tables.columns import Column
from vorgang.formats.tables.options import Options
from vorgang.formats.tables.rows import MAX_COLUMNS, Row, filled

MAX_NESTING = 5  # deeper fields come as JSON in a cell; a schema that refers to itself has no end


def letter(index: int) -> str:
    """Returns a column's name in a spreadsheet: "A" for 0, "AA" for 26."""
    return (letter(index // 26 - 1) if index >= 26 else "") + chr(ord("A") + index % 26)


@dataclass(frozen=True)
class Field:
    """A field of the event type, at any depth."""

    path: tuple[str, ...]
    schema: Data
    required: bool = False  # within its own record
    always: bool = False  # and so is each record around it


@dataclass(frozen=True)
class Place:
    """A column that is read: for a field, or for a role such as the case id."""

    index: int
    column: Column
    field: Field
    role: str | None = None


def _fields(event_type: EventType, path: tuple[str, ...] = (), always: bool = True) -> Iterator[Field]:
    record = event_type.schema_at(*path)
    for name in record.get("properties", ()):
        schema, required = event_type.schema_at(*path, name), name in record.get("required", ())
        yield Field((*path, name), schema, required, always and required)
        if schema.get("properties") and not is_file(schema) and len(path) < MAX_NESTING - 1:
            yield from _fields(event_type, (*path, name), always and required)


def _find(name: str, known: Sequence[str]) -> str | None:
    if (name := unicodedata.normalize("NFC", name)) in known:
        return name
    alike = {other for other in known if folded(other) == folded(name)}
    return alike.pop() if len(alike) == 1 else None


class Headers:
    """Matches a table's column names with the fields of one event type."""

    def __init__(self, event_type: EventType, options: Options, zone: tzinfo) -> None:
        self._event_type = event_type
        self._options = options
        self._zone = zone
        self._fields = {".".join(field.path): field for field in _fields(event_type)}
        self.column_of: dict[str, str] = {}  # the header of each field, once it is known
        self._expected = set(map(folded, [*self._fields, *options.roles.values(), *options.rename, *options.ignore]))

    def score(self, row: Row) -> int:
        """Counts the known column names in a row."""
        names = (cell for cell in row.cells[:MAX_COLUMNS] if isinstance(cell, str) and 0 < len(cell) < 200)
        return len(self._expected.intersection(map(folded, names)))

    def pick(self, head: Sequence[Row]) -> Row:
        """Returns the header: the fullest of the rows that have many known names, as it may have mistakes in it."""
        best = max(map(self.score, head))
        if best == 0:
            return max(head, key=lambda row: sum(map(filled, row.cells)))
        close = [row for row in head if self.score(row) >= min(best, max(2, (best + 1) // 2))]
        return max(close, key=lambda row: sum(map(filled, row.cells)))

    def places(self, header: Row) -> tuple[list[Place], set[int]]:
        """Returns the columns to read, and the indexes of those that are ignored. Raises all faults at once."""
        names = {index: shown(cell) for index, cell in enumerate(header.cells) if filled(cell)}
        if names and max(names) >= MAX_COLUMNS:
            raise VorgangError(f"The table has more than {MAX_COLUMNS:,} columns, which is the limit.")
        options = self._options
        places: list[Place] = []
        faults: list[str] = []
        taken: dict[tuple[str, ...], int] = {}  # the column of each field
        if not self.score(header) and not self._event_type.open:
            raise VorgangError(
                f'No header names a field of "{self._event_type.name}": this row has '
                f"{shorten(', '.join(names.values()), 100)}.{suggest('', self._fields)} "
                'Add a header, or use --rename "COLUMN=FIELD" or --delimiter.'
            )
        ignored = {index for index, name in names.items() if _find(name, options.ignore)}
        ignored |= {i for i in range(MAX_COLUMNS) if i not in names and letter(i) in options.ignore}
        for role, wanted in options.roles.items():
            found = [index for index, name in names.items() if name == _find(wanted, list(names.values()))]
            if len(found) != 1:
                cause = "appears twice." if found else f"is missing.{suggest(wanted, names.values())}"
                faults.append(f'The column "{wanted}" of --{role}-column {cause}')
            field = Field((role,), FIELD_TYPES["datetime" if role == "at" else "text"], True, True)
            places += [Place(i, Column(names[i], field.schema, None, options, self._zone), field, role) for i in found]
        with_role = {place.index for place in places}
        for index, name in names.items():
            renamed = _find(name, list(options.rename))
            if index in ignored or (index in with_role and not renamed):
                continue
            try:
                field = self._field(options.rename[renamed] if renamed else name)
            except VorgangError as error:
                faults.append(f'Column {letter(index)}, "{shorten(name, 60)}": {error}')
                continue
            if twin := next((p for p in taken if p[: len(field.path)] == field.path[: len(p)]), None):
                both = f"The columns {letter(taken[twin])} and {letter(index)}"
                faults.append(f'{both} are both for "{".".join(twin)}". Delete one, or give it another name.')
            taken[field.path] = index
            self.column_of[".".join(field.path)] = name
            entry = self._event_type.schema_at(*field.path, 0) if main_type(field.schema) == "array" else None
            places.append(Place(index, Column(name, field.schema, entry, options, self._zone), field))
        for name, field in self._fields.items():
            covered = any(path[: len(field.path)] == field.path[: len(path)] for path in taken)
            if field.always and not covered and not any(other.startswith(f"{name}.") for other in self._fields):
                used = any(_find(names[index], [name]) for index in with_role)
                hint = f' To use it as a field too, add --rename "{name}={name}".' if used else ""
                faults.append(f'The column "{name}" is missing, and "{self._event_type.name}" needs it.{hint}')
        if faults:
            raise VorgangError(*faults)
        order = {field.path: rank for rank, field in enumerate(self._fields.values())}
        return sorted(places, key=lambda place: order.get(place.field.path, len(order))), ignored

    def _field(self, name: str) -> Field:
        if known := _find(name, list(self._fields)):
            return self._fields[known]
        if self._event_type.open:
            return Field((name,), self._event_type.schema_at(name))
        raise VorgangError(
            f'"{self._event_type.name}" has no field "{shorten(name, 60)}".{suggest(name[:100], self._fields)} '
            'Use --rename "COLUMN=FIELD" or --ignore COLUMN.'
        )
