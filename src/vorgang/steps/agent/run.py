"""Runs an agent: read the case, ask, judge, and ask again with the errors."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from decimal import Decimal
from functools import partial

from vorgang.core import degraded, engine_events, lanes
from vorgang.core.case import outage_mark
from vorgang.core.change import ReportedSuccess
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.errors import shorten, storable
from vorgang.core.exact_json import Data
from vorgang.core.ledger import ModelCall
from vorgang.core.notes import Notes
from vorgang.core.outcomes import ItemKind, ModelOutcome, ReadBack, RunEnd
from vorgang.core.steps import Agent, Mode
from vorgang.core.templates import render
from vorgang.engine import model_call, waiting_out
from vorgang.engine.long_work import aside
from vorgang.engine.model_call import CapReached
from vorgang.engine.run import Ending, Run
from vorgang.ports import ModelError, Reply, Request
from vorgang.steps.agent import ahead, images, prompt, tools
from vorgang.steps.agent.answer import Accepted, Miss
from vorgang.steps.agent.briefing import Briefing
from vorgang.steps.agent.sight import Sight
from vorgang.steps.agent.supervised import Oversight, oversight_of
from vorgang.steps.agent.tools import Down, Offer, Use

MAX_STALE = 3  # a customer who keeps writing must still get an answer
Verdict = Accepted | Miss | list[Use]


class _Conversation:
    """One run's exchange with the model, through its tool rounds and repairs."""

    def __init__(self, run: Run, agent: Agent) -> None:
        self.run, self.agent = run, agent
        self.version = run.case.version
        self.repair = run.row.counts.get("repairs", 0)
        self.call: ModelCall | None = None
        self.processes = {run.process.id: run.process}
        self.oversight: Oversight | None = None
        self.claims: list[ReportedSuccess] = []  # the answers that `accept` has upheld or refuted
        self.last_errors = ""  # what was wrong with the last answer
        self.model_down = bool(agent.degraded and run.row.counts.get("model_down"))
        self.down = list(degraded.down_for(agent, run.case, run.trigger))
        if self.model_down:
            self.down.append(agent.model)

    @property
    def mode(self) -> Mode | None:
        return self.agent.degraded if self.down else None

    async def answer(self) -> Ending:
        """Returns how the run is to end: with the learner's answer where that will do, and else with the model's."""
        briefing = self._briefing(self.agent.model)
        self.oversight = await oversight_of(self.run, self.agent, briefing)
        if self.oversight and not self.mode and (answer := self.oversight.learners_answer(self.agent, briefing)):
            self.run.note("read_case", versions=[event.version for event in briefing.read])
            return self._write_answer(answer, briefing.notes(), "learner")
        return await self.ask_model()

    async def ask_model(self) -> Ending:
        """Asks the model, in the degraded mode if something is down, and returns how the run is to end."""
        run, mode = self.run, self.mode
        if mode:
            run.note("degraded", name=mode.name, down=list(self.down))
        model = mode.model if mode and self.model_down else self.agent.model
        if model is None:
            assert mode
            event_type = run.process.types[mode.writes[0]]
            data = event_type.fit(render({**self.agent.fills_for(event_type), **mode.fills}, run.scope()))
            return self._write_answer(Accepted(event_type.name, data), {})
        if model != run.lease.lane:  # a merged trigger or an edit has changed the model: its own limit must hold
            return lambda builder: run.wait(builder, lane=model)
        for lane in (model, *(lanes.of_connection(tool.via) for tool in self.agent.tools)):
            if self._waits_for(lane) and (held := waiting_out.before_call(run, lane)):
                return held
        try:
            offers = [await tools.offer(run, tool) for tool in self.agent.tools if tool.via not in self.down]
            return await self._ask_until_accepted(model, offers)
        except Down as down:
            if not self.agent.degraded or down.via not in self.agent.degraded.if_down:
                return self._held(lanes.of_connection(down.via), last_try=True) or self._failed(
                    "unavailable", str(down)
                )
            self.down.append(down.via)
            return await self.ask_model()
        except ModelError as error:
            return self._after_outage(error, model)
        except CapReached as cap:
            return self._at_cap(cap)

    def _waits_for(self, lane: str) -> bool:
        """Whether the run waits out an outage there. It does not if its degraded mode is made for that."""
        has_mode = self.agent.degraded is not None and lanes.name_of(lane) in self.agent.degraded.if_down
        return not has_mode and waiting_out.is_patient(self.run, engine_events.AGENT_FAILED, lane)

    def _held(self, lane: str, *, last_try: bool) -> Ending | None:
        if not self._waits_for(lane) or outage_mark(lane) not in self.run.row.counts:
            return None
        return waiting_out.after_failure(self.run, lane, last_try=last_try, counts={"repairs": self.repair})

    def _briefing(self, model: str) -> Briefing:
        run = self.run
        return Briefing(
            self.agent,
            self.mode,
            run.process,
            run.settings,
            run.case,
            Sight(self.agent, run.process, run.case, run.trigger),
            run.scope(),
            run.context.clock.now(),
            self.version,
            run.id,
            self.processes,
            model,
            run.known,
        )

    async def first_question(self) -> Request | None:
        """Returns what this run would ask its own model first, or None if it would do anything else."""
        model = self.agent.model
        briefing = self._briefing(model)
        oversight = await oversight_of(self.run, self.agent, briefing)
        if self.mode or (oversight and oversight.learners_answer(self.agent, briefing)):
            return None
        briefing, opening = await self._opening(model)
        request = await self._request(briefing, opening, opening.messages, [], [])
        model_call.refuse_oversize(self.run, request.size)
        return request

    async def _opening(self, model: str) -> tuple[Briefing, Request]:
        """Returns the briefing, and the question with no tools and no narrowing."""
        for definition in {event.definition for event in self.run.case.events} - self.processes.keys():
            self.processes[definition] = await self.run.context.definitions.get(definition)
        run, briefing = self.run, self._briefing(model)
        run.note("read_case", versions=[event.version for event in briefing.read])
        model_call.refuse_oversize(run, briefing.size)
        messages = await aside(briefing.size, briefing.messages)
        opening = model_call.request_for(run, model, messages, briefing.schema(narrow=False))
        return briefing, await images.attach(run, model, briefing.read, opening)

    async def _request(
        self, briefing: Briefing, opening: Request, messages: Sequence[Data], offers: list[Offer], left: list[Offer]
    ) -> Request:
        """Returns the question of one round, in which `left` of the `offers` may still be called."""
        model = self.run.settings.models.get(briefing.model)
        return replace(
            opening,
            messages=messages,
            schema=await aside(briefing.size, partial(briefing.schema, narrow=bool(model and model.narrow))),
            unnarrowed=opening.schema,
            tools=[offer.as_json() for offer in left],
            closed_tools=[offer.as_json() for offer in offers if not left],
            scored=self.agent.supervision is not None,
        )

    async def _ask_until_accepted(self, model: str, offers: list[Offer]) -> Ending:
        run = self.run
        briefing, opening = await self._opening(model)
        messages, rounds = opening.messages, 0
        while True:
            left = offers if rounds < run.limits.tool_rounds else []
            request = await self._request(briefing, opening, messages, offers, left)
            weigh = partial(self._weigh, briefing, left)
            if made := ahead.answer_to(run, model, request):
                asking = model_call.conclude(run, made, weigh)
            else:
                making = model_call.make if self.call else partial(ahead.make_with_followers, _first_question)
                asking = model_call.ask(run, model, request, self.repair, weigh, making)
            (reply, verdict), self.call = await asking
            self._count_claim(verdict, self.call)
            if isinstance(verdict, Accepted):
                notes = briefing.notes() | Notes(repairs=self.repair, backed=verdict.backed)
                if reply.probability is not None:
                    notes["probability"] = Decimal(f"{reply.probability:.6f}")
                return self._write_answer(verdict, notes)
            if isinstance(verdict, list):
                messages = [*messages, *await tools.use_all(run, verdict, reply.turn)]
                briefing = self._briefing(model)  # the results are evidence now
                rounds += 1
                if rounds == run.limits.tool_rounds:
                    run.note("limit", limit="tool_rounds")
                continue
            run.note("miss", outcome=verdict.outcome, errors=verdict.errors)
            if verdict.repairable and self.repair >= run.limits.repairs:
                run.note("limit", limit="repairs")
            if not verdict.repairable or self.repair >= run.limits.repairs:
                return self._failed(verdict.reason, " ".join(verdict.errors))
            self.repair += 1
            self.last_errors = shorten(" ".join(verdict.errors), 1000)
            messages = [*messages, *prompt.repair(storable(reply.text), map(storable, verdict.errors))]

    def _count_claim(self, verdict: Verdict, call: ModelCall) -> None:
        """Counts an answer that `accept` has checked. For the contradiction rate, it is a "done" like a target's."""
        is_upheld = isinstance(verdict, Accepted) and verdict.type in self.agent.accept
        if is_upheld or call.outcome == ModelOutcome.UNPROVEN:
            version, found = self.run.process.version_of(self.agent), ReadBack.UPHELD if is_upheld else ReadBack.REFUTED
            self.claims.append(
                ReportedSuccess(id=call.id, step=self.agent.name, file_version=version, day=call.day, verdict=found)
            )

    def _weigh(
        self, briefing: Briefing, offers: list[Offer], reply: Reply
    ) -> tuple[ModelOutcome, tuple[Reply, Verdict]]:
        calls = reply.calls or (tools.in_text(reply.text) if self.agent.tools else [])
        verdict = self._unfinished(reply) or (tools.weigh(calls, offers) if calls else briefing.judge.judge(reply.text))
        if isinstance(verdict, Miss):
            return verdict.outcome, (reply, verdict)
        return ModelOutcome.TOOLS if isinstance(verdict, list) else ModelOutcome.ACCEPTED, (reply, verdict)

    def _unfinished(self, reply: Reply) -> Miss | None:
        if reply.end == "truncated":
            self.run.note("limit", limit="output_tokens")
            return Miss(ModelOutcome.TRUNCATED, [model_call.why_cut_off(reply)], repairable=False)
        if reply.end == "refused":
            cause = f"The model or its filter refused. {shorten(reply.text)}".strip()
            return Miss(ModelOutcome.REFUSED, [cause], repairable=False)
        return None

    def _write_answer(self, answer: Accepted, notes: Notes, source: str = "model") -> Ending:
        data = answer.data
        if self.mode:
            data = degraded.with_notice(self.mode, self.run.process.types[answer.type], data, self.agent.fills)
            notes = {**notes, "degraded": [degraded.mark(self.mode, self.down)]}
        if oversight := self.oversight:
            return lambda builder: oversight.write(builder, replace(answer, data=data), notes, source)
        return lambda builder: self.run.write(builder, answer.type, data, "model" if self.call else "code", notes)

    def _failed(self, reason: str, detail: str) -> Ending:
        return lambda builder: self.run.fail(builder, engine_events.AGENT_FAILED, reason, shorten(detail, 2000))

    def _after_outage(self, error: ModelError, model: str) -> Ending:
        run, mode = self.run, self.agent.degraded
        fallback = mode if mode and self.agent.model in mode.if_down and not self.model_down else None
        later = model_call.try_later(run, error, self.repair, patient=not fallback)
        # One call that takes too long says more about its prompt than about the model.
        last_try = not later and error.outcome is not ModelOutcome.TIMEOUT
        held = self._held(model, last_try=last_try) if error.outcome in model_call.NO_ANSWER else None
        if put_back := held or later:
            return put_back
        if error.outcome in (ModelOutcome.TOO_LONG, ModelOutcome.TOO_LARGE):
            return self._failed("limit", str(error))
        if fallback:
            return lambda builder: run.wait(builder, counts={"model_down": 1, "outages": 0}, lane=fallback.model or "")
        return self._failed("unavailable", str(error))

    def _at_cap(self, cap: CapReached) -> Ending:
        run, daily = self.run, cap.limit.endswith("_per_day")
        detail = f"{cap} It runs by itself tomorrow." if daily else str(cap)
        if self.last_errors:
            detail += f" The last answer was refused: {self.last_errors}"

        def end(builder: ChangeBuilder) -> RunEnd:
            if daily:
                tomorrow = run.settings.day_of(builder.now) + timedelta(days=1)
                run.wait(builder, datetime.combine(tomorrow, datetime.min.time(), run.settings.timezone))
            ending = run.fail(builder, engine_events.LIMIT_REACHED, "limit", detail, routed=not daily, limit=cap.limit)
            return RunEnd.WAITING if daily else ending

        return end


async def _first_question(run: Run) -> Request | None:
    assert isinstance(run.step, Agent)
    return await _Conversation(run, run.step).first_question()


def stands_for(run: Run, step: str | None, trigger: int, version: int) -> bool:
    """Whether this run, which has read the case up to `version`, answers that trigger of that step."""
    return step == run.step.name and (trigger == run.trigger.version if run.step.each else trigger <= version)


def close_answered(run: Run, builder: ChangeBuilder) -> None:
    """Closes the failures and proposals that this run's outcome replaces."""
    kinds = (ItemKind.FAILED, ItemKind.PROPOSAL)
    builder.close(lambda item: item.kind in kinds and stands_for(run, item.step, item.trigger, builder.case.version))


async def run_agent(run: Run, agent: Agent) -> None:
    """Asks the model and commits its answer, or queues the run again if new input has come meanwhile."""
    conversation = _Conversation(run, agent)
    end = await conversation.answer()
    own = (work for work in run.case.work if stands_for(run, work.step, work.version, run.case.version))
    stale = max(work.counts.get("stale", 0) for work in own)

    def settle(builder: ChangeBuilder) -> RunEnd:
        builder.dequeue(lambda work: stands_for(run, work.step, work.version, conversation.version))
        builder.change.successes += conversation.claims
        news = [event for event in builder.case.events[conversation.version :] if event.origin == "outside"]
        answered = conversation.call and conversation.call.outcome == ModelOutcome.ACCEPTED
        sight = Sight(agent, run.process, builder.case, run.trigger)
        if answered and stale < MAX_STALE and any(map(sight.includes, news)):
            # To the back of the queue: the rules must see the news before a model does, and it may end the case.
            run.wait(builder, counts={"stale": stale + 1, "repairs": 0}, rank=2)
            return RunEnd.STALE
        close_answered(run, builder)
        return end(builder)

    if await run.commit(settle) is RunEnd.STALE and conversation.call:
        await run.context.book(replace(conversation.call, outcome=ModelOutcome.STALE))
