"""Runs an agent: read the case, ask, judge, and ask again with the errors."""

from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from typing import cast

from vorgang.core import degraded, engine_events
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import shorten, storable
from vorgang.core.ledger import ModelCall
from vorgang.core.notes import Notes
from vorgang.core.outcomes import ModelOutcome, RunEnd
from vorgang.core.steps import Agent, Mode
from vorgang.core.templates import render
from vorgang.engine import model_call
from vorgang.engine.model_call import CapReached
from vorgang.engine.run import Ending, Run
from vorgang.ports import ModelError, Reply, Request
from vorgang.steps.agent import images, prompt, tools
from vorgang.steps.agent.answer import Accepted, Miss
from vorgang.steps.agent.briefing import Briefing, sees
from vorgang.steps.agent.tools import Down, Offer, Use

MAX_STALE = 3  # a customer who keeps writing must still get an answer
Verdict = Accepted | Miss | list[Use]


class _Conversation:
    def __init__(self, run: Run, agent: Agent) -> None:
        self.run, self.agent = run, agent
        self.version = run.case.version
        self.repair = run.row.counts.get("repairs", 0)
        self.call: ModelCall | None = None
        self.processes = {run.process.id: run.process}
        self.missed = ""  # what was wrong with the last answer
        self.model_down = bool(agent.degraded and run.row.counts.get("model_down"))
        self.down = degraded.down_for(agent, run.case, run.trigger) + [agent.model] * self.model_down

    @property
    def mode(self) -> Mode | None:
        return self.agent.degraded if self.down else None

    async def hold(self) -> Ending:
        """Talks to the model, and returns how the run is to end."""
        run, mode = self.run, self.mode
        if mode:
            run.note("degraded", name=mode.name, down=list(self.down))
        model = mode.model if mode and self.model_down else self.agent.model
        if model is None:
            assert mode
            kind = run.process.types[mode.writes[0]]
            data = kind.fit(render({**self.agent.fills_for(kind), **mode.fills}, run.scope()))
            return self._written(Accepted(kind.name, data), {})
        if model != run.lease.lane:  # a merged trigger or an edit has changed the model: its own limit must hold
            return lambda builder: run.wait(builder, lane=model)
        try:
            offers = [await tools.offer(run, tool) for tool in self.agent.tools if tool.via not in self.down]
            return await self._ask(model, offers)
        except Down as down:
            if not self.agent.degraded or down.via not in self.agent.degraded.if_down:
                return self._failed("unavailable", str(down))
            self.down.append(down.via)
            return await self.hold()
        except ModelError as error:
            return self._outage(error)
        except CapReached as cap:
            return self._capped(cap)

    def _briefing(self, model: str) -> Briefing:
        run, now = self.run, self.run.context.clock.now()
        return Briefing(
            self.agent,
            self.mode,
            run.process,
            run.settings,
            run.case,
            run.scope(),
            now,
            self.version,
            run.id,
            self.processes,
            model,
        )

    async def _ask(self, model: str, offers: list[Offer]) -> Ending:
        for definition in {event.definition for event in self.run.case.events} - self.processes.keys():
            self.processes[definition] = await self.run.context.definitions.get(definition)
        run, briefing = self.run, self._briefing(model)
        run.note("read_case", versions=[event.version for event in briefing.read])
        model_call.refuse_oversize(run, briefing.size)
        messages, rounds = briefing.messages(), 0
        opening = Request(
            step=self.agent.name,
            messages=messages,
            schema=briefing.schema(narrow=False),
            output_tokens=run.limits.output_tokens,
            answer_bytes=run.limits.max_answer,
            case_at=len(messages) - 1,
        )
        opening = await images.attach(run, model, briefing.read, opening)
        messages = list(opening.messages)
        while True:
            left = offers if rounds < run.limits.tool_rounds else []
            request = replace(
                opening,
                messages=messages,
                schema=briefing.schema(narrow=model in run.settings.models and run.settings.models[model].narrow),
                unnarrowed=opening.schema,
                tools=[offer.as_json() for offer in left],
            )
            weigh = partial(self._weigh, briefing, left)
            (reply, verdict), self.call = await model_call.ask(run, model, request, self.repair, weigh)
            if isinstance(verdict, Accepted):
                return self._written(
                    verdict, {**cast(Notes, briefing.notes()), "repairs": self.repair, "backed": verdict.backed}
                )
            if isinstance(verdict, list):
                messages = [*messages, *await tools.use_all(run, verdict)]
                briefing, rounds = self._briefing(model), rounds + 1
                if rounds == run.limits.tool_rounds:
                    run.note("limit", limit="tool_rounds")
                continue
            run.note("miss", outcome=verdict.outcome, errors=verdict.errors)
            if verdict.repairable and self.repair >= run.limits.repairs:
                run.note("limit", limit="repairs")
            if not verdict.repairable or self.repair >= run.limits.repairs:
                return self._failed(verdict.reason, " ".join(verdict.errors))
            self.repair, self.missed = self.repair + 1, shorten(" ".join(verdict.errors), 1000)
            messages = [*messages, *prompt.repair(storable(reply.text), map(storable, verdict.errors))]

    def _weigh(
        self, briefing: Briefing, offers: list[Offer], reply: Reply
    ) -> tuple[ModelOutcome, tuple[Reply, Verdict]]:
        calls = reply.calls or (tools.in_text(reply.text) if self.agent.tools else [])
        verdict = self._unfinished(reply) or (tools.weigh(calls, offers) if calls else briefing.judge.judge(reply.text))
        outcome = (
            verdict.outcome
            if isinstance(verdict, Miss)
            else ModelOutcome.TOOLS
            if isinstance(verdict, list)
            else ModelOutcome.ACCEPTED
        )
        return outcome, (reply, verdict)

    def _unfinished(self, reply: Reply) -> Miss | None:
        if reply.end == "truncated":
            self.run.note("limit", limit="output_tokens")
            cause = f"The answer was cut off at the limit of {self.run.limits.output_tokens} output_tokens."
            return Miss(ModelOutcome.TRUNCATED, [cause], repairable=False)
        if reply.end == "refused":
            cause = f"The model or its filter refused. {shorten(reply.text)}".strip()
            return Miss(ModelOutcome.REFUSED, [cause], repairable=False)
        return None

    def _written(self, answer: Accepted, notes: Notes) -> Ending:
        data = answer.data
        if self.mode:
            data = degraded.with_notice(self.mode, self.run.process.types[answer.type], data, self.agent.fills)
            notes = {**notes, "degraded": [degraded.mark(self.mode, self.down)]}
        return lambda builder: self.run.write(builder, answer.type, data, "model" if self.call else "code", notes)

    def _failed(self, reason: str, detail: str) -> Ending:
        return lambda builder: self.run.fail(builder, engine_events.AGENT_FAILED, reason, shorten(detail, 2000))

    def _outage(self, error: ModelError) -> Ending:
        run, mode = self.run, self.agent.degraded
        spare = mode if mode and self.agent.model in mode.if_down and not self.model_down else None
        if later := model_call.try_later(run, error, self.repair, patient=not spare):
            return later
        if error.outcome in ("too_long", "too_large"):
            return self._failed("limit", str(error))
        if spare:
            return lambda builder: run.wait(builder, counts={"model_down": 1, "outages": 0}, lane=spare.model or "")
        return self._failed("unavailable", str(error))

    def _capped(self, cap: CapReached) -> Ending:
        run, daily = self.run, cap.limit.endswith("_per_day")
        detail = f"{cap} It runs by itself tomorrow." if daily else str(cap)
        detail += f" The last answer was refused: {self.missed}" if self.missed else ""

        def end(builder: ChangeBuilder) -> RunEnd:
            if daily:
                tomorrow = run.settings.day_of(builder.now) + timedelta(days=1)
                run.wait(builder, datetime.combine(tomorrow, datetime.min.time(), run.settings.timezone))
            ending = run.fail(builder, engine_events.LIMIT_REACHED, "limit", detail, routed=not daily, limit=cap.limit)
            return RunEnd.WAITING if daily else ending

        return end


async def run_agent(run: Run, agent: Agent) -> None:
    talk = _Conversation(run, agent)
    end = await talk.hold()
    stale = max(work.counts.get("stale", 0) for work in run.case.work if work.step == agent.name)

    def settle(builder: ChangeBuilder) -> RunEnd:
        # This run stands for every trigger up to the version that it read, so none is answered twice.
        builder.dequeue(lambda work: work.step == agent.name and work.version <= talk.version)
        news = [event for event in builder.case.events[talk.version :] if event.origin == "outside"]
        if talk.call and talk.call.outcome == "accepted" and stale < MAX_STALE and any(sees(agent, e) for e in news):
            # To the back of the queue: the rules must see the news before a model does, and it may end the case.
            run.wait(builder, counts={"stale": stale + 1, "repairs": 0}, rank=2)
            return RunEnd.STALE
        builder.close(lambda wait: wait.step == agent.name and wait.kind == "failed")
        return end(builder)

    if await run.commit(settle) is RunEnd.STALE and talk.call:
        await run.context.book(replace(talk.call, outcome=ModelOutcome.STALE))
