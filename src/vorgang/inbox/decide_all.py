"""One decision on many items. Each is decided by itself, with all its own checks."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from vorgang.core.errors import VorgangError, suggest
from vorgang.core.event import Event
from vorgang.core.exact_json import Data
from vorgang.core.outcomes import Choice, ItemKind
from vorgang.engine.context import Context
from vorgang.inbox.decide import decide
from vorgang.inbox.decision import Decision
from vorgang.inbox.item import stamp
from vorgang.inbox.kinds import KINDS, offered
from vorgang.inbox.situation import Situation, situations
from vorgang.ports import StoreError
from vorgang.stores import read

_AT_ONCE = 200  # cases in memory


@dataclass(frozen=True, kw_only=True)
class Chosen:
    """An item that the decision is to be made on, as it stood in the preview."""

    id: str
    case: str
    kind: str
    step: str | None
    reason: str
    seen: str | None


@dataclass(frozen=True)
class Preview:
    """The items that a decision would be made on, and how many others fit the filters, by why they are left out."""

    items: list[Chosen] = field(default_factory=list)
    left_out: Counter[str] = field(default_factory=Counter)

    def as_json(self) -> Data:
        groups = Counter((one.kind, one.step, one.reason) for one in self.items)
        return {
            "count": len(self.items),
            "groups": [{"kind": k, "step": s, "reason": r, "count": count} for (k, s, r), count in groups.items()],
            "left_out": dict(self.left_out),
        }


def _why_not(context: Context, at: Situation, decision: Decision, kind: str | None) -> str | None:
    # Approving a duplicate is an approval too.
    is_weighty = KINDS[at.item.kind].decided_singly or (decision.word == Choice.APPROVE)
    if is_weighty and kind is None:
        return f"their kind, {at.item.kind}, was not named"
    if decision.word not in offered(context.clock.now(), at):
        return f'"{decision.word}" is not possible for them'
    if decision.user and not decision.user.may_decide(at.role):
        return "they are for another role"
    return None


async def preview(
    context: Context,
    decision: Decision,
    *,
    kind: str | None = None,
    step: str | None = None,
    reason: str | None = None,
    among: Sequence[str] | None = None,
) -> Preview:
    """Finds the open items that fit all the given filters. `among` are ids."""
    for word, known, what in ((kind, ItemKind, "kind of item"), (decision.word, Choice, "decision")):
        if word is not None and word not in list(known):
            raise VorgangError(f'There is no {what} "{word}".{suggest(word, known)}')
    newest, found = await context.definitions.newest(), Preview()
    items = [
        item
        for item in await context.store.read(read.open_items)
        if kind in (None, item.kind) and step in (None, item.step) and (among is None or item.id in among)
    ]
    for start in range(0, len(items), _AT_ONCE):
        for at in await situations(context, context.store, items[start : start + _AT_ONCE]):
            if reason not in (None, at.reason):
                continue
            if cause := _why_not(context, at, decision, kind):
                found.left_out[cause] += 1
                continue
            # With no stamp, an approval that was overtaken is asked for again: no preview shows by what.
            seen = None if at.overtaken_by else stamp(context.clock.now(), at, decision.word, newest)
            item = at.item
            found.items.append(
                Chosen(id=item.id, case=item.case, kind=item.kind.value, step=item.step, reason=at.reason, seen=seen)
            )
    return found


async def decide_all(
    context: Context, decision: Decision, items: Sequence[Chosen], on_decided: Callable[[Event], None] | None = None
) -> list[Data]:
    """Makes the decision on each item, and returns those that have refused it, with the cause."""
    refused = []
    for item in items:
        try:
            event = await decide(context, item.id, replace(decision, seen=item.seen))
        except StoreError:
            raise
        except VorgangError as error:
            refused.append({"item": item.id, "case": item.case, "detail": str(error)})
            continue
        if on_decided:
            on_decided(event)
    return refused
