"""Decides for a whole column how its numbers and dates are written."""

from collections.abc import Mapping
from dataclasses import dataclass, field

_WORDS = {"comma": "a decimal comma", "point": "a decimal point", "dmy": "the day first", "mdy": "the month first"}
_OPTIONS = {"decimal": "--decimal comma or --decimal point", "dates": "--dates dmy or --dates mdy"}

Witness = tuple[int, str]  # a row's number, and what its cell says


def spelled(convention: str) -> str:
    return _WORDS[convention]


@dataclass
class Evidence:
    option: str
    given: str | None
    only: dict[str, Witness] = field(default_factory=dict)  # the first cell that fits this convention alone
    either: Witness | None = None  # the first cell whose value depends on the convention
    short_year: Witness | None = None
    currencies: dict[str, Witness] = field(default_factory=dict)

    def see(self, readings: Mapping[str, object], witness: Witness) -> None:
        if len(readings) == 1:
            self.only.setdefault(next(iter(readings)), witness)
        elif not self.either and len(set(readings.values())) > 1:
            self.either = witness

    @property
    def convention(self) -> str:
        return self.given or next(iter(self.only), "point" if self.option == "decimal" else "dmy")

    def doubt(self) -> tuple[int, str] | None:
        """The row and the cause, if the column cannot be read without guessing."""
        if len(self.currencies) > 1:
            (row, text), (other_row, other), *_ = self.currencies.values()
            return other_row, f'"{other}" is in another currency than "{text}" in row {row}. Convert one of them.'
        if self.given:
            return None
        settle = f"Say which with {_OPTIONS[self.option]}."
        if len(self.only) > 1:
            (one, (row, text)), (two, (other_row, other)) = self.only.items()
            cause = f'"{other}" has {_WORDS[two]}, but "{text}" in row {row} has {_WORDS[one]}.'
            return other_row, f"{cause} Only one can be right. {settle}"
        if self.either and not self.only:
            ways = "a decimal comma or a decimal point" if self.option == "decimal" else "the day or the month first"
            return self.either[0], f'"{self.either[1]}" can be read with {ways}, and no other row tells. {settle}'
        if self.short_year:
            row, text = self.short_year
            rule = f"Write four digits, or pass {_OPTIONS['dates']} to read 00 to 29 as 20xx and the rest as 19xx."
            return row, f'"{text}" has no century. {rule}'
        return None
