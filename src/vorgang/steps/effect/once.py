"""The keys by which `once_per` knows that an action was done before. Equal numbers give equal keys."""

from decimal import Decimal
from itertools import product

from vorgang.core.change import hashed_key
from vorgang.core.errors import VorgangError
from vorgang.core.steps import Effect
from vorgang.core.template_filters import Spelling
from vorgang.core.templates import Scope

_MIXED = 3  # up to this many numbers in a value, each is tried in each spelling


def _with_places(number: int | Decimal, least: int) -> str:
    """Spells a number with no zeros at its end, apart from those that it takes to have `least` decimal places."""
    whole, _, fraction = f"{Decimal(number or 0):f}".partition(".")
    return f"{whole}.{fraction.rstrip('0').ljust(least, '0')}".removesuffix(".")


def _value(effect: Effect, scope: Scope, spelling: Spelling | None) -> str:
    assert effect.once_per
    if not (value := " ".join(effect.once_per.text(scope, spelling=spelling).split())):
        raise VorgangError(f"{effect.file}:{effect.once_per.line}  once_per is empty for this event.")
    return value


def _keys(effect: Effect, value: str) -> list[str]:
    """There is a key for each name of the step and one for its event, so that either can be renamed."""
    owners = [*(("step", name) for name in effect.names), *(("writes", name) for name in effect.writes)]
    return [hashed_key("once", *owner, value) for owner in owners]


def keys(effect: Effect, scope: Scope) -> list[str]:
    """Returns the keys that the action holds."""
    return _keys(effect, _value(effect, scope, lambda number: _with_places(number, 0)))


def older_keys(effect: Effect, scope: Scope) -> list[str]:
    """Returns the other keys that the same action may have in a store of format 3 or older.

    Those kept a number as it was spelled. A key is a hash, so the likely spellings are tried.
    """
    numbers: list[int | Decimal] = []

    def spelled(places: tuple[int, ...]) -> str:
        left = iter(places)
        return _value(effect, scope, lambda number: _with_places(number, next(left, 0)))

    def counted(number: int | Decimal) -> str:
        numbers.append(number)
        return _with_places(number, 0)

    plain = _value(effect, scope, counted)
    mixed = len(numbers) <= _MIXED
    choices = product(range(4), repeat=len(numbers)) if mixed else ((places,) * len(numbers) for places in range(4))
    values = {_value(effect, scope, None), *map(spelled, choices)} - {plain}
    return [key for value in sorted(values) for key in _keys(effect, value)]
