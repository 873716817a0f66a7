"""Gives a step, an event type or a field another name in all files. `formerly` ties what is stored to the new name."""

import re
from collections.abc import Callable, Iterator

from vorgang.core import assets
from vorgang.core.event_types import FORMERLY
from vorgang.core.i18n import Message
from vorgang.core.steps import Document, Process, Step
from vorgang.editor import conditions, files
from vorgang.editor.reshaping import Reshaped, free_file, refused, require_unused, type_names_used
from vorgang.editor.sources import Pairs, Sources, listed, unlisted, with_key
from vorgang.formats.yaml_edit import Value
from vorgang.process.folder import examples_of

Reword = Callable[[str], str]
# Below these keys, a text that equals a type's name is no mention of that type.
_DATA = ("name", "formerly", "role", "overdue", "model", "via", "with", "call", "parts", "undo", "verify", "fields")
_BENCH = Message("The bench's cases, and other systems that use the old name, have to be changed by an engineer.")


def note_former(keys: Pairs, old: str) -> None:
    keys["formerly"] = unlisted(list(dict.fromkeys([*listed(keys.get("formerly")), old])))


def long_form(field: Value) -> Pairs:
    return field if isinstance(field, dict) else {"choices" if isinstance(field, list) else "type": field}


def rename_step(sources: Sources, process: Process, old: str, new: str) -> Reshaped:
    step, done = process.steps[old], Reshaped(sources)
    require_unused(new, (name for other in process.steps.values() if other is not step for name in other.names))
    header = sources.value(step.file)
    entries = [("name", new), *(pair for pair in header.items() if pair[0] != "name")]
    if "name" not in header:
        header.clear()
    header.update(entries)
    note_former(header, old)
    sources.home = assets.folder_of(step.file)
    if step.file.removeprefix(sources.home) == files.file_for(old) != files.file_for(new):
        sources.move(step.file, free_file(sources, new))
    done.say(Message("{} is called {} from now on."), old, new)
    done.say(Message("Cases that wait there go on, and what it has done or learnt stays its own."))
    return done


def _replaced(value: Value, reword: Reword, name: Reword, *, is_data: bool = False) -> Value:
    """Returns the value with `reword` applied to each text, and `name` to each that may be a type's name."""
    if isinstance(value, dict):
        return {
            key if is_data else name(key): _replaced(
                entry, reword, name, is_data=is_data or key in _DATA or name(key) != key
            )
            for key, entry in value.items()
        }
    if isinstance(value, list):
        return [_replaced(entry, reword, name, is_data=is_data) for entry in value]
    if value is None or (new := reword(value) if is_data else name(reword(value))) == value:
        return value
    return new


def _in_all_of(sources: Sources, process: Process, step: Step, reword: Reword, name: Reword = str) -> None:
    header = sources.value(step.file)
    header.update(_replaced(header, reword, name))
    if isinstance(step, Document):
        sources.bodies[step.file] = reword(sources.bodies[step.file])
    if (own := examples_of(step.file, process.files[step.file])) and isinstance(sources.value(own), list):
        sources.value(own)[:] = _replaced(sources.value(own), str, name)


def _naming(name: str) -> str:
    """A pattern for a name in quotes."""
    return rf"""(?:'{re.escape(name)}'|"{re.escape(name)}")"""


def rename_type(sources: Sources, process: Process, old: str, new: str) -> Reshaped:
    done, own = Reshaped(sources), process.types[old].formerly
    require_unused(new, (name for name in type_names_used(process) if name not in own))
    mention = re.compile(rf"\b(case\[|(?:first|all|has|count|caused_by)\()\s*{_naming(old)}|\bcase\.{re.escape(old)}\b")

    def reword(text: str) -> str:
        return mention.sub(lambda found: (found[1] or "case[") + conditions.quoted(new) + "]" * (not found[1]), text)

    for step in process.steps.values():
        _in_all_of(sources, process, step, reword, lambda text: new if text == old else text)
    note_former(sources.definition(old), old)
    with_key(sources.types, old, new)
    for keys in (keys for keys in sources.types.values() if keys and keys.get("like") == old):
        keys["like"] = new
    done.say(Message("“{}” is called “{}” from now on."), old, new)
    done.say(Message("Cases under way go on, and the steps find their earlier events under the new name."))
    done.say(_BENCH)
    return done


def _sharing(sources: Sources, process: Process, name: str, field: str) -> set[str]:
    """Returns the types in which the field must have the same name, since one line of a file is about them all."""
    groups = [{one, sources.owner(one)} for one in process.declared]
    for step in process.steps.values():
        uses = {use for template, _ in step.templates() for use in template.uses}
        groups += [set(step.hears)] * (("event", field) in uses)
        groups += [set(step.writes)] * (field in step.fills or ("answer", field) in uses)
        groups += [set(process.declared)] * (("files", field) in uses)
    groups += [{*step.hears, step.writes[0]} for step in process.released.values()]
    found = {name}
    while (
        more := {one for group in groups if group & found for one in group if field in process.type(one).fields} - found
    ):
        found |= more
    return found


def _records(step: Step, keys: Pairs, types: set[str]) -> Iterator[Value]:
    """Yields the dictionaries in a header, a rule or an example whose keys are fields of these types."""
    if types.intersection(listed(keys.get("writes") or keys.get("opens")) or step.writes):
        yield keys.get("with")
    for given in (one for one in listed(keys.get("given")) if isinstance(one, dict)):
        yield from (data for name, data in given.items() if name in types)


def _in_header(step: Step, header: Pairs, examples: Value, types: set[str], old: str, new: str) -> None:
    blocks = (*listed(header.get("rules")), *listed(examples), header.get("degraded"))
    records = [one for keys in blocks if isinstance(keys, dict) for one in _records(step, keys, types)]
    if types.intersection((*step.writes, *step.opens)):
        records.append(header.get("with"))
        finds = header["supervision"].get("finds", {}) if isinstance(header.get("supervision"), dict) else {}
        for key in [key for key in finds if key.partition(".")[0] == old]:
            with_key(finds, key, new + key.removeprefix(old))
    for record in (record for record in records if isinstance(record, dict)):
        with_key(record, old, new)
    for entry in (entry for entry in listed(header.get("reads")) if isinstance(entry, dict)):
        for name in types & entry.keys():
            renamed = [new if field == old else field for field in listed(entry[name])]
            entry[name] = renamed if isinstance(entry[name], list) else renamed[0]


def _rewording(step: Step, types: set[str], old: str, new: str) -> Reword:
    owners = [rf"(?:case\[|first\()\s*{_naming(name)}\s*[\])]|case\.{re.escape(name)}" for name in types]
    owners += ["event"] * bool(types & set(step.hears)) + ["answer"] * bool(types & set(step.unless or step.writes))
    member = re.compile(rf"\b({'|'.join(owners)})(?:\.{re.escape(old)}\b|\[{_naming(old)}\])")
    over_all = re.compile("|".join(rf"\ball\(\s*{_naming(name)}" for name in types))
    asked = re.compile(rf"((?:attribute\s*=|\b(?:sum|selectattr|rejectattr)\()\s*){_naming(old)}")

    def reword(text: str) -> str:
        text = member.sub(lambda found: found[1] + conditions.member(new), text)
        text = re.sub(rf"\bfiles\(\s*{_naming(old)}", lambda _: f"files({conditions.quoted(new)}", text)
        if not over_all.search(text):
            return text
        for looped in re.findall(rf"\bfor\s+(\w+)\s+in\s+(?:{over_all.pattern})", text):
            text = re.sub(rf"(?<=\b{looped})\.{re.escape(old)}\b", lambda _: conditions.member(new), text)
        return asked.sub(lambda found: found[1] + conditions.quoted(new), text)

    return reword


def rename_field(sources: Sources, process: Process, name: str, old: str, new: str) -> Reshaped:
    done, types = Reshaped(sources), _sharing(sources, process, name, old)
    for owner in sorted({sources.owner(one) for one in types}):
        if old not in (fields := sources.definition(owner).get("fields") or {}):
            raise refused(Message("“{}” is described by a JSON Schema, which only its text can change."), owner)
        others = {key: one for key, one in process.types[owner].fields.items() if key != old}
        require_unused(new, [*others, *(former for one in others.values() for former in one.get(FORMERLY, ()))])
        fields[old] = long_form(fields[old])
        note_former(fields[old], old)
        with_key(fields, old, new)
    for step in process.steps.values():
        header, own = sources.value(step.file), examples_of(step.file, process.files[step.file])
        _in_header(step, header, sources.value(own) if own else header.get("examples"), types, old, new)
        _in_all_of(sources, process, step, _rewording(step, types, old, new))
        if step.uses_model and types & {*step.writes, *step.hears} and re.search(rf"\b{re.escape(old)}\b", step.body):
            done.say(Message("The instruction of {} has the old name. It is left as it is."), step.name)
    renamed = [Message("In “{}”, “{}” is called “{}” from now on.").of(one, old, new) for one in sorted(types)]
    done.told[:0] = [*renamed, Message("The steps find the values of earlier events under the new name."), _BENCH]
    return done


def keep_names(sources: Sources, before: Process, after: Process) -> None:
    """Adds `formerly` to files that go back to an earlier name, since cases have run under the later one meanwhile."""

    def inherit(keys: Pairs, names: tuple[str, ...]) -> None:
        keys["formerly"] = unlisted(list(dict.fromkeys(names)))

    for step in (step for step in before.steps.values() if step.name not in after.steps):
        for back in (after.steps[name] for name in step.formerly if name in after.steps):
            inherit(sources.value(back.file), step.names)
    for one in before.declared.values():
        for name in (name for name in (one.name, *one.formerly) if name in after.declared):
            if name != one.name and one.name not in after.declared:
                inherit(sources.definition(name), (*one.formerly, one.name))
            fields = (sources.types[name] or {}).get("fields") or {}
            for field, schema in (
                (key, own) for key, own in one.fields.items() if key not in fields and own is not True
            ):
                for back in (former for former in schema.get(FORMERLY, ()) if former in fields):
                    fields[back] = long_form(fields[back])
                    inherit(fields[back], (*schema[FORMERLY], field))
