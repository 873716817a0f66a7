"""How many requests does the travel example's rule hand to a person?

python benchmarks/handover.py [FILE...]

Each line of a file has a `text` and its `topic`; the topic "ordinary" should not be handed over.
The default file, requests-de.jsonl, is invented and model-labelled.
"""

import json
import sys
from collections import Counter
from pathlib import Path

from vorgang.operations.scaffolding import EXAMPLES
from vorgang.process import loading
from vorgang.process.folders import Folder

DEFAULT = Path(__file__).with_name("requests-de.jsonl")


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
    for name in sys.argv[1:] or [DEFAULT]:
        figures, wrong = measure(name)
        print(name)
        for topic, (handed, total) in figures.items():
            print(f"  {topic}: {handed} of {total} handed over ({handed / total:.0%})")
        for row in wrong:
            print(f"    wrong ({row['topic']}): {row['text']}")
