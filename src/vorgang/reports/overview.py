"""A case at a glance: who it is from, its current values, its files, and what was said in both directions.

Each function takes the case masked and as corrected.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from vorgang.connections import reply_tokens
from vorgang.core import engine_events, exact_json
from vorgang.core.action_history import action_of
from vorgang.core.case import Case
from vorgang.core.event import Event, files_in
from vorgang.core.event_types import Leaf, is_email, is_file, is_prose
from vorgang.core.exact_json import Data
from vorgang.core.masking import Hidden
from vorgang.core.steps import Process
from vorgang.core.strands import Strands

MAX_VALUES, MAX_TURNS, MAX_FILES = 12, 12, 24  # the latest of each. The timeline has all
_LOOKED_AT = 200  # of the latest events with values
_NAMES = ("name", "vorname", "nachname", "kundenname", "first_name", "last_name", "customer_name")


@dataclass(frozen=True)
class Gist:
    """Who has written and what, as far as that can be told without knowing the business."""

    name: str | None
    sender: str | None
    text: str


@dataclass(frozen=True)
class Turn:
    """One message of the conversation: input, a mail of ours, or what a colleague has written."""

    event: Event
    way: Literal["in", "out", "colleague"]
    by: str | None = None  # who has written or released a mail of ours
    has_left: bool = True  # False: nothing shows that this mail was taken


@dataclass(frozen=True, kw_only=True)
class Overview:
    values: list[Event]
    files: list[Data]
    conversation: list[Turn]
    schemas: Mapping[int, Data]  # of the events above, by version
    is_whole: bool  # nothing was left out for lack of room


def _leaves(event: Event, processes: Mapping[str, Process]) -> list[Leaf]:
    return list(processes[event.definition].type(event.type).leaves(event.data))


def _is_own(event: Event) -> bool:
    return not event.type.startswith(engine_events.PREFIX)


def gist_of(case: Case, processes: Mapping[str, Process], about: Event | None = None) -> Gist:
    """Returns the gist of the event `about`, or of the first. A name is a mail's, or that of a field called so."""
    first, about = case.events[0], about or case.events[0]

    def texts(event: Event) -> list[Leaf]:
        leaves = _leaves(event, processes) if _is_own(event) else ()
        return [leaf for leaf in leaves if isinstance(leaf.value, str) and not isinstance(leaf.value, Hidden)]

    def name_in(event: Event) -> str:
        names = (leaf.value for leaf in texts(event) if leaf.path.lower() in _NAMES and len(leaf.value) < 100)
        return " ".join(names) or event.notes.get("mail", {}).get("name", "")

    addresses = (leaf.value for leaf in texts(first) if len(leaf.value) < 255 and is_email(leaf.value))
    sender = next(addresses, None) or first.notes.get("mail", {}).get("sender")
    # Later input may be another party's, such as a garage's. What code has looked up is the customer's own record.
    looked_up = (event for event in case.events if "lookup" in event.notes)
    name = next(filter(None, map(name_in, (first, *looked_up))), None)
    prose = (leaf.value for leaf in texts(about) if is_prose(leaf.schema) and leaf.value not in (sender, name))
    said = max(prose, key=len, default="") or about.notes.get("mail", {}).get("subject", "")
    return Gist(name, sender, " ".join(said[:400].split()))


def _mails(case: Case) -> list[Turn]:
    found = []
    for start in {(one.data["action"], one.data["part"]): one for one in reply_tokens.sent(case)}.values():
        _, trigger, *_ = causes = list(case.chain(start))
        leg = action_of(case, start.by, trigger).leg(start.data["part"])
        writers = (event.by for event in causes[1:3] if event.origin == "person" and _is_own(event))
        has_bounced = any(e.type == engine_events.MAIL_BOUNCED and e.cause == start.id for e in case.events)
        found.append(Turn(start, "out", next(writers, None), bool(leg.success or leg.declared) and not has_bounced))
    return found


def overview_of(case: Case, processes: Mapping[str, Process], newest: Process) -> Overview:
    mails, superseded = _mails(case), case.superseded
    mailed = "\n".join(
        text for mail in mails for text in (mail.event.data["request"]["text"], *mail.event.data["request"]["to"])
    )
    own = [event for event in case.events if _is_own(event) and event.id not in superseded]
    turns = [*mails, *(Turn(event, "in") for event in own if event.origin == "outside")]
    turns += [Turn(event, "colleague") for event in case.events if event.type == engine_events.NOTED and event.data]
    strands, shown = Strands(newest, case), list[tuple[Event, set[str]]]()
    for event in reversed(
        [event for event in own if event.origin not in ("outside", "engine") and event.data][-_LOOKED_AT:]
    ):
        leaves = [leaf for leaf in _leaves(event, processes) if not is_file(leaf.schema)]
        has_prose = any(is_prose(leaf.schema) for leaf in leaves)
        if (
            not leaves
            or "held" in event.notes
            or (has_prose and all(str(leaf.value).strip() in mailed for leaf in leaves))
        ):
            continue
        if event.origin == "person" and has_prose and len(leaves) <= 2:  # a message, and no set of values
            turns.append(Turn(event, "colleague"))
            continue
        # A later event of the same strand stands for this one if it is of its type, or repeats all its values.
        values = {exact_json.dumps([leaf.path, leaf.value]) for leaf in leaves}
        later = (one for one, its in shown if one.type == event.type or values <= its)
        if all(strands.apart(one, event) for one in later):
            shown.append((event, values))
    files = {file["sha256"]: file for event in own for file in files_in(event.data)}
    turns.sort(key=lambda turn: turn.event.version)
    overview = Overview(
        values=[event for event, _ in reversed(shown[:MAX_VALUES])],
        files=list(files.values())[-MAX_FILES:],
        conversation=turns if len(turns) <= MAX_TURNS else [turns[0], *turns[1 - MAX_TURNS :]],
        schemas={},
        is_whole=len(shown) <= MAX_VALUES and len(files) <= MAX_FILES and len(turns) <= MAX_TURNS,
    )
    events = (*overview.values, *(turn.event for turn in overview.conversation))
    return replace(overview, schemas={event.version: schema_of(event, processes, newest) for event in events})


def schema_of(event: Event, processes: Mapping[str, Process], newest: Process) -> Data:
    """Returns the schema by which an event is shown. The newest has the newest labels, if its fields are the same."""
    own, now = processes[event.definition].type(event.type), newest.type(event.type)
    return now.schema if now.fields.keys() == own.fields.keys() else own.schema
