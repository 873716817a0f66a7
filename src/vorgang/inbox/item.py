"""What waits for a person, and what they can do about it."""

from dataclasses import asdict, dataclass, field
from datetime import datetime

from vorgang.core import engine_events
from vorgang.core.case import OpenItem
from vorgang.core.exact_json import Data
from vorgang.engine.context import Context
from vorgang.inbox import queries as stored_items
from vorgang.inbox.choices import offered
from vorgang.inbox.queries import Listing, Selection
from vorgang.inbox.situation import Situation, situations
from vorgang.ports import Store
from vorgang.steps.effect import choices, next_move


@dataclass(frozen=True, kw_only=True)
class Item:
    """Something that waits for a person. `choices` says what each possible decision does."""

    id: str
    case: str
    kind: str
    step: str | None
    reason: str
    detail: str
    time: datetime
    choices: dict[str, str]
    role: str | None = None
    due: datetime | None = None
    about: list[Data] = field(default_factory=list)  # the outside event that began it, and the step's trigger
    calls: list[Data] = field(default_factory=list)  # exactly what an approval would send
    outdated: bool = False  # an outside event has come since
    done: list[str] = field(default_factory=list)
    open: list[str] = field(default_factory=list)
    look_up: str | None = None
    locked_until: datetime | None = None  # for "not-done" and "undo"
    degraded: list[Data] = field(default_factory=list)

    def as_json(self) -> Data:
        return asdict(self)


def _detail(at: Situation) -> str:
    if at.event.origin == "outside":
        return f'"{at.event.type}" has arrived, and the case {"is with a person" if at.step else "is closed"}.'
    if at.item.kind == "held":
        return " ".join(at.event.notes["findings"]) or "The reviewer gave no reason."
    return str(at.event.data["detail"])


def item(now: datetime, at: Situation) -> Item:
    data = at.event.data if at.event.type.startswith(engine_events.PREFIX) else {}
    locked = next_move.locked_until(at.leg) if at.leg else None
    *_, root = at.case.chain(at.withheld)
    about = {event.id: {"type": event.type, "data": event.data} for event in (root, at.withheld)}
    return Item(
        id=at.item.id,
        case=at.item.case,
        kind=at.item.kind,
        step=at.item.step,
        reason=at.reason,
        detail=_detail(at),
        time=at.event.recorded,
        choices={word: does.english for word, does in offered(now, at).items()},
        role=at.item.role,
        due=at.item.due,
        about=list(about.values()),
        calls=data.get("calls", []),
        outdated=any(event.origin == "outside" for event in at.case.events[at.item.version :]),
        done=data.get("done", []),
        open=data.get("open", []),
        look_up=choices.look_up(at.leg) if at.leg else None,
        locked_until=locked if locked and locked > now else None,
        degraded=at.event.notes.get("degraded", []),
    )


async def items(context: Context, waits: list[OpenItem]) -> list[Item]:
    return [item(context.clock.now(), at) for at in await situations(context, context.store, waits)]


async def page(context: Context, reader: Store, wanted: Selection) -> tuple[list[Item], Listing]:
    """The next page comes after the last of the listing's `waits`."""
    listing = await reader.read(stored_items.listing, wanted)
    return [item(context.clock.now(), at) for at in await situations(context, reader, listing.items)], listing
