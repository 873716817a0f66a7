"""The filters and tests that templates may use, and how each treats a value that is null, missing or unusable."""

import re
from collections.abc import Callable, Mapping
from datetime import date, datetime, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal
from functools import wraps
from typing import Any

import jinja2
from jinja2.runtime import Context

from vorgang.core import exact_json, periods
from vorgang.core.keyword_match import mentioning
from vorgang.core.quantities import ambiguity

SETTINGS = "the settings"  # their key in a scope. With a space, so that no template can name them
TEXTS = "the texts"  # likewise: what the case's files say, by their hash
SPELLING = "the spelling"  # likewise: a function that turns a number into text, if they are not to stay as they are
Spelling = Callable[[int | Decimal], str]
# Left out: those that are random, make HTML, reach attributes, or can blow a text up.
_KEPT = """abs capitalize count first last length list lower map max min reject rejectattr reverse select
    selectattr sort sum title trim truncate unique upper urlencode wordcount"""
ROUNDING = {"common": ROUND_HALF_UP, "ceil": ROUND_CEILING, "floor": ROUND_FLOOR}


class Empty(ValueError):
    """A value is needed, and there is none."""


class Unusable(jinja2.StrictUndefined):
    """Stands where there was a value that we do not have.

    It is not missing, so no `default` or test may pass over it.
    """

    __slots__ = ()


def usable(value: Any) -> Any:
    """Returns the value, or raises the error of one that is `Unusable`."""
    return value._fail_with_undefined_error() if type(value) is Unusable else value


def defined(value: Any) -> Any:
    """Returns the value with lazy lists made real. Raises if anything in it is undefined."""
    if isinstance(value, jinja2.Undefined):
        value._fail_with_undefined_error()
    if isinstance(value, Mapping):
        return {key: defined(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple) or hasattr(value, "__next__"):
        return [defined(entry) for entry in value]
    return value


def text(value: object, spelling: Spelling | None = None) -> str:
    """Returns a value as `{{ }}` writes it. Raises Empty for null."""
    if type(value) is jinja2.Undefined:  # `x if condition` with no else
        return ""
    value = defined(value)
    if value is None:
        raise Empty('an empty value cannot be written into a text. Give a fallback: | default("...")')
    if isinstance(value, list):
        return ", ".join(text(entry, spelling) for entry in value)
    if spelling and isinstance(value, int | Decimal) and not isinstance(value, bool):
        return spelling(value)
    return value if isinstance(value, str) else exact_json.dumps(exact_json.plain(value), spaced=True)


@jinja2.pass_context
def _string(context: Context, value: object) -> str:
    return text(value, context.get(SPELLING))


@jinja2.pass_context
def _join(context: Context, entries: Any, between: str = "") -> str:
    return between.join(_string(context, entry) for entry in entries)


def _replace(value: object, old: object, new: object, count: int | None = None) -> str:
    return text(value).replace(text(old), text(new), -1 if count is None else count)


def _number(value: object) -> Decimal:
    if isinstance(value, bool) or not isinstance(value, int | Decimal | str):
        raise ValueError(f"{text(value)} is not a number")
    if isinstance(value, str) and ambiguity(value.strip()):
        raise ValueError(f'the text "{value}" can be read as two different numbers')
    try:
        # `plain` refuses NaN, and "1e999999999", which `int` would spell out.
        number: Decimal = exact_json.plain(Decimal(value))
    except ArithmeticError:
        raise ValueError(f'"{value}" is not a number') from None
    return number


def _round(value: object, precision: int = 0, method: str = "common") -> Decimal:
    rounded = _number(value).quantize(Decimal(1).scaleb(-precision), ROUNDING[method])
    return rounded if rounded else abs(rounded)  # there is no "minus nought"


def _default(value: object, fallback: object = "", boolean: bool = False) -> object:
    absent = usable(value) is None or isinstance(value, jinja2.Undefined)
    return fallback if absent or (boolean and not value) else value


@jinja2.pass_context
def _money(context: Context, value: object, currency: str | None = None) -> str:
    from babel.numbers import format_currency, format_decimal, get_currency_precision

    language = context[SETTINGS].language
    if currency:
        return format_currency(_round(value, get_currency_precision(currency)), currency, locale=language)
    return format_decimal(_round(value, 2), "#,##0.00", locale=language)


@jinja2.pass_context
def _date(context: Context, value: str, style: str = "medium") -> str:
    from babel import Locale
    from babel.dates import format_date

    settings = context[SETTINGS]
    day = date.fromisoformat(value[:10])
    if len(value) > 10 and (moment := datetime.fromisoformat(value)).tzinfo:
        day = settings.day_of(moment)
    if style in ("medium", "long", "full"):  # these would print the year 26 as if it were short for 2026
        style = re.sub("y+", "yyyy", Locale(settings.language).date_formats[style].pattern)
    return format_date(day, style, locale=settings.language)


def period_of(words: object) -> tuple[timedelta, int]:
    """Returns the period that `plus` is given, and its sign. Raises ValueError if it is none."""
    spelled = text(words).strip()
    if (length := periods.parse_period(spelled.removeprefix("-"))) is None:
        raise ValueError(periods.WERKTAGE if "werktag" in spelled.lower() else f'"{spelled}" is not {periods.EXPECTED}')
    return length, -1 if spelled.startswith("-") else 1


@jinja2.pass_context
def _plus(context: Context, value: object, period: object) -> str:
    settings, (length, sign) = context[SETTINGS], period_of(period)
    try:
        moment = datetime.fromisoformat(given := text(value))
    except ValueError:
        raise ValueError(f'"plus" needs a date or a time, and has "{text(value)}"') from None
    if len(given) > len("2026-03-24"):
        moment = moment.replace(tzinfo=moment.tzinfo or settings.timezone)
        return periods.after(moment, length, settings, sign).astimezone(settings.timezone).isoformat()
    if length.seconds or length.microseconds:
        raise ValueError("only whole days can be added to a date")
    return periods.day_after(moment.date(), length, settings, sign).isoformat()


@jinja2.pass_context
def _invoice(context: Context, file: object) -> dict[str, Any] | None:
    """The e-invoice in a file, or None. A credit note's amounts are negative, and what is in doubt is left out."""
    if not (isinstance(file, Mapping) and "sha256" in file and TEXTS in context):
        raise ValueError('"invoice" needs one file of the case, and is not for an intake')
    if not (found := (note := context[TEXTS].get(file["sha256"], {})).get("invoice")):
        return None
    sign = -1 if found["kind"] == "credit_note" and not (found["total"] or found["due"]).startswith("-") else 1

    def exact(values: dict[str, Any], *amounts: str) -> dict[str, Any]:
        return values | {key: values[key] and Decimal(values[key]) * sign + 0 for key in amounts}

    lines = [
        exact(one, "amount") | {"quantity": one["quantity"] and Decimal(one["quantity"])} for one in found["lines"]
    ]
    in_doubt = dict.fromkeys(("total", "due", "iban") if "conflict" in note else ())
    return (
        exact(found, "net", "tax", "total", "prepaid", "due") | {"lines": lines, "conflict": bool(in_doubt)} | in_doubt
    )


@jinja2.pass_context
def _is_paper(context: Context, file: object) -> bool:
    """Whether a file has text, read or not. All have but a picture that shows no paper."""
    if not (isinstance(file, Mapping) and "sha256" in file and TEXTS in context):
        raise ValueError('"paper" needs one file of the case, and is not for an intake')
    return file["sha256"] in context[TEXTS] or not file["type"].startswith("image/")


def _find(text: str, shape: str) -> str | None:
    """The first piece of the text that has the shape, in which # is a digit. It is given in the shape's spelling."""
    signs = ("([0-9])" if sign == "#" else r"[-– ]?" if sign in "- " else re.escape(sign) for sign in shape)
    if not (found := re.search(rf"(?<!\w){''.join(signs)}(?!\w)", text, re.I)):
        return None
    digits = iter(found.groups())
    return "".join(next(digits) if sign == "#" else sign for sign in shape)


def _needing_a_value(name: str, apply: Callable[..., Any]) -> Callable[..., Any]:
    position = 1 if hasattr(apply, "jinja_pass_arg") else 0

    @wraps(apply)
    def checked(*arguments: Any, **options: Any) -> Any:
        if arguments[position] is None:  # Jinja would go on with the word "None"
            raise Empty(f'"{name}" was given an empty value. Give a fallback first: | default(...)')
        if isinstance(arguments[position], jinja2.StrictUndefined):
            arguments[position]._fail_with_undefined_error()
        return apply(*arguments, **options)

    return checked


def _taking_missing_for_null(name: str, test: Callable[..., Any]) -> Callable[..., Any]:
    """Returns a test that fails on a missing value or else answers as for null. Jinja's would say "it is not none"."""

    @wraps(test)
    def checked(*arguments: Any, **options: Any) -> Any:
        answer = test(*map(usable, arguments), **options)
        if name in ("defined", "undefined") or not any(isinstance(one, jinja2.Undefined) for one in arguments):
            return answer
        return test(*(None if isinstance(one, jinja2.Undefined) else one for one in arguments), **options)

    return checked


def install(environment: jinja2.Environment) -> None:
    """Replaces Jinja's filters and tests with ours. All filters but `default` and `tojson` refuse null."""
    own: dict[str, Callable[..., Any]] = {
        "string": _string,
        "join": _join,
        "replace": _replace,
        "float": _number,
        "int": lambda value: int(_number(value)),
        "round": _round,
        "money": _money,
        "date": _date,
        "plus": _plus,
        "find": _find,
        "invoice": _invoice,
    }
    strict = {name: environment.filters[name] for name in _KEPT.split()} | own
    environment.filters = {name: _needing_a_value(name, apply) for name, apply in strict.items()}
    environment.filters |= {"default": _default, "tojson": lambda value: exact_json.dumps(defined(value))}
    tests: dict[str, Any] = {**environment.tests, "mentioning": mentioning, "paper": _is_paper}
    environment.tests = {name: _taking_missing_for_null(name, test) for name, test in tests.items()}
