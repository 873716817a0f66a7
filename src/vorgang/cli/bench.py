"""The bench command, and its results as people read them."""

import asyncio
import os
import shlex
from datetime import UTC, datetime
from enum import StrEnum
from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import vorgang
from vorgang.cli.options import AsJson, on
from vorgang.cli.output import count, say, say_json, table
from vorgang.core.errors import Problem, VorgangError
from vorgang.core.exact_json import Data


class Switch(StrEnum):
    on = "on"
    off = "off"
    both = "both"


_POSITIONS: dict[Switch | None, tuple[bool | None, ...]] = {
    None: (None,),
    Switch.on: (True,),
    Switch.off: (False,),
    Switch.both: (True, False),
}
Several = list[str] | None


def bench(
    context: typer.Context,
    repeat: Annotated[int, Option(min=1, metavar="K", help="Run each case K times.")] = 1,
    only: Annotated[str | None, Option(metavar="TEXT", help="Only the cases with this in their name.")] = None,
    model: Annotated[
        Several, Option(metavar="NAME", help="Run on this model of vorgang.yaml. May be repeated.")
    ] = None,
    narrow: Annotated[Switch | None, Option(help="Offer only values that the case holds.")] = None,
    repair: Annotated[Switch | None, Option(help="Ask again after a refused answer.")] = None,
    price: Annotated[
        Several, Option(metavar="NAME|RATES", help="Also cost it at a model's prices, or at input=X,output=Y.")
    ] = None,
    at_least: Annotated[Several, Option(metavar="FIGURE=X", help="Fail below this. May be repeated.")] = None,
    at_most: Annotated[Several, Option(metavar="FIGURE=X", help="Fail above this. May be repeated.")] = None,
    unscripted: Annotated[
        bool, Option("--unscripted", help="Ask the models even where a case scripts their answers.")
    ] = False,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write a report for the browser.")] = None,
    save: Annotated[str | None, Option(metavar="CASE", help="Run nothing: save this stored case into cases/.")] = None,
    save_verdicts: Annotated[
        str | None, Option(metavar="STEP", help="Run nothing: save this agent's verdicts into cases/.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Run cases/*.yaml in a scratch store."""
    from vorgang.bench.run import Bench, Options

    options = Options(
        repeat=repeat,
        only=only,
        models=model or (),
        narrow=_POSITIONS[narrow],
        repair=_POSITIONS[repair],
        prices=price or (),
        at_least=at_least or (),
        at_most=at_most or (),
        unscripted=unscripted,
    )
    if (save, save_verdicts) != (None, None):
        if html or options != Options() or None not in (save, save_verdicts):
            hint = "--save" if save is not None else "--save-verdicts"
            raise typer.BadParameter("It runs nothing, so only --json goes with it.", param_hint=hint)
        _save(context, save, as_json) if save is not None else _save_verdicts(context, save_verdicts or "", as_json)
        return
    ready = Bench(context.obj, options)
    if html:
        _check_writable(html)
    tell = partial(_show_case, with_variant=bool(model or narrow or repair))
    summaries = asyncio.run(ready.run({}, say_json if as_json else tell))
    if as_json:
        for summary in summaries:
            say_json({key: value for key, value in summary.items() if key != "results"})
    else:
        _show_summaries(summaries)
    if html:
        from vorgang.bench import report

        _write(html, report.render(context.obj.resolve().name, summaries, datetime.now(UTC)), "w")
        say(f"The report is in {html}.", err=True)
    raise typer.Exit(0 if all(_passes(summary, partial_run=bool(only)) for summary in summaries) else 1)


def _write(path: Path, text: str, mode: str) -> None:
    try:
        with path.open(mode, encoding="utf-8", errors="backslashreplace") as file:
            file.write(text)
    except OSError as error:
        raise VorgangError(Problem(f"The report cannot be written: {error.strerror}.", str(path))) from None


def _check_writable(path: Path) -> None:
    """Raises now if the report cannot be written, so that a bad path costs no run. It leaves no empty file."""
    existed = os.path.lexists(path)
    _write(path, "", "a")
    if not existed:
        path.unlink()


def _save(context: typer.Context, case: str, as_json: bool) -> None:
    from vorgang.bench import save_case

    saved = on(context, lambda stored: save_case.save(context.obj, stored, case))
    if as_json:
        say_json(saved)
        return
    say(f"Saved as {saved['file']}. Run it with: vorgang bench --only {shlex.quote(saved['case'])}")
    for warning in saved["warnings"]:
        say(warning, colour="yellow")


def _save_verdicts(context: typer.Context, step: str, as_json: bool) -> None:
    from vorgang.app.api import handle_of
    from vorgang.bench import save_verdicts

    async def work(process: "vorgang.Vorgang") -> Data:
        return await save_verdicts.save(await handle_of(process).context(), context.obj, step)

    saved = on(context, work)
    if as_json:
        say_json(saved)
        return
    say(f"Saved {count(saved['saved'], 'case')} as {saved['file']}. They hold personal data.")
    if saved["left_out"]:
        say(f"Left out {saved['left_out']}, which have files or lack a field that the event needs.", colour="yellow")


def _passes(summary: Data, *, partial_run: bool) -> bool:
    # A few chosen cases need not touch every requirement.
    if not all(one["met"] or (partial_run and one["met"] is None) for one in summary["requirements"]):
        return False
    if summary["thresholds"]:
        return all(one["met"] for one in summary["thresholds"])
    return bool(summary["right"] == summary["runs"])


def _show_case(result: Data, *, with_variant: bool = False) -> None:
    facts = f"{result['seconds']:.1f} s, {count(result['model_calls'], 'model call')}"
    facts += f"; {result['variant']}" if with_variant else ""
    verdict, colour = ("right", None) if result["right"] else ("WRONG", "red")
    say(f"{verdict}  {result['case']}  ({facts})", colour=colour)
    for cause in result["wrong"]:
        say(f"       {result['place']}  {cause}")


def _show_summaries(summaries: list[Data]) -> None:
    from vorgang.bench import tables

    several = len(summaries) > 1
    header: list[tables.Row] = [("", *(one["variant"] for one in summaries))] if several else []
    say()
    table([*header, *tables.outcomes(summaries), *tables.effort(summaries), *tables.fields(summaries)])
    say(f"In brackets: 95 % intervals, which count cases ({summaries[0]['cases']}) and not their repeats.")
    for title, rows_of in (("Agents", tables.agents), ("Requirements", tables.checks)):
        for one in summaries:
            if rows := rows_of(one):
                say(f"\n{title}" + (f": {one['variant']}" if several else ""), bold=True)
                table(rows)
