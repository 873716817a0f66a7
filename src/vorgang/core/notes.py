"""What the engine notes beside an event's data. Notes are stored and hashed with it. No model or template sees them."""

from typing import TypedDict

from vorgang.core.exact_json import Data, Json

# "for" is a keyword. It names the step whose event this is, where a person has written or released it.
_For = TypedDict("_For", {"for": str}, total=False)


class Notes(_For, total=False):
    """Every key that the engine writes. An event has only those that apply to it."""

    # The course of the case
    closes: bool  # True: it closes the case. False: this decision opens it again
    joined: list[str]  # the ids of further causes, which a join has brought together
    merged: list[int]  # the versions of earlier triggers for which this event stands as well
    restarts: dict[str, int]  # the timers that this event starts again, each with the version of its former trigger
    entry: Data  # of `for_each`: its "number", and "of" how many
    opened_by: Data  # of a linked case: the "case" and "version" that opened it, the "root", its "type", the "authors"
    takeover: list[str]  # a person holds the case until one of these types is written
    answers: list[str]  # of a task: the types with which it can be answered
    gives_back: str  # the person step whose takeover this event ends
    degraded: list[Data]  # the degraded modes that it follows from, each with "name", "down" and "notice"
    beside: bool  # of a decision: it is about a spot check, and does not move the case
    overrules: bool  # of a correction: it replaces what code or `with` has filled
    corrected: int  # never stored: an event as it is now is read with the version of its latest correction
    erased: bool  # never stored: an event of an erased case is read with this in place of its content

    # Outside events
    key: str  # the hashed id that makes a second submission a repeat
    fingerprint: str  # of what was submitted under that key
    submitted_by: str | None  # the user, form or webhook that sent it
    # What each attached file says, by its SHA-256: "text", "pages", "gaps", and perhaps "ocr", "invoice", "conflict".
    texts: Data
    # Of a mail: "step", "sender", "name", "subject", "message_id", "source", "raw", "whole", and perhaps its "reply"
    # type, whom to "answer_to", and the names of the "attachments" that are in no field.
    mail: Data
    mail_to: str | None  # of a decision on a mail: the case that it was given to

    # An agent's answer
    read: list[int]  # the versions of the events that it was shown
    shown: dict[str, list[str]]  # the fields that it was shown, for types of which it reads only some
    constants: list[Json]  # the values that its file allows beside the case's
    partly_read: list[Data]  # the files of which it was shown only the beginning
    probability: Json  # the model's own, of its choices, where its provider gives one
    repairs: int  # how many answers were refused before this one
    backed: list[Data]  # for each grounded value, where the case says it

    answer: Data  # under supervision: "source", "score", "blind", "passed", "setup", and the "proof" that it passed by
    proposal: Data  # the answer that waits: its "type" and "data"
    settles: str  # the id of the proposal that a person has confirmed or replaced with this event
    verdict: Data  # of a decision on an answer: the "truth" as labels, and whether the answer was "right"

    # A review
    released: str  # the id of the draft that this event releases
    held: str  # why the draft was held
    findings: list[str]

    # A read from the outside
    via: str  # the connection
    lookup: str  # "found", or why not: "nothing", "not_accepted" or "down"
    request: Data  # what was asked

    # An effect, and decisions on it
    action: str  # the action that this event ends, or that this decision is about
    once: list[str]  # the keys that `once_per` holds for it
    effect: str  # its weakest proof: "verified", "declared", "unverified" or "skipped"
    parts: dict[str, str]  # the proof of each part
    part: str  # the part that the decision is about
    undo: bool  # whether it is about that part's counter-action
    reply: str  # of a mail that is sent: the type of its replies
    people: int  # of a request for approval: how many must give it
    authors: list[str]  # of such a request: who does not count among them
    overdue: str  # of such a request: the role to which it goes on at its deadline
    lacking: int  # of an approval: how many more people must give theirs
    known: int  # the version of the case at which the approver was shown what had overtaken the action
    result: Json  # the target's answer, as a person has looked it up
    fields: Data  # of the effect's event, as a person has given them
