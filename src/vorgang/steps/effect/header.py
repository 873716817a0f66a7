"""The header of an effect: how it is read and shown."""

from dataclasses import replace
from datetime import timedelta
from typing import Any

from vorgang.core import templates
from vorgang.core.i18n import Message, verbatim, worded
from vorgang.core.steps import Approval, Effect, Operation, Part, Step, Verify
from vorgang.core.templates import Template
from vorgang.formats.keys import Key, one_of
from vorgang.formats.yaml import Node
from vorgang.steps import calls, header
from vorgang.steps.display import Description, Starter, TypeNames, condition_text
from vorgang.steps.header import Types

_VERIFY = {"call": calls.CALL, "expect": Key("condition"), "within": Key("period"), "after": Key("period")}
_OPERATION = {
    "call": calls.CALL,
    "repeat": replace(one_of("safe", "keyed", "natural_key", "never"), label=Message("What a second call would do")),
    "exists": Key("line", Message("The answer that means: it exists")),
    "verify": Key("other", Message("Read-back"), keys=_VERIFY),
}
_UNDO = Key("other", Message("How it is undone"), keys=_OPERATION)
_PART = {"name": Key("line"), "when": Key("condition"), **_OPERATION, "undo": _UNDO}
_APPROVAL = {
    "role": Key("role", Message("Who approves"), read=Node.name),
    "when": Key("condition", Message("Needs approval if"), read=header.condition),
    "people": Key("count", Message("How many people"), read=lambda people: people.integer(1, 10)),
    "due": header.DUE,
    "overdue": header.OVERDUE,
}
KEYS = {
    **_OPERATION,
    "undo": _UNDO,
    "parts": Key("listed", Message("Parts"), keys=_PART),
    "once_per": Key("line", Message("Only once for each")),
    "approval": Key("block", Message("Approval"), keys=_APPROVAL, short_for="role"),
    "writes": header.RESULT,
    "reply": Key("type", Message("Replies become")),
}
STARTER = Starter(
    'kind: effect\ncall:\n  to: team@example.org\n  subject: "{{{{ case_id }}}}"\n  text: Text\n'
    "repeat: never\nwrites: {first}",
    Message("Say here what is sent, and to whom."),
)
_REPEATS = worded(
    '"repeat" is missing. Say what a second, identical call would do: safe (no harm), keyed (the target '
    "knows the key), natural_key (the target says that it exists), or never (it would happen twice; right "
    "for mail)."
)


def read(keys: dict[str, Node], types: Types, shared: dict[str, Any]) -> Step:
    event_types = [types[header.one_written(keys["writes"], types)]] if "writes" in keys else []
    header.refuse_strangers(keys.get("with"), event_types)
    for event_type in event_types:
        header.refuse_misfit(shared["fills"], event_type, keys.get("with", keys["writes"]), whole=True)
    if "parts" in keys:
        if stray := next((key for key in (*_OPERATION, "undo") if key in keys), None):
            raise keys[stray].error(worded('With "parts", "{}" belongs inside a part.', stray))
        parts = _parts(keys["parts"])
    else:
        parts = [_part("", None, keys, keys["kind"])]
    once_per = _once_per(keys["once_per"]) if "once_per" in keys else None
    return Effect(
        **shared,
        writes=tuple(event_type.name for event_type in event_types),
        parts=tuple(parts),
        once_per=once_per,
        approval=_approval(keys["approval"]) if "approval" in keys else None,
        reply=_reply(keys["reply"], parts, types) if "reply" in keys else None,
    )


def _reply(node: Node, parts: list[Part], types: Types) -> str:
    if not any(part.do.call.form == "mail" for part in parts):
        raise node.error(worded('"reply" is the type of the replies to a mail, and this step sends none.'))
    return header.from_outside(node, types).name


def _approval(node: Node) -> Approval:
    if isinstance(node.content, dict):
        header.refuse_overdue_without_due(node.pairs())
        return Approval(**node.read(_APPROVAL))
    if node.name().lower() in ("false", "no", "nein", "none", "off"):
        raise node.error(
            worded('Leave "approval" out if none is wanted. For an MCP tool, only the operator can waive it.')
        )
    return Approval(role=None if node.name().lower() in ("true", "yes", "ja") else node.name())


def _once_per(node: Node) -> Template:
    compiled = templates.template("{{ case_id }}" if node.text() == "case" else node.text(), node.file, node.line)
    if compiled.literal or not compiled.uses:
        raise node.must_be(worded('"case", or a template such as "{{ event.rechnung }}"'))
    return compiled


def _parts(node: Node) -> list[Part]:
    parts: dict[str, Part] = {}
    for entry in node.entries():
        keys = entry.keyed(_PART, ["name"])
        name = keys["name"].name()
        if name in parts:
            raise keys["name"].error(worded('Line {} has a part "{}" already.', parts[name].line, name))
        parts[name] = _part(name, header.condition(keys.get("when")), keys, entry)
    if not parts:
        raise node.error(worded('"parts" is empty.'))
    return list(parts.values())


def _part(name: str, when: Template | None, keys: dict[str, Node], place: Node) -> Part:
    do = _operation(keys, place)
    undo = None
    if "undo" in keys and keys["undo"].content != "none":
        if isinstance(keys["undo"].content, str):
            raise keys["undo"].must_be(worded('"none", or a block with call and repeat'))
        undo = _operation(keys["undo"].keyed(_OPERATION), keys["undo"])
    return Part(name=name, when=when, do=do, undo=undo, line=place.line)


def _operation(keys: dict[str, Node], place: Node) -> Operation:
    if "call" not in keys:
        raise place.error(worded('"call" is missing.'))
    call = calls.read(keys["call"])
    if "repeat" not in keys:
        raise keys["call"].error(_REPEATS)
    repeat = _OPERATION["repeat"](keys["repeat"])
    if repeat == "natural_key" and "exists" not in keys:
        raise keys["repeat"].error(worded('natural_key needs "exists": the answer that means "I have that already".'))
    if repeat != "natural_key" and "exists" in keys:
        raise keys["exists"].error(worded('"exists" belongs to "repeat: natural_key", and this call is {}.', repeat))
    if call.form == "mail" and repeat in ("keyed", "natural_key"):
        raise keys["repeat"].error(
            worded("A mail server delivers a mail again whatever its id, so it cannot be {}. Use never.", repeat)
        )
    verify = _verify(keys["verify"]) if "verify" in keys else None
    exists = header.condition(keys.get("exists"))
    return Operation(call=call, repeat=repeat, exists=exists, verify=verify, line=keys["repeat"].line)


def _verify(node: Node) -> Verify:
    keys = node.keyed(_VERIFY, ("call", "expect"))
    expect = header.condition(keys["expect"])
    if not expect or not any(root in ("result", "verified") for root, *_ in expect.uses):
        raise keys["expect"].error(
            worded('"expect" does not look at "result", so it could not tell whether the effect happened.')
        )
    return Verify(
        call=calls.read(keys["call"], reading=True),
        expect=expect,
        within=keys["within"].duration() if "within" in keys else timedelta(seconds=30),
        after=keys["after"].duration() if "after" in keys else timedelta(0),
    )


def describe(effect: Effect) -> Description:
    mails = [call.fields for call in effect.calls if call.form == "mail"]
    facts = {
        Message("Needs approval if"): condition_text(effect.approval.when if effect.approval else None),
        Message("Replies become"): TypeNames([effect.reply]) if effect.reply else None,
        Message("Mail to"): [mail["to"] for mail in mails],
        Message("Subject"): [mail["subject"] for mail in mails],
        verbatim("Text"): [mail["text"] for mail in mails],
    }
    read_back = all(part.do.verify for part in effect.parts)
    return Description(facts=facts, remarks=[Message("is read back")] if read_back else [])
