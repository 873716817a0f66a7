"""The names of the engine's own events, and what they are called for a reader."""

from vorgang.core.i18n import Message

PREFIX = "vorgang."
AGENT_FAILED = "vorgang.agent_failed"
STEP_FAILED = "vorgang.step_failed"
LIMIT_REACHED = "vorgang.limit_reached"
DECIDED = "vorgang.decided"
REOPENED = "vorgang.reopened"
RESUMED = "vorgang.resumed"
CORRECTED = "vorgang.corrected"
NOTED = "vorgang.noted"
REVEALED = "vorgang.revealed"
PROPOSED = "vorgang.proposed"
CANCELLED = "vorgang.cancelled"
ERASED = "vorgang.erased"
TOOL_READ = "vorgang.tool_read"
CASE_OPENED = "vorgang.case_opened"
PASSED_ON = "vorgang.passed_on"
TASK_OPENED = "vorgang.task_opened"
TASK_EXPIRED = "vorgang.task_expired"
APPROVAL_REQUESTED = "vorgang.approval_requested"
APPROVAL_REJECTED = "vorgang.approval_rejected"
APPROVAL_EXPIRED = "vorgang.approval_expired"
EFFECT_STARTED = "vorgang.effect_started"
EFFECT_ANSWERED = "vorgang.effect_answered"
EFFECT_CHECKED = "vorgang.effect_checked"
EFFECT_DONE = "vorgang.effect_done"
EFFECT_DUPLICATE = "vorgang.effect_duplicate"
EFFECT_UNCONFIRMED = "vorgang.effect_unconfirmed"
EFFECT_UNDONE = "vorgang.effect_undone"
EFFECT_FAILED = "vorgang.effect_failed"
EFFECT_UNKNOWN = "vorgang.effect_unknown"
MAIL_BOUNCED = "vorgang.mail_bounced"
MAIL_NOTED = "vorgang.mail_noted"
MAIL_SET_ASIDE = "vorgang.mail_set_aside"
MAIL_UNMATCHED = "vorgang.mail_unmatched"
MAIL_RECORDS = (MAIL_NOTED, MAIL_SET_ASIDE, MAIL_UNMATCHED)
UNHEARD = (*MAIL_RECORDS, NOTED, REVEALED, PROPOSED)

# Mail that has no case is kept under such an id. To the store that is a case, and to the user it is none.
RECORD = "vorgang.mail."
TAUGHT = "vorgang.taught."  # the rows of one `teach` are kept under such an id, by which they can be erased
BOUNCED = "bounced"  # the reason of a bounce's item


TITLES = {
    AGENT_FAILED: Message("Agent failed"),
    STEP_FAILED: Message("Step failed"),
    LIMIT_REACHED: Message("Limit reached"),
    DECIDED: Message("Decided"),
    REOPENED: Message("Item opened again"),
    RESUMED: Message("Resumed"),
    CORRECTED: Message("Corrected"),
    NOTED: Message("Note"),
    REVEALED: Message("Sensitive value shown"),
    PROPOSED: Message("Proposal"),
    CANCELLED: Message("Cancelled"),
    ERASED: Message("Erased"),
    TOOL_READ: Message("Tool read"),
    CASE_OPENED: Message("Linked case opened"),
    PASSED_ON: Message("Overdue, and passed on"),
    TASK_OPENED: Message("Task opened"),
    TASK_EXPIRED: Message("Task overdue"),
    APPROVAL_REQUESTED: Message("Approval requested"),
    APPROVAL_REJECTED: Message("Approval rejected"),
    APPROVAL_EXPIRED: Message("Approval expired"),
    EFFECT_STARTED: Message("Effect started"),
    EFFECT_ANSWERED: Message("Target's answer"),
    EFFECT_CHECKED: Message("Read back"),
    EFFECT_DONE: Message("Effect done"),
    EFFECT_DUPLICATE: Message("Duplicate held back"),
    EFFECT_FAILED: Message("Effect failed"),
    EFFECT_UNKNOWN: Message("Outcome unknown"),
    EFFECT_UNCONFIRMED: Message("Effect not confirmed"),
    EFFECT_UNDONE: Message("Effect undone"),
    MAIL_BOUNCED: Message("Mail bounced"),
    MAIL_NOTED: Message("Automatic mail noted"),
    MAIL_SET_ASIDE: Message("Mail set aside"),
    MAIL_UNMATCHED: Message("Mail unmatched"),
}
