"""An item in a clerk's words. The engine's own account of it is English, and stands further down on the page.

Why an item is there, in a clerk's words.
"""

from datetime import datetime

from babel.dates import format_timedelta

from vorgang.core import engine_events
from vorgang.core.i18n import Phrase
from vorgang.inbox.situation import Situation
from vorgang.web.names import field_name
from vorgang.web.render import Translator

# By kind and reason, or else by reason, or else by kind.
CAUSES = {
    "approval": Phrase(
        "This step needs a person's consent. Nothing of it is sent before that.",
        "Dieser Schritt braucht die Zustimmung eines Menschen. Vorher wird nichts davon gesendet.",
    ),
    "outdated": Phrase(
        "This had been approved, but new input came before it was sent.",
        "Das war schon genehmigt, aber vor dem Senden kam ein neuer Eingang.",
    ),
    "held": Phrase("The draft has gone no further.", "Der Entwurf ist nicht weitergegangen."),
    "abgelehnt": Phrase(
        "The review has objections, so the draft has gone no further.",
        "Die Prüfung hat Einwände. Der Entwurf ist deshalb nicht weitergegangen.",
    ),
    "unlesbar": Phrase(
        "The review gave no clear verdict, so the draft has gone no further.",
        "Die Prüfung ergab kein klares Urteil. Der Entwurf ist deshalb nicht weitergegangen.",
    ),
    "ausgefallen": Phrase(
        "The review could not take place, so the draft has gone no further.",
        "Die Prüfung ist ausgefallen. Der Entwurf ist deshalb nicht weitergegangen.",
    ),
    "task": Phrase("The process leaves this to a person.", "Der Ablauf sieht hier einen Menschen vor."),
    "new_input": Phrase(
        "The case is with a person, so no model has answered this.",
        "Der Vorgang liegt bei einem Menschen. Deshalb hat kein Modell darauf geantwortet.",
    ),
    "case_closed": Phrase(
        "The case is closed, so no step has read this.",
        "Der Vorgang ist abgeschlossen. Deshalb hat kein Schritt diesen Eingang gelesen.",
    ),
    "unknown": Phrase(
        "The request may have arrived, but no clear answer came. Nothing is repeated on a guess.",
        "Die Anfrage kann angekommen sein, aber es kam keine eindeutige Antwort. Auf Verdacht wird nichts wiederholt.",
    ),
    "late_receipt": Phrase(
        "An answer has come late, and contradicts what was decided. Put the other system right if need be.",
        "Eine Antwort kam verspätet und widerspricht dem, was entschieden wurde. "
        "Berichtigen Sie das andere System, falls nötig.",
    ),
    "cancelled": Phrase(
        "The case was cancelled while this was under way.",
        "Der Vorgang wurde abgebrochen, während dies ausgeführt wurde.",
    ),
    "contradicted": Phrase(
        "The other system said “done”, but a look there shows something else.",
        "Die Gegenseite hat „erledigt“ gemeldet, aber beim Nachsehen stand dort etwas anderes.",
    ),
    "unconfirmed": Phrase(
        "The other system said “done”, but that could not be checked.",
        "Die Gegenseite hat „erledigt“ gemeldet, aber das ließ sich nicht nachprüfen.",
    ),
    "duplicate": Phrase(
        "The same has been done or begun before. Nothing was sent this time.",
        "Dasselbe wurde schon einmal ausgeführt oder begonnen. Diesmal wurde nichts gesendet.",
    ),
    "failed": Phrase("The step could not be finished.", "Der Schritt ließ sich nicht beenden."),
    "invalid": Phrase("The result did not have the required form.", "Das Ergebnis hatte nicht die verlangte Form."),
    "ungrounded": Phrase(
        "The model stated something that is nowhere in the case.",
        "Das Modell hat etwas angegeben, das nirgends im Vorgang steht.",
    ),
    "truncated": Phrase("The model's answer broke off.", "Die Antwort des Modells brach ab."),
    "refused": Phrase("The model refused to answer.", "Das Modell hat die Antwort verweigert."),
    "failed unavailable": Phrase(
        "The model or the other system could not be used.", "Das Modell oder die Gegenseite war nicht verfügbar."
    ),
    "limit": Phrase(
        "A limit on cost, size or repeats has been reached.",
        "Eine Grenze für Kosten, Größe oder Wiederholungen ist erreicht.",
    ),
    "expression": Phrase(
        "A condition or a text of the step could not be worked out.",
        "Eine Bedingung oder Vorlage des Schritts ließ sich nicht auswerten.",
    ),
    "settings": Phrase("The step does not fit the settings.", "Der Schritt passt nicht zu den Einstellungen."),
    "not_accepted": Phrase(
        "The result does not meet the step's condition.", "Das Ergebnis erfüllt die Bedingung des Schritts nicht."
    ),
    "gate": Phrase(
        "A check that has to come first has not taken place.",
        "Eine Prüfung, die vorausgehen muss, hat nicht stattgefunden.",
    ),
    "crashed": Phrase("The work on it broke off several times.", "Die Bearbeitung ist mehrmals abgebrochen."),
    "rejected": Phrase("It was refused.", "Die Ausführung wurde abgelehnt."),
    "throttled": Phrase(
        "The other system is overloaded, and has not taken it.",
        "Die Gegenseite ist überlastet und hat es nicht angenommen.",
    ),
    "not_sent": Phrase("The other system could not be reached.", "Die Gegenseite war nicht erreichbar."),
    "partly": Phrase("The other system has taken only part of it.", "Die Gegenseite hat nur einen Teil angenommen."),
    "expired": Phrase("The deadline passed with no decision.", "Die Frist ist ohne Entscheidung verstrichen."),
    engine_events.BOUNCED: Phrase(
        "The mail has come back. The recipient has to be reached in another way.",
        "Die Mail kam zurück. Der Empfänger muss auf anderem Weg erreicht werden.",
    ),
    "unmatched": Phrase("It is not clear where this mail belongs.", "Es ist unklar, wohin diese Mail gehört."),
    "no_sender": Phrase(
        "The mail does not have exactly one valid sender.", "Die Mail hat keinen eindeutigen, gültigen Absender."
    ),
    "two_cases": Phrase("The mail points to several cases.", "Die Mail verweist auf mehrere Vorgänge."),
    "erased": Phrase(
        "The mail belongs to a case that has been erased.", "Die Mail gehört zu einem gelöschten Vorgang."
    ),
    "own_id": Phrase("The mail passes itself off as one of ours.", "Die Mail gibt sich als eine von unseren aus."),
    "unknown_token": Phrase(
        "It claims to answer a mail of ours that is not on record.",
        "Sie antwortet angeblich auf eine Mail von uns, die hier nicht bekannt ist.",
    ),
    "no_token": Phrase(
        "Its subject names a case, but nothing proves that it belongs there.",
        "Der Betreff nennt einen Vorgang, aber nichts belegt, dass die Mail dazugehört.",
    ),
    "stranger": Phrase(
        "It points to a case in which its sender has no part.",
        "Sie verweist auf einen Vorgang, an dem der Absender nicht beteiligt ist.",
    ),
    "misfit": Phrase(
        "The mail does not give what the process needs.", "Die Mail enthält nicht, was der Ablauf braucht."
    ),
    "too_large": Phrase(
        "The mail is too large. Only its beginning is kept.", "Die Mail ist zu groß. Nur ihr Anfang ist gespeichert."
    ),
    "unmatched unreadable": Phrase("The mail cannot be read.", "Die Mail lässt sich nicht lesen."),
    "unmatched unavailable": Phrase("The mail cannot be fetched.", "Die Mail lässt sich nicht abholen."),
}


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


def say(t: Translator, phrase: Phrase) -> str:
    return t(phrase.english, phrase.german)


def _best(table: dict[str, Phrase], *keys: str) -> Phrase:
    return next(table[key] for key in keys if key in table)


def headline(t: Translator, at: Situation) -> str:
    return say(t, _best(HEADLINES, f"{at.item.kind} {at.reason}", at.item.kind).of(field_name(at.item.step or "")))


def cause(t: Translator, at: Situation) -> str:
    return say(t, _best(CAUSES, f"{at.item.kind} {at.reason}", at.reason, at.item.kind))


def label(t: Translator, kind: str, word: str) -> str:
    return say(t, _best(LABELS, f"{kind} {word}", word))


def distance(t: Translator, moment: datetime, now: datetime) -> str:
    if abs((moment - now).total_seconds()) < 60:
        return t("just now", "gerade eben") if moment <= now else t("in a moment", "gleich")
    return format_timedelta(moment - now, threshold=1.5, add_direction=True, locale=t.language)
