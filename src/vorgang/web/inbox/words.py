"""An item in a clerk's words. The engine's own account of it is English, and stands further down on the page."""

from datetime import datetime

from babel.dates import format_timedelta

from vorgang.core.i18n import Phrase
from vorgang.inbox.situation import Situation
from vorgang.web.inbox.causes import CAUSES
from vorgang.web.names import field_name
from vorgang.web.pages import Tongue

TONES = {"approval": "info", "task": "info", "failed": "bad", "unknown": "warn", "unconfirmed": "warn", "held": "warn"}
# By kind, or by kind and reason. {} is the step.
HEADLINES = {
    "approval": Phrase("{} waits for approval", "{} wartet auf Genehmigung"),
    "held": Phrase("{} has held a draft back", "{} hat einen Entwurf angehalten"),
    "task": Phrase("A task for {}", "Eine Aufgabe für {}"),
    "task new_input": Phrase("New input for {}", "Neuer Eingang für {}"),
    "task case_closed": Phrase("New input on a closed case", "Neuer Eingang zu einem abgeschlossenen Vorgang"),
    "unknown": Phrase("{}: did it happen?", "{}: Ist es geschehen?"),
    "unknown late_receipt": Phrase("{}: a late receipt says otherwise", "{}: Eine späte Antwort widerspricht"),
    "unconfirmed": Phrase("{} could not be confirmed", "{} ließ sich nicht bestätigen"),
    "failed": Phrase("{} has failed", "{} ist gescheitert"),
    "failed bounced": Phrase("{}: the mail has not arrived", "{}: Die Mail ist nicht angekommen"),
    "failed expired": Phrase("{} was not approved in time", "{} wurde nicht rechtzeitig genehmigt"),
    "duplicate": Phrase("{} would happen a second time", "{} würde ein zweites Mal geschehen"),
    "unmatched": Phrase("A mail could not be matched", "Eine Mail ließ sich nicht zuordnen"),
}
# By kind and decision, or else by decision.
LABELS = {
    "approve": Phrase("Approve", "Genehmigen"),
    "held approve": Phrase("Release unchanged", "Unverändert freigeben"),
    "duplicate approve": Phrase("Send all the same", "Trotzdem senden"),
    "unmatched approve": Phrase("Take in", "Aufnehmen"),
    "reject": Phrase("Reject", "Ablehnen"),
    "held reject": Phrase("Discard", "Verwerfen"),
    "done": Phrase("It happened", "Ist geschehen"),
    "failed done": Phrase("Mark as done", "Als erledigt eintragen"),
    "not-done": Phrase("It did not happen", "Ist nicht geschehen"),
    "retry": Phrase("Try again", "Erneut versuchen"),
    "task retry": Phrase("Pass on", "Weitergeben"),
    "undo": Phrase("Take back", "Zurücknehmen"),
    "write": Phrase("Write", "Eintragen"),
    "held write": Phrase("Release my version", "Meine Fassung freigeben"),
    "dismiss": Phrase("Close", "Schließen"),
}


def say(t: Tongue, phrase: Phrase) -> str:
    return t(phrase.english, phrase.german)


def _best(table: dict[str, Phrase], *keys: str) -> Phrase:
    return next(table[key] for key in keys if key in table)


def headline(t: Tongue, at: Situation) -> str:
    return say(t, _best(HEADLINES, f"{at.wait.kind} {at.reason}", at.wait.kind).of(field_name(at.wait.step or "")))


def cause(t: Tongue, at: Situation) -> str:
    return say(t, _best(CAUSES, f"{at.wait.kind} {at.reason}", at.reason, at.wait.kind))


def label(t: Tongue, kind: str, word: str) -> str:
    return say(t, _best(LABELS, f"{kind} {word}", word))


def distance(t: Tongue, moment: datetime, now: datetime) -> str:
    if abs((moment - now).total_seconds()) < 60:
        return t("just now", "gerade eben") if moment <= now else t("in a moment", "gleich")
    return format_timedelta(moment - now, threshold=1.5, add_direction=True, locale=t.language)
