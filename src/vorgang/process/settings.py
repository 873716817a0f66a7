"""Reads vorgang.yaml into `Settings`, with its variables filled in from the environment and .env."""

import base64
import ipaddress
import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from io import StringIO
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, available_timezones

from vorgang.core.errors import Problem, suggest
from vorgang.core.i18n import worded
from vorgang.core.roles import BUILT_IN
from vorgang.core.settings import (
    Connection,
    Digest,
    Limits,
    ModelSettings,
    Price,
    ProxySignIn,
    Settings,
    Webhook,
    WebSettings,
)
from vorgang.formats import yaml
from vorgang.formats.keys import Key, one_of
from vorgang.formats.login_keys import OAUTH
from vorgang.formats.yaml import Node, Readers
from vorgang.models.providers import PROVIDERS, default_settings

FILE = "vorgang.yaml"
_VARIABLE = re.compile(r"\$\{(\w+)(?::-([^{}]*))?\}")
_CACHE_WRITE = Decimal("1.25")  # times the price of input, at the providers that report writes to their cache
_EFFORTS = ("none", "minimal", "low", "medium", "high", "xhigh", "max")
STEP_LIMITS: Readers = {
    "repairs": lambda node: node.integer(0, 10),
    "output_tokens": Node.integer,
    "input_bytes": Node.integer,
    "pdf_bytes": lambda node: node.integer(0),
    "answer_bytes": Node.integer,
    "call_time": Node.duration,
    "model_calls_per_input": lambda node: node.integer(0),
    "tool_rounds": lambda node: node.integer(0, 20),
    "tool_result_bytes": lambda node: node.integer(1, 500_000),
    "patience": Node.duration,
    "cost_per_case": lambda node: node.number(0),
}
_LIMITS: Readers = {
    **STEP_LIMITS,
    "events_per_case": Node.integer,
    "linked_cases": lambda node: node.integer(0, 10_000),
    "model_calls_per_day": lambda node: node.integer(0),
    "cost_per_day": lambda node: node.number(0),
}


def read(
    text: str, dotenv: str, *, reading_only: bool = False, calls_model: Callable[[str], bool] | None = None
) -> Settings:
    """Reads the texts of vorgang.yaml and .env.

    `reading_only` reads just what it takes to look into the store, which must work without anybody's keys.
    A model that `calls_model` denies needs no key on this machine.
    """
    nodes: dict[str, Node]
    readers: Readers = {
        **KEYS,
        "web": lambda node: _web(node, _expand(nodes["roles"], variables).names() if "roles" in nodes else ()),
    }
    variables: dict[str, str | None] = dict(os.environ)
    if dotenv:
        from dotenv import dotenv_values

        variables = dotenv_values(stream=StringIO(dotenv), interpolate=False) | variables
    nodes = yaml.parse(text, FILE).keyed(readers)
    if calls_model and "models" in nodes:
        nodes["models"] = _without_keys(nodes["models"], calls_model)
    wanted = [key for key in nodes if not reading_only or key in ("store", "language", "timezone")]
    return Settings(**{key: readers[key](_expand(nodes[key], variables)) for key in wanted})


def _without_keys(models: Node, calls_model: Callable[[str], bool]) -> Node:
    """Puts a placeholder for the key of each model that this machine does not call."""

    def keyless(model: Node) -> Node:
        given = model.pairs()
        keys = given.keys() & {"api_key", "bearer_token", "client_secret"}
        if "oauth" in given:
            given = given | {"oauth": keyless(given["oauth"])}
        return replace(
            model, content=given | {key: replace(given[key], content="key-of-another-machine") for key in keys}
        )

    entries = models.pairs().items()
    return replace(models, content={name: model if calls_model(name) else keyless(model) for name, model in entries})


def _expand(node: Node, variables: Mapping[str, str | None]) -> Node:
    """Replaces each ${NAME} and ${NAME:-default} in a node and below it. An empty one with no default is an error."""
    if isinstance(node.content, dict):
        return replace(node, content={key: _expand(value, variables) for key, value in node.content.items()})
    if isinstance(node.content, list):
        return replace(node, content=[_expand(entry, variables) for entry in node.content])
    named = list(_VARIABLE.finditer(node.content))
    for name, default in (found.groups() for found in named):
        if not variables.get(name) and default is None:
            raise node.error(
                worded("${{{}}} is not set. Set it in the environment, or in a file .env beside {}.", name, FILE)
            )
    if not named:
        return node
    content = _VARIABLE.sub(lambda found: variables.get(found[1]) or found[2], node.content)
    return replace(node, content=content, bare=False, variable=any(variables.get(found[1]) for found in named))


def unknown_variables(text: str) -> Iterator[Problem]:
    """Warns of each ${...} in a shell's form that we do not know. It stays in the value as it stands."""
    for number, line in enumerate(text.splitlines(), 1):
        if not line.lstrip().startswith("#") and "${" in _VARIABLE.sub("", line.partition(" #")[0]):
            cause = worded("Only ${NAME} and ${NAME:-default} are filled in. This ${...} is taken as it stands.")
            yield Problem(cause, FILE, number, warning=True)


def _connections(node: Node) -> dict[str, Connection]:
    from vorgang.connections import read_connection  # late: `vorgang log` must not wait for the schema validator

    return {name: read_connection(entry) for name, entry in node.pairs().items()}


def _store(node: Node) -> str:
    if "://" in node.text() and not node.text().startswith(("postgresql://", "postgres://")):
        raise node.error(worded('"store" must be the path of a SQLite file, or begin with postgresql://.'))
    return node.text()


def _timezone(node: Node) -> ZoneInfo:
    try:
        return ZoneInfo(node.text())
    except (KeyError, ValueError, OSError):
        raise node.error(
            worded('"{}" is not a time zone.{}', node.text(), suggest(node.text(), available_timezones()))
        ) from None


def _holidays(node: Node) -> str:
    import holidays  # late: only a process that names a calendar waits for it

    country, _, region = node.name().partition("-")
    try:
        regions = holidays.country_holidays(country.upper()).subdivisions
    except (NotImplementedError, TypeError):
        raise node.must_be(worded("the code of a country, such as DE, or of a region, such as DE-BY")) from None
    known = {one.casefold(): one for one in regions}
    if region and region.casefold() not in known:
        raise node.error(worded('{} has no region "{}".{}', country, region, suggest(region, regions)))
    return f"{country.upper()}-{known[region.casefold()]}" if region else country.upper()


def _secret(node: Node) -> str:
    """Reads a secret, which must come from a variable. No message about it may quote the value."""
    if not node.variable:
        raise node.error(worded('A secret must come from the environment or from .env. Write "${NAME}".'))
    return node.header_value()


def _signing_secret(node: Node) -> str:
    encoded = _secret(node).removeprefix("whsec_").rstrip("=")
    encoded += "=" * (-len(encoded) % 4)
    try:
        if len(base64.b64decode(encoded, validate=True)) >= 24:
            return encoded
    except ValueError:
        pass
    raise node.error(
        worded('The secret must be "whsec_" and at least 24 bytes in base64. Try: openssl rand -base64 32')
    )


def _proxy_secret(node: Node) -> str:
    if len(secret := _secret(node)) < 32:
        raise node.error(worded("The secret must have at least 32 characters. Try: openssl rand -hex 32"))
    return secret


def _matching(node: Node, pattern: str, what: str) -> str:
    if not re.fullmatch(pattern, node.text(), re.ASCII):
        raise node.must_be(what)
    return node.text()


def _header(node: Node) -> str:
    return _matching(node, r"[\w-]+", worded("the name of a header"))


def _host(node: Node) -> str:
    return _matching(
        node, r"[\w-]+(\.[\w-]+)*", worded("a name such as vorgang.example.org, with no scheme or port")
    ).lower()


def _network(node: Node) -> str:
    try:
        return str(ipaddress.ip_network(node.text()))
    except ValueError:
        raise node.must_be(worded("an address such as 127.0.0.1, or a network such as 10.0.0.0/24")) from None


_WEBHOOK: Readers = {
    "secret": lambda node: tuple(map(_signing_secret, node.entries())),
    "types": Node.names,
    "tolerance": Node.duration,
}


def _webhook(name: str, node: Node) -> Webhook:
    if not re.fullmatch(r"[\w-]+", name, re.ASCII):
        raise node.error(
            worded("A webhook's name is part of its address, so it may have only a to z, digits, - and _.")
        )
    given = node.read(_WEBHOOK, ("secret", "types"))
    return Webhook(secrets=given.pop("secret"), line=node.line, **given)


def _roles(node: Node, declared: Sequence[str]) -> tuple[str, ...]:
    # Any other name would count as a department's role, so a misspelt "viewer" could decide.
    known = [*BUILT_IN, *declared]
    for role in node.names():
        if role not in known:
            raise node.error(
                worded('There is no role "{}".{} List your own under "roles".', role, suggest(role, known))
            )
    return node.names()


_SIGN_IN: Readers = {
    "secret": lambda node: tuple(map(_proxy_secret, node.entries())),
    "groups": Node.pairs,
    "user_header": _header,
    "groups_header": _header,
}


def _sign_in(node: Node, declared: Sequence[str]) -> ProxySignIn:
    given = node.read(_SIGN_IN, ("secret", "groups"))
    given["groups"] = {group: _roles(roles, declared) for group, roles in given["groups"].items()}
    return ProxySignIn(secrets=given.pop("secret"), **given)


def _addresses(node: Node) -> tuple[str, ...]:
    from vorgang.core.event_types import is_email  # late, as for the connections

    if not node.names() or not all(map(is_email, node.names())):
        raise node.must_be(worded("an e-mail address, or a list of them in brackets"))
    return node.names()


_DIGEST: Readers = {
    "to": _addresses,
    "role": Node.name,
    "user": Node.name,
    "every": Node.duration,
    "via": Node.name,
}


def _digest(node: Node) -> Digest:
    given = node.read(_DIGEST, ("to",))
    if ("role" in given) == ("user" in given):
        raise node.error(worded('An entry under "notify" needs exactly one of role and user.'))
    return Digest(**given, line=node.line)


_WEB: Readers = {
    "url": lambda node: _matching(
        node, r"https?://[\w.:\[\]-]+/?", worded("such as https://vorgang.example.org")
    ).rstrip("/"),
    "hosts": lambda node: tuple(map(_host, node.entries())),
    "proxies": lambda node: tuple(map(_network, node.entries())),
    "forms_per_hour": Node.integer,
    "sign_in": Key("block", keys=_SIGN_IN),
    "webhooks": Key(
        "named", keys=_WEBHOOK, read=lambda node: {name: _webhook(name, one) for name, one in node.pairs().items()}
    ),
}


def _web(node: Node, roles: Sequence[str]) -> WebSettings:
    readers = {**_WEB, "sign_in": lambda node: _sign_in(node, roles)}
    return WebSettings(**node.read(readers))


def _price(node: Node) -> Price:
    def rate(node: Node) -> Decimal:
        # A price list has three decimals, and means them.
        return replace(node, content=re.sub(r"(?<=\.\d{3})$", "0", node.text())).number(0)

    rates = node.read(dict.fromkeys(("input", "output", "cached_input", "cache_write", "per_hour"), rate))
    if rates.keys() != {"per_hour"} and not rates.keys() >= {"input", "output"}:
        raise node.error(worded("A price needs both input and output (per million tokens), or per_hour."))
    return Price(**rates)


def _provider(node: Node) -> str:
    return "llamacpp" if node.text() == "llama.cpp" else node.choice("local", *PROVIDERS)


_ANY_MODEL: Readers = {
    "provider": _provider,
    "model": Node.text,
    "price": _price,
    "narrow": Node.boolean,
    "temperature": lambda node: node.number(0),
    "context": Node.integer,
}
_SERVED_MODEL: Readers = {
    "base_url": Node.url,
    "api_key": Node.header_value,
    "oauth": OAUTH,
    "api": one_of("chat", "responses"),
    "effort": one_of(*_EFFORTS),
    "probabilities": Node.boolean,
    "concurrency": Node.integer,
    "images": Node.boolean,
    "max_tokens_key": lambda node: node.choice("max_tokens", "max_completion_tokens"),
}
_BY_PROVIDER: dict[str, Readers] = {
    "azure": {"bearer_token": Node.header_value, "api_version": Node.text},
    "anthropic": {
        "bearer_token": Node.header_value,
        "max_tokens_key": lambda node: node.choice("max_tokens"),
        "effort": lambda node: node.choice(*_EFFORTS[2:]),
    },
    "foundry": {"bearer_token": Node.header_value, "agent": Node.text},
}
_NOT_OF_PROVIDER = {
    "anthropic": ("api", "probabilities"),
    # An agent in Foundry has its own model and settings.
    "foundry": ("model", "api_key", "api", "effort", "probabilities", "temperature", "max_tokens_key"),
}


def _models(node: Node) -> dict[str, ModelSettings]:
    return {"default": ModelSettings()} | {name: _model(entry) for name, entry in node.pairs().items()}


def _model(node: Node) -> ModelSettings:
    keys = node.pairs()
    name = _provider(keys["provider"]) if "provider" in keys else "local"
    if name == "local":
        if "provider" not in keys and "base_url" in keys:
            raise node.error(worded('A model on a server needs "provider: openai", or the name of another provider.'))
        return ModelSettings(**node.read(_ANY_MODEL), is_named="model" in keys)
    readers = {**_ANY_MODEL, **_SERVED_MODEL, **_BY_PROVIDER.get(name, {})}
    readers = {key: reader for key, reader in readers.items() if key not in _NOT_OF_PROVIDER.get(name, ())}
    required = ["agent"] if name == "foundry" else ["model"]
    given = node.read(readers, required if PROVIDERS[name].base_url else ["base_url", *required])
    if name == "foundry":
        if not re.search("/api/projects/[^/]+$", urlsplit(given["base_url"]).path):
            example = "https://NAME.services.ai.azure.com/api/projects/PROJECT"
            raise keys["base_url"].error(worded('"base_url" must be the address of the project, such as {}.', example))
        given |= {"model": given.pop("agent"), "api": "responses"}
    if given.get("api") == "responses" and (stray := keys.get("api_version") or keys.get("max_tokens_key")):
        raise stray.error(worded('"{}" is for chat completions. Take it out, or "api: responses".', stray.key))
    logins = [key for key in ("api_key", "bearer_token", "oauth") if key in readers]
    if (count := len(given.keys() & logins)) > 1 or (name in _BY_PROVIDER and not count):
        raise node.error(worded('"provider: {}" needs exactly one of {}.', name, ", ".join(logins)))
    address = urlsplit(given.get("base_url", ""))
    if name == "azure" and (address.query or re.search("/(?:deployments|anthropic|projects)(?:/|$)", address.path)):
        cause = worded('"base_url" must be the address of the resource, such as https://NAME.openai.azure.com.')
        raise keys["base_url"].error(
            worded('{} The deployment is "model", and Claude needs "provider: anthropic".', cause)
        )
    if PROVIDERS[name].bills_cache_writes and (price := given.get("price")) and price.cache_write is None:
        given["price"] = replace(price, cache_write=price.input * _CACHE_WRITE)
    defaults = default_settings(name, given["model"], given.get("base_url", ""), given.get("effort"))
    return ModelSettings(**(defaults | given))


_EVERY_MODEL = {key: read for own in (*_BY_PROVIDER.values(), _SERVED_MODEL, _ANY_MODEL) for key, read in own.items()}
KEYS: Readers = {
    "store": _store,
    "language": one_of("de", "en"),
    "timezone": _timezone,
    "currency": lambda node: _matching(node, "[A-Z]{3}", worded("the code of a currency, such as EUR")),
    "holidays": _holidays,
    "notify": Key("listed", keys=_DIGEST, read=lambda node: tuple(map(_digest, node.entries()))),
    "models": Key("named", keys=_EVERY_MODEL, read=_models),
    "connections": _connections,
    "limits": Key("block", keys=_LIMITS, read=lambda node: Limits(**node.read(_LIMITS))),
    "roles": Node.names,
    "include": Node.names,  # the folder reads it too, since it says which files there are
    "lease": Node.duration,
    "keep_trajectories": Node.duration,
    "web": Key("block", keys=_WEB),
}
