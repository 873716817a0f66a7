"""The engine's fixed words for how things end, and for what a person can do about it. All of them are stored."""

from enum import StrEnum


class _Word(StrEnum):
    def __repr__(self) -> str:
        # These reach users inside events and items, where a word must look the same before and after it was stored.
        return repr(self.value)


class ItemKind(_Word):
    """Why a case needs a person."""

    APPROVAL = "approval"
    HELD = "held"  # a reviewer has not released a draft
    TASK = "task"
    UNKNOWN = "unknown"  # a call may or may not have acted
    UNCONFIRMED = "unconfirmed"  # the target said "done", and the read-back does not show it
    FAILED = "failed"
    DUPLICATE = "duplicate"
    UNMATCHED = "unmatched"  # a mail whose case is not known
    PROPOSAL = "proposal"  # a supervised agent's answer waits
    SPOT_CHECK = "spot_check"  # a supervised agent's answer has passed unseen

    @property
    def in_doubt(self) -> bool:
        """It is about the outside world, so it stays in the inbox even when its case is closed."""
        return self in (ItemKind.UNKNOWN, ItemKind.UNCONFIRMED)

    @property
    def takes_a_verdict(self) -> bool:
        return self in (ItemKind.PROPOSAL, ItemKind.SPOT_CHECK)


class Choice(_Word):
    """What a person decides about an item."""

    APPROVE = "approve"
    REJECT = "reject"
    DONE = "done"
    NOT_DONE = "not-done"
    RETRY = "retry"
    UNDO = "undo"
    WRITE = "write"
    DISMISS = "dismiss"


class RunEnd(_Word):
    """Why a worker stopped working on a run. After the last three, the run goes on later."""

    GOAL_REACHED = "goal reached"
    LIMIT_REACHED = "limit reached"
    FAILED = "failed"
    DEGRADED = "completed degraded"
    WAITING = "waiting"
    STALE = "stale"  # new input came while the model was answering
    TAKEN_OVER = "taken over"


FINAL_ENDS = (RunEnd.GOAL_REACHED, RunEnd.LIMIT_REACHED, RunEnd.FAILED, RunEnd.DEGRADED)


class CallOutcome(_Word):
    """What one attempt at a call to the outside proves."""

    ACCEPTED = "accepted"
    EXISTS = "exists"  # refused, in a way that the step reads as "done already"
    PARTLY = "partly"
    AMBIGUOUS = "ambiguous"
    REJECTED = "rejected"
    THROTTLED = "throttled"
    NOT_SENT = "not_sent"


class ReadBack(_Word):
    """What reading the target has shown about a success that it reported."""

    UNVERIFIED = "unverified"  # the step has no read-back
    SENT = "sent"  # a mail with no read-back, of a process that would hear of its bounce
    PENDING = "pending"
    CONFIRMED = "confirmed"
    CONTRADICTED = "contradicted"
    UNREADABLE = "unreadable"
    # What an agent's `accept` has shown about its claim:
    UPHELD = "upheld"
    REFUTED = "refuted"


class ModelOutcome(_Word):
    """How a model call ended, as the ledger has it."""

    RESERVED = "reserved"  # it is under way, or its worker has died
    ACCEPTED = "accepted"
    TOOLS = "tools"  # the answer asks for tools
    STALE = "stale"  # accepted, and then overtaken by new input
    CANCELLED = "cancelled"  # the worker was stopped
    UNUSED = "unused"  # it was asked ahead of its run, which has not taken the answer
    # An answer came, and was not accepted:
    INVALID = "invalid"
    UNGROUNDED = "ungrounded"
    UNPROVEN = "unproven"  # it fails the agent's `accept`
    TRUNCATED = "truncated"
    REFUSED = "refused"
    # No answer came:
    THROTTLED = "throttled"  # nothing was used; try later
    UNREACHABLE = "unreachable"  # nothing was used; try later
    ERROR = "error"  # try later
    UNFINISHED = "unfinished"  # it has ended in a way that is not known to be a good one; try later
    REJECTED = "rejected"  # trying again will not help
    TIMEOUT = "timeout"
    TOO_LONG = "too_long"  # the prompt
    TOO_LARGE = "too_large"  # the answer
