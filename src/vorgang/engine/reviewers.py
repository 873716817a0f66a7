"""Runs a reviewer. One strictly valid yes releases the draft; everything else holds it."""

from dataclasses import replace

from vorgang.core import engine_events, prompts, reviews
from vorgang.core.change import ChangeBuilder
from vorgang.core.errors import shorten, storable
from vorgang.core.exact_json import Data
from vorgang.core.steps import Reviewer
from vorgang.engine import model_call, pictures
from vorgang.engine.model_call import CapReached
from vorgang.engine.run import Ending, Run
from vorgang.grounding import pdf_text
from vorgang.ports import ModelError, Reply, Request


def held(run: Run, reviewer: Reviewer, ground: str, findings: list[str], limit: str | None = None) -> Ending:
    def end(draft: ChangeBuilder) -> str:
        if limit:
            data = {"reason": "limit", "limit": limit, "detail": findings[0]}
            draft.report(reviewer, run.trigger, engine_events.LIMIT_REACHED, data, None)
        reviews.hold(draft, reviewer, run.trigger, ground, findings)
        return "limit reached" if limit else run.reached(draft) if ground == "abgelehnt" else "failed"

    return end


def _weigh(reply: Reply) -> tuple[str, tuple[Reply, Data | str]]:
    if reply.end != "complete":
        return reply.end, (reply, f"The answer was {reply.end}.")
    verdict = "The answer is a tool call." if reply.calls else reviews.verdict(reply.text)
    return "invalid" if isinstance(verdict, str) else "accepted", (reply, verdict)


async def _review(run: Run, reviewer: Reviewer) -> Ending:
    if run.case.takeover:
        return held(run, reviewer, "ausgefallen", ["A person has taken the case over, so no model runs on it."])
    read = [*reviews.sources(run.case, run.trigger), run.trigger]
    run.note("read_case", versions=[event.version for event in read])
    pdfs = reviews.pdfs(reviewer, run.process, run.settings, run.case, run.trigger)
    messages = reviews.messages(reviewer, run.process, run.case, run.trigger, pdfs)
    request = Request(
        step=reviewer.name,
        messages=messages,
        schema=reviews.VERDICT.schema,
        output_tokens=run.limits.output_tokens,
        answer_bytes=run.limits.max_answer,
        case_at=len(messages) - 1,
    )
    request = await pictures.attach(run, reviewer.model, read, request)
    repair = run.row.counts.get("repairs", 0)
    while True:
        try:
            (reply, verdict), _ = await model_call.ask(run, reviewer.model, request, repair, _weigh)
        except ModelError as error:
            return model_call.try_later(run, error, repair) or held(run, reviewer, "ausgefallen", [str(error)])
        except CapReached as cap:
            return held(run, reviewer, "ausgefallen", [str(cap)], cap.limit)
        if not isinstance(verdict, str):
            break
        run.note("miss", outcome="invalid", errors=[verdict])
        if reply.end != "complete" or repair >= reviewer.own_limits.get("repairs", 0):
            return held(run, reviewer, "ausgefallen" if reply.end == "refused" else "unlesbar", [verdict])
        repair += 1
        request = replace(request, messages=[*request.messages, *prompts.repair(storable(reply.text), [verdict])])
    if verdict["ok"] is not True:
        return held(run, reviewer, "abgelehnt", verdict["befunde"])
    notes = {"findings": [shorten(finding) for finding in verdict["befunde"][:20]], **pdf_text.notes(pdfs)}

    def released(draft: ChangeBuilder) -> str:
        reviews.release(draft, reviewer, run.trigger, reviewer.name, by_person=False, notes=notes)
        return run.reached(draft)

    return released


async def run_reviewer(run: Run, reviewer: Reviewer) -> None:
    await run.commit(await _review(run, reviewer))
