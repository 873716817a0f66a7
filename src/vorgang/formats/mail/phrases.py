"""How servers and absence assistants word their mail. None of this decides alone; `kinds` weighs it."""

import re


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
