"""Spells the dashboard's figures. A page has some two thousand, which would take Babel a tenth of a second."""

from collections.abc import Sequence
from decimal import Decimal
from math import floor, log10

from vorgang.reports.trends import Ratio
from vorgang.web import charts
from vorgang.web.pages import Tongue

Amount = float | Decimal
_GERMAN = str.maketrans(",.", ".,")
_UNITS = ((86400, "days", "Tage"), (3600, "h", "Std."), (60, "min", "Min."), (1, "s", "Sek."))


class Measures:
    def __init__(self, t: Tongue) -> None:
        self._t = t

    def count(self, amount: Amount, places: int = 0) -> str:
        text = f"{amount:,.{places}f}"
        return text.translate(_GERMAN) if self._t.language == "de" else text

    def _telling(self, amount: Amount, places: int, digits: int) -> str:
        """With more places where it is so small that it would pass for zero."""
        return self.count(amount, max(places, digits - 1 - floor(log10(amount))) if amount > 0 else places)

    def _plain(self, amount: float) -> str:
        return self.count(amount, len(f"{amount:.9f}".rstrip("0").partition(".")[2]))

    def _percent(self, text: str) -> str:
        return text + self._t("%", "\xa0%")

    def _unit(self, seconds: Amount) -> tuple[int, str]:
        size, *names = next((unit for unit in _UNITS if seconds >= 2 * unit[0]), _UNITS[-1])
        return size, self._t(names[0], names[1])

    def share(self, value: float) -> str:
        return self._percent(self._telling(value * 100, 1, 1))

    def money(self, value: Amount) -> str:
        return self._telling(value, 2, 3)

    def span(self, seconds: Amount) -> str:
        size, name = self._unit(seconds)
        return f"{self.count(seconds / size, 1 if size > 60 else 0)}\xa0{name}"

    def cells(self, unit: str, ratios: Sequence[Ratio]) -> list[tuple[str, str, str]]:
        """Of each: the value, the part and the whole. `unit` is the name of one of the three above."""
        spell, gap = getattr(self, unit), self._t("no data", "keine Daten")
        spell_part, at_least = self.count if unit == "share" else spell, self._t("at least ", "mindestens ")
        return [
            (
                gap if (value := ratio.value) is None else at_least * ratio.partial + spell(value),
                "–" if ratio.part is None else spell_part(ratio.part),
                self.count(ratio.whole),
            )
            for ratio in ratios
        ]

    def plot(self, unit: str, values: Sequence[float | None]) -> tuple[list[float | None], list[tuple[int, str]]]:
        """The heights of the bars, and the lines with their labels."""
        most = max((value for value in values if value is not None), default=0)
        size, name = self._unit(most)
        if unit == "span":
            drawn = charts.plot(values, 2, size)
            return drawn.heights, [(y, f"{self._plain(value / size)}\xa0{name}") for y, value in drawn.lines]
        if unit == "share":
            drawn = charts.plot(values, 0.01)
            return drawn.heights, [(y, self._percent(self._plain(value * 100))) for y, value in drawn.lines]
        drawn = charts.plot(values, 1e-6 if most else 1)
        return drawn.heights, [(y, self._plain(value)) for y, value in drawn.lines]
