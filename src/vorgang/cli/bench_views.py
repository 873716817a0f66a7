"""The bench's results, as people read them."""

from vorgang.cli.output import cost, count, say, table
from vorgang.cli.views import answers
from vorgang.core.jsontext import Data


def bench_case(result: Data) -> None:
    facts = f"{result['seconds']:.1f} s, {count(result['model_calls'], 'model call')}"
    say(
        f"{'right' if result['right'] else 'WRONG'}  {result['case']}  ({facts})",
        colour=None if result["right"] else "red",
    )
    for cause in result["wrong"]:
        say(f"       {result['place']}  {cause}")


def bench(figures: Data) -> None:
    runs, scripted = figures["runs"], figures["scripted_calls"]
    every_time = [("Right every time", f"{figures['always_right']} of {figures['cases']}")] * (runs > figures["cases"])
    say()
    table([
        ("Cases that ended right", f"{figures['right']} of {runs}"),
        *every_time,
        ("Cases that needed a person", f"{figures['needed_person']} of {runs}"),
        ("Model calls", f"{figures['model_calls']}" + (f", {scripted} of them scripted" if scripted else "")),
        *answers(figures),
        ("Cost per case", cost(figures["cost_per_case"], figures["unpriced_calls"])),
        ("Seconds per case", f"{figures['seconds_per_case']:.1f}"),
        *((name, f"{tally['right']} of {tally['of']} right") for name, tally in figures["fields"].items()),
    ])  # fmt: skip
    if figures["requirements"]:
        say("\nRequirements", bold=True)
        words = {True: "met", False: "BROKEN", None: "OPEN"}
        table(
            [
                (words[r["met"]], r["requirement"], r["measured"], ", ".join(r["broken_in"]))
                for r in figures["requirements"]
            ]
        )
