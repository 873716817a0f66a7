"""What the bench's calls would have cost at other rates."""

import re
from collections.abc import Sequence
from decimal import Decimal

from vorgang.core.errors import Problem, VorgangError, shorten, suggest
from vorgang.core.exact_json import Data
from vorgang.core.ledger import Usage, cost_of
from vorgang.core.settings import Price, Settings

_RATE = re.compile(r"\s*(input|output|per_hour)\s*=\s*([0-9]{1,9}(?:\.[0-9]{1,9})?)\s*")


def read(given: str, settings: Settings) -> Price:
    """A model's name, or rates such as input=0.15,output=0.60."""

    def refuse(cause: str) -> VorgangError:
        return VorgangError(Problem(cause, "--price"))

    if given in settings.models:
        if price := settings.models[given].price:
            return price
        raise refuse(f'The model "{given}" has no price in vorgang.yaml.')
    if "=" not in given:
        raise refuse(f'vorgang.yaml has no model "{shorten(given, 60)}".{suggest(given, settings.models)}')
    parts = [_RATE.fullmatch(part) for part in given.split(",")]
    rates = {part[1]: Decimal(part[2]) for part in parts if part}
    if len(rates) < len(parts) or ("input" in rates) != ("output" in rates):
        raise refuse("Write rates as input=0.15,output=0.60 (per million tokens), or as per_hour=0.10.")
    return Price(**rates)


def per(cost: Decimal | None, cases: int) -> Decimal | None:
    return None if cost is None or not cases else round(cost / cases, 9)


def repriced(price: Price, results: Sequence[Data]) -> Data:
    """With no discount for cached tokens: what one model's cache held, another provider's need not."""

    def total(key: str) -> int:
        return sum(result[key] for result in results)

    cost = cost_of(price, Usage(total("input_tokens"), total("output_tokens")), total("model_seconds"))
    return {
        "cost": cost,
        "cost_per_case": per(cost, len(results)),
        "cost_per_right_case": per(cost, total("right")),
        "unpriced_calls": total("estimated_calls") if price.input or price.output else 0,
    }
