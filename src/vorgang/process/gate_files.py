"""Reads the headers of reviewers, people and timers."""

from datetime import timedelta
from typing import Any

from vorgang.core import reviews
from vorgang.core.exact_json import Json
from vorgang.core.steps import Person, Reviewer, Step, Timer
from vorgang.formats.yaml import Node
from vorgang.process import agent_files, headers
from vorgang.process.headers import Types

REVIEWER_KEYS = ("releases", "holds", "model", "examples")
PERSON_KEYS = ("role", "writes", "due", "takes_over")
TIMER_KEYS = ("wait", "until", "unless", "writes")


def _shape(schema: Json) -> Json:
    if isinstance(schema, dict):
        return {k: _shape(v) for k, v in schema.items() if not (k == "description" and isinstance(v, str))}
    return schema


def reviewer(keys: dict[str, Node], types: Types, shared: dict[str, Any]) -> Step:
    if not shared["body"]:
        raise keys["kind"].error("A reviewer needs instructions. Write them below the header.")
    if stray := keys.get("with") or keys.get("joins") or keys.get("outcomes"):
        raise stray.error(f'A reviewer passes one draft on unchanged or holds it, so it cannot have "{stray.key}".')
    releases, holds = (types[headers.one_written(keys[key], types)] for key in ("releases", "holds"))
    if releases.name in (holds.name, *shared["listens"]):
        raise keys["releases"].error("The released type must differ from the draft's type and from the held one.")
    for name in shared["listens"]:
        if _shape(types[name].schema) != _shape(releases.schema):
            raise keys["releases"].error(f'The draft is copied unchanged, so "{releases.name}" needs "like: {name}".')
    for ground in reviews.GROUNDS:
        for findings in ([], ["x" * 1100] * 20):
            told = {key: value for key, value in (("grund", ground), ("befunde", findings)) if key in holds.fields}
            if holds.errors(told):
                raise keys["holds"].error(
                    f'The engine fills "{holds.name}" with grund ({", ".join(reviews.GROUNDS)}) and befunde '
                    f"(list of text), and with nothing else. {holds.errors(told)[0]}"
                )
    entries = keys["examples"].entries() if "examples" in keys else []
    return Reviewer(
        **shared,
        writes=(releases.name, holds.name),
        model=keys["model"].name() if "model" in keys else "default",
        examples=tuple(agent_files.example(entry, {reviews.VERDICT.name: reviews.VERDICT}, types) for entry in entries),
    )


def person(keys: dict[str, Node], types: Types, shared: dict[str, Any]) -> Step:
    writes = headers.written(keys["writes"], types)
    headers.refuse_strangers(keys.get("with"), [types[name] for name in writes])
    gives_back: tuple[str, ...] = ()
    if "takes_over" in keys:
        if not isinstance(keys["takes_over"].content, dict):
            raise keys["takes_over"].must_be("{until: TYPE}, with the event that gives the case back")
        until = keys["takes_over"].keyed(["until"], ["until"])["until"]
        gives_back = headers.heard(until, types)
        if not any(name in writes or types[name].outside for name in gives_back):
            raise until.error('Nobody could give the case back. Add that type to "writes".')
    role, due = keys["role"].name() if "role" in keys else None, keys["due"].duration() if "due" in keys else None
    return Person(**shared, writes=writes, role=role, due=due, gives_back=gives_back)


def timer(keys: dict[str, Node], types: Types, shared: dict[str, Any]) -> Step:
    if ("wait" in keys) == ("until" in keys):
        raise keys["kind"].error('A timer needs either "wait" (a length of time) or "until" (a date).')
    kind = types[headers.one_written(keys["writes"], types)]
    headers.refuse_strangers(keys.get("with"), [kind])
    headers.refuse_misfit(shared["fills"], kind, keys.get("with", keys["writes"]), whole=True)
    until = headers.template(keys["until"]) if "until" in keys else None
    if until and until.literal and not until.source[:4].isdigit():
        raise keys["until"].must_be('a date such as 2026-03-24, or a template such as "{{ event.frist }}"')
    return Timer(
        **shared,
        writes=(kind.name,),
        wait=keys["wait"].duration() if "wait" in keys else timedelta(0),
        until=until,
        unless=headers.heard(keys["unless"], types) if "unless" in keys else (),
    )
