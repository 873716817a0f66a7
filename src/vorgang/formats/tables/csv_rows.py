"""Reads the rows of a CSV or TSV file, and works out its delimiter."""

import csv
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice

from vorgang.core.errors import VorgangError
from vorgang.formats.tables.rows import HEAD, MAX_CELL, MAX_ROW, Cell, Grid, Row
from vorgang.formats.tables.source import Source

DELIMITERS = ";,\t|"
_DECLARED = re.compile(r'"?sep=(.)"?[;,\t]*\n?', re.I)  # Excel's first line "sep=;"


def _rows(source: Source, delimiter: str) -> Iterator[Row]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_CELL))
    number = lines = size = 0

    def feed() -> Iterator[str]:
        nonlocal lines, size
        rest = source.lines()
        first = next(rest, "")
        for line in rest if _DECLARED.fullmatch(first) else chain([first], rest):
            lines += 1
            size += len(line)
            if size > MAX_ROW:
                raise source.error(f"This row is longer than {MAX_ROW:,} characters, which is the limit.", number)
            yield line.rstrip(" \n\x1a") + "\n" if line.rstrip(" \n").endswith(('"', "\x1a")) else line
        lines += 1  # a quote that is open at the end has run past its line

    reader = csv.reader(feed(), delimiter=delimiter, strict=True, skipinitialspace=delimiter != " ")
    while True:
        number += 1
        lines = size = 0
        try:
            cells: list[Cell] = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error as error:
            if "limit" in str(error):
                cause = f"A cell is longer than {MAX_CELL:,} characters, which is the limit, or a quote is not closed."
                raise source.error(cause, number) from None
            if lines > 1:  # nobody can tell where the next row begins
                raise source.error('A quote (") opens in this row and is not closed properly.', number) from None
            yield Row(number, [], 'Text follows a closing quote. Inside quotes, write a quote twice: "".')
        else:
            if any(cells):
                yield Row(number, cells)


def grid(source: Source, delimiter: str | None, score: Callable[[Row], int]) -> Grid:
    """Returns the table. Unless given or declared, the delimiter is the one that brings out most known columns."""
    if not delimiter and (declared := _DECLARED.fullmatch(next(source.lines(), ""))):
        delimiter = declared[1]
        if delimiter == '"':
            raise source.error('A quote cannot be the delimiter. Remove the line "sep=".', 1)

    def merit(candidate: str) -> tuple[int, bool, int]:
        head: list[Row] = []
        with suppress(VorgangError):  # said later, if this delimiter is the one
            head.extend(islice(_rows(source, candidate), HEAD))
        header = max(head, key=score, default=Row(0, []))
        even = all(len(row.cells) == len(header.cells) for row in head if row.number > header.number)
        return score(header), even and score(header) > 0, len(header.cells)

    delimiter = delimiter or max(DELIMITERS, key=merit)
    return Grid(partial(_rows, source, delimiter), delimiter)
