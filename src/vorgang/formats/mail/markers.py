"""The lines by which mail programs announce a quoted or a forwarded mail."""

import re
from collections.abc import Sequence
from itertools import islice

LONGEST = 400  # no marker is longer, which also bounds the time that the expressions take

_ORIGINAL = (
    r"original[ -]?(?:message|nachricht|mail|e-mail|meddelande)"
    r"|urspr(?:ü|ue|.{1,2})ngliche (?:nachricht|mitteilung|daten)"
    r"|reply message|message d.origine|message original|e-?mail d.origine|mensaje original|messaggio originale"
    r"|mensagem original|oorspronkelijk bericht|origineel bericht|ursprungligt meddelande|opprinnelig melding"
    r"|oprindelig meddelelse|alkuperäinen viesti|oryginalna wiadomość|wiadomość oryginalna|původní (?:zpráva|e-mail)"
    r"|or[ij]+inal mesaj|özgün ileti|исходное сообщение|原始邮件|元のメッセージ"
)
_FORWARDED = (
    r"forwarded message(?: from .{1,150})?|begin forwarded message"
    r"|(?:anfang|beginn) der weitergeleiteten (?:nachricht|e-mail)"
    r"|weitergeleitete (?:nachricht|e-?mail)(?: von .{1,150})?|(?:début du )?message (?:transféré|réexpédié)"
    r"|(?:inicio del )?mensaje reenviado|(?:inizio )?messaggio inoltrato|(?:begin )?doorgestuurd bericht"
    r"|mensagem (?:re)?encaminhada|vidarebefordrat meddelande|(?:przekazana wiadomość|wiadomość przekazana.{0,10})"
    r"|пересылаемое сообщение|[iİ]letilen (?:ileti|mesaj)"
)
_RULE = r"[-_=*—–]"
_ORIGINAL_LINE = re.compile(rf"{_RULE}{{2,}}+ ?(?:{_ORIGINAL}) ?{_RULE}{{2}}", re.I)
_FORWARDED_LINE = re.compile(
    rf"{_RULE}{{2,}}+ ?(?:{_FORWARDED}) ?{_RULE}{{2}}|(?=begin|anfang|début|ini[cz]io)(?:{_FORWARDED}) ?:$", re.I
)
_BARE_LINE = re.compile(rf"(?:{_RULE}++ ?)?(?:(?:{_ORIGINAL}|{_FORWARDED}) ?:?)?", re.I)

_WROTE = (
    r"\b(?:wrote|writes|schrieb(?:en)?|schreibt|geschrieben|a écrit|escribió|ha scritto|schreef|geschreven|escreveu"
    r"|skrev|kirjoitti|napisał\w*|pisze|napsal\w*|yazdı|írta|a scris|написал\w*|пишет|έγραψε)\b|写道|작성"
)
_VERB = re.compile(rf"{_WROTE}|^(?:quoting|zitat von)\b", re.I)
_TO_ME = re.compile(
    r"\b(?:schrieb(?:en)? (?:mir|uns|ich|wir)|(?:hat|habe) (?:mir|uns|ich)|wrote (?:to )?(?:me|us)|I wrote)\b"
)
_OPENING = re.compile(r"(?:-+ )?(?:am|on|le|el|il|op|em|den|dne|w dniu|în|στις)\b|\d|\w{2,3}\.?, \d", re.I)
_ADDRESS = re.compile(r"\w@\w[\w.-]*\.\w")
_TIME = re.compile(r"\d:\d\d")
_DATE = re.compile(r"\b(?:19|20)\d\d|\d[./-]\d\d?[./-]\d")
# Yahoo's apps run the quote on in the same line.
_RUN_ON = re.compile(r"(?:Am|On) .{5,60}\d:\d\d.{1,100}@.{1,100}> ?(?:wrote|Folgendes geschrieben): ")

_KEYS = {
    "from": "from|von|de|da|van|från|fra|od|lähettäjä|kimden|от|发件人|差出人|absender",
    "sent": "sent|gesendet|envoyé|enviad[oa](?: el| em)?|inviato|verzonden|skickat|sendt|wysłano|lähetetty|odesláno"
    "|gönderildi|отправлено|发送时间|送信日時",
    "date": "date|datum|fecha|data|dato|tarih|дата",
    "to": "to|an|à|a|para|pour|aan|till?|do|komu|vastaanottaja|kime|кому|收件人|宛先|empfänger",
    "subject": "subject|betreff|objet|sujet|asunto|oggetto|onderwerp|assunto|ämne|emne|temat|aihe|předmět|konu"
    "|тема|主题|件名",
    "other": "cc|bcc|kopie|kopie \\(cc\\)|reply-to|antwort an|importance|priorität|wichtigkeit|anlagen?|attachments?",
}
_KEY = re.compile(rf"\*?(?:{'|'.join(f'(?P<{key}>{names})' for key, names in _KEYS.items())}) ?\*?[:：]", re.I)


def announces_forward(line: str) -> bool:
    return bool(_FORWARDED_LINE.match(line))


def announces_original(line: str) -> bool:
    return bool(_ORIGINAL_LINE.match(line) or _RUN_ON.match(line))


def is_rule(line: str) -> bool:
    """A line that belongs to a block of headers below it, but proves nothing alone."""
    return bool(line and _BARE_LINE.fullmatch(line)) and line != "--"


def attribution(lines: Sequence[str], *, quote_follows: bool, answers: bool) -> int:
    """How many of these lines, counted from the last, say who wrote what follows."""
    if not lines[-1].endswith((":", "：", "---")):
        return 0
    found = 0
    for count in range(1, len(lines) + 1):
        first, line = lines[-count], " ".join(lines[-count:])
        # A line that ends a sentence is the sender's own, and not the first half of a wrapped marker.
        if not first or (count > 1 and first.endswith(("!", "?", ":"))) or _TO_ME.search(line):
            break
        verb, address, dated = _VERB.search(line), _ADDRESS.search(line), _DATE.search(line)
        timed, opens = dated and _TIME.search(line), _OPENING.match(first)
        if quote_follows:
            named = verb and (len(line) - verb.end() < 3 or verb.start() == 0) and len(line.split()) <= 8
            fits = (verb and (address or dated)) or (address and timed) or named
        else:
            fits = (verb and address and dated) or (
                answers and timed and opens and (verb or (address and line.endswith(">:")))
            )
        if fits and opens and _DATE.search(first):
            return count
        if fits and not found and (count == 1 or opens or _ADDRESS.search(first) or _VERB.search(first)):
            found = count
    return found


def starts_headers(lines: Sequence[str], at: int, *, expected: bool) -> bool:
    """Whether a block such as Outlook's "Von: / Gesendet:" starts here, and not a route or a letterhead."""
    if not _KEY.match(lines[at]):
        return False
    values: dict[str, str] = {}
    key, strays = "", 0
    for line in islice(filter(None, lines[at : at + 20]), 12):
        if found := _KEY.match(line):
            if found.lastgroup in values and found.lastgroup != "other":
                break
            key, strays = found.lastgroup or "", 0
            values[key] = line[found.end() :]
        elif (strays := strays + 1) > 2 or ("from" not in values and key != "sent" and len(values) < 2):
            break
        elif strays == 1 and ("@" in line or not values[key].strip("* ")):
            values[key] += line  # wrapped
    if "from" not in values:
        return False
    address = bool(_ADDRESS.search(values["from"] + values.get("to", "")))
    when = values.get("sent", "") + values.get("date", "")
    if "sent" in values and (address or _TIME.search(when)) and (expected or len(values) > 2):
        return True
    if "subject" in values and _TIME.search(when) and ("to" in values or address):
        return expected or (address and at > 0)
    return expected and address and len(values) > 2
