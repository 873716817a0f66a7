"""What a person can do about a mail that has not reached the steps."""

from vorgang.core import names
from vorgang.core.events import Event
from vorgang.core.steps import Intake, Process


def step_for(source: Event, process: Process) -> Intake | None:
    """The step that took the mail in, or the only one if that has been renamed."""
    same = [step for step in process.intakes if step.name == source.notes["mail"]["step"]] or process.intakes
    return same[0] if len(same) == 1 else None


def offered(source: Event, process: Process) -> dict[str, str]:
    unmatched, offers = source.type == names.MAIL_UNMATCHED, {}
    if step := step_for(source, process):
        likely = source.data.get("suggested")
        ways = [
            *[f"With --case {likely or 'ID'}, it is a reply in that case."] * bool(step.reply),
            *["Without --case, it opens a new case."] * bool(step.new),
        ]
        fields = dict.fromkeys(field for name in step.writes for field in process.types[name].fields)
        if source.notes["mail"]["whole"]:
            offers["approve"] = " ".join(ways) if source.type != names.MAIL_NOTED else "It is a reply in its case."
        offers["write"] = f"Takes it in with the fields that you give ({', '.join(fields)}). It takes --case and --as."
        if unmatched and source.notes["mail"]["whole"]:
            offers["retry"] = "Matches it again, under the files as they are now."
    return offers | ({"dismiss": "Closes the item. The mail stays on record."} if unmatched else {})
