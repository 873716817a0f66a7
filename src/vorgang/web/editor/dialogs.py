"""The questions that each whole change asks, and what it makes of the answers."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from vorgang.core.errors import VorgangError
from vorgang.core.i18n import Message
from vorgang.core.steps import Agent, Process, Step, Timer
from vorgang.editor import additions, files, rename, reshaping, rights
from vorgang.editor.additions import NewField
from vorgang.editor.protected import Protection
from vorgang.editor.reshaping import Insertion, Outcome, Reshaped, refused
from vorgang.editor.sources import Pairs, Sources
from vorgang.intake.identifiers import identifier
from vorgang.steps.kinds import KINDS
from vorgang.web.editor.controls import Control, Flag, Group, Inline, Line, Pick, Picks
from vorgang.web.forms.typed import Unfit
from vorgang.web.names import SORTS, field_name
from vorgang.web.translator import Translator

OUTCOMES = 4  # that a new step can be given at once
MAX_NAME = 60


@dataclass(frozen=True)
class Occasion:
    """The draft's process, and what the address says that the change is about. A wrong name is a KeyError."""

    t: Translator
    process: Process
    protection: Protection  # of the version in force
    roles: list[str]
    language: str  # the process's
    asked: Mapping[str, str]

    @property
    def step(self) -> Step:
        return self.process.steps[self.asked["step"]]

    @property
    def type(self) -> str:
        return self.process.declared[self.asked["type"]].name

    @property
    def field(self) -> str:
        self.process.declared[self.type].fields[self.asked["field"]]
        return self.asked["field"]

    def is_protected(self, step: Step) -> bool:
        live = self.protection.process.steps.get(step.name)
        return bool(live and self.protection.protects(live))


@dataclass(frozen=True)
class Dialog:
    title: str
    form: Group
    carry_out: Callable[[Sources], Reshaped]
    takes_an_admin: bool = False


@dataclass(kw_only=True)
class _Name(Line):
    t: Translator
    is_needed: bool = True

    def value(self) -> str:
        name = " ".join(self.text.split())
        try:
            if len(name) > MAX_NAME or (not name and self.is_needed):
                raise Unfit
            return name and identifier(name, "")
        except (Unfit, VorgangError):
            self.error = self.t("Please give a name of up to {} characters.", MAX_NAME)
            return ""


def _chosen(control: Pick) -> list[str]:
    return [text for text in control.texts if text in control.options]


def _first(control: Pick) -> str:
    return next(iter(_chosen(control)), "")


def insert(at: Occasion) -> Dialog:
    t, process = at.t, at.process
    after = process.types[at.asked["type"]].name
    behind = at.step.name if "step" in at.asked and after in at.step.writes else None
    listeners = {step.name: step for step in process.listeners(after)} if not behind else {}
    ways = {"on": t("The case goes on as before"), "person": t("A person decides whether it goes on")}
    ways |= {"end": t("The case is closed")}
    ways |= {f"step {name}": t("The case goes to: {}", name) for name, step in process.steps.items() if step.listens}
    results = [
        (
            _Name(t=t, label=t("Result {}", number + 1), is_needed=not number),
            Pick(old="person" if number else "on", options=ways, nothing=None, label=t("And then")),
        )
        for number in range(OUTCOMES)
    ]
    kinds = {
        "agent": t("An agent judges the case"),
        "rule": t("A rule compares values"),
        "person": t("A person decides"),
    }
    name = _Name(t=t, label=t("Name of the new step"), hint=t("Such as: Fraud check"))
    kind = Pick(old="agent", options=kinds, nothing=None, label=t("Who does it?"))
    instruction = Line(label=t("What is to be done?"), is_long=True, hint=t.say(KINDS["agent"].starter.body))
    usual = next((step.role for step in listeners.values() if step.role), next(iter(at.roles), None))
    role = Pick(old=usual, options={one: one for one in at.roles}, label=t("Role of the people who decide"))
    who: Control = role if at.roles else Line(label=role.label)
    before = Picks(
        old=[own for own, step in listeners.items() if not isinstance(step, Timer) or own == at.asked.get("step")],
        options={own: own for own in listeners},
        label=t("These steps wait for the new one"),
    )
    rows: dict[str, Control] = {str(n): Inline(parts={"name": one, "way": way}) for n, (one, way) in enumerate(results)}
    outcomes = Group(parts=rows, label=t("Which results can it have?"), hint=t("Such as: Nothing suspicious"))

    def carry_out(sources: Sources) -> Reshaped:
        named = ((own.value(), *_first(way).partition(" ")[::2]) for own, way in results)
        wanted = Insertion(
            name=name.value(),
            kind=_first(kind) or "agent",
            instruction=instruction.text.strip(),
            role=" ".join(who.text.split()),
            outcomes=[Outcome(own, way or "on", step) for own, way, step in named if own],  # type: ignore[arg-type]
            after=after,
            before=_chosen(before),
            behind=behind,
        )
        return reshaping.insert_step(sources, process, wanted, at.language)

    parts = {"name": name, "kind": kind, "instruction": instruction, "outcomes": outcomes, "role": who}
    moved = [at.step] if behind else listeners.values()
    return Dialog(
        t("Insert a step before “{}”", after) if behind else t("Insert a step after “{}”", after),
        Group(parts=parts | ({"before": before} if len(listeners) > 1 else {})),
        carry_out,
        any(at.is_protected(step) and (behind or not step.by_person) for step in moved),
    )


def remove(at: Occasion) -> Dialog:
    t, step = at.t, at.step
    followed = {name: name for name in step.writes if at.process.listeners(name)}
    usual = Pick(old=next(iter(followed), None), options=followed, nothing=t("None: they end here"))
    usual.label = t("Cases then go on as if its result had been")

    def carry_out(sources: Sources) -> Reshaped:
        return reshaping.remove_step(sources, at.process, step.name, _first(usual) or None)

    form = Group(parts={"usual": usual} if followed and step.listens else {})
    return Dialog(t("Remove the step {}", step.name), form, carry_out, at.is_protected(step))


def renaming(at: Occasion) -> Dialog:
    t, process = at.t, at.process
    old = at.step.name if "step" in at.asked else at.field if "field" in at.asked else at.type
    name = _Name(t=t, old=old, label=t("New name"))

    def carry_out(sources: Sources) -> Reshaped:
        if (new := name.value()) == old:
            raise refused(Message("That is the name that it has."))
        if "step" in at.asked:
            return rename.rename_step(sources, process, old, new)
        if "field" in at.asked:
            return rename.rename_field(sources, process, at.type, old, new)
        return rename.rename_type(sources, process, old, new)

    if "step" in at.asked:
        is_reserved = at.is_protected(at.step)
    else:
        is_reserved = rights.is_reserved(at.type, at.asked.get("field"), at.protection)
    return Dialog(t("Rename “{}”", old), Group(parts={"name": name}), carry_out, is_reserved)


def field(at: Occasion) -> Dialog:
    t, process, own = at.t, at.process, at.process.declared[at.type]
    agents = [step for step in process.steps.values() if isinstance(step, Agent) and own.name not in step.writes]
    near = [step.name for step in agents if own.name in (*step.hears, *(step.reads or ()))]
    blind = {step.name: step.name for step in agents if not additions.sees_all_of(step, own.name)}
    label = _Name(t=t, label=t("Name of the field"), hint=t("Such as: Policy number"))
    sorts = {sort: t.say(words) for sort, words in SORTS.items()} | {"choices": t("One of several choices")}
    sort = Pick(old="text", options=sorts, nothing=None, label=t("It holds"))
    choices = Line(label=t("The choices, if it has any"), hint=t("One on each line."), is_long=True)
    description = Line(label=t("Explanation"), hint=t("It stands below the field in a form, and agents read it."))
    needed = Flag(label=t("It must be filled in"), is_admins=own.outside)
    seen_by = Picks(old=[name for name in near if name in blind], options=blind, label=t("Which agents should see it?"))
    seen_by.hint = t("Agents that are not listed see it anyway.")
    filled_by = Picks(options={step.name: step.name for step in agents}, label=t("Which agents should note it too?"))
    filled_by.hint = t("Their own event then gets the field, so that they can take it from the customer's text.")

    def carry_out(sources: Sources) -> Reshaped:
        words, listed = label.value(), [" ".join(line.split()) for line in choices.text.splitlines() if line.strip()]
        if (_first(sort) == "choices") != bool(listed):
            raise refused(Message("Choices go with “One of several choices”. Please give both, or neither."))
        keys: Pairs = {"choices": list(dict.fromkeys(listed))} if listed else {"type": _first(sort) or "text"}
        keys = keys if needed.texts else additions.optional(keys)
        key = files.file_for(words).removesuffix(".md").replace("-", "_")
        explained = description.text.strip()
        if field_name(key) != words or explained:
            keys["label"] = f"{words}. {explained}" if explained and own.public else words
        keys |= {"description": explained} if explained else {}
        wanted = NewField(type=own.name, name=key, keys=keys, seen_by=_chosen(seen_by), filled_by=_chosen(filled_by))
        return additions.add_field(sources, process, wanted)

    parts: dict[str, Control] = {"label": label, "sort": sort, "choices": choices, "description": description}
    parts |= {"needed": needed} | {key: one for key, one in (("seen", seen_by), ("filled", filled_by)) if one.options}
    return Dialog(t("Add a field to “{}”", own.name), Group(parts=parts), carry_out)


def choice(at: Occasion) -> Dialog:
    t, name, own = at.t, at.type, at.field
    value = _Name(t=t, label=t("The new choice"))
    words = Line(label=t("Explained to the agent as"), hint=t("A few words on when it applies. It may stay empty."))

    def carry_out(sources: Sources) -> Reshaped:
        return additions.add_choice(sources, at.process, name, own, value.value(), words.text.strip())

    form = Group(parts={"choice": value, "words": words})
    return Dialog(t("Add a choice to “{}”", own), form, carry_out, rights.is_reserved(name, own, at.protection))


def event(at: Occasion) -> Dialog:
    t = at.t
    name, final = _Name(t=t, label=t("Name of the event")), Flag(label=t("It closes the case"))

    def carry_out(sources: Sources) -> Reshaped:
        reshaping.require_unused(name.value(), reshaping.type_names_used(at.process))
        sources.types[name.value()] = {"final": "true"} if final.texts else None
        return Reshaped(sources, [Message("Steps can write “{}”, and listen to it.").of(name.value())])

    return Dialog(t("Add an event"), Group(parts={"name": name, "final": final}), carry_out)


DIALOGS: Mapping[str, Callable[[Occasion], Dialog]] = {
    "insert": insert,
    "remove": remove,
    "rename": renaming,
    "field": field,
    "choice": choice,
    "event": event,
}
