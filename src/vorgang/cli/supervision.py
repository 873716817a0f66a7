"""The commands for supervised agents, teach and prove, and their part of the report."""

import logging
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import vorgang
from vorgang.cli import intake
from vorgang.cli.options import AsJson, on
from vorgang.cli.output import cost, count, say, say_json, table
from vorgang.core.exact_json import Data, Json

Agent = Annotated[str, Argument(metavar="STEP", help="An agent with supervision.")]
_WITHDRAWN = {
    "drift": "too many of the latest spot checks were wrong",
    "finds": "it has lost too many of a choice under finds",
    "assent": "most of the latest spot checks were approved with no verdict",
    "types": "what it reads or writes has changed",
    "setup": "its prompt or model has changed",
    "promise": "its promise has changed",
    "erased": "rows that it had learnt from were erased",
}


def _percent(share: Json) -> str:
    return "–" if share is None else f"{share * 100:.1f} %"


def teach(
    context: typer.Context,
    step: Agent,
    files: Annotated[list[Path], Argument(metavar="FILE...", help="CSV, TSV, xlsx, JSON or JSON Lines.")],
    by: Annotated[str, Option(metavar="NAME", help="Who teaches, for the record.")] = "admin",
    rename: intake.Rename = None,
    ignore: intake.Ignore = None,
    as_is: intake.AsIs = None,
    decimal: intake.DecimalMark = None,
    dates: intake.DateOrder = None,
    encoding: intake.Encoding = None,
    delimiter: intake.Delimiter = None,
    sheet: intake.Sheet = None,
    hidden_rows: intake.HiddenRows = None,
    skip_bad: intake.SkipBad = False,
    as_json: AsJson = False,
) -> None:
    """Teach a supervised agent from decided cases."""
    options: Data = {"rename": intake.renamings(rename), "ignore": ignore, "as_is": as_is, "decimal": decimal}
    options |= {"dates": dates, "encoding": encoding, "delimiter": delimiter, "sheet": sheet}
    options |= {"hidden_rows": hidden_rows, "skip_bad": skip_bad}
    with intake.metered() as meter:
        done = on(context, lambda process: process.teach(step, *files, by=by, on_progress=meter, **options))
    if as_json:
        say_json(done)
        return
    known = f" {count(done['known'], 'row')} had been taught before." if done["known"] else ""
    skipped = f" Skipped {count(done['skipped'], 'bad row')}." if done["skipped"] else ""
    say(f"Taught {count(done['taught'], 'row')} to {done['step']}.{known}{skipped}")
    if done["unseen"]:
        proof = f"Of the held-out rows that would have passed, {_percent(done['right'])} were right."
        say(f"About {_percent(done['unseen'])} of its answers can pass unseen. {proof}", bold=True)
    else:
        say("0 % of its answers can pass unseen: the held-out rows do not prove its promise.", colour="yellow")
        if done["needs_model"]:
            say(f'The learner cannot fill all its fields. To try its model on them: vorgang prove "{done["step"]}"')
    if done["id"]:
        say(f"To take these rows back: vorgang erase {done['id']} --by NAME")


def prove(
    context: typer.Context,
    step: Agent,
    limit: Annotated[int, Option(min=1, metavar="N", help="At most the latest N verdicts.")] = 1000,
    as_json: AsJson = False,
) -> None:
    """Ask an agent's model its verdicts' questions."""
    from vorgang.app.api import handle_of
    from vorgang.bench import draft_trial

    async def work(process: "vorgang.Vorgang") -> Data:
        return await draft_trial.prove(await handle_of(process).context(), step, limit, meter)

    with intake.metered() as meter:
        done = on(context, work)
    if as_json:
        say_json(done)
        return
    spent = f" It has cost {cost(done['cost'], 0)}." if done["cost"] is not None else ""
    say(f"Asked {count(done['asked'], 'question')}: {done['answered']} answered, {done['right']} right.{spent}")
    if done["failure"]:
        logging.getLogger("vorgang").warning("The first that failed: %s", done["failure"])
    if done["stopped"]:
        say(f"Stopped at the limit {done['stopped']}. Run it again tomorrow for the rest.", colour="yellow")
    say(f"About {_percent(done['unseen'])} of its answers can pass unseen.", bold=True)


def _standing(agent: Data) -> str:
    if agent["overdue"]:
        return "A spot check is overdue, so every answer is a proposal."
    if agent["autonomous"]:
        proof = agent["proof"]
        basis = "taught rows" if proof["basis"] == "history" else "live verdicts"
        return (
            f"About {_percent(proof['share'])} passes unseen, by {proof['right']} right of {proof['passing']} {basis}."
        )
    lost = f"It has lost its autonomy: {_WITHDRAWN[agent['withdrawn']['reason']]}. " if agent["withdrawn"] else ""
    if agent["verdicts_missing"] is None:
        return f"{lost}Every answer is a proposal. Its verdicts so far are too poor for any number to prove it."
    return f"{lost}Every answer is a proposal. About {agent['verdicts_missing']} more blind verdicts are needed."


def show_agents(agents: list[Data]) -> None:
    """Prints how each supervised agent is doing."""
    for agent in agents:
        say(f"\n{agent['step']}, supervised for {_percent(agent['promise'])}", bold=True)
        say(f"  {_standing(agent)}", colour=None if agent["autonomous"] else "yellow")
        interval = f"{_percent(agent['accuracy_low'])} to {_percent(agent['accuracy_high'])}"
        checks = f"{_percent(agent['accuracy'])} ({interval}), of {count(agent['spot_checks'], 'spot check')}"
        saved = f", worth about {cost(agent['cost_saved'], 0)}" if agent["cost_saved"] else ""
        mixed = [one for one in agent["confusions"][:3] if one["said"] is not None]
        rows: list[tuple[object, ...]] = [
            ("Passed unseen", f"{agent['unseen']} of {agent['answers']} ({_percent(agent['share_unseen'])})"),
            ("Of those, right", checks if agent["spot_checks"] else "not measured yet"),
            ("Model calls saved", f"{agent['calls_saved']}{saved}"),
            ("Most confused", "; ".join(f"{m['said']} for {m['truth']} ({m['count']})" for m in mixed) or "–"),
        ]
        table(rows, "  ")
