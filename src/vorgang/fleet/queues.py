"""Which queue a step's work goes to, and which queues a machine takes."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from vorgang.core import lanes
from vorgang.core.errors import VorgangError, suggest
from vorgang.core.settings import Settings
from vorgang.core.steps import Step

RULES, EFFECTS, MODEL = "rules", "effects", "model:"
MODELS = "models"  # stands for every model's queue


def queue_of(step: Step, lane: str) -> str:
    """Returns the queue of a step's work. It rests on the store alone, so machines with different settings agree."""
    if lanes.model_of(lane):
        return MODEL + lane
    return EFFECTS if step.calls_outside else RULES


def lane_of(queue: str) -> str:
    return queue.removeprefix(MODEL) if queue.startswith(MODEL) else ""


def queues_of(settings: Settings) -> list[str]:
    return [RULES, EFFECTS, *(MODEL + name for name in settings.models)]


@dataclass(frozen=True)
class Fleet:
    """A worker's place in a fleet. The fields are the options of `vorgang run --temporal`."""

    temporal: str  # HOST:PORT
    take: Sequence[str] = field(default=(), kw_only=True)  # none: all queues
    rates: Mapping[str, float] = field(default_factory=dict, kw_only=True)  # starts a second, over all machines
    prefix: str = field(default="vorgang", kw_only=True)  # keeps two stores in one namespace apart
    relay: bool = field(default=True, kw_only=True)

    def takes(self, queue: str) -> bool:
        return not self.take or queue in self.take or (MODELS in self.take and queue.startswith(MODEL))

    def takes_model(self, name: str) -> bool:
        return self.takes(MODEL + name)

    def check(self, settings: Settings) -> None:
        """Raises if a queue is unknown, or a rate cannot apply."""
        queues = queues_of(settings)
        for names, known in ((self.take, [*queues, MODELS]), (self.rates, queues)):
            if unknown := [name for name in names if name not in known]:
                raise VorgangError(f'There is no queue "{unknown[0]}".{suggest(unknown[0], known)}')
        for queue, rate in self.rates.items():
            if not self.takes(queue):
                raise VorgangError(f'The rate of "{queue}" must be given to the workers that take that queue.')
            if not 0 < rate < math.inf:
                raise VorgangError(f'The rate of "{queue}" must be a number above 0.')
