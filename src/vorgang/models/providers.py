"""How the providers differ: their defaults, the schemas that they take, and the images that they take."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from math import inf
from typing import Any
from urllib.parse import SplitResult, urlsplit

_BOUNDS = ("minimum", "maximum", "minItems", "maxItems")
_MB = 1_000_000


@dataclass(frozen=True, kw_only=True)
class Subset:
    """The part of JSON Schema that a provider takes. The default is a server that makes a grammar of it."""

    keeps: tuple[str, ...] = (*_BOUNDS, "format")
    shown: bool = False  # the model reads the schema, and is not just held to it
    recursion: bool = False
    root_union: bool = True
    vague: bool = True  # it takes an open object, or a value of any type
    type_lists: bool = True  # "type": ["string", "null"]
    beside_tools: bool = False  # a grammar leaves the model no way to call a tool
    properties: float = inf
    depth: float = inf
    enum_values: float = inf
    long_enum: float = inf  # characters in one enum of over 250 values
    characters: float = inf
    optional: float = inf
    unions: float = inf


@dataclass(frozen=True, kw_only=True)
class ImageLimits:
    """The images that a provider takes in one call. Sizes are in bytes."""

    formats: tuple[str, ...] = ("png", "jpeg", "webp", "gif")
    count: int = 20
    each: int = 20 * _MB
    total: int = 35 * _MB  # base64 adds a third
    edge: float = inf  # pixels
    tokens: int = 16_400  # reserved for each


@dataclass(frozen=True, kw_only=True)
class Provider:
    """A provider's defaults for a model's settings, and what its server takes."""

    base_url: str | None = None
    max_tokens_key: str = "max_tokens"
    context: int | None = None
    concurrency: int = 16
    call_time: timedelta = timedelta(minutes=2)
    output_tokens: int = 16_000  # with room for thinking
    busy: tuple[int, ...] = (429, 529)  # statuses that mean "later"
    bills_cache_writes: bool = False
    probabilities: tuple[str | None, ...] | None = ()  # the efforts at which it gives them. None: at any
    subset: Subset = Subset()
    images: ImageLimits = ImageLimits()


_OPENAI = Subset(
    shown=True,
    recursion=True,
    root_union=False,
    beside_tools=True,
    properties=5000,
    depth=10,
    enum_values=1000,
    long_enum=15_000,
    characters=120_000,
)
# Such a server queues what it has no slot for, and says 503 while it loads a model or its queue is full.
_DESKTOP = Provider(concurrency=1, call_time=timedelta(minutes=10), busy=(429, 503), probabilities=None)

PROVIDERS: Mapping[str, Provider] = {
    "openai": Provider(
        subset=_OPENAI, images=ImageLimits(tokens=12_000), bills_cache_writes=True, probabilities=("none",)
    ),
    "foundry": Provider(images=ImageLimits(count=10, tokens=12_000), bills_cache_writes=True),
    "azure": Provider(
        bills_cache_writes=True,
        probabilities=("none",),
        max_tokens_key="max_completion_tokens",
        subset=replace(_OPENAI, keeps=(), properties=100, depth=5, enum_values=500, long_enum=7500, characters=15_000),
        images=ImageLimits(count=10, tokens=12_000),
    ),
    "anthropic": Provider(
        base_url="https://api.anthropic.com",
        bills_cache_writes=True,
        subset=Subset(
            keeps=("format",),
            shown=True,
            root_union=False,
            vague=False,
            type_lists=False,
            beside_tools=True,
            optional=24,
            unions=16,
        ),
        images=ImageLimits(each=3_750_000, total=22 * _MB, edge=8000, tokens=5000),
    ),
    "ollama": replace(
        _DESKTOP, base_url="http://localhost:11434", context=4096, images=ImageLimits(formats=("png", "jpeg", "webp"))
    ),
    "vllm": Provider(base_url="http://localhost:8000", subset=Subset(recursion=True), probabilities=None),
    "llamacpp": replace(_DESKTOP, base_url="http://localhost:8080", images=ImageLimits(formats=("png", "jpeg", "gif"))),
}


# A setting, its default, and when that applies, given the provider, the model's name and `base_url`.
# Folders rely on these guesses, so they stay. Nothing else infers a fact from an address or a model's name.
_GUESSES: list[tuple[str, object, Callable[[str, str, SplitResult], bool]]] = [
    ("max_tokens_key", "max_completion_tokens", lambda provider, _, url: provider == "openai" and _is_hosted(url)),
    ("context", PROVIDERS["ollama"].context, lambda provider, _, url: provider == "openai" and url.port == 11434),
    ("image_tokens", 50_000, lambda _, model, __: "4o-mini" in model),  # 33 times the tokens of its peers
]


def _is_hosted(url: SplitResult) -> bool:
    return (url.hostname or "").endswith(("api.openai.com", ".azure.com"))


def default_settings(provider: str, model: str, base_url: str, effort: str | None) -> dict[str, Any]:
    """The fields of `ModelSettings` that follow from the provider or are guessed. vorgang.yaml overrides them."""
    row, url = PROVIDERS[provider], urlsplit(base_url)
    usual = {
        key: getattr(row, key)
        for key in ("base_url", "concurrency", "call_time", "max_tokens_key", "context", "output_tokens")
    }
    usual["probabilities"] = row.probabilities is None or effort in row.probabilities
    guessed = {key: value for key, value, applies in _GUESSES if applies(provider, model, url)}
    return usual | {"image_tokens": row.images.tokens} | guessed
