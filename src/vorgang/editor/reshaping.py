"""Changes to a process's course that span several files: putting a step in, and taking one out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from vorgang.core import assets
from vorgang.core.i18n import Message, in_context
from vorgang.core.steps import Process, Reviewer, Step, Timer
from vorgang.editor import conditions, files
from vorgang.editor.edits import Objection, Refused
from vorgang.editor.sources import Pairs, Sources, listed, unlisted
from vorgang.locale import translate

Way = Literal["on", "person", "end", "step"]
INSERTABLE = ("agent", "rule", "person")


@dataclass
class Reshaped:
    """The files after a whole change, with what it does in words."""

    sources: Sources
    told: list[Message] = field(default_factory=list)
    leads_to: str | None = None  # the file in which there is more to say

    def say(self, message: Message, *values: object) -> None:
        self.told.append(message.of(*values))


def refused(message: Message, *values: object) -> Refused:
    return Refused(Objection(None, None, message.of(*values)), status=422)


def require_unused(name: str, taken: Iterable[str]) -> None:
    if name.casefold() in map(str.casefold, taken):
        raise refused(Message("The name “{}” is taken, or was used before. Please choose another."), name)


def type_names_used(process: Process) -> list[str]:
    return [name for one in process.declared.values() for name in (one.name, *one.formerly)]


def free_file(sources: Sources, name: str) -> str:
    stem = sources.home + files.file_for(name).removesuffix(".md")
    return next(file for n in range(1, 1000) if (file := f"{stem}{f'-{n}' * (n > 1)}.md") not in sources)


def _hear_instead(header: Pairs, old: Iterable[str], new: Sequence[str]) -> None:
    gone = set(old)
    for key in (key for key in ("listens", "joins") if gone.intersection(listed(header.get(key)))):
        names = (one for name in listed(header[key]) for one in (new if name in gone else [name]))
        header[key] = unlisted(list(dict.fromkeys(names)))


def _taken_from_trigger(steps: Iterable[Step], process: Process, name: str) -> list[str]:
    """Returns the fields of this type that the steps take from the event that wakes them."""
    paths = {path[1:2] for s in steps for t, _ in s.templates() for path in t.reads if path[0] == "event"}
    takes_all = () in paths or any(isinstance(step, Reviewer) for step in steps)
    return [one for one in process.type(name).fields if takes_all or (one,) in paths]


def _passing_on(fields: Iterable[str]) -> Pairs:
    return {name: f"{{{{ {conditions.path(('event', name))} }}}}" for name in fields}


@dataclass(frozen=True)
class Outcome:
    """One result of a new step, and where the case goes from there."""

    name: str
    way: Way
    step: str = ""  # for the way "step"


@dataclass(frozen=True, kw_only=True)
class Insertion:
    """A new step on the way from the event `after` to the steps `before`, or from the step `behind` to that event."""

    name: str
    kind: str
    instruction: str
    role: str
    outcomes: Sequence[Outcome]
    after: str
    before: Sequence[str] = ()
    behind: str | None = None


def _check(wanted: Insertion, process: Process) -> None:
    require_unused(wanted.name, (name for step in process.steps.values() for name in step.names))
    names = type_names_used(process)
    for outcome in wanted.outcomes:
        require_unused(outcome.name, names)
        names.append(outcome.name)
    if not any(outcome.way in ("on", "person") for outcome in wanted.outcomes):
        raise refused(Message("At least one result must let the case go on."))
    if not (wanted.before or wanted.behind):
        raise refused(Message("Please tick the steps that are to wait for the new one."))
    if not wanted.instruction and wanted.kind != "rule":
        raise refused(Message("Please say what is to be done in this step."))
    if not wanted.role and (wanted.kind == "person" or any(one.way == "person" for one in wanted.outcomes)):
        raise refused(Message("Please choose the role of the people who decide."))


def insert_step(sources: Sources, process: Process, wanted: Insertion, language: str) -> Reshaped:
    """Puts a step in, so that nothing after it happens before it has spoken."""
    _check(wanted, process)
    sources.home = assets.folder_of(process.type(wanted.after).file)
    done, after, taken = Reshaped(sources), wanted.after, type_names_used(process)
    waiting = [process.steps[name] for name in wanted.before]
    jumped_to = [process.steps[one.step] for one in wanted.outcomes if one.way == "step"]
    # The steps further on take these from their trigger, so each new event hands them on.
    carried = _taken_from_trigger([*waiting, *jumped_to], process, after)
    carried = list(process.type(after).fields) if wanted.behind else carried
    is_each = after in process.several or any(step.each for step in waiting)

    def declare(name: str, *, final: bool = False) -> str:
        require_unused(name, taken)
        sources.types[name] = {"final": "true"} if final else sources.copy_of(after, carried)
        return name

    def add(name: str, kind: str, listens: str, writes: list[str], body: str) -> str:
        header: Pairs = {"name": name, **({"kind": kind} if kind != "agent" else {}), "listens": listens}
        header |= {"each": "true"} if is_each else {}
        rules = [*({"when": "false", "writes": one} for one in writes[:0:-1]), {"writes": writes[0]}]
        header |= {"rules": rules} if kind == "rule" else {"writes": unlisted(writes)}
        header |= ({"with": _passing_on(carried)} if carried else {}) | ({"role": wanted.role} if wanted.role else {})
        sources.add(file := free_file(sources, name), header, body)
        return file

    def named(word: Message) -> str:
        return f"{wanted.name} {translate(word, language)}"

    heard, writes, going_on = after, list[str](), list[str]()
    if wanted.behind:
        heard = declare(named(in_context("event type", "requested")))
        _write_instead(sources.value(process.steps[wanted.behind].file), after, heard)
        done.say(Message("{} writes “{}” in place of “{}”."), wanted.behind, heard, after)
    for outcome in sorted(wanted.outcomes, key=lambda one: one.way != "on"):
        name = after if wanted.behind and outcome.way == "on" else declare(outcome.name, final=outcome.way == "end")
        writes += [name] if name not in writes else []
        if outcome.way == "on":
            going_on.append(name)
            if name != outcome.name:
                done.say(Message("The result “{}” is the event “{}”, as before."), outcome.name, name)
        elif outcome.way == "end":
            done.say(Message("“{}” closes the case."), name)
        elif outcome.way == "step":
            header = sources.value(process.steps[outcome.step].file)
            header["listens"] = unlisted([*listed(header.get("listens")), name])
            done.say(Message("After “{}”, the case goes to {}."), name, outcome.step)
        else:
            yes = after if wanted.behind else declare(translate(Message("{} (go on)").of(name), language))
            no = declare(translate(Message("{} (rejected)").of(name), language), final=True)
            task = translate(Message("Decide on {}").of(name), language)
            add(task, "person", name, [yes, no], translate(_TASK.of(wanted.name, name, yes, no), language))
            going_on.append(yes)
            done.say(Message("After “{}”, a person decides whether the case goes on or is closed."), name)
    file = add(wanted.name, wanted.kind, heard, writes, wanted.instruction)
    done.told.insert(0, Message("The new step {} runs after “{}”.").of(wanted.name, heard))
    for step in waiting:
        if after in step.joins and going_on[1:]:
            raise refused(Message("{} waits for several events, so only one result can lead to it."), step.name)
        _hear_instead(sources.value(step.file), [after], going_on)
        done.say(Message("{} no longer runs after “{}”, but after {}."), step.name, after, either(going_on))
    for step in process.listeners(after):
        if step not in waiting and not isinstance(step, Timer) and not wanted.behind:
            done.say(Message("{} does not wait for the new step."), step.name)
    if wanted.kind == "rule" and writes[1:]:
        done.say(Message("You give the rule its conditions next."))
    done.leads_to = file
    return done


_TASK = Message("The result of {} is “{}”. Please look at the case. With “{}” you agree, and with “{}” you reject it.")


def either(names: Iterable[str]) -> Message:
    return Message(" or ").join(Message("“{}”").of(name) for name in names)


def _write_instead(header: Pairs, old: str, new: str) -> None:
    for keys in (header, *listed(header.get("rules")), *listed(header.get("examples"))):
        for key in ("writes", "releases", "otherwise") if isinstance(keys, dict) else ():
            if old in listed(keys.get(key)):
                keys[key] = unlisted([new if name == old else name for name in listed(keys[key])])
    if isinstance(accept := header.get("accept"), dict) and old in accept:
        accept[new] = accept.pop(old)


def remove_step(sources: Sources, process: Process, name: str, usual: str | None) -> Reshaped:
    """Takes a step out. What has followed its result `usual` now follows what the step has listened to.

    Steps that nothing could wake any more go with it, as do the types that nobody writes.
    """
    done, step = Reshaped(sources), process.steps[name]
    left = {other.name: set(other.hears) for other in process.steps.values() if other is not step}
    sources.remove(step.file)
    done.say(Message("The step {} goes."), name)

    def is_written(event: str) -> bool:
        writers = (process.steps[other] for other in left)
        stays = process.type(event).outside or event not in process.declared
        return stays or any(event in (*other.outputs, *other.opens) for other in writers)

    for follower in process.listeners(usual) if usual else ():
        if follower is not step and usual:
            kept = [usual] * is_written(usual)
            _hear_instead(sources.value(follower.file), [usual], [*kept, *step.listens])
            left[follower.name] |= set(step.listens)
            done.say(Message("{} runs after {} from now on."), follower.name, either(step.listens))
    while idle := [other for other, heard in left.items() if heard and not any(map(is_written, heard))]:
        for other in idle:
            del left[other]
            sources.remove(process.steps[other].file)
            done.say(Message("{} goes too, since nothing would lead to it any more."), other)
    removed = (one for one in process.steps.values() if one.name not in left)
    unwritten = {event for one in removed for event in one.outputs if not is_written(event)}
    for staying in map(process.steps.__getitem__, left):
        _forget(sources.value(staying.file), unwritten)
    liked = {keys.get("like") for event, keys in sources.types.items() if keys and event not in unwritten}
    for event in sorted(unwritten - liked):
        del sources.types[event]
        done.say(Message("The event “{}” goes, since nobody writes it any more."), event)
    return done


def _forget(header: Pairs, types: set[str]) -> None:
    """Takes these types out of the lists in a header. One that would be left empty stays, for the check to name."""

    def kept(entry: object) -> object:
        if isinstance(entry, dict):
            return {name: value for name, value in entry.items() if name not in types}
        return None if entry in types else entry

    for key in ("listens", "joins", "unless", "reads"):
        if (entries := list(filter(None, map(kept, listed(header.get(key)))))) and entries != listed(header[key]):
            header[key] = unlisted(entries)
