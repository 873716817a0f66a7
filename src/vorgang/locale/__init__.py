"""Translates messages with the compiled catalogues in this folder. `make messages` keeps those up to date."""

import gettext
from functools import cache
from pathlib import Path

from vorgang.core.i18n import ENGLISH_ONLY, Message


@cache
def catalogue(language: str) -> gettext.NullTranslations:
    """Loads a language's translations, once. English is the source text, and has none."""
    if language == "en":
        return gettext.NullTranslations()
    return gettext.translation("messages", Path(__file__).parent, [language])


def translate(message: Message, language: str) -> str:
    """Returns the message in the language, with its gaps filled in."""
    translations = catalogue(language)

    def wording(part: Message) -> str:
        if part.context == ENGLISH_ONLY:
            return part.text if language == "en" else ""
        if part.plural:
            return translations.ngettext(part.text, part.plural, part.count)
        if part.context:
            return translations.pgettext(part.context, part.text)
        return translations.gettext(part.text)

    return message.render(wording)
