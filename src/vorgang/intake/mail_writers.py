"""Who has written what in a mail, and who is to be answered. Headers and forwards are only the sender's word."""

from collections.abc import Collection
from dataclasses import replace

from vorgang.connections import reply_tokens
from vorgang.connections.reply_tokens import plain
from vorgang.core.case import Case
from vorgang.core.event_types import is_email
from vorgang.formats import mail as mails
from vorgang.formats.mail import history
from vorgang.formats.mail.automatic import NO_REPLY
from vorgang.formats.mail.message import Mail

_MAX_PASSAGES = 30  # that are compared with our own mails


def is_staff(address: str | None, staff: Collection[str]) -> bool:
    return bool(address and {plain(address), plain(address).rpartition("@")[2]}.intersection(staff))


def parties(case: Case) -> set[str]:
    """Returns those whom the case has written to, or has had mail from or about."""
    written_to = [address for start in reply_tokens.sent(case) for address in start.data["request"]["to"]]
    heard = [event.notes["mail"].get(key) for event in reply_tokens.received(case) for key in ("sender", "answer_to")]
    return {plain(address) for address in (*written_to, *heard) if address}


def _joined(*texts: str) -> str:
    return "\n\n".join(text.strip() for text in texts if text.strip())


def sorted_for(mail: Mail, case: Case, senders: Collection[str]) -> Mail:
    """Returns the mail as this case is to read it. `senders` are the addresses that we send from.

    Our own words go to `quoted`, since a mail program may quote with no mark. Out of the history come the answers
    that are typed into our mails, and the mails that the case has not seen.
    """
    requests = [start.data["request"] for start in reply_tokens.sent(case)]
    ours = [text for one in requests for text in (one["text"], _joined(one["text"], one.get("link", "")))]
    known = {plain(event.notes["mail"]["sender"] or "") for event in reply_tokens.received(case)}
    typed, unseen = [], []
    for number, passage in enumerate(history.passages(mail.quoted)):
        writer = plain(passage.writer or "")
        is_compared = ours and number < _MAX_PASSAGES and writer not in known
        if is_compared and (answers := history.typed_into(passage.body, ours[-20:])) is not None:
            typed.append(answers)
        elif writer not in senders and (not case.events or (writer and writer not in known)):
            unseen.append(passage.text)
    earlier = _joined(
        *(text for event in reply_tokens.received(case) for text in event.data.values() if isinstance(text, str))
    )
    text = _joined(mail.text, *typed[:1], *(answers for answers in typed[1:] if answers not in earlier))
    forwarded = _joined(mail.forwarded, "".join(one for one in unseen if one.strip() not in earlier))
    if not ours:
        return replace(mail, text=text, forwarded=forwarded)
    (text, echo), (forwarded, passed_back) = mails.without(text, ours), mails.without(forwarded, ours)
    return replace(mail, text=text, forwarded=forwarded, quoted=_joined(echo, passed_back, mail.quoted))


def answer_to(mail: Mail, case: Case, staff: Collection[str], senders: Collection[str]) -> str | None:
    """Returns the address of the person behind a mail. In a case that exists, that is never a new one but From."""
    claimed = [mail.reply_to]
    if is_staff(mail.sender, staff):
        writers = (passage.writer for passage in history.passages(mail.forwarded) if passage.head)
        # The nearest outsider: whoever wrote below them has written to them, and not to us.
        first = next((one for one in writers if not is_staff(one, staff) and plain(one or "") not in senders), None)
        claimed.insert(len(claimed) if mail.reply_to and not is_staff(mail.reply_to, staff) else 0, first)
    usable = (one for one in claimed if one and is_email(one) and not NO_REPLY.search(one))
    allowed = (one for one in usable if plain(one) not in senders and (not case.events or plain(one) in parties(case)))
    return next(allowed, mail.sender)
