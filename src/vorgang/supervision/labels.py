"""What a verdict covers, what the learner may read and answer, and when evidence no longer fits an agent."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from vorgang.core import renames
from vorgang.core.change import Verdict, hashed_key
from vorgang.core.event import holds_file
from vorgang.core.event_types import EventType, is_prose, main_type
from vorgang.core.exact_json import Data, Json, dumps
from vorgang.core.ledger import fingerprint
from vorgang.core.redaction import Redactor
from vorgang.core.settings import Settings
from vorgang.core.steps import Agent, Process, Step

TYPE = ""  # the label that holds an answer's type
MAX_WORDS = 5000  # characters of a question that the learner reads
Question = Sequence[tuple[str, Data]]


def is_free_text(event_type: EventType, *path: str | int) -> bool:
    """Whether the field holds nothing but prose, at any depth."""
    schema = event_type.schema_at(*path)
    if len(path) < 6 and main_type(schema) == "array":
        return is_free_text(event_type, *path, 0)
    if len(path) < 6 and schema.get("properties"):
        return all(is_free_text(event_type, *path, name) for name in schema["properties"])
    return is_prose(schema) and "const" not in schema


def choices_of(schema: Data) -> list[Json]:
    """Returns the values of a choice or a boolean, and none for any other field."""
    return [value for value in schema.get("enum", ()) if value is not None] or (
        [True, False] if main_type(schema) == "boolean" else []
    )


def judged(step: Step, event_type: EventType) -> list[str]:
    """Returns the fields that a verdict covers: all that the model fills, free text apart."""
    return [name for name in event_type.fields if name not in step.fills and not is_free_text(event_type, name)]


def picked(step: Step, event_type: EventType) -> list[str]:
    """Returns the judged fields that are choices or booleans."""
    return [name for name in judged(step, event_type) if choices_of(event_type.schema_at(name))]


def learnt(step: Step, event_type: EventType) -> list[str]:
    return [name for name in picked(step, event_type) if not event_type.schema_at(name).get("x-sensitive")]


def learner_fills_all(step: Step, event_type: EventType) -> bool:
    return not event_type.open and event_type.fields.keys() <= {*step.fills, *learnt(step, event_type)}


def labels_of(step: Step, event_type: EventType, data: Data) -> Data:
    """Returns the type and the judged fields of an answer, such that two answers that mean the same are equal."""

    def plain(value: Json, *path: str | int) -> Json:
        if holds_file(value):
            return value["sha256"]
        if isinstance(value, dict):
            kept = (key for key in value if value[key] is not None and not is_free_text(event_type, *path, key))
            return {key: plain(value[key], *path, key) for key in sorted(kept)}
        if isinstance(value, list):
            return sorted((plain(entry, *path, 0) for entry in value), key=dumps) or None
        if isinstance(value, str) and event_type.schema_at(*path).get("format") in ("iban", "email"):
            return value.replace(" ", "").upper() if "@" not in value else value.lower()
        return value

    return {TYPE: event_type.name, **{name: plain(data.get(name), name) for name in judged(step, event_type)}}


def renamed(verdict: Verdict, process: Process) -> Verdict:
    """Returns a stored verdict with its types and fields named as they are now."""
    names = renames.names_in(process, process)

    def own(answer: Data) -> Data:
        return names.data(answer[TYPE], answer) | {TYPE: names.type(answer[TYPE])} if TYPE in answer else answer

    question = [(names.type(name), names.data(name, data)) for name, data in verdict.question]
    return replace(verdict, question=question, truth=own(verdict.truth), said=verdict.said and own(verdict.said))


def without_sensitive(question: Question, process: Process) -> list[tuple[str, Data]]:
    """Returns the events without their sensitive fields, and without those values wherever else they stand."""
    leaves = (leaf for name, data in question for leaf in process.type(name).leaves(data))
    values = [str(leaf.value) for leaf in leaves if leaf.schema.get("x-sensitive") and not isinstance(leaf.value, bool)]
    if not process.sensitive:
        return list(question)
    redactor = Redactor(values, process.sensitive)
    return [
        (name, {key: redactor.apply(value, 10**7) for key, value in data.items() if key not in process.sensitive})
        for name, data in question
    ]


def words_of(question: Question, process: Process) -> str:
    """Returns what the learner reads: the prose, and each choice as one word. The latest event comes first."""
    words = []
    for name, data in reversed(without_sensitive(question, process)):
        for leaf in process.type(name).leaves(data):
            if choices_of(leaf.schema):
                words.append(f"{leaf.path}_{leaf.value}".replace(" ", "_"))
            elif isinstance(leaf.value, str) and is_prose(leaf.schema):
                words.append(leaf.value)
    return "\n".join(words)[:MAX_WORDS]


def _hashed(facts: Iterable[object]) -> str:
    return hashed_key(*map(repr, facts))[:12]


def shape_of(agent: Agent, process: Process) -> str:
    """Returns a hash of what the agent reads and may answer. Under another, no earlier verdict proves anything."""
    if (key := (shape_of, agent.name)) not in process.prepared:
        types = [process.types[name] for name in sorted(agent.writes)]
        fields = [
            (one.name, name, main_type(one.schema_at(name)), sorted(map(dumps, choices_of(one.schema_at(name)))))
            for one in types
            for name in sorted(judged(agent, one))
        ]
        process.prepared[key] = _hashed([sorted(agent.writes), fields, sorted(agent.hears), agent.reads])
    return str(process.prepared[key])


def setup_of(agent: Agent, process: Process, settings: Settings) -> str:
    """Returns a hash of how the model is asked. What it has said under another proves nothing about it."""
    if (key := (setup_of, agent.name)) not in process.prepared:
        examples = [replace(example, line=0) for example in agent.examples]
        types = [(process.types[name].schema, process.types[name].description) for name in agent.writes]
        accept = {name: check.source for name, check in agent.accept.items()}
        pins = [(tool.via, tool.name, sorted(tool.pin)) for tool in agent.tools]
        process.prepared[key] = _hashed([agent.body, examples, pins, agent.constants, accept, types])
    model = agent.model in settings.models and fingerprint(settings, agent.model, agent.limits(settings.limits))
    return _hashed([process.prepared[key], shape_of(agent, process), model])
