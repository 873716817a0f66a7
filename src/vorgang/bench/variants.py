"""The same process with another model, or with narrowing or repair switched."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from vorgang.core.errors import VorgangError, shorten, suggest
from vorgang.core.settings import Limits, Settings
from vorgang.core.steps import Process

Switch = Sequence[bool | None]


@dataclass(frozen=True)
class Variant:
    """None leaves a thing as the files have it."""

    model: str | None = None
    narrow: bool | None = None
    repair: bool | None = None

    @property
    def label(self) -> str:
        switches = {"narrowing": self.narrow, "repair": self.repair}
        words = [f"{name} {'on' if on else 'off'}" for name, on in switches.items() if on is not None]
        return ", ".join([self.model, *words] if self.model else words) or "as configured"

    def settings(self, own: Settings) -> Settings:
        # Every name stays, so that a case's `down: default` means the same in each variant.
        models = {name: own.models[self.model or name] for name in own.models}
        if self.narrow is not None:
            models = {name: replace(model, narrow=self.narrow) for name, model in models.items()}
        repairs = {None: own.limits.repairs, False: 0, True: own.limits.repairs or Limits().repairs}[self.repair]
        return replace(own, models=models, limits=replace(own.limits, repairs=repairs))

    def process(self, own: Process) -> Process:
        if self.repair is not False:
            return own
        steps = {
            name: replace(step, own_limits={**step.own_limits, "repairs": 0}) if step.lane else step
            for name, step in own.steps.items()
        }
        return replace(own, steps=steps)


def grouped(settings: Settings, models: Sequence[str], narrow: Switch, repair: Switch) -> list[list[Variant]]:
    """All combinations. Those of one group can share a loaded model."""
    groups: dict[object, list[Variant]] = {}
    chosen: Sequence[str | None] = list(dict.fromkeys(models)) or [None]
    for name in chosen:
        if name is not None and name not in settings.models:
            raise VorgangError(f'vorgang.yaml has no model "{shorten(name, 60)}".{suggest(name, settings.models)}')
        model = settings.models.get(name or "")
        key = (model.model, model.temperature) if model and model.provider == "local" else name
        groups.setdefault(key, []).extend(Variant(name, n, r) for n in narrow for r in repair)
    return list(groups.values())
