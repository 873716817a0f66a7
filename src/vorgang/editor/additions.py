"""Adds a field or a choice to an event type, and lets the agents see it that are meant to."""

from collections.abc import Collection
from dataclasses import dataclass

from vorgang.core.event_types import FORMERLY
from vorgang.core.i18n import Message
from vorgang.core.steps import Agent, Process, Step
from vorgang.editor import conditions
from vorgang.editor.reshaping import Reshaped, refused, require_unused
from vorgang.editor.sources import Pairs, Sources, listed
from vorgang.formats.yaml_edit import Value


@dataclass(frozen=True, kw_only=True)
class NewField:
    type: str  # the event's
    name: str
    keys: Pairs  # as in events.yaml, in the long form
    seen_by: Collection[str] = ()  # agents
    filled_by: Collection[str] = ()  # agents that are to note it in their own events too


def sees_all_of(agent: Agent, name: str) -> bool:
    return agent.reads is None or agent.reads.get(name, ()) is None


def _show(header: Pairs, name: str, field: str) -> None:
    entries = listed(header["reads"])
    if own := next((entry for entry in entries if isinstance(entry, dict) and name in entry), None):
        own[name] = [*listed(own[name]), field]
    elif isinstance(header["reads"], dict):
        header["reads"][name] = field
    else:
        header["reads"] = [*entries, {name: field}]


def _declare(sources: Sources, process: Process, name: str, field: str, keys: Pairs) -> None:
    known = process.types[name].fields
    require_unused(
        field, [*known, *(old for one in known.values() if one is not True for old in one.get(FORMERLY, ()))]
    )
    definition = sources.definition(sources.owner(name))
    if "schema" in definition:
        raise refused(Message("“{}” is described by a JSON Schema, which only its text can change."), name)
    definition["fields"] = (definition.get("fields") or {}) | {field: keys["type"] if keys.keys() == {"type"} else keys}


def add_field(sources: Sources, process: Process, wanted: NewField) -> Reshaped:
    done, name = Reshaped(sources), wanted.name
    _declare(sources, process, wanted.type, name, wanted.keys)
    done.say(Message("“{}” gets the field “{}”."), wanted.type, name)
    if process.types[wanted.type].public:
        done.say(Message("The public form asks for it."))
    for step in process.steps.values():
        if wanted.type in step.writes:
            _tell_of_writer(done, step)
        elif not isinstance(step, Agent):
            continue
        elif sees_all_of(step, wanted.type) or step.name in (*wanted.seen_by, *wanted.filled_by):
            if not sees_all_of(step, wanted.type):
                _show(sources.value(step.file), wanted.type, name)
            done.say(Message("{} sees it."), step.name)
        elif wanted.type in (*step.hears, *(step.reads or ())):
            done.say(Message("{} does not see it."), step.name)
        for own in step.writes if step.name in wanted.filled_by else ():
            _declare(sources, process, own, name, optional(wanted.keys))
            done.say(Message("{} notes it in “{}”."), step.name, own)
    return done


def optional(keys: Pairs) -> Pairs:
    if "type" not in keys:
        return keys | {"optional": "true"}
    return keys | {"type": f"optional {keys['type'].removeprefix('optional ')}"}


def _tell_of_writer(done: Reshaped, step: Step) -> None:
    if isinstance(step, Agent):
        done.say(Message("{} is asked for it. Say in its instruction and its examples what belongs there."), step.name)
        done.leads_to = step.file
    elif step.by_person:
        done.say(Message("The task {} asks for it."), step.name)
    else:
        done.say(Message("{} leaves it empty, until you say there what it is to fill in."), step.name)


def choices_in(field: Value) -> Value:
    """Returns the list or the dictionary that holds a field's choices, or None if it has none."""
    choices = field.get("choices") if isinstance(field, dict) else field
    return choices if isinstance(choices, list | dict) else None


def add_choice(sources: Sources, process: Process, name: str, field: str, choice: str, words: str) -> Reshaped:
    """Adds it to this field, and to each of the same name and choices, which would not take the value otherwise."""
    done = Reshaped(sources)
    fields = {one: ((sources.types[one] or {}).get("fields") or {}) for one in process.declared}
    before = list(choices_in(fields[sources.owner(name)][field]))
    require_unused(choice, before)
    alike = [one for one, own in fields.items() if list(choices_in(own.get(field)) or ()) == before]
    for one in alike:
        keys = fields[one][field] if isinstance(fields[one][field], dict) else {"choices": fields[one][field]}
        choices = keys["choices"]
        if words and isinstance(choices, list):
            choices = dict.fromkeys(choices)
        keys["choices"] = [*choices, choice] if isinstance(choices, list) else choices | {choice: words or None}
        fields[one][field] = keys["choices"] if isinstance(fields[one][field], list) and not words else keys
        done.say(Message("“{}” of “{}” can also be “{}”."), field, one, choice)
    for step in process.steps.values():
        if isinstance(step, Agent) and any(sources.owner(one) in alike for one in step.writes):
            done.say(Message("{} may choose it. Say in its instruction when, and give it an example."), step.name)
            done.leads_to = step.file
        tested = (conditions.read(template.source) for template, _ in step.templates())
        if any(row.subject[-1] == field and row.value is not None for one in tested if one for row in one.rows):
            done.say(Message("{} decides by this field, and does not know the new choice yet."), step.name)
    return done
