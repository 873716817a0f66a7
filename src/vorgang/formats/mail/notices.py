"""What a server's notice says: for whom a mail failed and why, and which mail it was."""

import re
from dataclasses import dataclass, replace

from vorgang.core.errors import VorgangError
from vorgang.core.mails import Failure
from vorgang.formats.mail import headers, markup, phrases
from vorgang.formats.mail.charsets import clean, words
from vorgang.formats.mail.history import tidy
from vorgang.formats.mail.limits import Budget
from vorgang.formats.mail.parts import MAILS, Part, parse, split, unwrap

_KEPT = 100_000  # characters; a notice may give back a whole mail with its encoded files
_MAX_FAILURES = 100
_STATUS = re.compile(r"(?<![\d.])[245]\.\d{1,3}\.\d{1,3}(?!\.?\d)")
_ADDRESS = re.compile(r"(?<![\w.+=-])[\w.+=-]{1,64}+@[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,8}")
_FIELD = re.compile(r"^([\w-]{1,40}) ?:(.*(?:\n[ \t].*)*+)", re.M)
_NOT_FAILED = re.compile(r"\W{0,5}(?:from|von|sender|reply-to|message-id|x-\S+-sender|>>> mail from)\b", re.I)
_GIVEN_BACK = (*MAILS, "text/rfc822-headers", "message/rfc822-headers", "message/global-headers", "message/partial")


@dataclass(frozen=True)
class Notice:
    said: str  # its own words
    rest: str  # what follows them in the same text
    reports: tuple[tuple[str, Failure], ...]  # each recipient of a DSN, with its Action


def _plain(part: Part) -> str:
    text = replace(part, body=part.body[: 2 * _KEPT]).text()
    return tidy(markup.to_text(text, Budget())) if part.type == "text/html" else clean(text)


def _text(mail: Part) -> str:
    leaves = [part for part in mail.walk() if not part.children]
    for wanted in (("text/plain", "multipart/"), ("text/html",)):
        if text := "\n".join(_plain(part) for part in leaves[:10] if part.type.startswith(wanted)).strip():
            return text
    return ""


def _reports(text: str) -> list[tuple[str, Failure]]:
    """RFC 3464. A field that comes again starts the next recipient, since not all servers leave a line between."""
    groups: list[dict[str, str]] = []
    for block in re.split(r"\n[ \t]*+\n", text):
        groups.append({})
        for name, value in _FIELD.findall(block):
            if name.lower() in groups[-1]:
                groups.append({})
            groups[-1][name.lower()] = " ".join(value.split())
    found = []
    for group in groups:
        named = _ADDRESS.search(group.get("original-recipient", "")) or _ADDRESS.search(
            group.get("final-recipient", "")
        )
        status = _STATUS.search(group.get("status", ""))
        action = re.match(r"[a-z]*", group.get("action", "").lower())
        said = action[0] if action else ""
        if said not in ("failed", "delayed", "delivered", "relayed", "expanded"):
            if not (status and "final-recipient" in group) and said not in ("failure", "expired"):
                continue
            by_status = {"2": "delivered", "4": "delayed"}.get(status[0][0] if status else "", "failed")
            said = "failed" if said in ("failure", "expired") else by_status
        detail = re.sub(r"^[\w-]+ ?; ?", "", group.get("diagnostic-code", "")) or group.get("status", "") or said
        found.append((said, Failure(recipient=named and named[0], status=status and status[0], detail=detail[:1000])))
    return found


def examine(mail: Part) -> Notice:
    """Reads any mail as if it were a notice. Whether it is one is for `kinds` to say."""
    text = _text(mail)
    cut = found.start() if (found := phrases.RETURNED.search(text)) else len(text)
    status = "\n\n".join(_plain(part) for part in list(mail.walk())[:20] if part.type.endswith("delivery-status"))
    return Notice(text[:cut].strip()[:_KEPT], text[cut:], tuple(_reports(status or text[:cut])))


def failures(mail: Part, notice: Notice, action: str) -> tuple[Failure, ...]:
    if listed := [failure for said, failure in notice.reports if said == action]:
        return tuple(dict.fromkeys(listed))[:_MAX_FAILURES]
    said = notice.said[:20_000]
    others = {address.lower() for address in headers.addresses(mail, ("to", "from"))}
    places: dict[str, int] = {}
    for found in _ADDRESS.finditer(said):
        line = said[said.rfind("\n", 0, found.start()) + 1 : found.start()]
        if not (found[0].lower() in others or _NOT_FAILED.match(line) or phrases.POSTMASTER.match(found[0])):
            places.setdefault(found[0], found.start())
    named = headers.addresses(mail, ("x-failed-recipients",)) or tuple(places)
    result = []
    for address in named[:_MAX_FAILURES] or (None,):
        # With several recipients, each one's cause follows its address.
        start = places.get(address or "", 0) if len(named) > 1 else 0
        end = min((at for other in named[:_MAX_FAILURES] if (at := places.get(other, 0)) > start), default=len(said))
        detail = " ".join(said[start : end if start else len(said)].split())
        status = _STATUS.search(detail)
        result.append(Failure(recipient=address, status=status and status[0], detail=detail[:1000]))
    return tuple(result)


def _decoded(raw: bytes) -> str:
    try:
        mail = parse(unwrap(raw), Budget())
    except VorgangError:
        mail = split(unwrap(raw))
    head = [f"{name.title()}: {words(value[:5000])}" for name, values in mail.headers.items() for value in values[:50]]
    # The few that identify the mail come first, so that no cut loses them.
    head.sort(key=lambda line: not line.startswith(("Message-Id:", "Subject:", "From:", "To:", "Reply-To:")))
    return "\n".join([*head, "", _text(mail)]).strip()[:_KEPT]


def returned(mail: Part, notice: Notice) -> str:
    parts = list(mail.walk())[:20]
    pieces = [_decoded(part.content()) for part in parts if part.type in _GIVEN_BACK]
    pieces += [_plain(part) for part in parts if part.type.endswith("disposition-notification")]
    if first := re.search(r"^[A-Za-z][\w-]{1,40}: ", notice.rest, re.M):
        pieces += [notice.rest[: first.start()], _decoded(notice.rest[first.start() :].encode())]
    else:
        pieces.append(notice.rest)
    # Without a copy, the notice's own words may still name the subject.
    return ("\n\n".join(piece.strip() for piece in pieces if piece.strip()) or notice.said)[: 2 * _KEPT]
