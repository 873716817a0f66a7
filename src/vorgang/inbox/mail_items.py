"""What a person can do about a mail that has not reached the steps."""

from vorgang.core import engine_events
from vorgang.core.change import hashed_key
from vorgang.core.event import Event
from vorgang.core.i18n import Message, sentences
from vorgang.core.steps import Intake, Process


def step_for(source: Event, process: Process) -> Intake | None:
    """The step that took the mail in, or the only one if that has been renamed."""
    same = [step for step in process.intakes if step.name == source.notes["mail"]["step"]] or process.intakes
    return same[0] if len(same) == 1 else None


def offered(source: Event, process: Process) -> dict[str, Message]:
    unmatched, offers = source.type == engine_events.MAIL_UNMATCHED, {}
    if step := step_for(source, process):
        reply = Message("With --case {}, it is a reply in that case.")
        new = Message("Without --case, it opens a new case.")
        ways = [reply.of(source.data.get("suggested") or "ID")] * bool(step.reply) + [new] * bool(step.new)
        own = Message("It is a reply in its case.")
        fields = dict.fromkeys(field for name in step.writes for field in process.types[name].fields)
        if source.notes["mail"]["whole"]:
            offers["approve"] = sentences(ways) if source.type != engine_events.MAIL_NOTED else own
        offers["write"] = Message("Takes it in with the fields that you give ({}). It takes --case and --as.").of(
            ", ".join(fields)
        )
        if unmatched and source.notes["mail"]["whole"]:
            offers["retry"] = Message("Matches it again, under the files as they are now.")
    kept = Message("Closes the item. The mail stays on record.")
    return offers | ({"dismiss": kept} if unmatched else {})


def stamp(source: Event, process: Process) -> str:
    """Changes when a choice would make another event of the mail, or set other steps going."""
    if not (step := step_for(source, process)):
        return hashed_key(source.id)
    onward = [(process.types[name].schema, [s.name for s in process.listeners(name)]) for name in step.writes]
    return hashed_key(source.id, process.version_of(step), repr(onward))
