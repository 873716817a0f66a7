"""The header of an agent: how it is read, checked and shown."""

from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from typing import Any

from vorgang.core.errors import Problem, suggest
from vorgang.core.event_types import EventType
from vorgang.core.i18n import Message, worded
from vorgang.core.settings import Settings
from vorgang.core.steps import Agent, Example, Lookup, Mode, Process, Step, Tool
from vorgang.core.templates import Template
from vorgang.formats.keys import Key
from vorgang.formats.yaml import Node
from vorgang.steps import header
from vorgang.steps.agent import supervision_header
from vorgang.steps.display import Description, Starter, TypeNames, condition_text
from vorgang.steps.header import Types

_MODE = dict.fromkeys(("name", "if_down", "writes", "notice", "model", "with"), Key("other"))
KEYS = {
    "writes": header.RESULTS,
    "reads": Key("reads", Message("Sees only"), hint=Message("If nothing is ticked, it sees the whole case.")),
    "examples": header.EXAMPLES,
    "model": header.MODEL,
    "tools": Key("other", Message("Tools")),
    "constants": Key("lines", Message("May state freely"), hint=Message("One on each line.")),
    "accept": Key("condition", Message("Counts only if")),
    "degraded": Key("other", Message("Degraded mode"), keys=_MODE),
    "supervision": supervision_header.KEY,
}
STARTER = Starter("writes: {all}", Message("Say here what the agent is to do, as you would tell a new colleague."))


def read(keys: dict[str, Node], types: Types, shared: dict[str, Any]) -> Step:
    if not shared["body"]:
        raise keys["writes"].error(worded("An agent needs instructions. Write them below the header."))
    entries = keys["tools"].entries() if "tools" in keys else []
    tools = [_tool(entry) for entry in entries if entry.content != "read_case"]
    if len({(tool.via, tool.name) for tool in tools}) < len(tools):
        raise keys["tools"].error(worded("A tool is listed twice."))
    writes = header.written(keys["writes"], types)
    event_types = [types[name] for name in writes]
    header.refuse_strangers(keys.get("with"), event_types)
    asked = {event_type.name: event_type.without(shared["fills"]) for event_type in event_types}
    plain = Agent(**shared, writes=writes, model=keys["model"].name() if "model" in keys else "default")
    if "with" in keys:
        for event_type in event_types:
            header.refuse_misfit(plain.fills_for(event_type), event_type, keys["with"], whole=False)
    return replace(
        plain,
        tools=tuple(tools),
        reads=_reads(keys["reads"], types) if "reads" in keys else None,
        constants=tuple(_constant(entry) for entry in keys["constants"].entries()) if "constants" in keys else (),
        examples=tuple(example(entry, asked, types) for entry in keys["examples"].entries())
        if "examples" in keys
        else (),
        accept=_accept(keys["accept"], writes) if "accept" in keys else {},
        degraded=_mode(keys["degraded"], plain, types) if "degraded" in keys else None,
        supervision=supervision_header.read(keys["supervision"], plain, event_types) if "supervision" in keys else None,
    )


def _tool(node: Node) -> Tool:
    keys = node.keyed(("tool", "pin"), ["tool"]) if isinstance(node.content, dict) else {"tool": node}
    via, dot, name = keys["tool"].name().partition(".")
    if not (via and dot and name):
        raise keys["tool"].must_be(worded("read_case, or CONNECTION.TOOL"))
    return Tool(via=via, name=name, pin=header.fills(keys.get("pin")), line=node.line)


def _reads(node: Node, types: Types) -> dict[str, tuple[str, ...] | None]:
    """Event types, each alone or with the only fields that are shown of it."""
    reads: dict[str, tuple[str, ...] | None] = {}
    for entry in node.entries():
        if isinstance(entry.content, str):
            reads[header.heard(entry, types)[0]] = None
            continue
        for name, fields in entry.pairs().items():
            event_type = types[header.known(name, fields, types)]
            header.refuse_strangers(replace(fields, content=dict.fromkeys(fields.names(), fields)), [event_type])
            reads[name] = fields.names()
    if not reads:
        raise node.error(worded('"reads" names no event type.'))
    return reads


def _accept(node: Node, writes: tuple[str, ...]) -> dict[str, Template]:
    nodes = node.keyed(writes) if isinstance(node.content, dict) else dict.fromkeys(writes, node)
    return {name: condition for name, entry in nodes.items() if (condition := header.condition(entry))}


def _mode(node: Node, plain: Agent, types: Types) -> Mode:
    keys = node.keyed(_MODE, ("name", "if_down"))
    writes = header.written(keys["writes"], types) if "writes" in keys else plain.writes
    if more := next((name for name in writes if name not in plain.writes), None):
        raise keys["writes"].error(
            worded('A degraded mode may write fewer types, not more. The agent does not write "{}".', more)
        )
    mode = Mode(
        name=keys["name"].name(),
        if_down=keys["if_down"].names(),
        writes=writes,
        names_its_types="writes" in keys,
        notice=keys["notice"].text().strip() if "notice" in keys else None,
        model=keys["model"].name() if "model" in keys else None,
        fills=header.fills(keys.get("with")),
    )
    own_down = plain.model in mode.if_down
    if not own_down and (stray := keys.get("model") or keys.get("with")):
        raise stray.error(worded('"{}" is for when the model is down. Add "{}" to if_down.', stray.key, plain.model))
    if mode.model and ("with" in keys or mode.model == plain.model):
        raise keys["model"].error(worded('Give either another model, or "with" to write the event with no model.'))
    if own_down and not mode.model:
        if len(writes) != 1:
            raise node.error(
                worded('With no model, the mode needs exactly one type under "writes". Or name another "model".')
            )
        event_type = types[writes[0]]
        header.refuse_strangers(keys.get("with"), [event_type])
        header.refuse_misfit({**plain.fills_for(event_type), **mode.fills}, event_type, node, whole=True)
    return mode


def _constant(node: Node) -> Decimal | str:
    text = node.text()
    value = node.json()
    return Decimal(value) if type(value) in (int, Decimal) else text


def example(node: Node, asked: dict[str, EventType], types: Types) -> Example:
    """Reads one example. Its answer must fit one of the `asked` types."""
    keys = node.keyed(("given", "writes", "with"), ("given",) if len(asked) == 1 else ("given", "writes"))
    name = keys["writes"].name() if "writes" in keys else next(iter(asked))
    if name not in asked:
        raise keys["writes"].error(worded('This agent does not write "{}".{}', name, suggest(name, asked)))
    event_type = asked[name]
    data = header.data_for(keys["with"], event_type.schema) if "with" in keys and keys["with"].pairs() else {}
    data = {
        key: value
        for key, value in data.items()
        if key in event_type.fields or key not in types.get(name, event_type).fields
    }
    if errors := event_type.errors(data):
        raise node.error(worded("This example would teach a wrong answer. {}", errors[0]))
    if isinstance(keys["given"].content, str):
        return Example(given=keys["given"].text().strip(), writes=name, data=data, line=node.line)
    events = [(heard, value) for entry in keys["given"].entries() for heard, value in entry.pairs().items()]
    for heard, value in events:
        header.known(heard, value, types)
    given = tuple((heard, header.data_for(value, types[heard].schema) or {}) for heard, value in events)
    return Example(given=given, writes=name, data=data, line=node.line)


def _untaught(agent: Agent, process: Process) -> Iterator[Problem]:
    """Warns of a field that every example leaves out, as after it was added: the model would learn to do the same."""
    for name in agent.writes:
        examples = [example for example in agent.examples if example.writes == name]
        for field in process.types[name].without(agent.fills).fields if examples else ():
            if not any(field in example.data for example in examples):
                cause = worded(
                    'No example has a value for "{}", so the model learns to leave it empty. Add one.', field
                )
                yield Problem(cause, agent.file, agent.lines["examples"], warning=True)


def check(agent: Agent, process: Process, settings: Settings) -> Iterator[Problem]:
    """Yields what is wrong with its models and its degraded mode, and warns of a final event with no `accept`."""
    yield from header.check_model(agent, agent.model, "model", settings)
    if (mode := agent.degraded) and mode.model:
        yield from header.check_model(agent, mode.model, "degraded", settings)
    yield from _untaught(agent, process)
    known = [agent.model, *settings.connections]
    for name in mode.if_down if mode else ():
        if name not in known:
            message = worded('"{}" is neither a connection nor the model of this agent.{}', name, suggest(name, known))
            yield Problem(message, agent.file, agent.lines["degraded"])
        elif name not in (agent.model, *(tool.via for tool in agent.tools)) and not any(
            isinstance(step, Lookup) and step.otherwise and step.call.via in (name, None)
            for step in process.steps.values()
        ):
            message = worded(
                'No lookup with "otherwise" reads "{}", so the agent would never learn that it is down.', name
            )
            yield Problem(message, agent.file, agent.lines["degraded"], warning=True)
    if mode and not mode.names_its_types and len(agent.writes) > 1:
        message = worded('This degraded mode has no "writes", so the agent may write all its types with data missing.')
        yield Problem(
            worded("{} List those that are safe.", message), agent.file, agent.lines["degraded"], warning=True
        )
    for name in agent.writes:
        if process.types[name].final and name not in agent.accept and not agent.supervision:
            message = worded(
                '"{}" closes the case on the model\'s word alone. Say under "accept" what must hold.', name
            )
            yield Problem(message, agent.file, agent.lines["writes"], warning=True)


def describe(agent: Agent) -> Description:
    facts = {
        Message("Model"): agent.model,
        Message("Reads only"): TypeNames(agent.reads or ()),
        Message("May state freely"): agent.constants,
        Message("Counts only if"): [f"{name}: {condition_text(check)}" for name, check in agent.accept.items()],
    }
    promise = agent.supervision
    remarks = [Message("supervised: {} %").of(f"{promise.accuracy * 100:g}")] if promise else []
    return Description(facts=facts, remarks=remarks)
