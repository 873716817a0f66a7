"""The learner: one linear classifier for each choice, over the letters and words of a case.

scikit-learn trains it. What is stored, and all that an answer needs, is plain arrays.
"""

import io
import json
import re
import warnings
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from vorgang.core import exact_json
from vorgang.core.exact_json import Data, Json
from vorgang.core.steps import Process, Step
from vorgang.supervision import labels
from vorgang.supervision.autonomy import Opinion
from vorgang.supervision.labels import TYPE

MAX_WEIGHTS = 8_000_000  # 16 MB as they are stored
MAX_FEATURES = 200_000
_WORD = re.compile(r"\w+")


def _letter_runs(text: str) -> list[str]:
    words = (f" {word} " for word in text.lower().split())
    return [word[at : at + size] for word in words for size in (2, 3, 4, 5) for at in range(len(word) - size + 1)]


def _word_runs(text: str) -> list[str]:
    words = _WORD.findall(text.lower())
    return words + [f"{one} {other}" for one, other in pairwise(words)]


_VIEWS = (_letter_runs, _word_runs)


@dataclass(frozen=True)
class Head:
    """One classifier's choices, which are these columns of the weights."""

    choices: list[Json]
    first: int


class Learner:
    """Reads the arrays that `train` has made, and gives opinions."""

    def __init__(self, stored: bytes) -> None:
        with np.load(io.BytesIO(stored), allow_pickle=False) as arrays:
            self._weights, self._bias, self._rarity = arrays["weights"], arrays["bias"], arrays["rarity"]
            heads = exact_json.loads(arrays["heads"].tobytes().decode())
            self._features: list[dict[str, int]] = json.loads(arrays["features"].tobytes())
        self._heads = {(name, field): Head(choices, first) for name, field, choices, first in heads}

    def _sums(self, text: str) -> Any:
        sums = self._bias.copy()
        for view, known in zip(_VIEWS, self._features, strict=True):
            if counts := Counter(known[feature] for feature in view(text) if feature in known):
                rows = np.fromiter(counts, np.intp)
                values = (1 + np.log(np.fromiter(counts.values(), np.float32))) * self._rarity[rows]
                sums += (values / np.linalg.norm(values)) @ self._weights[rows].astype(np.float32)
        return sums

    def opinion(self, text: str, step: Step, process: Process) -> Opinion | None:
        """Returns its choices for a case with these words, or None if it knows none of the step's types."""
        sums, margins = self._sums(text), list[float]()

        def choose(head: Head) -> Json:
            own = sums[head.first : head.first + len(head.choices)]
            *rest, best = np.argsort(own)[-2:]
            margins.extend(float(own[best] - own[second]) for second in rest)
            return head.choices[best]

        if (name := choose(self._heads[TYPE, TYPE])) not in step.writes:
            return None
        fields = labels.learnt(step, process.types[name])
        said = {TYPE: name} | {
            field: choose(self._heads[name, field]) for field in fields if (name, field) in self._heads
        }
        complete = len(said) > len(fields) and labels.learner_fills_all(step, process.types[name])
        return Opinion(said, round(min(margins, default=0.0), 6), complete)


def _targets(truths: Sequence[Data], step: Step, process: Process) -> dict[tuple[str, str], dict[int, str]]:
    """Returns, for each classifier, the rows that it learns from with their choice as JSON."""
    found = {(TYPE, TYPE): {row: exact_json.dumps(truth[TYPE]) for row, truth in enumerate(truths)}}
    for event_type in (process.types[name] for name in step.writes):
        for field in labels.learnt(step, event_type):
            offered = [None, *labels.choices_of(event_type.schema_at(field))]
            own = (
                (row, truth) for row, truth in enumerate(truths) if truth[TYPE] == event_type.name and field in truth
            )
            found[event_type.name, field] = {row: exact_json.dumps(t[field]) for row, t in own if t[field] in offered}
    return {head: rows for head, rows in found.items() if rows}


def train(
    texts: Sequence[str], truths: Sequence[Data], step: Step, process: Process, progress: Callable[[int], None]
) -> bytes | None:
    """Returns a learner as it is stored, or None if the texts have no words. `progress` gets the rows that are read."""
    from scipy.sparse import hstack
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.svm import LinearSVC

    if not any(map(_WORD.search, texts)):
        return None
    targets = _targets(truths, step, process)
    most = min(MAX_FEATURES, MAX_WEIGHTS // sum(len(set(rows.values())) for rows in targets.values())) // len(_VIEWS)
    blocks, features, rarity = [], [], list[float]()

    def counted(before: int) -> Iterator[str]:
        for row, text in enumerate(texts, before + 1):
            progress(row // len(_VIEWS))
            yield text

    for number, view in enumerate(_VIEWS):
        counter = TfidfVectorizer(analyzer=view, sublinear_tf=True, max_features=most)
        blocks.append(counter.fit_transform(counted(number * len(texts))))
        features.append({word: int(place) + len(rarity) for word, place in counter.vocabulary_.items()})
        rarity.extend(counter.idf_)
    matrix = hstack(blocks, format="csr")
    heads, weights, bias = [], [], list[float]()
    for (name, field), rows in targets.items():
        choices = sorted(set(rows.values()))
        heads.append([name, field, [exact_json.loads(choice) for choice in choices], len(bias)])
        slope, offset = np.zeros((1, matrix.shape[1])), np.zeros(1)
        if len(choices) > 1:
            with warnings.catch_warnings(action="ignore"):  # a poor fit shows in the proof, which is what counts
                fitted = LinearSVC(C=0.3, random_state=0).fit(matrix[list(rows)], list(rows.values()))
            slope, offset = fitted.coef_, fitted.intercept_
        if len(choices) == 2:  # it has one row, for the second choice
            slope, offset = np.vstack([-slope, slope]), np.hstack([-offset, offset])
        weights.append(slope.T.astype(np.float16))
        bias.extend(offset)
    file = io.BytesIO()
    np.savez_compressed(
        file,
        weights=np.ascontiguousarray(np.hstack(weights)),
        bias=np.array(bias, np.float32),
        rarity=np.array(rarity, np.float32),
        heads=np.frombuffer(exact_json.dumps(heads).encode(), np.uint8),
        features=np.frombuffer(json.dumps(features).encode(), np.uint8),
    )
    return file.getvalue()
