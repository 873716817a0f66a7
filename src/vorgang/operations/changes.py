"""When the files and the models of a process have changed."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise
from typing import Literal

from vorgang.core.exact_json import Data
from vorgang.ports import Store

Known = dict[str, dict[str, int]]  # for each set of definitions, a hash of each of its files


@dataclass(frozen=True)
class Alteration:
    time: datetime  # for a model: a moment in the slot in which it happened
    what: Literal["started", "added", "edited", "removed", "switched", "set up"]
    name: str = ""  # of the file or the model
    step: str | None = None  # that uses the model

    @property
    def kind(self) -> str:
        return "model" if self.step else "file"


async def of_files(store: Store, activations: list[Data], known: Known) -> list[Alteration]:
    """`known` is kept between calls: a set never changes, and there may be hundreds."""
    found = [Alteration(first["time"], "started") for first in activations[:1]]
    for id in {row["definition"] for row in activations} - known.keys():
        known[id] = {name: hash(text) for name, text in (await store.definition(id)).items()}
    for before, after in pairwise(activations):
        old, new = known[before["definition"]], known[after["definition"]]
        for name in sorted(name for name in old | new if old.get(name) != new.get(name)):
            found.append(
                Alteration(after["time"], "added" if name not in old else "edited" if name in new else "removed", name)
            )
    return found


def of_models(uses: list[Data]) -> Iterator[Alteration]:
    models: dict[str, str] = {}
    settings: dict[tuple[str, str], str] = {}
    for use in sorted(uses, key=lambda use: use["time"]):
        step, model = use["step"], use["model"]
        if use["settings"] is None:
            if models.setdefault(step, model) != model:
                models[step] = model
                yield Alteration(use["time"], "switched", model, step)
        elif settings.setdefault((step, model), use["settings"]) != use["settings"]:
            settings[step, model] = use["settings"]
            yield Alteration(use["time"], "set up", model, step)
