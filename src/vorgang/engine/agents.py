"""Runs an agent: read the case, ask, judge, and ask again with the errors."""

from collections.abc import Callable
from dataclasses import replace
from datetime import datetime, timedelta

from vorgang.core import grounding, names, narrowing, prompts
from vorgang.core.drafts import Draft
from vorgang.core.errors import VorgangError, shorten, storable
from vorgang.core.events import Event
from vorgang.core.expressions import render
from vorgang.core.judging import Accepted, Judge, Miss
from vorgang.core.ledger import ModelCall
from vorgang.core.schemas import is_file
from vorgang.core.steps import Agent
from vorgang.engine import model_calls
from vorgang.engine.model_calls import CapReached
from vorgang.engine.runs import Run
from vorgang.ports import ModelError, Reply, Request

MAX_STALE = 3  # a customer who keeps writing must still get an answer
MAX_OUTAGES = 3
MAX_WAIT = 3600  # seconds; a provider that asks for longer is down


def _sees(agent: Agent, event: Event) -> bool:
    return (
        event.type in agent.reads
        if agent.reads
        else not event.type.startswith(names.PREFIX) or event.type in agent.hears
    )


def _judge(run: Run, agent: Agent, read: list[Event]) -> Judge:
    today = run.context.clock.now().astimezone(run.settings.timezone).date()
    kinds = {name: run.process.types[name] for name in agent.writes}
    scope = run.scope()
    filled = {name: kind.fit(render(agent.fills_for(kind), scope)) for name, kind in kinds.items()}
    for name, kind in kinds.items():
        # No answer could mend the engine's own fields, so none is paid for.
        if errors := kind.only(filled[name]).errors(filled[name]):
            raise VorgangError(*(f'"{name}": {error}' for error in errors))
    leaves = (leaf for event in read for leaf in run.process.type(event.type).leaves(event.data))
    return Judge(
        kinds=kinds,
        filled=filled,
        wrapped=len(agent.writes) > 1,
        evidence=grounding.gather(read, agent.constants, run.process, run.settings, today),
        files=[leaf.value for leaf in leaves if is_file(leaf.schema)],
        settings=run.settings,
        today=today,
    )


def _request(run: Run, agent: Agent, judge: Judge, read: list[Event]) -> Request:
    asked = judge.asked()
    case = prompts.marked(prompts.readable(read, run.process, asked))
    run.note("read_case", versions=[event.version for event in read], bytes=len(case.encode()))
    offered = judge.evidence if run.settings.models[agent.model].narrow else None
    return Request(
        step=agent.name,
        messages=[*prompts.opening(agent, run.process, asked, judge.wrapped), {"role": "user", "content": case}],
        schema=narrowing.answer_schema(asked, offered, judge.today, wrapped=judge.wrapped),
        output_tokens=run.limits.output_tokens,
        answer_bytes=run.limits.max_answer,
    )


class _Conversation:
    def __init__(self, run: Run, agent: Agent) -> None:
        self.run, self.agent = run, agent
        self.version = run.case.version
        self.repair = run.row.counts.get("repairs", 0)
        self.call: ModelCall | None = None

    async def hold(self) -> Callable[[Draft], str]:
        """Talks to the model, and returns how the run is to end."""
        run, agent = self.run, self.agent
        read = [event for event in run.case.events if _sees(agent, event)]
        judge = _judge(run, agent, read)
        request = _request(run, agent, judge, read)

        def weigh(reply: Reply) -> tuple[str, tuple[Reply, Accepted | Miss]]:
            verdict = self._unfinished(reply) or judge.judge(reply.text)
            return verdict.reason if isinstance(verdict, Miss) else "accepted", (reply, verdict)

        while True:
            try:
                (reply, verdict), self.call = await model_calls.ask(run, agent.model, request, self.repair, weigh)
            except ModelError as error:
                return self._outage(error)
            except CapReached as cap:
                return self._capped(cap)
            if isinstance(verdict, Accepted):
                accepted, notes = verdict, {"read": self.version, "repairs": self.repair, "backed": verdict.backed}
                return lambda draft: run.write(draft, accepted.type, accepted.data, "model", notes)
            run.note("miss", reason=verdict.reason, errors=[storable(error) for error in verdict.errors])
            if not verdict.repairable or self.repair >= run.limits.repairs:
                return self._failed(verdict.reason, " ".join(verdict.errors))
            self.repair += 1
            more = prompts.repair(storable(reply.text), map(storable, verdict.errors))
            request = replace(request, messages=[*request.messages, *more])

    def _unfinished(self, reply: Reply) -> Miss | None:
        if reply.end == "truncated":
            cause = f"The answer was cut off at the limit of {self.run.limits.output_tokens} output_tokens."
            return Miss("truncated", [cause], repairable=False)
        if reply.end == "refused":
            return Miss(
                "refused", [f"The model or its filter refused. {shorten(reply.text)}".strip()], repairable=False
            )
        return None

    def _failed(self, reason: str, detail: str) -> Callable[[Draft], str]:
        return lambda draft: self.run.fail(draft, names.AGENT_FAILED, reason, shorten(detail, 2000))

    def _outage(self, error: ModelError) -> Callable[[Draft], str]:
        run, outages = self.run, self.run.row.counts.get("outages", 0)
        run.note("no_answer", outcome=error.outcome, detail=storable(str(error)))
        wait = 2**outages if error.wait is None else error.wait
        if error.outcome in ("throttled", "unreachable", "error") and outages < MAX_OUTAGES and wait <= MAX_WAIT:
            return lambda d: run.wait(d, d.now + timedelta(seconds=wait), outages=outages + 1, repairs=self.repair)
        return self._failed("limit" if error.outcome in ("too_long", "too_large") else "unavailable", str(error))

    def _capped(self, cap: CapReached) -> Callable[[Draft], str]:
        run, daily = self.run, cap.limit.endswith("_per_day")
        detail = f"{cap} It runs by itself tomorrow." if daily else str(cap)
        run.note("limit", limit=cap.limit, detail=detail)

        def end(draft: Draft) -> str:
            if daily:
                tomorrow = draft.now.astimezone(run.settings.timezone).date() + timedelta(days=1)
                run.wait(draft, datetime.combine(tomorrow, datetime.min.time(), run.settings.timezone))
            return run.fail(draft, names.LIMIT_REACHED, "limit", detail, not daily, limit=cap.limit)

        return end


async def run_agent(run: Run, agent: Agent) -> None:
    if agent.model not in run.settings.models:
        detail = f'vorgang.yaml has no model "{agent.model}".'
        await run.commit(lambda draft: run.fail(draft, names.STEP_FAILED, "settings", detail))
        return
    talk = _Conversation(run, agent)
    end = await talk.hold()
    stale = max(work.counts.get("stale", 0) for work in run.case.work if work.step == agent.name)

    def settle(draft: Draft) -> str:
        # This run stands for every trigger up to the version that it read, so none is answered twice.
        draft.dequeue(lambda work: work.step == agent.name and work.version <= talk.version)
        news = [event for event in draft.case.events[talk.version :] if event.origin == "outside"]
        if talk.call and talk.call.outcome == "accepted" and stale < MAX_STALE and any(_sees(agent, e) for e in news):
            # Back in the queue and not straight on: the rules must see the new event before a model does.
            run.wait(draft, stale=stale + 1, repairs=0)
            return "stale"
        draft.close(lambda wait: wait.step == agent.name and wait.kind == "failed")
        return end(draft)

    if await run.commit(settle) == "stale" and talk.call:
        await run.context.store.book(replace(talk.call, outcome="stale"))
