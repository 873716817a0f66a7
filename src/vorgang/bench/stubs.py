"""What stands in for connections and models on the bench."""

from vorgang.app.stubs import KEY, StubTarget
from vorgang.bench.case_files import BenchCase
from vorgang.core.ledger import Usage
from vorgang.core.outcomes import ModelOutcome
from vorgang.core.steps import Process
from vorgang.ports import Model, ModelError, Reply, Request

__all__ = ["KEY", "CaseModel", "StubTarget", "needs_a_model"]


def needs_a_model(case: BenchCase, process: Process) -> bool:
    """Whether the case leaves a step to a real model. One that scripts every answer need not wait for a download."""
    return any(step.uses_model and not case.answers.get(step.name) for step in process.steps.values())


class CaseModel:
    """The real model, except for the steps that the case scripts or has down."""

    def __init__(self, name: str, case: BenchCase, real: Model, asked: dict[str, int], needed: bool) -> None:
        self._name, self._case, self._real, self._asked, self._needed = name, case, real, asked, needed

    async def ask(self, request: Request) -> Reply:
        if not {self._name, request.step}.isdisjoint(self._case.down):
            raise ModelError(ModelOutcome.UNREACHABLE, "The bench case has this model down.")
        if not (script := self._case.answers.get(request.step)):
            return await self._real.ask(request)
        self._asked[request.step] = self._asked.get(request.step, 0) + 1
        return Reply(text=script[: self._asked[request.step]][-1], usage=Usage())

    async def prepare(self) -> None:
        if self._needed:
            await self._real.prepare()

    async def close(self) -> None:
        pass
