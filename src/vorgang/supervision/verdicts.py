"""Records a person's word on an answer, in the change that carries their decision or correction."""

from vorgang.core.change import Verdict, hashed_key
from vorgang.core.change_builder import ChangeBuilder
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.steps import Step
from vorgang.supervision import labels

HELD_LIVE = 3  # one in so many drawn answers is kept from the learner, to prove it on
HELD_HISTORY = 4  # the same for taught rows


def is_held(id: str, one_in: int) -> bool:
    """Whether the row is kept from the learner. It goes by the id, so that no later choice can move a row."""
    return int(hashed_key("held", id)[:8], 16) % one_in == 0


def answer_in(event: Event) -> Data:
    """Returns the "type" and "data" of a proposal's answer, or of one that has passed."""
    return event.notes.get("proposal") or {"type": event.type, "data": event.data}


def said_in(builder: ChangeBuilder, step: Step, answered: Event) -> Data:
    answer = answer_in(answered)
    return labels.labels_of(step, builder.process.type(answer["type"]), answer["data"])


def record(
    builder: ChangeBuilder, step: Step, answered: Event, truth: Data, by: str, *, drawn: bool, blind: bool
) -> None:
    """Adds the verdict on the answer in this event. It is evidence only if it was `drawn` and judged `blind`."""
    facts, shown = answered.notes["answer"], answered.notes.get("shown", {})
    read = map(builder.case.as_of(answered.version).at, answered.notes.get("read", ()))
    question = [(e.type, {k: v for k, v in e.data.items() if k in shown.get(e.type, e.data)}) for e in read]
    builder.change.verdicts.append(
        Verdict(
            id=answered.id,
            case=answered.case,
            step=step.names[0],
            time=builder.now,
            by=by,
            question=labels.without_sensitive(question, builder.process),
            truth=truth,
            said=said_in(builder, step, answered),
            source=facts["source"],
            setup=facts["setup"],
            probability=None if facts["probability"] is None else float(facts["probability"]),
            drawn=drawn,
            fair=drawn and blind,
            held=facts["blind"] and is_held(answered.id, HELD_LIVE),
            passed=facts["passed"],
        )
    )


def on_correction(builder: ChangeBuilder, step: Step, corrected: Event, by: str) -> None:
    """Takes a correction of a supervised answer as a verdict. It teaches the learner, and proves nothing."""
    answered = next((e for e in builder.case.events if e.id == corrected.notes.get("settles")), corrected)
    if "answer" in answered.notes:
        now = builder.case.current.at(corrected.version)
        truth = labels.labels_of(step, builder.process.type(now.type), now.data)
        record(builder, step, answered, truth, by, drawn=False, blind=False)
