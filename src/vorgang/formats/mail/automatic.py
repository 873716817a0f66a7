"""Tells whether a person wrote a mail or which sort of machine did, and reads what a server's notice says.

To take a person for a machine is the worse mistake, since nobody then answers them. So words count only together
with a sign in the headers, apart from the subject prefixes that absence assistants set.
"""

import re
from dataclasses import dataclass, replace

from vorgang.core.errors import VorgangError
from vorgang.formats.mail import headers, html_text
from vorgang.formats.mail.charsets import clean, decode_words
from vorgang.formats.mail.message import Budget, Failure, MailKind
from vorgang.formats.mail.mime import MAILS, Part, parse, split, unwrap
from vorgang.formats.mail.quotes import tidy


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.I)


DAEMON = _any(r"mail(?:er)?[-_. ]?d(?:ae|e)mon", r"mail delivery (?:sub)?(?:system|service)", r"^mdaemon@")
POSTMASTER = _any(
    r"post[-_]?master", r"microsoftexchange[0-9a-f]{8}", r"^bounces?[-+@]", r"^(?:system )?administrator\b"
)
NO_REPLY = _any(r"(?:^|[-_.+])(?:no[-_.]?reply|do[-_.]?not[-_.]?reply|nicht[-_.]?antworten|keine[-_.]?antwort)[^@]*@")

# Subjects, from their start.
NOTICE_SUBJECT = _any(
    r"undeliver|non.?deliver|returned (?:e-?)?mail|failure (?:notice|delivery)|mail (?:system error|failure|returned)",
    r"failed (?:mail|message|delivery)|(?:automatically )?rejected (?:mail|message)|message (?:rejected|undeliverable)",
    r"(?:(?:e-?)?mail |message |permanent )?delivery (?:status"
    r"|fail|has failed|report|notification|problem|error|delay|warning)",
    r"(?:e-?mail|mail|message) (?:could not be |not |un)deliver",
    r"warning: (?:message|could not send|delayed)|delayed mail",
    r"unzustellbar|nicht zustellbar|(?:nachricht|e-?mail) (?:konnte )?nicht zugestellt",
    r"zustell(?:ungs)?(?:status|fehler)",
    r"(?:zustellung|übermittlung) verzögert|übermittlungsstatus",
    r"benachrichtigung (?:über den|zum) (?:zustell|übermittl)",
    r"non remis|échec de (?:la )?remise|no se puede entregar",
    r"no entregado|non recapitabile|mancato recapito|onbestelbaar",
    r"não é possível entregar|olevererbart|kan ikke leveres|nie można dostarczyć|не удается доставить|недоставленное",
    r"ваше сообщение не доставлено|配信不能|メール(?:送信)?エラー|未送达|退信",
)
_ABSENT = (
    r"auto(?:matic|mated)?[- ]?(?:reply|respon[sd]\w*|antwort|answer)|automatische? (?:antwort|antwoord|rückantwort)"
    r"|(?:automatische )?(?:abwesenheits(?:notiz|nachricht|benachrichtigung)|eingangsbestätigung(?= ?:))"
    r"|out[- ]of[- ](?:the[- ])?office(?: auto ?reply| reply| notification| notice| message)?"
    r"|vacation (?:reply|autoreply)"
    r"|réponse automatique(?: d.absence)?|respuesta automática|risposta automatica|resposta automática|fuori sede"
    r"|automatiskt? svar|autosvar|automaattinen vastaus"
    r"|odpowiedź automatyczna|automatyczna odpowiedź|automatická odpověď"
    r"|automatikus válasz|otomatik yanıt|răspuns automat|afwezigheidsbericht|автоматический ответ|автоответ"
    r"|αυτόματη απάντηση|自動応答|自動返信|自动[回答]复|自動回覆|자동 ?회신"
)
ABSENT_SUBJECT = _any(
    rf"[\[(]?(?:{_ABSENT})(?: ?[:：\])(\[]|$| (?:[-–] )?(?:re|aw):)",
    rf"(?=auto)(?:{_ABSENT}) [-–/] ",
    r"auto: .{1,100}(?:out of (?:the )?office|außer haus|nicht im büro|abwesend)",  # "Auto:" alone is a car
)
READ_SUBJECT = _any(
    r"(?:(?:not )?read|(?:nicht )?gelesen|lesebestätigung|read receipt|delivered|zugestellt|relayed) ?:"
)

# The notice's own text.
SUBJECT_LINE = re.compile(r"^[ \t]*+(?:subject|betreff):.*", re.I | re.M)  # of the mail that it is about
GENERATED = _any(r"this (?:message was created automatically|is an automatically generated)")
_MESSAGE = r"(?:message|e-?mail|mail|nachricht)"
FAILED = _any(
    rf"{_MESSAGE}\b.{{0,120}}(?:(?:could|can|was|has) ?n[o']t (?:be |been )?(?:deliver|sen[td])"
    rf"|undeliver|was \w* ?rejected)",
    rf"(?:unable|n[o']t able|failed) to deliver|could ?n[o']t deliver|{_MESSAGE} (?:not delivered|blocked)",
    r"delivery (?:has |to .{1,60})?failed|following (?:address|recipient).{0,30}(?:fail|error|reached)|did not reach",
    r"permanent(?:ly)? (?:fatal )?(?:error|fail)|user unknown",
    r"unknown user|no such (?:user|mailbox)|mailbox (?:is )?full",
    rf"{_MESSAGE}\b.{{0,120}}nicht (?:zugestellt|übermittelt) werden|fehler bei der (?:nachrichten)?zustellung",
    r"failed recipient|delivery .{0,80}(?:postponed|was aborted)",
    r'"notificationType" ?: ?"Bounce"',
)
FINAL = _any(
    r"permanent(?:ly)? (?:fatal )?(?:error|fail)|failed permanently|giv(?:en|ing) up|gave up|not going to try again",
    r"retry time(?:out)? (?:exceeded|expired)|will be deleted from|(?:message|delivery time) (?:has )?expired",
    r"no (?:further|more) (?:delivery )?attempts|not be retried|dauerhafter fehler|endgültig",
)
DELAYED = _any(
    r"warning (?:message )?only|(?:only|just) a (?:temporary )?(?:warning|failure report)|not yet been delivered",
    r"(?:has not|hasn.t) been delivered yet|(?:has been|is|was) delayed",
    r"delivery incomplete|still (?:undelivered|being retried)",
    r"will (?:be retried|retry|keep trying|continue (?:to try|trying))",
    r"attempts will continue|(?:do not|don.t) (?:need|have) to resend",
    r"noch nicht zugestellt|verzögert|weiter(?:hin)? versucht|nur eine warnung",
)
DELAY_SUBJECT = _any(r"\bdelay|delivery warning|verzöger|retardé|still being retried")
DELIVERED = _any(
    r"successfully (?:delivered|relayed)|(?:delivered|relayed) successfully",
    r"successful (?:mail )?delivery|\((?:success|relay)\)",
    r"(?:has been|was) (?:delivered|relayed) to|delivery to .{1,40} is complete|erfolgreich (?:zugestellt|übermittelt)",
    r'"notificationType" ?: ?"(?:Delivery|Complaint)"',
)
READ = _any(
    r"^\W{0,5}(?:your message|ihre nachricht).{1,600}(?:was (?:read|deleted without)|wurde .{0,80}(?:gelesen|gelöscht))"
)
# Whoever passes a notice on says something first.
PERSONAL = _any(
    r"\b(?:ich|mir|meine?[mnrs]?|hallo|guten (?:tag|morgen|abend)"
    r"|geehrte|grüßen?|danke|i|my|hi|hello|dear|thanks|regards)\b"
)
SMTP_CODE = re.compile(
    r"\b[45]\d\d[ -]#?[45]\.\d{1,3}\.\d|#[45]\.\d\.\d|(?:said|smtp|reason|response)[:;] [45]\d\d\b", re.I
)

# The line after which a notice gives back the mail that it is about.
RETURNED = re.compile(
    r"^[-| \t]{0,80}(?:(?:this|below this line) is a copy of"
    r"|the header of the original|original (?:message|mail)\b(?! was)"
    r"|(?:unsent|returned|undelivered) (?:message|mail) follows"
    r"|message (?:headers?|text) follows?|ursprüngliche nachricht"
    r"|(?:received|return-path|message-id|dkim-signature): )",
    re.I | re.M,
)


_KEPT = 100_000  # characters; a notice may give back a whole mail with its encoded files
_MAX_FAILURES = 100
_STATUS = re.compile(r"(?<![\d.])[245]\.\d{1,3}\.\d{1,3}(?!\.?\d)")
_ADDRESS = re.compile(r"(?<![\w.+=-])[\w.+=-]{1,64}+@[\w-]{1,63}+(?:\.[\w-]{1,63}+){1,8}")
_FIELD = re.compile(r"^([\w-]{1,40}) ?:(.*(?:\n[ \t].*)*+)", re.M)
_NOT_FAILED = re.compile(r"\W{0,5}(?:from|von|sender|reply-to|message-id|x-\S+-sender|>>> mail from)\b", re.I)
_GIVEN_BACK = (*MAILS, "text/rfc822-headers", "message/rfc822-headers", "message/global-headers", "message/partial")

Verdict = tuple[MailKind, str]

_REPLY_HEADERS = (
    "x-autoreply",
    "x-autorespond",
    "x-autoresponder",
    "x-autoreply-from",
    "x-mail-autoreply",
    "x-vacation",
)
_REPLY_VALUES = {
    "auto-submitted": ("auto-replied",),
    "precedence": ("auto_reply", "auto-reply"),
    "x-precedence": ("auto_reply", "auto-reply"),
    "x-autogenerated": ("reply",),
    "x-apple-action": ("vacation",),
    "x-post-messageclass": ("9",),
}
_OPT_OUT = _any(r"unsubscribe|abbestellen|newsletter|hier (?:können sie sich )?abmelden")
_LIST_HEADERS = ("list-id", "list-unsubscribe", "list-post", "mailing-list", "x-mailing-list")


@dataclass(frozen=True)
class Notice:
    """The text of a mail, cut as a server's notice would be."""

    said: str  # its own words
    rest: str  # what follows them in the same text
    reports: tuple[tuple[str, Failure], ...]  # each recipient of a DSN, with its Action


def _plain(part: Part) -> str:
    text = replace(part, body=part.body[: 2 * _KEPT]).text()
    return tidy(html_text.to_text(text, Budget())) if part.type == "text/html" else clean(text)


def _text(mail: Part) -> str:
    leaves = [part for part in mail.walk() if not part.children]
    for wanted in (("text/plain", "multipart/"), ("text/html",)):
        if text := "\n".join(_plain(part) for part in leaves[:10] if part.type.startswith(wanted)).strip():
            return text
    return ""


def _reports(text: str) -> list[tuple[str, Failure]]:
    """Each recipient of a delivery report (RFC 3464), with its Action."""
    groups: list[dict[str, str]] = []
    for block in re.split(r"\n[ \t]*+\n", text):
        groups.append({})
        for name, value in _FIELD.findall(block):
            if name.lower() in groups[-1]:  # the next recipient: not all servers leave a line between
                groups.append({})
            groups[-1][name.lower()] = " ".join(value.split())
    found = []
    for group in groups:
        recipients = f"{group.get('original-recipient', '')} {group.get('final-recipient', '')}"
        named = _ADDRESS.search(recipients)
        status = _STATUS.search(group.get("status", ""))
        action = re.split(r"[^a-z]", group.get("action", "").lower())[0]
        if action in ("failure", "expired"):
            action = "failed"
        elif action not in ("failed", "delayed", "delivered", "relayed", "expanded"):
            if not (status and "final-recipient" in group):
                continue
            action = {"2": "delivered", "4": "delayed"}.get(status[0][0], "failed")
        detail = re.sub(r"^[\w-]+ ?; ?", "", group.get("diagnostic-code", "")) or group.get("status", "") or action
        failure = Failure(recipient=named and named[0], status=status and status[0], detail=detail[:1000])
        found.append((action, failure))
    return found


def examine(mail: Part) -> Notice:
    """Reads any mail as if it were a notice. `classify` says whether it is one."""
    text = _text(mail)
    cut = found.start() if (found := RETURNED.search(text)) else len(text)
    status = "\n\n".join(_plain(part) for part in list(mail.walk())[:20] if part.type.endswith("delivery-status"))
    return Notice(text[:cut].strip()[:_KEPT], text[cut:], tuple(_reports(status or text[:cut])))


def failures(mail: Part, notice: Notice, action: str) -> tuple[Failure, ...]:
    """The recipients with this Action in the report, or else those whom the headers or the prose name."""
    if listed := [failure for said, failure in notice.reports if said == action]:
        return tuple(dict.fromkeys(listed))[:_MAX_FAILURES]
    said = notice.said[:20_000]
    others = {address.lower() for address in headers.addresses(mail, ("to", "from"))}
    places: dict[str, int] = {}
    for found in _ADDRESS.finditer(said):
        line = said[said.rfind("\n", 0, found.start()) + 1 : found.start()]
        if not (found[0].lower() in others or _NOT_FAILED.match(line) or POSTMASTER.match(found[0])):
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
    head = [
        f"{name.title()}: {decode_words(value[:5000])}"
        for name, values in mail.headers.items()
        for value in values[:50]
    ]
    # The few that identify the mail come first, so that no cut loses them.
    head.sort(key=lambda line: not line.startswith(("Message-Id:", "Subject:", "From:", "To:", "Reply-To:")))
    return "\n".join([*head, "", _text(mail)]).strip()[:_KEPT]


def returned(mail: Part, notice: Notice) -> str:
    """What a notice gives back of the mail that it is about, as text with its headers decoded."""
    parts = list(mail.walk())[:20]
    pieces = [_decoded(part.content()) for part in parts if part.type in _GIVEN_BACK]
    pieces += [_plain(part) for part in parts if part.type.endswith("disposition-notification")]
    if first := re.search(r"^[A-Za-z][\w-]{1,40}: ", notice.rest, re.M):
        pieces += [notice.rest[: first.start()], _decoded(notice.rest[first.start() :].encode())]
    else:
        pieces.append(notice.rest)
    # Without a copy, the notice's own words may still name the subject.
    return ("\n\n".join(piece.strip() for piece in pieces if piece.strip()) or notice.said)[: 2 * _KEPT]


def _is_set(mail: Part, name: str) -> bool:
    return name in mail.headers and mail.token(name) not in ("no", "false", "0")


def _auto_submitted(mail: Part) -> bool:
    return mail.token("auto-submitted") not in ("", "no")


def _null_path(mail: Part) -> bool:
    return mail.get("return-path").replace(" ", "").lower() in ("<>", "<mailer-daemon>", "mailer-daemon", "<<>>")


def _unanswerable(mail: Part) -> bool:
    """Whether From and Reply-To name only noreply addresses. A contact form names the person in Reply-To."""
    named = headers.addresses(mail, ("from", "reply-to"))
    return bool(named) and all(map(NO_REPLY.search, named)) and mail.token("auto-submitted") != "no"


def reply_to(mail: Part) -> str | None:
    """The one address that is to be answered in place of the sender, if it takes replies."""
    named = headers.addresses(mail, ("reply-to",))
    return named[0] if len(named) == 1 and not NO_REPLY.search(named[0]) else None


def is_circular(mail: Part, text: str) -> bool:
    """Whether the mail goes to many, as a newsletter does."""
    is_listed = any(name in mail.headers for name in _LIST_HEADERS)
    return is_listed or mail.token("precedence") in ("bulk", "list", "junk") or bool(_OPT_OUT.search(text[-5000:]))


def _sign_of_absence(mail: Part) -> str:
    for name, values in _REPLY_VALUES.items():
        if mail.token(name) in values:
            return f"{name.title()}: {mail.token(name)}"
    if found := next((name for name in _REPLY_HEADERS if _is_set(mail, name)), None):
        return f"the header {found.title()}"
    subjects = (headers.subject(mail), headers.untagged(mail))
    by_subject = mail.token("auto-submitted") != "no" and any(map(ABSENT_SUBJECT.match, subjects))
    return "the subject of an automatic reply" if by_subject else ""


def _by_action(notice: Notice) -> Verdict | None:
    actions = {action for action, _ in notice.reports}
    if "failed" in actions:
        return "bounce", "a delivery report with Action: failed"
    if "delayed" in actions:
        return "delay", "a delivery report with Action: delayed"
    return ("receipt", f"a delivery report with Action: {min(actions)}") if actions else None


def _by_words(subject: str, said: str, why: str) -> Verdict:
    subject = subject.partition(":")[0]  # the rest may be the subject of our own mail, about a delayed flight
    if not FINAL.search(said) and (DELAY_SUBJECT.search(subject) or DELAYED.search(said)):
        return "delay", why
    if DELIVERED.search(f"{subject} {said}") and not FAILED.search(said):
        return "receipt", why
    return "bounce", why


def _classify_notice(mail: Part, notice: Notice) -> Verdict | None:
    """The verdict on a bounce, a delay notice or a receipt. None for any other mail."""
    subject = headers.untagged(mail)
    sender = mail.get("from")[:500]
    types = {part.type for part in mail.walk()}
    report = mail.parameters.get("report-type", "").lower() if mail.type == "multipart/report" else None
    daemon = bool(DAEMON.search(sender)) or "x-failed-recipients" in mail.headers
    server = bool(POSTMASTER.match(headers.author(mail)[0] or sender)) or _null_path(mail) or sender.endswith("<>")
    machine = _auto_submitted(mail) or _unanswerable(mail)
    passed_on = headers.is_reply(mail) or headers.is_forward(mail)
    speaks = PERSONAL.search(notice.said[:400]) and not GENERATED.match(notice.said)
    personal = passed_on or speaks or mail.token("auto-submitted") == "no"
    if personal and report is None and not (daemon or server or machine):
        return None
    if report == "feedback-report" or "message/feedback-report" in types:
        return "receipt", "a feedback report"
    said = " ".join(SUBJECT_LINE.sub("", notice.said[:6000]).split())
    titled, worded = NOTICE_SUBJECT.match(subject), FAILED.search(said)
    has_disposition = any(media_type.endswith("disposition-notification") for media_type in types)
    if has_disposition or "disposition-notification" in (report or ""):
        # A mail filter refuses a mail in the same form (RFC 5429).
        return ("bounce", "a filter's refusal") if titled and worded else ("receipt", "a read receipt")
    if (report is not None or daemon or server or machine or titled) and (verdict := _by_action(notice)):
        return verdict
    if READ_SUBJECT.match(subject) and (server or machine or READ.search(said)):
        return "receipt", "the subject of a receipt"
    if report == "delivery-status":
        return _by_words(subject, said, "a delivery report")
    if ABSENT_SUBJECT.match(subject):
        return None
    coded = SMTP_CODE.search(said)
    # Some servers send a user's absence note under their own name.
    if daemon and (titled or worded or coded or not (passed_on and _sign_of_absence(mail))):
        return _by_words(subject, said, "a mail server as its sender")
    if server and (titled or coded or (worded and (notice.rest or not (passed_on or _sign_of_absence(mail))))):
        return _by_words(subject, said, "a mail server's notice")
    if machine and ((titled and (worded or notice.rest)) or (coded and worded)):
        return _by_words(subject, said, "a mail server's notice")
    by_hand = "user-agent" in mail.headers or not ("@" in said or notice.rest or coded)
    if titled and not (personal or by_hand) and FAILED.search(said[:400]):
        return _by_words(subject, said, "the subject and the words of a mail server")
    return None


def classify(mail: Part, notice: Notice) -> Verdict:
    """The kind of a mail, and what shows it. The first sign that fits counts."""
    if verdict := _classify_notice(mail, notice):
        return verdict
    if why := _sign_of_absence(mail):
        return "auto_reply", why
    if found := next((name for name in _LIST_HEADERS if name in mail.headers), None):
        return "bulk", f"the header {found.title()}"
    automatic: MailKind = "auto_reply" if "in-reply-to" in mail.headers or headers.is_reply(mail) else "bulk"
    if _auto_submitted(mail):
        return automatic, f"Auto-Submitted: {mail.token('auto-submitted')}"
    if mail.token("precedence") in ("bulk", "list", "junk"):
        return automatic, f"Precedence: {mail.token('precedence')}"
    if _null_path(mail):
        return automatic, "an empty return path"
    if _unanswerable(mail):
        return automatic, "a sender that takes no replies"
    return "person", ""
