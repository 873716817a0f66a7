"""The engine's accounts of what went wrong, in the reader's language.

They are stored in English, and may quote another system, a template's error or JSON. A German page shows those of their
sentences that are listed here, and links to the whole.
"""

import re
from dataclasses import dataclass
from functools import cache

from vorgang.core.i18n import Message
from vorgang.web.translator import Translator

# Each is matched against stored text, so its English must stay as the engine writes it, and has written it.
_SENTENCES = (
    # People and deadlines
    Message("{} has rejected it."),
    Message("{} has rejected it: {}"),
    Message("Nobody has approved it in time, so it was not sent."),
    Message("Nobody has answered in time."),
    Message("The task is still open."),
    Message("{} has not answered this, because the case is with a person."),
    Message("A person has taken the case over, so no model runs on it."),
    Message("The case was closed while this waited for {}, so nothing was done."),
    Message("This waits for {}, and the files no longer have that, so nothing was done."),
    Message("{} is not among the causes of this event, so nothing was done."),
    # Models and limits
    Message("{} is down"),
    Message('"{}" is down.'),
    Message("The model did not answer within {}."),
    Message("The model or its filter refused."),
    Message("{} model calls have been made, and {} is {}."),
    Message("{} is spent, the next call may cost up to {}, and {} is {}."),
    Message("It runs by itself tomorrow."),
    Message("The case has {} events, and events_per_case is {}."),
    Message("A worker stopped {} times in the middle of this run."),
    # Calls to other systems
    Message("The request has left, but the reply was lost:"),
    Message("The request was not sent:"),
    Message("The mail was not sent:"),
    Message("The mail was handed over, but the server did not confirm it:"),
    Message("The mail went to {}, but not to"),
    Message("The server cannot be reached:"),
    Message("The call has left, but gave no result:"),
    Message("The tool reports an error:"),
    Message("The worker stopped before it had recorded an answer."),
    Message("This call must not be repeated on a guess."),
    Message("The target may have forgotten the key by now, so a repeat could act twice."),
    Message("That was attempt {} of {}."),
    Message("The read-back did not show it."),
    Message("The effect has happened, but its event could not be written."),
    Message("A request had been started, and may have arrived."),
    Message("The action is half done."),
    Message("The store was restored from a backup, and this may have happened since the backup was made."),
    Message("Nothing was sent."),
    # Mail and attached files
    Message("Files of this type are not read."),
    Message("The file is damaged."),
    Message("It is empty."),
    Message("It is protected by a password."),
    Message("It needs too much memory."),
    Message("It holds more than {} files or {} MB, or a file that is too large."),
    Message("It has archives inside archives, more than {} deep."),
    Message("A part of it is not read."),
    Message("The pictures in it are not read."),
    Message("It may show a paper, whose text is not read."),
    Message("Where it says {}, a number could not be read with certainty."),
    Message("The text is too long, and only its beginning was kept."),
    Message("The other files that came with it took all the time."),
    Message("It is an e-invoice, but its XML is damaged."),
    Message("It is an e-invoice, but it has no amount due."),
    Message("It is an e-invoice, but a number in it is not valid."),
    Message("It is an e-invoice, but a date in it is not valid."),
    Message("Its XML has a DOCTYPE, which no e-invoice may have."),
    Message("The page and the e-invoice in it disagree: the page shows another IBAN."),
    Message("The page and the e-invoice in it disagree: the page does not show the total {}"),
    Message("The mail does not have exactly one valid sender."),
    Message("It points to several cases: {}."),
    Message("It belongs to the case {}, which has been erased."),
    Message("It claims to answer a mail of ours that is not on record."),
    Message("Its subject names the case {}, and nothing proves that it belongs."),
    Message("It points to the case {}, and its sender has no part in that."),
    Message("The PDF is protected by a password."),
    Message("The PDF is damaged."),
    Message("it may be a scan."),
    Message("It is an XFA form, whose entries are not read."),
    Message("The files that are embedded in it are not read."),
    # Refused decisions and corrections
    Message("Somebody has corrected this case since it was shown."),
    Message("These values are there already."),
    Message("The mail is still unmatched."),
    Message("The case {} has been erased."),
    Message("The case was cancelled, so the event cannot go to the steps again."),
    Message("A person has taken the case over, so the event cannot go to the steps again."),
    Message("An earlier event has been handed on again since, so this one no longer leads anywhere."),
    Message("The deadline of this approval has passed."),
    Message("{}: this field is required."),
    Message("A note must be text of 1 to {} characters."),
    Message("The case {} is not stalled."),
    Message('This item is for the role "{}".'),
)
_GAP = r"((?:(?![.:] ).){1,200}?)"  # it stays within its sentence
_LONGEST = 5000  # characters that are looked through


@dataclass(frozen=True)
class Account:
    text: str
    is_whole: bool = True  # False: there is more, in English


@cache
def _patterns() -> list[tuple[re.Pattern[str], Message]]:
    def pattern(text: str) -> re.Pattern[str]:
        body = re.escape(text.removesuffix("{}")).replace(r"\{\}", _GAP)
        # A gap at the end has a person's own words.
        return re.compile(rf"(?:^|(?<=[.:] )){body}{'(.*)' if text.endswith('{}') else '(?= |$)'}", re.S)

    return [(pattern(message.text), message) for message in _SENTENCES]


def told(t: Translator, english: str) -> Account:
    """Returns as much of an account as can be said in the reader's language."""
    if t.technical:
        return Account(english)
    matches = [(found, message) for pattern, message in _patterns() for found in pattern.finditer(english[:_LONGEST])]
    said, done, covered = [], 0, 0
    for found, message in sorted(matches, key=lambda match: (match[0].start(), -match[0].end())):
        if found.start() >= done:
            said.append(t.say(message, *found.groups()))
            done, covered = found.end(), covered + len(found[0]) + 1
    return Account(" ".join(said), covered >= len(english.strip()))
