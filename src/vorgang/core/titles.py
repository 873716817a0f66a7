"""What the engine's own events are called for a reader, in English and in German."""

from vorgang.core import names

TITLES = {
    names.AGENT_FAILED: ("Agent failed", "Agent gescheitert"),
    names.STEP_FAILED: ("Step failed", "Schritt gescheitert"),
    names.LIMIT_REACHED: ("Limit reached", "Grenze erreicht"),
    names.DECIDED: ("Decided", "Entschieden"),
    names.CANCELLED: ("Cancelled", "Abgebrochen"),
    names.ERASED: ("Erased", "Gelöscht"),
    names.TOOL_READ: ("Tool read", "Nachgeschlagen"),
    names.TASK_OPENED: ("Task opened", "Aufgabe erteilt"),
    names.TASK_EXPIRED: ("Task overdue", "Aufgabe überfällig"),
    names.APPROVAL_REQUESTED: ("Approval requested", "Genehmigung erbeten"),
    names.APPROVAL_REJECTED: ("Approval rejected", "Genehmigung verweigert"),
    names.APPROVAL_EXPIRED: ("Approval expired", "Genehmigungsfrist verstrichen"),
    names.EFFECT_STARTED: ("Effect started", "Ausführung begonnen"),
    names.EFFECT_ANSWERED: ("Target's answer", "Antwort der Gegenseite"),
    names.EFFECT_CHECKED: ("Read back", "Nachgeprüft"),
    names.EFFECT_DONE: ("Effect done", "Ausgeführt"),
    names.EFFECT_DUPLICATE: ("Duplicate held back", "Doppelte Ausführung angehalten"),
    names.EFFECT_FAILED: ("Effect failed", "Ausführung gescheitert"),
    names.EFFECT_UNKNOWN: ("Outcome unknown", "Ausgang unbekannt"),
    names.EFFECT_UNCONFIRMED: ("Effect not confirmed", "Ausführung nicht bestätigt"),
    names.EFFECT_UNDONE: ("Effect undone", "Rückgängig gemacht"),
    names.MAIL_BOUNCED: ("Mail bounced", "Mail unzustellbar"),
    names.MAIL_NOTED: ("Automatic mail noted", "Automatische Mail vermerkt"),
    names.MAIL_SET_ASIDE: ("Mail set aside", "Mail beiseitegelegt"),
    names.MAIL_UNMATCHED: ("Mail unmatched", "Mail nicht zugeordnet"),
}
