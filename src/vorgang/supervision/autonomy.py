"""Decides from the verdicts which answers may pass unseen, and takes that right away again. It is pure."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from vorgang.core.exact_json import Data
from vorgang.core.steps import Supervision
from vorgang.supervision import proof
from vorgang.supervision.proof import Cut, Rare, Scored

Basis = Literal["history", "live"]


@dataclass(frozen=True, slots=True)
class Opinion:
    """What the learner says. `margin` is how far its least clear choice is ahead of the next."""

    labels: Data
    margin: float
    complete: bool  # it is a whole answer, so no model is needed


@dataclass(frozen=True, slots=True)
class Evidence:
    """One verdict of the fair sample."""

    truth: Data
    said: Data | None  # by the model as it is asked now, if it was
    probability: float | None = None
    opinion: Opinion | None = None  # only where the learner has never trained on it


@dataclass(frozen=True, kw_only=True)
class Policy:
    """Which answers pass unseen, and the proof of it. The learner comes first, and the model gets the rest."""

    basis: Basis
    learner: float | None = None  # from this margin on, the learner's answer passes
    model: float | None = None  # from this score on, the model's does
    seconded: bool = False  # that score is whether the learner agrees
    share: float  # of all answers, as the sample has it
    learner_share: float = 0.0
    sample: int
    passing: int
    right: int

    @property
    def needs_learner(self) -> bool:
        return self.learner is not None or self.seconded


def model_score(said: Data, probability: float | None, opinion: Opinion | None) -> float:
    """Returns the score of a model's answer. With no probability and no second opinion, all answers score alike."""
    if opinion is None:
        return probability or 0.0
    agrees = all(said.get(name) == value for name, value in opinion.labels.items())
    return (probability or 0.0) + (opinion.margin if agrees else -2 - opinion.margin)


def _scored(score: float, said: Data, truth: Data, promise: Supervision) -> Scored:
    lost = tuple([truth.get(field) == choice != said.get(field) for field, choice, _ in promise.finds])
    return Scored(score, said == truth, lost)


def _rare(sample: Sequence[Evidence], promise: Supervision, before: Cut | None = None) -> list[Rare]:
    lost = before.lost if before else [0] * len(promise.finds)
    return [
        Rare(1 - share, sum(one.truth.get(field) == choice for one in sample), gone)
        for (field, choice, share), gone in zip(promise.finds, lost, strict=True)
    ]


def _of_learner(sample: Sequence[Evidence], promise: Supervision) -> list[Scored]:
    opinions = ((one.opinion, one.truth) for one in sample if one.opinion and one.opinion.complete)
    return [_scored(opinion.margin, opinion.labels, truth, promise) for opinion, truth in opinions]


def _of_model(sample: Sequence[Evidence], promise: Supervision, seconded: bool) -> list[Scored]:
    return [
        _scored(model_score(one.said, one.probability, one.opinion if seconded else None), one.said, one.truth, promise)
        for one in sample
        if one.said is not None
    ]


def _policies(sample: Sequence[Evidence], promise: Supervision, basis: Basis) -> Iterator[Policy]:
    """Yields each way to let answers pass that this sample proves."""
    allowed, test = 1 - promise.accuracy, proof.once if basis == "history" else proof.anytime
    held = [one for one in sample if one.opinion]
    alone = proof.lowest(_of_learner(held, promise), allowed, _rare(held, promise), test)
    for first in (alone, None) if alone else (None,):

        def is_learners(one: Evidence, first: Cut | None = first) -> bool:
            return bool(first and one.opinion and one.opinion.complete and one.opinion.margin >= first.threshold)

        own = first.rows / len(held) if first else 0.0
        rows, misses = (first.rows, first.misses) if first else (0, 0)
        shared: Data = {"basis": basis, "learner": first and first.threshold, "learner_share": own}
        if first:
            yield Policy(**shared, share=own, sample=len(held), passing=rows, right=rows - misses)
        for seconded in (False, True) if held else (False,):
            # Only rows that the learner has not trained on can tell what it would leave to the model.
            known = [one for one in (held if first or seconded else sample) if one.said is not None or is_learners(one)]
            rest = _of_model([one for one in known if not is_learners(one)], promise, seconded)
            if cut := proof.lowest(rest, allowed, _rare(known, promise, first), test):
                yield Policy(
                    **shared,
                    model=cut.threshold,
                    seconded=seconded,
                    share=own + (1 - own) * cut.rows / len(rest),
                    sample=len(known),
                    passing=rows + cut.rows,
                    right=rows + cut.rows - misses - cut.misses,
                )


def worth(policy: Policy | None) -> float:
    """Returns a number by which to choose among policies: the share that passes, and a little for calls saved."""
    return policy.share + policy.learner_share / 50 if policy else 0.0


def counts_still(policy: Policy, history: Sequence[Evidence], live: Sequence[Evidence]) -> bool:
    """Whether the policy's evidence may still be relied on. History gives way to as many live verdicts."""
    return policy.basis == "live" or len(live) < len(history)


def best(history: Sequence[Evidence], live: Sequence[Evidence], promise: Supervision) -> Policy | None:
    """Returns the proven policy under which most answers pass, or None."""
    found = [*_policies(live, promise, "live"), *_policies(history, promise, "history")]
    return max((policy for policy in found if counts_still(policy, history, live)), key=worth, default=None)


@dataclass(frozen=True, slots=True)
class Check:
    """A verdict on an answer that was drawn by lot, as that answer was given."""

    said: Data
    truth: Data
    passed: bool
    blind: bool


def why_withdrawn(checks: Sequence[Check], promise: Supervision) -> str | None:
    """Returns why the latest verdicts take autonomy away: "drift", "finds" or "assent". None if they do not."""
    spot_checks = [one for one in checks if one.passed]
    if proof.has_fallen([one.said != one.truth for one in spot_checks], 1 - promise.accuracy):
        return "drift"
    for field, choice, share in promise.finds:
        true = (one for one in checks if one.truth.get(field) == choice)
        if proof.has_fallen([one.passed and one.said.get(field) != choice for one in true], 1 - share):
            return "finds"
    # Confirming without a look would hide any drift.
    latest = spot_checks[-proof.WINDOWS[0] :]
    return "assent" if 2 * sum(not one.blind for one in latest) > proof.WINDOWS[0] else None


def _rankings(sample: Sequence[Evidence], promise: Supervision) -> list[tuple[list[Scored], list[Rare]]]:
    held = [one for one in sample if one.opinion]
    asked, both = ([one for one in some if one.said is not None] for some in (sample, held))
    found = [
        (_of_learner(held, promise), _rare(held, promise)),
        (_of_model(asked, promise, seconded=False), _rare(asked, promise)),
        (_of_model(both, promise, seconded=True), _rare(both, promise)),
    ]
    return [(scored, rare) for scored, rare in found if scored]


def missing(live: Sequence[Evidence], promise: Supervision) -> int | None:
    """Returns about how many more blind verdicts a first proof takes, if they go as these have.

    None: no number would.
    """
    allowed = 1 - promise.accuracy
    least = max(proof.fewest(allowed) - len(live), 1)
    growths = [proof.growth_needed(scored, allowed, rare) for scored, rare in _rankings(live, promise)]
    if possible := [times for times in growths if times]:
        return max(round((min(possible) - 1) * len(live)), least)
    return least if len(live) < proof.WINDOWS[0] else None  # too few to give up on


def curve(sample: Sequence[Evidence], promise: Supervision) -> list[tuple[float, float]]:
    """Returns how accuracy falls as more passes unseen, as pairs of that share and it. The best ranking is taken."""
    curves = [
        [(cut.rows / len(scored), 1 - cut.misses / cut.rows) for cut in proof.cuts(scored, len(scored) // 20, 20)]
        for scored, _ in _rankings(sample, promise)
        if len(scored) >= proof.WINDOWS[0]
    ]
    return max(
        curves, key=lambda points: max((s for s, right in points if right >= promise.accuracy), default=0), default=[]
    )
