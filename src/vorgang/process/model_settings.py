"""Reads one entry under `models` in vorgang.yaml."""

import re
from dataclasses import replace
from decimal import Decimal
from typing import Any
from urllib.parse import urlsplit

from vorgang.core.settings import ModelSettings, Price
from vorgang.formats.yaml import Node, Readers
from vorgang.models.providers import PROVIDERS

_ANTHROPIC_WRITE = Decimal("1.25")  # times the price of input, for the five-minute cache


def _price(node: Node) -> Price:
    def rate(node: Node) -> Decimal:
        # A price list has three decimals, and means them.
        return replace(node, content=re.sub(r"(?<=\.\d{3})$", "0", node.text())).number(0)

    rates = node.read(dict.fromkeys(("input", "output", "cached_input", "cache_write", "per_hour"), rate))
    if rates.keys() != {"per_hour"} and not rates.keys() >= {"input", "output"}:
        raise node.error("A price needs both input and output (per million tokens), or per_hour.")
    return Price(**rates)


def _provider(node: Node) -> str:
    return "llamacpp" if node.text() == "llama.cpp" else node.choice("local", *PROVIDERS)


_SHARED: Readers = {
    "provider": _provider,
    "model": Node.text,
    "price": _price,
    "narrow": Node.boolean,
    "temperature": lambda node: node.number(0),
}
_SERVED: Readers = {
    "base_url": Node.url,
    "api_key": Node.header_value,
    "context": Node.integer,
    "concurrency": Node.integer,
    "images": Node.boolean,
    "max_tokens_key": lambda node: node.choice("max_tokens", "max_completion_tokens"),
}
_OWN: dict[str, Readers] = {
    "azure": {"bearer_token": Node.header_value, "api_version": Node.text},
    "anthropic": {"bearer_token": Node.header_value, "max_tokens_key": lambda node: node.choice("max_tokens")},
}


def model(node: Node) -> ModelSettings:
    keys = node.pairs()
    name = _provider(keys["provider"]) if "provider" in keys else "local"
    if name == "local":
        if "provider" not in keys and "base_url" in keys:
            raise node.error('A model on a server needs "provider: openai", or the name of another provider.')
        return ModelSettings(**node.read(_SHARED))
    provider = PROVIDERS[name]
    required = ["model"] if provider.base_url else ["base_url", "model"]
    given = node.read({**_SHARED, **_SERVED, **_OWN.get(name, {})}, required)
    if name in _OWN and ("api_key" in given) == ("bearer_token" in given):
        raise node.error(f'"provider: {name}" needs exactly one of api_key and bearer_token.')
    defaults: dict[str, Any] = {
        key: getattr(provider, key) for key in ("base_url", "concurrency", "call_time", "max_tokens_key", "context")
    }
    address = urlsplit(given.get("base_url", ""))
    if name == "azure" and (address.query or re.search("/(?:deployments|anthropic|projects)(?:/|$)", address.path)):
        cause = '"base_url" must be the address of the resource, such as https://NAME.openai.azure.com.'
        raise keys["base_url"].error(f'{cause} The deployment is "model", and Claude needs "provider: anthropic".')
    if name == "openai" and (address.hostname or "").endswith(("api.openai.com", ".azure.com")):
        defaults["max_tokens_key"] = "max_completion_tokens"
    if name == "openai" and address.port == 11434:
        defaults["context"] = PROVIDERS["ollama"].context
    if name == "anthropic" and (price := given.get("price")) and price.cache_write is None:
        given["price"] = replace(price, cache_write=price.input * _ANTHROPIC_WRITE)
    return ModelSettings(**(defaults | given))
