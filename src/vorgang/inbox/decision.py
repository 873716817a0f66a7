"""What a person says about an item, and why it may be turned down."""

from dataclasses import dataclass

from vorgang.core.errors import VorgangError
from vorgang.core.event import Event
from vorgang.core.exact_json import Json
from vorgang.core.roles import User


@dataclass(frozen=True, kw_only=True)
class Decision:
    word: str
    by: str
    why: str | None = None
    type: str | None = None
    data: Json = None
    result: Json = None
    case: str | None = None  # to which a mail belongs
    user: User | None = None  # None: somebody who has the store, and needs no role
    seen: str | None = None  # the stamp of the choice as it was shown

    def require_role(self, role: str | None) -> None:
        if self.user and not self.user.may_decide(role):
            raise Forbidden(f'This item is for the role "{role}".' if role else "Your roles do not allow deciding.")

    def require_unchanged(self, stamp: str) -> None:
        if self.seen not in (None, stamp):
            raise Changed("The item, its case or its step has changed since it was shown. Nothing was decided.")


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
