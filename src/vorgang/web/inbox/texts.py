"""An item in a clerk's words and language. The engine's own account is English, and stands lower on the page."""

from datetime import datetime

from babel.dates import format_timedelta

from vorgang.core.outcomes import Choice, ItemKind
from vorgang.inbox.kinds import COMMON_CAUSES, KINDS, LABELS
from vorgang.inbox.situation import Situation
from vorgang.inbox.subject import subject_of
from vorgang.steps.effect import approval
from vorgang.web.names import field_name
from vorgang.web.translator import Translator


def headline(t: Translator, at: Situation) -> str:
    kind = KINDS[at.item.kind]
    return t.say(kind.headlines.get(at.reason, kind.headline).of(field_name(at.item.step or "")))


def subject(t: Translator, at: Situation) -> str:
    """Says which of several the item is about, if it is about one."""
    if not (found := subject_of(at)):
        return ""
    return " · ".join([f"{found['type']}: {t('{} of {}', found['number'], found['of'])}", *found["values"]])


def why_not_by(t: Translator, at: Situation, name: str) -> str | None:
    """Says why this person cannot approve the item, if that is so."""
    obstacle = approval.why_not_by(at.consent, name) if at.consent else None
    return t.say(obstacle) if obstacle else None


def cause(t: Translator, at: Situation) -> str:
    """Says why the item is there."""
    kind = KINDS[at.item.kind]
    return t.say(kind.causes.get(at.reason) or COMMON_CAUSES.get(at.reason, kind.cause))


def label(t: Translator, kind: ItemKind, choice: Choice) -> str:
    """Returns the text on a choice's button."""
    return t.say(KINDS[kind].labels.get(choice, LABELS[choice]))


def distance(t: Translator, moment: datetime, now: datetime) -> str:
    """Says how far `moment` is from now, as in "3 days ago"."""
    if abs((moment - now).total_seconds()) < 60:
        return t("just now") if moment <= now else t("in a moment")
    return format_timedelta(moment - now, threshold=1.5, add_direction=True, locale=t.language)
