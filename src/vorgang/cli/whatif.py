"""The whatif command, and its results as a department reads them."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import vorgang
from vorgang.cli.options import AsJson
from vorgang.cli.output import cost, count, say, say_json, table
from vorgang.core.errors import shorten
from vorgang.core.exact_json import Data, Json, dumps

_VERDICTS = {"same": "no change", "same_end": "another way, the same end", "different": "ends differently"}
_SHOWN = 5  # differences of one case


def whatif(
    context: typer.Context,
    cases: Annotated[list[str] | None, Argument(metavar="[CASE]...", help="Default: the newest.")] = None,
    files: Annotated[Path | None, Option(metavar="DIR", help="The edited files. Default: this folder.")] = None,
    last: Annotated[int | None, Option(min=1, metavar="N", help="The N newest cases. Default: 20.")] = None,
    as_json: AsJson = False,
) -> None:
    """Run stored cases against edited files, with effects off."""
    if cases and last:
        raise typer.BadParameter("Name the cases or say how many, not both.", param_hint="--last")
    show = say_json if as_json else _show_case
    sums = asyncio.run(vorgang.run_whatif(context.obj, files=files, cases=cases or (), last=last, on_case=show))
    say_json(sums) if as_json else _show_sums(sums)
    raise typer.Exit(1 if sums["stopped"] or sums["unanswered_calls"] else 0)


def _value(value: Json) -> str:
    return "nothing" if value is None else shorten(dumps(value, spaced=True), 200)


def _event(event: Data | None) -> str:
    if event is None:
        return "nothing"
    fields = {"detail": event["data"]["detail"]} if "detail" in event["data"] else event["data"]
    return f"{event['type']} ({event['by']})" + (f" {_value(fields)}" if fields else "")


def _difference(difference: Data) -> list[str]:
    before, after, fields = difference["before"], difference["after"], difference["fields"]
    if fields:
        place = f"{after['type']} ({after['by']})"
        return [f"{place}, {one['field']}: {_value(one['before'])} → {_value(one['after'])}" for one in fields]
    if before and after:
        return [f"{_event(before)} → {_event(after)}"]
    return [f"new: {_event(after)}" if after else f"gone: {_event(before)}"]


def _end(end: Data) -> str:
    items = [f"{item['kind']} at {item['step']}" if item["step"] else item["kind"] for item in end["items"]]
    return (end["event"] or "nothing") + (f" (in the inbox: {', '.join(items)})" if items else "")


def _effect(effect: Data) -> str:
    content = effect["request"].get("text") or effect["request"].get("body")
    return f"{effect['via']}: {effect['summary']}" + (f"  {shorten(' '.join(content.split()), 200)}" if content else "")


def _unfit(one: Data) -> str:
    what = (
        f'"{one["decision"]}" by {one["by"]} at {one["step"] or "the closed case"}' if one["decision"] else one["type"]
    )
    return f"{what}: {' '.join(one['why'].split())}"


def _bill(bill: Data, key: str = "cost") -> str:
    return cost(bill[key], bill["unpriced_calls"])


def _show_case(result: Data) -> None:
    if result["verdict"] == "same" and not result["assumed"] and result["before"] == result["after"]:
        return
    differences, before, after = result["differences"], result["before"], result["after"]
    later = [line for difference in differences[1:_SHOWN] for line in _difference(difference)]
    if len(differences) > _SHOWN:
        later.append(f"and {len(differences) - _SHOWN} more")
    ends = dict.fromkeys(_end(result[side]) for side in ("end_before", "end_after"))
    sections = {
        "First difference": _difference(differences[0]) if differences else [],
        "Then": later,
        "End": [" → ".join(ends)],
        "Would happen": list(map(_effect, result["effects_added"])),
        "Would not happen": list(map(_effect, result["effects_dropped"])),
        "No longer fits": list(map(_unfit, result["unfit"])),
        "Assumed": result["assumed"],
        "Cost": [f"{_bill(before)} → {_bill(after)}  ({before['model_calls']} → {after['model_calls']} model calls)"],
    }
    colour = "yellow" if result["verdict"] == "different" else None
    say(f"{result['case']}: {_VERDICTS[result['verdict']]}", bold=True, colour=colour)
    table(
        [("" if index else title, line) for title, lines in sections.items() for index, line in enumerate(lines)], "  "
    )
    say()


def _show_sums(sums: Data) -> None:
    asked = ", ".join(f"{step} {calls}" for step, calls in sums["asked"].items())
    spent = count(sums["spent"]["model_calls"], "model call")
    if asked:
        spent += f" ({asked}), cost {_bill(sums['spent'])}"
    doubts = {
        "assumed": "Rest on an assumption",
        "unfit": "Have input that no longer fits",
        "unfinished": "Are still being worked on",
    }
    table([
        ("End differently", f"{sums['different']} of {count(sums['cases'], 'case')}"),
        ("Take another way to the same end", sums["same_end"]),
        ("Do not change", sums["same"]),
        *((title, sums[key]) for key, title in doubts.items() if sums[key]),
        ("Effects", f"{sums['effects_added']} new, {sums['effects_dropped']} gone"),
        ("Cost per case", f"{_bill(sums['before'], 'cost_per_case')} → {_bill(sums['after'], 'cost_per_case')}"),
        ("This whatif spent", spent),
    ])  # fmt: skip
    if sums["settings_unknown"]:
        say(
            f"\nThe store does not say with which model settings {count(sums['settings_unknown'], 'case')} ran. "
            "Those of this folder were assumed. To try others, edit a copy and give it with --files."
        )
    if sums["unanswered_calls"]:
        calls = count(sums["unanswered_calls"], "model call")
        say(f"\n{calls} got no answer. What follows from that is no result of the edit.", colour="red")
    if sums["stopped"]:
        say(f"\nStopped early: this whatif has reached {sums['stopped']}.", colour="red")
