"""A rule: the first branch whose condition holds writes its event, or opens a linked case with it."""

from collections import ChainMap
from collections.abc import Iterator
from functools import partial
from typing import Any, cast

from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import Problem, VorgangError, shorten
from vorgang.core.exact_json import Data, dumps
from vorgang.core.i18n import Message, verbatim, worded
from vorgang.core.notes import Notes
from vorgang.core.outcomes import RunEnd
from vorgang.core.settings import Settings
from vorgang.core.steps import Branch, Process, Rule, Step
from vorgang.core.templates import Scope, render
from vorgang.engine.run import Failure, KeyHeld, Run, report_failure
from vorgang.formats.keys import Key
from vorgang.formats.yaml import Node
from vorgang.steps import header, linked_cases
from vorgang.steps.display import Description, Starter, condition_text
from vorgang.steps.header import Types

_BRANCH = {
    "when": Key("condition", Message("If")),
    "writes": Key("type", Message("Then writes")),
    "opens": Key("type", Message("Opens a new case with")),
    "with": header.WITH,
}
KEYS = {
    "rules": Key("rules", Message("Rules"), keys=_BRANCH, hint=Message("The first one that holds is taken.")),
    "writes": Key("type", Message("Always writes")),
    "opens": _BRANCH["opens"],
    "for_each": Key("line", Message("For each entry of")),
}
STARTER = Starter("kind: rule\nrules:\n{branches}", Message("The first rule whose condition holds writes its event."))
_ENDS = ("writes", "opens")


def _branch(entry: Node, types: Types, shared: dict[str, Any]) -> Branch:
    own = entry.keyed(_BRANCH, [] if "opens" in entry.pairs() else ["writes"])
    if own.keys() >= set(_ENDS):
        raise own["opens"].error(worded('A rule has either "writes" or "opens". For both, make two steps.'))
    event_type = types[header.one_written(own.get("writes") or own["opens"], types)]
    header.refuse_strangers(own.get("with"), [event_type])
    fills = {name: fill for name, fill in shared["fills"].items() if event_type.open or name in event_type.fields}
    fills |= header.fills(own.get("with"))
    header.refuse_misfit(fills, event_type, entry, whole=True)
    when = header.condition(own.get("when"))
    return Branch(when=when, writes=event_type.name, fills=fills, line=entry.line, opens="opens" in own)


def read(keys: dict[str, Node], types: Types, shared: dict[str, Any]) -> Step:
    only = {key: keys[key] for key in _ENDS if key in keys}
    if ("rules" in keys) == bool(only):
        raise keys["kind"].error(worded('A rule needs either "rules", or "writes" if there is only one.'))
    entries = [Node(only, end.file, end.line, "") for end in only.values()][:1] or keys["rules"].entries()
    branches: list[Branch] = []
    for entry in entries:
        if branches and branches[-1].when is None:
            raise entry.error(worded('This rule is never reached: the one before it has no "when".'))
        branches.append(_branch(entry, types, shared))
    if not branches:
        raise keys["rules"].error(worded('"rules" is empty.'))
    writes = tuple(dict.fromkeys(branch.writes for branch in branches if not branch.opens))
    opens = tuple(dict.fromkeys(branch.writes for branch in branches if branch.opens))
    header.refuse_strangers(keys.get("with"), [types[name] for name in (*writes, *opens)])
    if "for_each" in keys and (final := next((name for name in writes if types[name].final), None)):
        raise keys["for_each"].error(worded('"{}" closes the case, so it cannot be written for each entry.', final))
    for_each = header.condition(keys.get("for_each"))
    return Rule(**shared, writes=writes, opens=opens, branches=tuple(branches), for_each=for_each)


def check(rule: Rule, process: Process, settings: Settings) -> Iterator[Problem]:
    for branch in (branch for branch in rule.branches if condition_text(branch.when) == "false"):
        told = worded('The rule for "{}" has no condition yet, so it never applies. Give it one.', branch.writes)
        yield Problem(told, rule.file, branch.line, warning=True)
    for branch in (branch for branch in rule.branches if branch.opens):
        if cause := linked_cases.why_not_opened(branch.writes, process):
            yield Problem(cause, rule.file, branch.line)


def _scopes(rule: Rule, scope: Scope) -> list[Scope]:
    """Returns what the branches see: once, or once for each entry."""
    if rule.for_each is None:
        return [scope]
    if (entries := rule.for_each.value(scope)) is not None and not isinstance(entries, list):
        place = f"{rule.file}:{rule.for_each.line}"
        raise VorgangError(f'{place}  "for_each" needs a list, and has {shorten(dumps(entries), 60)}.')
    return [ChainMap({"entry": entry}, cast(Data, scope)) for entry in entries or ()]


def _too_many(run: Run, count: int) -> Failure | None:
    if count < 2 or run.case.size + count <= (most := run.limits.events_per_case):
        return None
    cause = f"It has {count} events to write, the case has {run.case.size}, and events_per_case is {most}."
    return Failure("limit", f"{cause} None was written.", limit="events_per_case")


async def run_rule(run: Run, rule: Rule) -> None:
    """Writes all of the rule's events in one commit, or none."""
    version, scopes = run.case.version, _scopes(rule, run.scope())
    chosen = [(next((b for b in rule.branches if not b.when or b.when.holds(one)), None), one) for one in scopes]
    matched = [(number, branch, scope) for number, (branch, scope) in enumerate(chosen, 1) if branch]
    if not matched:
        await run.skip("no rule matches" if scopes else "for_each has no entries")
        return
    if failure := _too_many(run, len(matched)):
        await run.commit(partial(report_failure, run, failure=failure))
        return
    made = [(n, branch, run.process.types[branch.writes].fit(render(branch.fills, one))) for n, branch, one in matched]
    opened = [data for _, branch, data in made if branch.opens]
    opener = await linked_cases.opener_for(run, opened) if opened else None
    if isinstance(opener, Failure):
        await run.commit(partial(report_failure, run, failure=opener))
        return
    for line, name in {branch.line: branch.writes for _, branch, _ in made}.items():
        run.note("rule", line=line, writes=name)

    def write(builder: ChangeBuilder) -> RunEnd:
        if builder.case.version != version and any(use[0] == "all" for t, _ in rule.templates() for use in t.uses):
            return run.wait(builder)  # a sum so far must have what a person has just written
        for number, branch, data in made:
            if branch.opens:
                assert opener
                opener.open(builder, branch.writes, data)
            else:
                notes = Notes(entry={"number": number, "of": len(scopes)}) if rule.for_each else None
                run.write(builder, branch.writes, data, notes=notes)
        return run.reached(builder)

    try:
        await run.commit(write)
    except KeyHeld:  # a linked case has opened another at the same moment, so the room is counted again
        await run.commit(run.wait)


def describe(rule: Rule) -> Description:
    lines = [
        (verbatim(condition_text(branch.when)) if branch.when else Message("otherwise"))
        + (Message("→ a new case: {}").of(branch.writes) if branch.opens else verbatim(f"→ {branch.writes}"))
        for branch in rule.branches
    ]
    remarks = [Message("for each entry")] * bool(rule.for_each) + [Message("opens a case")] * bool(rule.opens)
    facts = {Message("For each entry of"): condition_text(rule.for_each), Message("Rules"): lines}
    return Description(facts=facts, remarks=remarks)
