"""Reads vorgang.yaml."""

import os
import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from io import StringIO
from typing import Any
from zoneinfo import ZoneInfo, available_timezones

from vorgang.connections.settings import connection
from vorgang.core.errors import suggest
from vorgang.core.settings import Limits, ModelSettings, Settings
from vorgang.formats import yaml
from vorgang.formats.yaml import Node, Readers
from vorgang.process.model_settings import model
from vorgang.process.web_settings import web
from vorgang.steps.header import STEP_LIMITS

FILE = "vorgang.yaml"
_VARIABLE = re.compile(r"\$\{(\w+)\}")

_LIMITS: Readers = {
    **STEP_LIMITS,
    "events_per_case": Node.integer,
    "model_calls_per_day": lambda node: node.integer(0),
    "cost_per_day": lambda node: node.number(0),
}


def read(
    text: str, dotenv: str, *, reading_only: bool = False, calls_model: Callable[[str], bool] | None = None
) -> Settings:
    """With `reading_only`, just what it takes to look into the store: that must work without anybody's keys."""
    readers: dict[str, Callable[[Node], Any]] = {
        "store": _store,
        "language": lambda node: node.choice("de", "en"),
        "timezone": _timezone,
        "models": lambda node: {"default": ModelSettings()} | {name: model(n) for name, n in node.pairs().items()},
        "connections": lambda node: {name: connection(n) for name, n in node.pairs().items()},
        "limits": lambda node: Limits(**node.read(_LIMITS)),
        "roles": Node.names,
        "lease": Node.duration,
        "keep_trajectories": Node.duration,
        "web": lambda node: web(node, _expand(nodes["roles"], variables).names() if "roles" in nodes else ()),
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
    def keyless(model: Node) -> Node:
        given = model.pairs()
        keys = given.keys() & {"api_key", "bearer_token"}
        return replace(
            model, content=given | {key: replace(given[key], content="key-of-another-machine") for key in keys}
        )

    entries = models.pairs().items()
    return replace(models, content={name: model if calls_model(name) else keyless(model) for name, model in entries})


def _expand(node: Node, variables: Mapping[str, str | None]) -> Node:
    if isinstance(node.content, dict):
        return replace(node, content={key: _expand(value, variables) for key, value in node.content.items()})
    if isinstance(node.content, list):
        return replace(node, content=[_expand(entry, variables) for entry in node.content])
    values = {name: variables.get(name) for name in _VARIABLE.findall(node.content)}
    for name, value in values.items():
        if not value:
            raise node.error(f"${{{name}}} is not set. Set it in the environment, or in a file .env beside {FILE}.")
    if not values:
        return node
    return replace(
        node, content=_VARIABLE.sub(lambda found: values[found[1]] or "", node.content), bare=False, variable=True
    )


def _store(node: Node) -> str:
    if "://" in node.text() and not node.text().startswith(("postgresql://", "postgres://")):
        raise node.error('"store" must be the path of a SQLite file, or begin with postgresql://.')
    return node.text()


def _timezone(node: Node) -> ZoneInfo:
    try:
        return ZoneInfo(node.text())
    except (KeyError, ValueError, OSError):
        raise node.error(f'"{node.text()}" is not a time zone.{suggest(node.text(), available_timezones())}') from None
