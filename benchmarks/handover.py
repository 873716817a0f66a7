"""How many requests does the travel example's rule hand to a person?

python benchmarks/handover.py [FILE...]

Each line of a file has a `text` and its `topic`; the topic "ordinary" should not be handed over.
Both default files are invented and model-labelled. The rule was written with requests-known.jsonl in view.
requests-unseen.jsonl was written independently: it measures the rule only as long as nobody tunes the rule to it.
"""

import json
import sys
from collections import Counter
from pathlib import Path

from vorgang.process import loading
from vorgang.process.examples import EXAMPLES
from vorgang.process.folder import Folder

KNOWN, UNSEEN = (Path(__file__).with_name(f"requests-{name}.jsonl") for name in ("known", "unseen"))


def measure(path):
    """For each topic, how many were handed over and of how many; and the requests that went the wrong way."""
    rule = loading.load(Folder(EXAMPLES / "travel").files()).steps["Eingang"]
    conditions = [branch.when for branch in rule.branches if branch.when and "mentioning" in branch.when.source]
    handed, total, wrong = Counter(), Counter(), []
    for row in map(json.loads, Path(path).read_text("utf-8").splitlines()):
        hit = any(condition.holds({"event": row}) for condition in conditions)
        handed[row["topic"]] += hit
        total[row["topic"]] += 1
        wrong += [row] if hit == (row["topic"] == "ordinary") else []
    return {topic: (handed[topic], total[topic]) for topic in total}, wrong


if __name__ == "__main__":
    for name in sys.argv[1:] or [KNOWN, UNSEEN]:
        figures, wrong = measure(name)
        print(name)
        for topic, (handed, total) in figures.items():
            print(f"  {topic}: {handed} of {total} handed over ({handed / total:.0%})")
        for row in wrong:
            print(f"    wrong ({row['topic']}): {row['text']}")
