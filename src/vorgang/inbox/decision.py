"""What a person says about an item, and why it may be turned down."""

from collections.abc import Mapping
from dataclasses import dataclass

from vorgang.core.errors import VorgangError, shorten, storable
from vorgang.core.event import Event
from vorgang.core.exact_json import Data, Json
from vorgang.core.i18n import Message
from vorgang.core.outcomes import Choice
from vorgang.core.roles import User
from vorgang.intake.identifiers import identifier


@dataclass(frozen=True, kw_only=True)
class Decision:
    """A person's answer to an item, as it was given. Nothing in it has been checked yet."""

    word: Choice | str  # any text may come from outside; `choice_among` checks it
    by: str
    why: str | None = None
    type: str | None = None
    data: Json = None
    result: Json = None
    case: str | None = None  # to which a mail belongs
    user: User | None = None  # None: somebody who has the store, and needs no role
    seen: str | None = None  # the stamp of the choice as it was shown

    def require_role(self, role: str | None) -> None:
        """Raises `Forbidden` unless the user may decide the items of this role."""
        if self.user and not self.user.may_decide(role):
            raise Forbidden(f'This item is for the role "{role}".' if role else "Your roles do not allow deciding.")

    def require_unchanged(self, stamp: str) -> None:
        """Raises `Changed` if the person saw the choice under another stamp."""
        if self.seen not in (None, stamp):
            raise Changed("The item, its case or its step has changed since it was shown. Nothing was decided.")

    def choice_among(self, offers: Mapping[Choice, Message], subject: str) -> Choice:
        """Returns the word as a choice, or raises an error that lists those on offer for this "item" or "mail"."""
        if self.word not in offers:
            listed = "".join(f"\n  {word}: {does.english}" for word, does in offers.items())
            raise VorgangError(f'"{shorten(self.word, 40)}" is not possible for this {subject}. These are:{listed}')
        return Choice(self.word)

    def event_data(self, item: str, step: str | None) -> Data:
        """Returns the data of the event that records this decision."""
        by, why = identifier(self.by, "The name of who decides"), self.why and storable(self.why)
        return {"item": item, "step": step, "decision": str(self.word), "by": by, "why": why}


class Changed(VorgangError):
    """The choice would now do something else than was shown, or there is news that the person has not seen."""


class Incomplete(VorgangError):
    """The case cannot go on without the target's answer."""


class Forbidden(VorgangError):
    """The user's roles do not cover the item."""


class NotOpen(VorgangError):
    """There is no such item, or it has been closed."""


class AlreadyDecided(NotOpen):
    """Somebody was first. `event` is their decision."""

    def __init__(self, event: Event) -> None:
        super().__init__(f"{event.by} has already decided this item: {event.data['decision']}.")
        self.event = event
