"""What a model call costs, whether the caps leave room for one more, and the fingerprint of its settings."""

import hashlib
from dataclasses import dataclass, fields
from datetime import date, datetime
from decimal import ROUND_CEILING, Decimal
from functools import lru_cache

from vorgang.core.case import Work
from vorgang.core.outcomes import ModelOutcome
from vorgang.core.settings import ANSWER_TOKENS, SMALLER_MODEL, Limits, ModelSettings, Price, Settings

COST_UNIT = Decimal("1e-9")
Cap = tuple[str, str]  # a limit's name, and a sentence about it
_NO_BEARING = ("api_key", "price", "concurrency", "call_time")  # settings that do not change an answer


@dataclass(frozen=True, slots=True)
class Usage:
    input_tokens: int = 0  # the cached ones included
    output_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0  # also part of the input; a stored row keeps only what they cost


@dataclass(frozen=True, kw_only=True, slots=True)
class ModelCall:
    """One row of the ledger. It is written before the call, with the worst case, and corrected after it."""

    id: str
    case: str
    run: str
    step: str
    definition: str
    correlation: str
    model: str
    repair: int  # 0 for a run's first answer
    version: int  # of the case when the call was made
    started: datetime
    day: date  # in the process's time zone
    outcome: ModelOutcome = ModelOutcome.RESERVED
    seconds: float = 0
    usage: Usage = Usage()
    estimated: bool = True  # the provider has not said what was used
    cost: Decimal | None = None  # None: the model has no price
    answered_by: str | None = None  # the model behind the name, as its provider calls it


def was_refused(outcome: str, estimated: bool, input_tokens: int) -> bool:
    """Whether a call was turned away before any work was done on it. Such a call counts towards no cap."""
    known_to_be_free = outcome == ModelOutcome.ERROR and not estimated and not input_tokens
    return known_to_be_free or outcome in (ModelOutcome.UNREACHABLE, ModelOutcome.THROTTLED)


@dataclass(frozen=True, slots=True)
class Reservation:
    """A request to book a call. It is granted only within `limits`, and while `fence` is still leased."""

    call: ModelCall
    fence: Work
    limits: Limits
    since: int  # calls on its input count if they were made at this version of the case or later


@dataclass(frozen=True, slots=True)
class Spent:
    """What has been used so far, of each thing that has a cap."""

    calls_on_input: int
    calls_today: int
    cost_of_case: Decimal
    cost_today: Decimal


def cost_of(price: Price | None, usage: Usage, seconds: float) -> Decimal | None:
    """Returns what the tokens and the time cost, rounded up, or None if the model has no price."""
    if price is None:
        return None
    cached = usage.cached_tokens if price.cached_input is not None else 0
    tokens = (usage.input_tokens - cached) * price.input + usage.output_tokens * price.output
    tokens += cached * (price.cached_input or 0)
    if price.cache_write is not None:
        tokens += usage.cache_write_tokens * (price.cache_write - price.input)
    return (tokens / 1_000_000 + price.per_hour * Decimal(repr(seconds)) / 3600).quantize(COST_UNIT, ROUND_CEILING)


def worst_case(price: Price | None, input_tokens: int, output_tokens: int) -> Usage:
    """Returns the dearest way in which a call could use these tokens."""
    dearer = price is not None and (price.cache_write or 0) > price.input
    return Usage(input_tokens, output_tokens, cache_write_tokens=input_tokens if dearer else 0)


def answer_room(model: ModelSettings, limits: Limits) -> tuple[int, int]:
    """Returns the most tokens, and the most bytes, that an answer may take.

    A call's worst case is reserved, and stays booked if the provider never says what was used. So a default leaves half
    of the case's cap for other calls, and half of the day's when all the model's slots are in use.
    """
    tokens = limits.output_tokens or model.output_tokens
    if not limits.output_tokens and model.price and model.price.output:
        money = min(limits.cost_per_case, limits.cost_per_day / model.concurrency) / 2
        tokens = max(ANSWER_TOKENS, min(tokens, int(money * 1_000_000 / model.price.output)))
    return tokens, limits.answer_bytes or 32 * tokens


def cap_in_the_way(call: ModelCall, spent: Spent, limits: Limits) -> Cap | None:
    """Returns the first cap that this call could break at its worst, or None."""
    for name, made in (("model_calls_per_input", spent.calls_on_input), ("model_calls_per_day", spent.calls_today)):
        if made >= (cap := getattr(limits, name)):
            return name, f"{made} model calls have been made, and {name} is {cap}."
    for name, used in (("cost_per_case", spent.cost_of_case), ("cost_per_day", spent.cost_today)):
        if call.cost and used + call.cost > (cap := getattr(limits, name)):
            return name, f"{used:.4f} is spent, the next call may cost up to {call.cost:.4f}, and {name} is {cap}."
    return None


def fingerprint(settings: Settings, model: str, limits: Limits) -> str:
    """Returns a short hash that tells whether a model would be asked as it was then. Settings are never stored."""
    chosen, output_tokens = settings.models[model], limits.output_tokens or ANSWER_TOKENS
    return _fingerprint(chosen, output_tokens, settings.language, settings.timezone.key, limits.pdf_bytes)


@lru_cache(64)
def _fingerprint(chosen: ModelSettings, output_tokens: int, language: str, zone: str, pdf_bytes: int | None) -> str:
    # Defaults are left out, so that a release which adds a setting keeps the fingerprints of stored runs valid.
    usual = ModelSettings(model=SMALLER_MODEL)
    names = sorted(field.name for field in fields(chosen) if field.repr and field.name not in _NO_BEARING)
    own = [f"{name}={getattr(chosen, name)}" for name in names if getattr(chosen, name) != getattr(usual, name)]
    if pdf_bytes is not None:
        own.append(f"pdf_bytes={pdf_bytes}")
    facts = [*own, str(output_tokens), language, zone]
    return hashlib.sha256("\0".join(facts).encode()).hexdigest()[:8]
