"""The names of the engine's own events.

What the engine's own events are called for a reader, in English and in German.
"""

PREFIX = "vorgang."
AGENT_FAILED = "vorgang.agent_failed"
STEP_FAILED = "vorgang.step_failed"
LIMIT_REACHED = "vorgang.limit_reached"
DECIDED = "vorgang.decided"
CANCELLED = "vorgang.cancelled"
ERASED = "vorgang.erased"
TOOL_READ = "vorgang.tool_read"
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
UNHEARD = (MAIL_NOTED, MAIL_SET_ASIDE, MAIL_UNMATCHED)

# Mail that has no case is kept under such an id. To the store that is a case, and to the user it is none.
RECORD = "vorgang.mail."
BOUNCED = "bounced"  # the reason of a bounce's item


TITLES = {
    AGENT_FAILED: ("Agent failed", "Agent gescheitert"),
    STEP_FAILED: ("Step failed", "Schritt gescheitert"),
    LIMIT_REACHED: ("Limit reached", "Grenze erreicht"),
    DECIDED: ("Decided", "Entschieden"),
    CANCELLED: ("Cancelled", "Abgebrochen"),
    ERASED: ("Erased", "Gelöscht"),
    TOOL_READ: ("Tool read", "Nachgeschlagen"),
    TASK_OPENED: ("Task opened", "Aufgabe erteilt"),
    TASK_EXPIRED: ("Task overdue", "Aufgabe überfällig"),
    APPROVAL_REQUESTED: ("Approval requested", "Genehmigung erbeten"),
    APPROVAL_REJECTED: ("Approval rejected", "Genehmigung verweigert"),
    APPROVAL_EXPIRED: ("Approval expired", "Genehmigungsfrist verstrichen"),
    EFFECT_STARTED: ("Effect started", "Ausführung begonnen"),
    EFFECT_ANSWERED: ("Target's answer", "Antwort der Gegenseite"),
    EFFECT_CHECKED: ("Read back", "Nachgeprüft"),
    EFFECT_DONE: ("Effect done", "Ausgeführt"),
    EFFECT_DUPLICATE: ("Duplicate held back", "Doppelte Ausführung angehalten"),
    EFFECT_FAILED: ("Effect failed", "Ausführung gescheitert"),
    EFFECT_UNKNOWN: ("Outcome unknown", "Ausgang unbekannt"),
    EFFECT_UNCONFIRMED: ("Effect not confirmed", "Ausführung nicht bestätigt"),
    EFFECT_UNDONE: ("Effect undone", "Rückgängig gemacht"),
    MAIL_BOUNCED: ("Mail bounced", "Mail unzustellbar"),
    MAIL_NOTED: ("Automatic mail noted", "Automatische Mail vermerkt"),
    MAIL_SET_ASIDE: ("Mail set aside", "Mail beiseitegelegt"),
    MAIL_UNMATCHED: ("Mail unmatched", "Mail nicht zugeordnet"),
}
