"""Tries a draft in the background, on the bench, with whatif or on verdicts, with the worker's models and under its
daily caps.
"""

import asyncio
import logging
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

from vorgang.app.wiring import Parts
from vorgang.bench.case_files import Arrival, BenchCase
from vorgang.bench.run import Bench, FixedDefinitions, Options, attempt
from vorgang.bench.verdict_trial import Reasked, ask_again
from vorgang.bench.whatif.run import LAST, replay_cases
from vorgang.core.change import hashed_key
from vorgang.core.errors import Problem, VorgangError
from vorgang.core.exact_json import Data
from vorgang.core.ledger import Usage, cost_of
from vorgang.core.outcomes import ModelOutcome
from vorgang.core.settings import ModelSettings, Settings
from vorgang.core.steps import Agent, Process
from vorgang.editor import draft
from vorgang.engine.context import Context
from vorgang.intake.teach import supervised_agent
from vorgang.ports import Model, ModelError, Reply, Request, Store, StoreError, SystemClock
from vorgang.process.folder import Folder
from vorgang.stores import read, verdicts
from vorgang.supervision import labels
from vorgang.supervision.supervisor import Progress, supervisor_of

Kind = Literal["bench", "whatif", "verdicts"]
TYPED = "typed"  # the further kind, which needs an `arrival`
VERDICTS = 50  # the latest so many of each supervised agent are tried
_UNUSED = (ModelOutcome.THROTTLED, ModelOutcome.UNREACHABLE, ModelOutcome.REJECTED)  # the provider did no work
_FAULT = Problem("The trial has failed. The server's log says why.")


@dataclass(kw_only=True)
class Trial:
    """One try of a draft, and its results so far."""

    kind: str
    arrival: Arrival | None = None
    reader: Store  # shows the cases that its user sees
    by: str
    files: Mapping[str, str]
    total: int = 0
    results: list[Data] = field(default_factory=list)
    summary: Data | None = None
    problems: list[Problem] = field(default_factory=list)
    stopped: str | None = None  # "user", or the name of a cap
    calls: int = 0
    cost: Decimal | None = None
    running: bool = True
    _work: asyncio.Task[None] | None = None
    _watch: asyncio.Task[None] | None = None

    def start(
        self, context: Context, folder: Path, edited: tuple[Settings, Process], closing: Callable[[], bool]
    ) -> None:
        """Begins the trial in the background. It is stopped as soon as `closing` returns true."""
        self._work = asyncio.create_task(self._run(context, folder, *edited))
        self._watch = asyncio.create_task(self._until_done(self._work, closing))

    def stop(self, why: str = "user") -> None:
        if not (self._work and self._work.done()) and not self.stopped:
            self.stopped = why
            if self._work:
                self._work.cancel()

    async def _until_done(self, work: asyncio.Task[None], closing: Callable[[], bool]) -> None:
        while not (await asyncio.wait([work], timeout=0.1))[0]:
            if closing():
                self.stop()
        self.running = False
        if work.cancelled() or (error := work.exception()) is None:
            return
        # What is said about the settings or the store could quote a secret.
        own = error.problems if isinstance(error, VorgangError) and not isinstance(error, StoreError) else [_FAULT]
        self.problems = [_FAULT if one.file in ("vorgang.yaml", ".env") else one for one in own]
        if _FAULT in self.problems:
            logging.getLogger("vorgang").error("A trial has failed.", exc_info=error, extra={"facts": {}})

    async def _run(self, context: Context, folder: Path, settings: Settings, process: Process) -> None:
        models = {name: _BorrowedModel(self, context, name, own) for name, own in settings.models.items()}
        if self.kind == "bench":
            bench = await asyncio.to_thread(Bench, folder, Options(), (settings, process))
            self.total = bench.size
            [self.summary] = await bench.run(models, self.results.append)
            return
        if self.kind == "verdicts":
            await self._on_verdicts(context, settings, process, models)
            return
        if self.arrival:
            await self._on_arrival(self.arrival, FixedDefinitions(process, settings), folder, models)
            return
        if not (cases := await self.reader.read(read.recent, LAST)):
            return
        self.total = len(cases)
        files = dict.fromkeys(await asyncio.to_thread(Folder(folder).files)) | {**process.files}
        in_force = await context.definitions.newest()
        self.summary = await replay_cases(
            folder, files, cases, None, models, context.clock, self.results.append, in_force
        )
        self.stopped = self.summary["stopped"]

    async def _on_arrival(
        self, arrival: Arrival, edited: FixedDefinitions, folder: Path, models: Mapping[str, Model]
    ) -> None:
        self.total, parts = 1, Parts(folder, SystemClock(), models)
        case = BenchCase(
            name="", place="", at=None, given=[arrival], expect=[], never=[], count={}, model_calls=(0, None)
        )
        try:
            with TemporaryDirectory(prefix="vorgang-trial-") as scratch:
                result, seen = await attempt(case, edited, parts, None, Path(scratch), folder)
        finally:
            await parts.close()
        process = await edited.newest()
        waiting = [*(item.step for item in seen.case.items), *(work.step for work in seen.case.work)]
        sent = [delivery.request for _, delivery, _ in seen.writes if delivery.form == "mail"]
        self.results.append(
            result | {"sent": sent, "waits_at": list(dict.fromkeys(filter(None, waiting))), "process": process}
        )

    async def _on_verdicts(
        self, context: Context, settings: Settings, process: Process, models: Mapping[str, Model]
    ) -> None:
        agents = [step for step in process.steps.values() if isinstance(step, Agent) and step.supervision]
        found = [await self.reader.read(verdicts.newest, agent.names[0], VERDICTS, "truth <> '{}'") for agent in agents]
        self.total = sum(map(len, found))
        for agent, stored in zip(agents, found, strict=True):
            before = {row.verdict.id: row.first_said for row in stored}
            asked = [labels.renamed(row.verdict, process) for row in stored]
            async for one in ask_again(context, (settings, process), agent, asked, models):
                truth, then = one.verdict.truth, before[one.verdict.id]
                facts = {"case": one.verdict.case, "step": agent.name, "truth": truth, "said": one.said}
                facts |= {"words": labels.words_of(one.verdict.question, process)[:300], "failure": one.failure}
                self.results.append(facts | {"right": one.said == truth, "was_right": then and then == truth})


async def prove(context: Context, step: str, limit: int, progress: Progress) -> Data:
    """Asks the model those questions of the fair sample that it has not answered as it is set up now.

    Its answers become evidence. A question on which it fails would have gone to a person, and is left out.
    """
    process, settings = await context.definitions.newest(), context.settings
    agent = supervised_agent(process, step)
    setup = labels.setup_of(agent, process, settings)
    fair = await context.store.read(verdicts.newest, agent.names[0], limit, "fair = 1")
    open_ones = [labels.renamed(row.verdict, process) for row in fair if row.verdict.setup != setup]
    trial = Trial(reader=context.store, kind="verdicts", by="", files=process.files)
    models = {name: _BorrowedModel(trial, context, name, own) for name, own in settings.models.items()}
    answers: list[Reasked] = []
    async for one in ask_again(context, (settings, process), agent, open_ones, models):
        if trial.stopped:
            break
        answers.append(one)
        progress("Asking", len(answers), len(open_ones))
    await context.definitions.activate()
    # All in one commit: a worker that saw them arrive one by one would take many looks at a history.
    said = [(one.verdict.id, one.said, one.probability) for one in answers if one.said]
    await context.store.write(verdicts.said_anew, agent.names[0], setup, said)
    standing = await supervisor_of(context, agent).standing(agent, process, settings, context.clock.now())
    policy = standing.state.policy
    return {
        "step": agent.name,
        "asked": len(answers),
        "answered": len(said),
        "right": sum(one.said == one.verdict.truth for one in answers),
        "failure": next((one.failure for one in answers if one.failure), None),
        "stopped": trial.stopped,
        "cost": trial.cost,
        "unseen": round(policy.share, 4) if policy else 0,
    }


@dataclass
class _BorrowedModel:
    """Asks the worker's own model, so that none is loaded twice, and books each call against the real daily caps."""

    trial: Trial
    context: Context
    name: str
    settings: ModelSettings
    # Both versions get the same answer to the same question, or chance would pass for an effect of the draft.
    _answered: dict[str, Reply] = field(default_factory=dict)

    @property
    def _model(self) -> Model:
        return self.context.model(self.name, self.settings)

    async def prepare(self) -> None:
        await self._model.prepare()

    async def ask(self, request: Request) -> Reply:
        if self.trial.kind != "whatif":
            return await self._ask(request)
        if (question := hashed_key(request.step, repr(request.messages), repr(request.schema))) not in self._answered:
            self._answered[question] = await self._ask(request)
        return self._answered[question]

    async def _ask(self, request: Request) -> Reply:
        trial, store, limits = self.trial, self.context.store, self.context.settings.limits
        day = self.context.settings.day_of(self.context.clock.now())
        calls, spent = await store.write(draft.spend, day, 0, Decimal(0))
        if calls >= limits.model_calls_per_day:
            trial.stop("model_calls_per_day")
        elif self.settings.price and spent >= limits.cost_per_day:
            trial.stop("cost_per_day")
        if trial.stopped:
            raise ModelError(ModelOutcome.REJECTED, "The trial has stopped.")
        # Unless the provider says what was used, a call that is given up counts at its worst.
        usage = Usage(sum(len(str(message.get("content"))) for message in request.messages) // 3, request.output_tokens)
        began = time.monotonic()
        try:
            reply = await self._model.ask(request)
            usage = reply.usage or usage
            return reply
        except ModelError as error:
            usage = error.usage or (Usage() if error.outcome in _UNUSED else usage)
            raise
        finally:
            cost = cost_of(self.settings.price, usage, time.monotonic() - began)
            trial.calls += 1
            if cost is not None:
                trial.cost = (trial.cost or 0) + cost
            await asyncio.shield(store.write(draft.spend, day, 1, cost or Decimal(0)))

    async def close(self) -> None:
        pass
