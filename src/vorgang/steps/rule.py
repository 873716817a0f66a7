"""A rule: the first branch whose condition holds writes its event."""

from typing import Any

from vorgang.core.i18n import Message, verbatim
from vorgang.core.steps import Branch, Rule, Step
from vorgang.core.templates import render
from vorgang.engine.run import Run
from vorgang.formats.yaml import Node
from vorgang.steps import header
from vorgang.steps.display import Description, Starter, condition_text
from vorgang.steps.header import Types

KEYS = ("rules", "writes")
STARTER = Starter("kind: rule\nrules:\n{branches}", Message("The first rule whose condition holds writes its event."))


def read(keys: dict[str, Node], types: Types, shared: dict[str, Any]) -> Step:
    if ("rules" in keys) == ("writes" in keys):
        raise keys["kind"].error('A rule needs either "rules", or "writes" if there is only one.')
    if "rules" in keys:
        entries = keys["rules"].entries()
    else:
        entries = [Node({"writes": keys["writes"]}, keys["writes"].file, keys["writes"].line, "")]
    branches: list[Branch] = []
    for entry in entries:
        own = entry.keyed(("when", "writes", "with"), ["writes"])
        if branches and branches[-1].when is None:
            raise entry.error('This rule is never reached: the one before it has no "when".')
        event_type = types[header.one_written(own["writes"], types)]
        header.refuse_strangers(own.get("with"), [event_type])
        fills = {name: fill for name, fill in shared["fills"].items() if event_type.open or name in event_type.fields}
        fills |= header.fills(own.get("with"))
        header.refuse_misfit(fills, event_type, entry, whole=True)
        branches.append(
            Branch(when=header.condition(own.get("when")), writes=event_type.name, fills=fills, line=entry.line)
        )
    if not branches:
        raise keys["rules"].error('"rules" is empty.')
    writes = tuple(dict.fromkeys(branch.writes for branch in branches))
    header.refuse_strangers(keys.get("with"), [types[name] for name in writes])
    return Rule(**shared, writes=writes, branches=tuple(branches))


async def run_rule(run: Run, rule: Rule) -> None:
    scope = run.scope()
    branch = next((branch for branch in rule.branches if not branch.when or branch.when.holds(scope)), None)
    if branch is None:
        await run.skip("no rule matches")
        return
    data = run.process.types[branch.writes].fit(render(branch.fills, scope))
    run.note("rule", line=branch.line, writes=branch.writes)
    await run.commit(lambda builder: run.write(builder, branch.writes, data))


def describe(rule: Rule) -> Description:
    lines = [
        (verbatim(condition_text(branch.when)) if branch.when else Message("otherwise"))
        + verbatim(f"→ {branch.writes}")
        for branch in rule.branches
    ]
    return Description(facts={Message("Rules"): lines})
