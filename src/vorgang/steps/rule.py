"""Runs a rule: the first branch that holds writes its event."""

from vorgang.core.steps import Rule
from vorgang.core.templates import render
from vorgang.engine.run import Run


async def run_rule(run: Run, rule: Rule) -> None:
    scope = run.scope()
    branch = next((branch for branch in rule.branches if not branch.when or branch.when.holds(scope)), None)
    if branch is None:
        await run.skip("no rule matches")
        return
    data = run.process.types[branch.writes].fit(render(branch.fills, scope))
    run.note("rule", line=branch.line, writes=branch.writes)
    await run.commit(lambda builder: run.write(builder, branch.writes, data))
