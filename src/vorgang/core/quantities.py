"""Numbers and lengths of time, as files and headers spell them."""

import re
from datetime import UTC, datetime, timedelta
from email.utils import parsedate_to_datetime

from vorgang.core.i18n import worded

_UNITS = {
    0.001: "ms",
    1: "s sec second seconds sekunde sekunden",
    60: "m min minute minutes minuten",
    3600: "h hour hours stunde stunden",
    86400: "d day days tag tage",
    604800: "w week weeks woche wochen",
}
_SECONDS = {name: seconds for seconds, names in _UNITS.items() for name in names.split()}


class Days(timedelta):
    """A length that was written in days or weeks. A period counts it on the calendar; to all else a day is 24 hours."""

    __slots__ = ()


def parse_duration(text: str) -> timedelta | None:
    """Returns the length that a text such as "3 days" or "2 Stunden" names, or None."""
    found = re.fullmatch(r"([0-9]{1,5}(?:\.[0-9]+)?) *([a-z]+)", text.strip().lower())
    if not found or found[2] not in _SECONDS:
        return None
    unit = _SECONDS[found[2]]
    return (Days if unit >= 86400 else timedelta)(seconds=float(found[1]) * unit)


def spell_duration(length: timedelta) -> str:
    """Returns a length as rounded text for a message, such as "90 s" or "2.5 h"."""
    seconds = length.total_seconds()
    for size, unit in ((86400, "days"), (3600, "h"), (60, "min")):
        if seconds >= 2 * size:
            return f"{seconds / size:.3g} {unit}"
    return f"{seconds:.3g} s"


def ambiguity(number: str) -> str | None:
    """Returns a message if German and English readers would take the number differently, as with 1.200."""
    if not re.fullmatch(r"-?[1-9][0-9]{0,2}\.[0-9]{3}", number):
        return None
    return worded(
        "{} can be read in two ways. Write {}, or {}0 for the small number.", number, number.replace(".", ""), number
    )


def retry_after(header: str | None, now: datetime) -> float | None:
    """Returns the seconds that a Retry-After header asks for, or None. It holds seconds or an HTTP date."""
    if header is None:
        return None
    if re.fullmatch(r"\s*[0-9]+(?:\.[0-9]+)?\s*", header):
        return min(float(header), 1e9)
    try:
        moment = parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return None
    return max(0.0, (moment.replace(tzinfo=moment.tzinfo or UTC) - now).total_seconds())
