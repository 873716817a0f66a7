"""The bench's results, as people read them."""

from vorgang.bench import tables
from vorgang.cli.output import count, say, table
from vorgang.core.exact_json import Data


def bench_case(result: Data, *, with_variant: bool = False) -> None:
    facts = f"{result['seconds']:.1f} s, {count(result['model_calls'], 'model call')}"
    facts += f"; {result['variant']}" if with_variant else ""
    say(
        f"{'right' if result['right'] else 'WRONG'}  {result['case']}  ({facts})",
        colour=None if result["right"] else "red",
    )
    for cause in result["wrong"]:
        say(f"       {result['place']}  {cause}")


def bench(summaries: list[Data]) -> None:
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
