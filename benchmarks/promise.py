"""Is the promise statistically honest? Simulated agents of known accuracy meet the rules that grant and withdraw
autonomy.

python benchmarks/promise.py [--runs 200] [--cases 5000]

The rules are the product's own (`supervision/autonomy.py`), with no store around them. The agents are simulated: an
answer's score is uniform, and its chance of being wrong is a known function of that.
"""

import argparse
import random
from dataclasses import dataclass

from vorgang.core.steps import Supervision
from vorgang.supervision import autonomy
from vorgang.supervision.autonomy import Check, Evidence

RARE = 0.03  # of the cases have the choice "rare"


@dataclass(frozen=True)
class Agent:
    """Wrong with the chance `wrong`. With a useful score, that chance falls with the square of the score."""

    wrong: float
    useful: bool
    loses_rare: float = 0.0  # the share of the rare cases that it calls ordinary, whatever the score

    def chance_wrong(self, score):
        return 3 * self.wrong * (1 - score) ** 2 if self.useful else self.wrong

    def accuracy_from(self, threshold):
        """Returns the true accuracy of the answers with this score or more."""
        rest = 1 - max(threshold, 0)
        return 1 - (self.wrong * rest**2 if self.useful else self.wrong)


def play(seed, cases, agent, promise, later=None, scored=True):
    """Returns what has happened in one run. The agent is replaced by `later` after `cases`, until that is noticed."""
    chance, live, checks, policy = random.Random(seed), [], [], None
    seen = {"broken": False, "lost_rare": False, "earned": None, "withdrawn": 0, "noticed_after": None, "share": 0}
    since_the_fall = looked = 0
    for number in range(cases * (2 if later else 1)):
        now = later if later and number >= cases else agent
        score = chance.random()
        truth = {"": "rare" if chance.random() < RARE else "usual"}
        lost = truth[""] == "rare" and chance.random() < now.loses_rare
        said = {"": "usual"} if lost else {"": "other"} if chance.random() < now.chance_wrong(score) else truth
        probability = score if scored else None
        passed = policy is not None and (probability or 0) >= policy.model
        if policy and chance.random() >= promise.spot_checks:
            continue
        live.append(Evidence(truth, said, probability))
        checks.append(Check(said, truth, passed, True))
        since_the_fall += passed and now is later
        if policy and said != truth and autonomy.why_withdrawn(checks, promise):
            if now is later:
                return seen | {"noticed_after": since_the_fall}
            live, checks, policy, looked = [], [], None, 0
            seen["withdrawn"] += 1
        elif len(live) >= looked * 1.02 + 5:  # the product looks after each verdict, which would take hours here
            looked = len(live)
            policy = max(policy, autonomy.best([], live, promise), key=autonomy.worth)
        if policy and now is agent:
            seen["earned"] = seen["earned"] or number + 1
            seen["broken"] |= agent.accuracy_from(policy.model) < promise.accuracy
            seen["lost_rare"] |= agent.loses_rare * (1 - max(policy.model, 0)) > 0.1
        seen["share"] = policy.share if policy else 0
    return seen


def report(title, runs, *keys):
    earned = sorted(run["earned"] for run in runs if run["earned"])
    when = f", after a median of {earned[len(earned) // 2]} cases" if earned else ""
    counts = "; ".join(f"{key} in {sum(bool(run[key]) for run in runs)}" for key in keys)
    print(f"{title}: autonomy earned in {len(earned)} of {len(runs)} runs{when}; {counts}", flush=True)


def main(runs, cases):
    promise, seeds = Supervision(role="clerks"), range(runs)
    for title, useful, scored in (
        ("a useful score", True, True),
        ("a useless score", False, True),
        ("no score", False, False),
    ):
        found = [play(seed, cases, Agent(0.06 + seed % 11 / 1000, useful), promise, scored=scored) for seed in seeds]
        report(f"93 to 94 % right, {title}", found, "broken")
    found = [play(seed, cases, Agent(0.02, False), promise, Agent(0.3, False), scored=False) for seed in seeds]
    report("98 % right, no score", found, "withdrawn")
    quick = sum(run["noticed_after"] is not None and run["noticed_after"] <= 40 for run in found)
    print(f"then 70 % right: withdrawn within 40 spot checks in {quick} of {runs} runs")
    finds = Supervision(role="clerks", finds=(("", "rare", 0.9),))
    for loses in (0.12, 0.3, 0.0):
        found = [play(seed, cases, Agent(0.005, False, loses), finds, scored=False) for seed in seeds]
        report(f"finds 90 %, and it loses {loses:.0%} of the rare choice", found, "lost_rare")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--cases", type=int, default=5000)
    main(**vars(parser.parse_args()))
