"""A supervised agent's run: whether its learner answers, and whether an answer passes unseen or waits for a person."""

import random
from dataclasses import dataclass, replace
from decimal import Decimal

from vorgang.core import engine_events, gates
from vorgang.core.change import AnswerRecord
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.notes import Notes
from vorgang.core.outcomes import ItemKind, RunEnd
from vorgang.core.periods import after
from vorgang.core.steps import Agent, Supervision
from vorgang.core.templates import render
from vorgang.engine.run import Run
from vorgang.steps.agent.answer import Accepted
from vorgang.steps.agent.briefing import Briefing
from vorgang.supervision import autonomy, labels
from vorgang.supervision.autonomy import Opinion, Policy
from vorgang.supervision.supervisor import supervisor_of

_WAITS = {
    "unproven": "The agent has yet to earn its autonomy.",
    "unsure": "The answer is not sure enough to pass unseen.",
    "overdue": "A spot check is overdue, so nothing passes unseen.",
    "degraded": "The answer was made while something was down.",
}


def _exact(number: float | None) -> Decimal | None:
    return None if number is None else Decimal(f"{number:.4f}")


@dataclass(frozen=True, kw_only=True)
class Oversight:
    """What decides about one run's answer. All of it is fixed before the answer is known."""

    run: Run
    promise: Supervision
    policy: Policy | None = None
    proof: int = 0
    overdue: bool = False
    opinion: Opinion | None = None
    lot: float

    def learners_answer(self, agent: Agent, briefing: Briefing) -> Accepted | None:
        """Returns the learner's answer if no model is to be asked."""
        if not (self.opinion and self.opinion.complete and (self._is_sure or self.promise.unsure == "person")):
            return None
        event_type = self.run.process.types[self.opinion.labels[labels.TYPE]]
        own = {name: value for name, value in self.opinion.labels.items() if name != labels.TYPE}
        own = {name: v for name, v in own.items() if v is not None or name in event_type.schema.get("required", ())}
        data = event_type.fit(own | render(agent.fills_for(event_type), briefing.scope))
        check = agent.accept.get(event_type.name)
        if event_type.errors(data) or (
            check and not check.holds({**briefing.scope, "answer": event_type.complete(data)})
        ):
            return None
        return Accepted(event_type.name, data)

    @property
    def _is_sure(self) -> bool:
        threshold = self.policy.learner if self.policy else None
        return self.opinion is not None and threshold is not None and self.opinion.margin >= threshold

    def _score(self, answer: Accepted, source: str, probability: float | None) -> tuple[float, float | None]:
        """Returns the answer's score, and the threshold from which it passes, if there is one."""
        policy = self.policy
        if source == "learner":
            assert self.opinion
            return self.opinion.margin, policy.learner if policy else None
        said = labels.labels_of(self.run.step, self.run.process.types[answer.type], answer.data)
        score = autonomy.model_score(said, probability, self.opinion if policy and policy.seconded else None)
        # What the learner was sure of, and could not write, is not among the cases on which the model was proved.
        is_learners = self._is_sure and self.opinion is not None and self.opinion.complete
        lacks_opinion = policy is not None and policy.seconded and self.opinion is None
        return score, policy.model if policy and not (is_learners or lacks_opinion) else None

    def write(self, builder: ChangeBuilder, answer: Accepted, notes: Notes, source: str) -> RunEnd:
        """Ends the run with the answer as its event, or as a proposal."""
        run, promise, policy = self.run, self.promise, self.policy
        probability = float(notes["probability"]) if "probability" in notes else None
        score, threshold = self._score(answer, source, probability)
        is_degraded = "degraded" in notes
        passes = threshold is not None and score >= threshold and not is_degraded
        # While people see everything anyway, each of their verdicts is made to count.
        drawn = not is_degraded and (policy is None or self.lot < promise.spot_checks)
        assert isinstance(run.step, Agent)
        facts: Data = {"source": source, "score": _exact(score), "probability": notes.get("probability")}
        facts |= {"blind": drawn, "passed": passes, "setup": None}
        if source == "model" and not is_degraded:
            facts["setup"] = labels.setup_of(run.step, run.process, run.settings)
        if passes and policy:
            facts["proof"] = {"number": self.proof, "accuracy": _exact(promise.accuracy), "basis": policy.basis}
            facts["proof"] |= {"right": policy.right, "of": policy.passing}
        notes = notes | Notes(answer=facts)
        if passes:
            event = builder.append(
                answer.type, answer.data, by=run.step.name, origin="model", cause=run.trigger, notes=notes
            )
            if drawn:
                due = after(builder.now, promise.due, run.settings)
                builder.open(event, ItemKind.SPOT_CHECK, run.step.name, run.trigger, role=promise.role, due=due)
        else:
            why = "degraded" if is_degraded else "overdue" if self.overdue else "unsure" if policy else "unproven"
            event = propose(run, builder, answer, notes, why, promise.role)
        builder.change.answers.append(
            AnswerRecord(id=event.id, version=event.version, step=run.step.names[0], source=source, passed=passes)
        )
        return run.reached(builder)


def propose(run: Run, builder: ChangeBuilder, answer: Accepted, notes: Notes, why: str, role: str) -> Event:
    """Puts the answer before a person. It stands in the notes, where no step and no timeline shows it."""
    data = {"step": run.step.name, "reason": why, "detail": _WAITS[why], "role": role}
    notes = notes | Notes(proposal={"type": answer.type, "data": answer.data})
    event = builder.append(
        engine_events.PROPOSED, data, by=run.step.name, origin="engine", cause=run.trigger, notes=notes
    )
    builder.open(event, ItemKind.PROPOSAL, run.step.name, run.trigger, role=role, reason=why)
    return event


async def oversight_of(run: Run, agent: Agent, briefing: Briefing) -> Oversight | None:
    """Returns the run's oversight, or None if neither its own files nor those in force supervise the agent."""
    newest, *_ = versions = gates.versions(agent, run.process, run.newest)
    promise = next((version.supervision for version in versions if version.supervision), None)
    if promise is None or not run.context.supervises:
        return None
    unproven = Oversight(run=run, promise=promise, lot=random.random())
    # Autonomy belongs to the files in force. A chain that follows older ones has it only if they ask the same.
    if not isinstance(newest, Agent) or run.newest.steps.get(agent.name) is not newest or not newest.supervision:
        return unproven
    if labels.setup_of(agent, run.process, run.settings) != labels.setup_of(newest, run.newest, run.settings):
        return unproven
    supervisor = supervisor_of(run.context, agent)
    standing = await supervisor.standing(newest, run.newest, run.settings, run.context.clock.now())
    opinion = None
    if standing.learner:
        words = labels.words_of([(event.type, event.data) for event in briefing.read], run.newest)
        opinion = standing.learner.opinion(words, agent, run.process)
    return replace(
        unproven, policy=standing.policy, proof=standing.state.proof, overdue=standing.overdue, opinion=opinion
    )
