"""The summaries as rows of text, the same for the terminal and the report."""

from collections.abc import Callable, Sequence

from vorgang.bench.statistics import SHARES
from vorgang.core.exact_json import Data

Row = tuple[object, ...]


def percent(share: Data) -> str:
    if share["share"] is None:
        return "–"
    return f"{share['share'] * 100:.0f} % ({share['low'] * 100:.0f}–{share['high'] * 100:.0f})"


def counted(share: Data) -> str:
    return f"{share['count']} of {share['of']}, {percent(share)}" if share["of"] else "–"


def money(figures: Data, key: str) -> str:
    if figures[key] is None:
        return "unpriced" if figures["cost"] is None else "no case ended right"
    shown = format(round(figures[key], 6 if figures[key] * 10_000 >= 1 else 9).normalize(), "f")
    return shown + (f", without {figures['unpriced_calls']} unpriced calls" if figures["unpriced_calls"] else "")


def outcomes(summaries: Sequence[Data]) -> list[Row]:
    """Returns the rows on how the cases ended, with a column for each variant."""
    rows = [(label, *(counted(one["shares"][key]) for one in summaries)) for key, label in SHARES.items()]
    if (last := list(summaries[0]["pass_k"])[-1]) == "pass^1":
        return list(rows)
    every_time = (f"{one['always_right']} of {one['cases']}, {percent(one['pass_k'][last])}" for one in summaries)
    return [rows[0], (f"Right every time ({last})", *every_time), *rows[1:]]


def effort(summaries: Sequence[Data]) -> list[Row]:
    """Returns the rows on calls, time and cost, with a column for each variant."""

    def row(label: str, cell: Callable[[Data], object]) -> Row:
        return (label, *map(cell, summaries))

    def calls(one: Data) -> str:
        scripted = f", {one['scripted_calls']} of them scripted" if one["scripted_calls"] else ""
        return f"{one['model_calls']}{scripted}"

    return [
        row("Model calls", calls),
        row("Tokens", lambda one: f"{one['input_tokens']} in, {one['output_tokens']} out"),
        row("Answers that missed the schema", lambda one: one["schema_misses"]),
        row("Answers with invented values", lambda one: one["invented_values"]),
        row("Repairs that worked", lambda one: f"{one['repairs_worked']} of {one['repair_calls']}"),
        row("Seconds per case", lambda one: f"{one['seconds_per_case']:.1f}"),
        row("Cost per case", lambda one: money(one, "cost_per_case")),
        row("Cost per right case", lambda one: money(one, "cost_per_right_case")),
        *(
            (f"… at the rates of {name}", *(money(one["repriced"][name], "cost_per_right_case") for one in summaries))
            for name in summaries[0]["repriced"]
        ),
    ]


def fields(summaries: Sequence[Data]) -> list[Row]:
    return [(name, *(counted(one["field_shares"][name]) for one in summaries)) for name in summaries[0]["fields"]]


def agents(summary: Data) -> list[Row]:
    """Returns a header and a row for each agent and reviewer, or nothing if there is none."""
    columns = {
        "model_calls": "Calls",
        "schema_misses": "Schema misses",
        "invented_values": "Ungrounded",
        "repair_calls": "Repairs",
        "failures": "Failures",
        "hand_overs": "Hand-overs",
        "input_tokens": "Tokens in",
        "cached_tokens": "Cached",
        "output_tokens": "Out",
    }
    rows = [
        (step, counted(own["shares"]["passed"]), *(own[key] for key in columns), f"{own['seconds']:.1f}")
        for step, own in summary["agents"].items()
    ]
    return [("Agent", "Runs that passed", *columns.values(), "Seconds"), *rows] if rows else []


def checks(summary: Data) -> list[Row]:
    """Returns a row for each requirement and threshold: verdict, what was asked and measured, and where it broke."""
    words = {True: "met", False: "BROKEN", None: "OPEN"}
    rows: list[Row] = [
        (words[one["met"]], one["requirement"], one["measured"], ", ".join(one["broken_in"]))
        for one in summary["requirements"]
    ]
    for one in summary["thresholds"]:
        asked = f"{one['figure']} {one['side'].replace('_', ' ')} {one['bound']:f}"
        measured = "not measured" if one["value"] is None else f"{one['value']:.9f}".rstrip("0").rstrip(".")
        rows.append((words[one["met"]], asked, measured, ""))
    return rows
