"""What an editor may change in a step. A key that is not listed here as theirs must stay as it is."""

from collections.abc import Iterator, Mapping
from dataclasses import MISSING, fields, is_dataclass

from vorgang.core.editing import formulas
from vorgang.core.editing.edits import Objection
from vorgang.core.editing.guards import Guards
from vorgang.core.steps import Agent, Effect, Intake, Lookup, Person, Reviewer, Rule, Step, Timer
from vorgang.core.templates import Template, templates_in

_FLOW = {"body", "listens", "joins", "when", "writes", "fills", "outcomes", "only_after"}
_FREE: Mapping[type[Step], set[str]] = {
    Agent: _FLOW | {"reads", "constants", "examples", "accept"},
    Rule: _FLOW | {"branches"},
    Timer: _FLOW | {"wait", "until", "unless"},
    Person: _FLOW | {"role", "due"},
    Reviewer: _FLOW | {"examples"},
}
_PLACES = ("file", "line", "lines")
_KEYS = {"fills": "with", "own_limits": "limits", "branches": "rules", "gives_back": "takes_over"}
_CALLERS: Mapping[type[Step], tuple[str, str]] = {
    Effect: ("acts on another system", "wirkt auf ein anderes System"),
    Lookup: ("reads from another system", "liest aus einem anderen System"),
    Intake: ("reads a mailbox", "liest ein Postfach"),
}
_GATE = ("is a gate", "ist eine Schranke")


def shape(value: object) -> object:
    """Equal for two things that mean the same, wherever they stand. 1, 1.0 and true are three things."""
    if isinstance(value, Template):
        return ("template", value.source)
    if is_dataclass(value):
        return (type(value), [shape(getattr(value, f.name)) for f in fields(value) if f.name not in _PLACES])
    if isinstance(value, Mapping):
        return {key: shape(entry) for key, entry in value.items()}
    return [shape(entry) for entry in value] if isinstance(value, list | tuple) else repr(value)


def _key(step: Step, old: Step | None, name: str) -> str:
    """The header's word for a field."""
    if isinstance(step, Effect) and isinstance(old, Effect) and name == "parts" and "parts" not in step.lines:
        one, other = old.parts[0], step.parts[0]
        pairs = {key: (getattr(one.do, key), getattr(other.do, key)) for key in ("call", "repeat", "exists", "verify")}
        return next((key for key, (a, b) in pairs.items() if shape(a) != shape(b)), "undo")
    return "releases" if isinstance(step, Reviewer) and name == "writes" else _KEYS.get(name, name)


def _at(step: Step, key: str, english: str, german: str) -> Objection:
    return Objection(step.file, step.lines.get(key, 1), english, german)


def _fixed(step: Step, key: str, why: tuple[str, str] | None = None) -> Objection:
    if key == "body":
        return _at(step, key, "The instructions of a reviewer change.", "Die Anweisung eines Prüfers ändert sich.")
    if why:
        return _at(
            step, key, f'{step.name} {why[0]}, and "{key}" changes.', f"{step.name} {why[1]}, und „{key}“ ändert sich."
        )
    return _at(step, key, f'"{key}" of {step.name} changes.', f"„{key}“ von {step.name} ändert sich.")


def added(step: Step) -> Iterator[Objection]:
    if type(step) not in _FREE:
        english, german = _CALLERS.get(type(step), _GATE)
        yield _at(step, "kind", f"{step.name} is new, and {english}.", f"{step.name} ist neu und {german}.")
        return
    for field in (f for f in fields(step) if f.name not in (*_FREE[type(step)], *_PLACES, "name")):
        usual = field.default_factory() if field.default_factory is not MISSING else field.default
        if getattr(step, field.name) != {"model": "default", "gives_back": ()}.get(field.name, usual):
            key = _key(step, None, field.name)
            yield _at(step, key, f'The new step {step.name} has "{key}".', f"Der neue Schritt {step.name} hat „{key}“.")


def removed(step: Step, guards: Guards) -> Iterator[Objection]:
    if guards.keeps(step) or step.calls or step.own_limits:
        english, german = _CALLERS.get(type(step), ("holds a safeguard", "enthält eine Sicherung"))
        english, german = _GATE if step.name in guards.gates and type(step) in _FREE else (english, german)
        yield Objection(
            step.file,
            None,
            f"{step.name} {english}, and would be removed or renamed.",
            f"{step.name} {german} und würde entfernt oder umbenannt.",
        )


def _free(old: Step, new: Step, guards: Guards) -> set[str]:
    if isinstance(old, Reviewer):  # its words are the gate
        return set()
    if old.name in guards.gates:
        wider = isinstance(old, Person) and not old.joins and set(old.listens) <= set(new.listens)
        return {"body", "examples", *(["listens"] if wider else [])}
    free = _FREE[type(old)] - (set() if set(old.only_after) <= set(new.only_after) else {"only_after"})
    free -= {"outcomes"} if guards.keeps(old) else set()  # what its guard refuses would come out as a failure
    if isinstance(old, Agent) and isinstance(new, Agent):
        conditions = guards.conditions(old)
        steered = [(name, field) for name, field in guards.steering if name in old.writes]
        fills = [guards.fills(old, name, field) for name, field in guards.watched if name in old.writes]
        on_event = any(use == ("event",) for t in templates_in([conditions, fills]) for use in t.uses)
        taken = {
            "accept": not old.accept.items() <= new.accept.items(),
            "when": old.when in conditions,
            "listens": on_event or old.tools,
            "joins": on_event or old.tools,
            "reads": old.tools or old.model != "default",  # what is sent to that server
            "constants": any(field not in old.fills for _, field in steered),  # they pass for grounded
        }
        free -= {name for name, reason in taken.items() if reason}
    return free


def changed(old: Step, new: Step, guards: Guards) -> Iterator[Objection]:
    free = _free(old, new, guards)
    why = _CALLERS.get(type(old), _GATE) if old.name in guards.gates else None
    for name in (field.name for field in fields(old) if field.name not in (*free, *_PLACES)):
        if shape(getattr(old, name)) != shape(getattr(new, name)):
            yield _fixed(new, _key(new, old, name), why)
    for name, field in sorted(guards.watched) if "fills" in free else ():
        if name in old.writes and shape(guards.fills(old, name, field)) != shape(guards.fills(new, name, field)):
            yield _at(
                new,
                "with",
                f'A gate or a call relies on "{name}.{field}", and that would be filled otherwise.',
                f"Eine Schranke oder ein Aufruf verlässt sich auf „{name}.{field}“, und das würde anders gefüllt.",
            )


def templates(old: Step | None, new: Step, swollen: tuple[set[str], set[str]]) -> Iterator[Objection]:
    """`swollen` has the steps that are so before and after."""
    known, own = ([template for template, _ in step.templates()] if step else [] for step in (old, new))
    for template in (template for template in own if own.count(template) > known.count(template)):
        if word := formulas.stranger(template):
            yield Objection(
                new.file,
                template.line,
                f'With "{word}", a template could reach the settings or hold up the server.',
                f"Mit „{word}“ könnte eine Vorlage Einstellungen lesen oder den Server aufhalten.",
            )
            return
    grows = new.name in swollen[1] and (own != known or new.name not in swollen[0])
    if grows or (own != known and formulas.too_many(new)):
        yield _at(
            new,
            "with",
            f"The templates of {new.name} could make so much text or work that the server stalls.",
            f"Die Vorlagen von {new.name} könnten so viel Text oder Arbeit erzeugen, dass der Server stockt.",
        )
