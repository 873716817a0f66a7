"""Does a supervised agent keep its promise on real text? Teach it 80 % of a labelled table, and submit the rest.

python benchmarks/supervision.py TABLE.csv [--accuracy 95] [--splits 5]   the share unseen, and how right that is
python benchmarks/supervision.py TABLE.csv --cold-start                   the same with no history, as verdicts come in

The table has the columns "text" and "label". All goes through the product: `teach`, `submit`, a worker and `decide`.
No language model takes part: what the learner is not sure of goes to a person.
"""

import argparse
import asyncio
import csv
import json
import random
import resource
import statistics
import tempfile
import time
from pathlib import Path

import vorgang
from vorgang.supervision import proof
from vorgang.testing import ScriptedModel

AGENT = """---
listens: Message
writes: Sorted
supervision: {{role: clerks, accuracy: {accuracy}%, unsure: person}}
---
Sort the message.
"""


def make_folder(root, rows, accuracy, step="sorter"):
    choices = sorted({label for _, label in rows})
    types = {"Message": {"from": "outside", "fields": {"text": "text"}}}
    types["Sorted"] = {"final": True, "fields": {"label": {"choices": choices}}}
    (root / "events.yaml").write_text(json.dumps(types))
    (root / f"{step}.md").write_text(AGENT.format(accuracy=accuracy))
    # Before there is a learner, something has to answer. This scripted model always gives the first choice.
    return vorgang.Vorgang(root, models={"default": ScriptedModel({step: {"label": choices[0]}})})


async def submit_and_run(process, rows, first=0):
    """Submits the rows as cases, and returns for each the answer that has passed unseen, or None."""
    passed = {}
    await asyncio.gather(
        *(process.submit("Message", {"text": text}, case=f"c{n}") for n, (text, _) in enumerate(rows, first))
    )

    def seen(event):
        if event.type == "Sorted" and event.run:
            passed[event.case] = event.data["label"]

    await process.run(until_idle=True, on_event=seen)
    return [passed.get(f"c{number}") for number in range(first, first + len(rows))]


async def one_split(rows, seed, accuracy):
    rows = random.Random(seed).sample(rows, len(rows))
    history, later = rows[: len(rows) * 4 // 5], rows[len(rows) * 4 // 5 :]
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "history.csv")
        with table.open("w", encoding="utf-8", newline="") as file:
            csv.writer(file).writerows([("text", "label"), *history])
        step = f"sorter-{seed}"  # the name decides which rows are held out, and each split is to draw its own
        async with make_folder(Path(folder), rows, accuracy, step) as process:
            began = time.monotonic()
            taught = await process.teach(step, table, as_is="text")
            seconds, began = time.monotonic() - began, time.monotonic()
            answers = await submit_and_run(process, later)
            each = (time.monotonic() - began) / len(later)
    unseen = [answer == label for answer, (_, label) in zip(answers, later, strict=True) if answer is not None]
    low, high = proof.interval(len(unseen), sum(unseen))
    share, right = len(unseen) / len(later), sum(unseen) / max(len(unseen), 1)
    print(
        f"split {seed}: teach said {taught['unseen']:.1%} in {seconds:.1f} s; {share:.1%} of {len(later)} unseen, "
        f"{right:.1%} of them right ({low:.1%} to {high:.1%}); {each * 1000:.1f} ms a case"
    )
    return share, right


async def cold_start(rows, accuracy, step=100):
    """Prints the share unseen as a person gives the true label on every item."""
    rows, verdicts, window = random.Random(1).sample(rows, len(rows)), 0, []
    random.seed(1)
    with tempfile.TemporaryDirectory() as folder:
        async with make_folder(Path(folder), rows, accuracy) as process:
            for start in range(0, len(rows), step):
                batch = rows[start : start + step]
                answers = await submit_and_run(process, batch, start)
                window += [answer and answer == label for answer, (_, label) in zip(answers, batch, strict=True)]
                if len(window) >= 500:
                    unseen = [right for right in window if right is not None]
                    right = f"{sum(unseen) / len(unseen):.1%}" if unseen else "-"
                    share = len(unseen) / len(window)
                    print(f"{start + len(batch):6} cases {verdicts:6} verdicts  {share:4.0%} unseen  {right} right")
                    window = []
                for item in await process.inbox():
                    await process.decide(item.id, "write", by="clerk", data={"label": rows[int(item.case[1:])][1]})
                    verdicts += 1


async def main(options):
    with options.table.open(encoding="utf-8-sig", newline="") as file:
        rows = [(row["text"], row["label"]) for row in csv.DictReader(file)]
    if options.cold_start:
        await cold_start(rows, options.accuracy)
        return
    splits = [await one_split(rows, seed, options.accuracy) for seed in range(1, options.splits + 1)]
    share, right = (statistics.median(values) for values in zip(*splits, strict=True))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"median: {share:.1%} unseen, {right:.1%} of them right; {peak} MB at most")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("table", type=Path)
    parser.add_argument("--accuracy", default="95")
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--cold-start", action="store_true")
    asyncio.run(main(parser.parse_args()))
