"""Tells what a sender has written anew from what the mail quotes or forwards.

`sort` goes by the marks that mail programs set. `without` finds our own words where a reply repeats them unmarked.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress, islice
from typing import Literal

from vorgang.formats.mail.charsets import clean
from vorgang.formats.mail.html_text import QUOTED

_LONGEST = 400  # no marker is longer, which also bounds the time that the expressions take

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

Place = Literal["text", "quoted", "forwarded"]

_MARKED = re.compile(rf" {{0,3}}[>{QUOTED}]")
# "> 500 Euro" is a comparison, and "> 1. Wann war das?" a quoted list.
_COMPARISON = re.compile(r" *>(?:= ?| ?)(?:[€$£] ?|EUR |ca\. )?\d[\d.,]*+(?<!\.)(?!\))[^?]*$")
_WRAP = 70  # a quoted line that was longer may have been broken, and its end left unmarked

_ECHO_KEY = 3  # words; the least that a question or a whole mail must have
_PASSAGE = 6  # fewer words than this, such as a greeting, may be anybody's
_CERTAIN = 20  # so many are ours even where they begin or break off within a sentence
_PLACES = 8  # how many places with the same first words are compared
_BREAK = re.compile(r'[\n"„“”»«]|[.!?:]\s')


def _announces_forward(line: str) -> bool:
    return bool(_FORWARDED_LINE.match(line))


def _announces_original(line: str) -> bool:
    return bool(_ORIGINAL_LINE.match(line) or _RUN_ON.match(line))


def _is_rule(line: str) -> bool:
    """Whether this is a line such as "-----", which belongs to headers below it but proves nothing alone."""
    return bool(line and _BARE_LINE.fullmatch(line)) and line != "--"


def attribution_lines(lines: Sequence[str], *, quote_follows: bool, expected: bool) -> int:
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
        timed = dated and _TIME.search(line)
        opens = _OPENING.match(first)
        if quote_follows:
            named = verb and (len(line) - verb.end() < 3 or verb.start() == 0) and len(line.split()) <= 8
            fits = (verb and (address or dated)) or (address and timed) or named
        else:
            fits = (verb and address and dated) or (
                expected and timed and opens and (verb or (address and line.endswith(">:")))
            )
        if fits and opens and _DATE.search(first):
            return count
        if fits and not found and (count == 1 or opens or _ADDRESS.search(first) or _VERB.search(first)):
            found = count
    return found


def header_block(lines: Sequence[str], at: int) -> tuple[dict[str, str], int]:
    """Returns the values in lines such as "Von: / Gesendet:" by their sort, and the line after the last."""
    values: dict[str, str] = {}
    key, strays, end = "", 0, at + 1
    for number, line in islice(((n, line) for n, line in enumerate(lines[at : at + 20], at) if line), 12):
        if found := _KEY.match(line):
            if found.lastgroup in values and found.lastgroup != "other":
                break
            key, strays, end = found.lastgroup or "", 0, number + 1
            values[key] = line[found.end() :]
            continue
        strays += 1
        if strays > 2 or ("from" not in values and key != "sent" and len(values) < 2):
            break
        if strays == 1 and ("@" in line or not values[key].strip("* ")):
            values[key] += line  # wrapped
    return values, end


def starts_headers(lines: Sequence[str], at: int, *, expected: bool) -> bool:
    """Whether a block such as Outlook's "Von: / Gesendet:" starts here, and not a route or a letterhead."""
    if not _KEY.match(lines[at]) or "from" not in (values := header_block(lines, at)[0]):
        return False
    address = bool(_ADDRESS.search(values["from"] + values.get("to", "")))
    when = values.get("sent", "") + values.get("date", "")
    if "sent" in values and (address or _TIME.search(when)) and (expected or len(values) > 2):
        return True
    if "subject" in values and _TIME.search(when) and ("to" in values or address):
        return expected or (address and at > 0)
    return expected and address and len(values) > 2


@dataclass(frozen=True)
class Sorted:
    """A mail's text in its three parts."""

    text: str
    quoted: str
    forwarded: str


class _Sorter:
    """Gives each line of a text its place, from the top down."""

    def __init__(self, text: str, *, reply: bool, forward: bool) -> None:
        self.lines = text.split("\n")
        self.bare = [" ".join(line[:_LONGEST].split()) for line in self.lines]
        self.marked = [bool(_MARKED.match(line)) for line in self.lines]
        self.places: list[Place] = ["text"] * len(self.lines)
        self.expected = reply or forward
        self.history: Place = "forwarded" if forward else "quoted"
        marked_lines = compress(self.bare, self.marked)
        self.interleaved = any(not _COMPARISON.match(line) and not line.startswith(">From") for line in marked_lines)

    def _next(self, at: int) -> int:
        """The first line from here on that is not empty."""
        while at < len(self.bare) and not self.bare[at]:
            at += 1
        return at

    def _is_marked(self, at: int) -> bool:
        return at < len(self.lines) and self.marked[at]

    def _put(self, start: int, end: int, place: Place) -> int:
        self.places[start:end] = [place] * (end - start)
        return end

    def _broken_off(self, at: int) -> bool:
        """Whether this unmarked line is the end of the quoted line above, which a mail program has wrapped."""
        before, line = self.lines[at - 1].rstrip(), self.bare[at]
        if not (line and self._is_marked(at + 1)) or before[0] == QUOTED or before.endswith((".", "?", "!", ":")):
            return False
        return len(before) + len(line.partition(" ")[0]) >= _WRAP and len(before) <= 80 and len(line) < 30

    def _quote_end(self, at: int) -> int:
        end = at + 1
        while end < len(self.lines):
            if self.marked[end] or self._broken_off(end):
                end += 1
            elif self._is_marked(following := self._next(end)) and self.lines[following][0] == QUOTED:
                end = following + 1
            else:
                break
        return end

    def _only_looks_quoted(self, start: int, end: int) -> bool:
        """Whether these lines only look like a quote."""
        if end - start == 1 and self.lines[start].startswith(">From "):  # as an mbox file escapes it
            return True
        return end - start <= 3 and all(
            _COMPARISON.match(line) and (not self.interleaved or len(line.split()) <= 4)
            for line in self.bare[start:end]
        )

    def _announced(self, start: int, after: int, place: Place) -> int:
        """Places a marker with the marked quote after it, or else with all the rest. Returns the line after that."""
        following = self._next(after)
        return self._put(start, self._quote_end(following) if self._is_marked(following) else len(self.lines), place)

    def _step(self, at: int, own_since: int) -> int:
        """Places the history that shows at this line. Returns the line after it, or 0 if there is none."""
        line = self.bare[at]
        if self.marked[at]:
            end = self._quote_end(at)
            first = next(filter(None, (bare.lstrip(f"> {QUOTED}") for bare in self.bare[at:end])), "")
            place = "forwarded" if _announces_forward(first) else self.history
            return end if self._only_looks_quoted(at, end) else self._put(at, end, place)
        if _announces_forward(line):
            return self._announced(at, at + 1, "forwarded")
        if _announces_original(line):
            return self._announced(at, at + 1, self.history)
        if starts_headers(self.bare, at, expected=self.expected):
            above = next((i for i in range(at - 1, max(own_since, at - 3) - 1, -1) if self.bare[i]), at)
            return self._put(above if _is_rule(self.bare[above]) else at, len(self.lines), self.history)
        recent = self.bare[max(own_since, at - 2) : at + 1]
        follows = self._is_marked(self._next(at + 1))
        if count := attribution_lines(recent, quote_follows=follows, expected=self.expected):
            if not follows and self._answer_follows(at):
                return self._put(at + 1 - count, at + 1, self.history)
            return self._announced(at + 1 - count, at + 1, self.history)
        return 0

    def _answer_follows(self, at: int) -> bool:
        """Whether the sender typed between this attribution and its quote. A nested quote has its own attribution."""
        quote = next((i for i in range(at + 1, min(at + 30, len(self.lines))) if self.marked[i]), None)
        if quote is None or self._only_looks_quoted(quote, quote + 1):
            return False
        between = (line.lstrip(f"> {QUOTED}") for line in self.bare[at + 1 : quote + 1])
        if any(attribution_lines([line], quote_follows=True, expected=True) for line in between):
            return False
        typed = sum(map(bool, self.bare[at + 1 : quote]))
        return self.lines[quote][0] == QUOTED or typed < sum(self.marked[quote : quote + 30])

    def sort(self) -> Sorted:
        at = own_since = 0
        while (at := self._next(at)) < len(self.lines):
            if end := self._step(at, own_since):
                at = own_since = end
            else:
                at += 1
        return Sorted(self._collect("text"), self._collect("quoted"), self._collect("forwarded"))

    def _collect(self, wanted: Place) -> str:
        lines = (line.rstrip() if place == wanted else "" for line, place in zip(self.lines, self.places, strict=True))
        return tidy("\n".join(lines))


def only_quote(text: str) -> bool:
    """Whether the HTML has marked every line as a quote."""
    return QUOTED in text and not re.search(rf"^[^{QUOTED}\n]", text, re.M)


def tidy(text: str) -> str:
    """The text with quotes marked by ">", and at most one empty line in a row."""
    return re.sub(r"\n{3,}", "\n\n", text.replace(QUOTED, "> ")).strip()


def sort(text: str, *, reply: bool, forward: bool) -> Sorted:
    """Sorts the lines. Where the headers announce a reply or a forward, weaker signs of history are enough."""
    if only_quote(text) and not (reply or forward):  # Apple's share sheet wraps new text in a quote
        text = text.replace(QUOTED, "")
    return _Sorter(text, reply=reply, forward=forward).sort()


@dataclass(frozen=True)
class _Words:
    """A text as its words, so that texts compare equal however they are wrapped."""

    folded: list[str]
    spans: list[tuple[int, int]]
    gaps: list[str]  # what stands before each word, and after the last

    def breaks(self, index: int) -> bool:
        """Whether a line or a sentence ends before this word."""
        return index in (0, len(self.folded)) or bool(_BREAK.search(self.gaps[index]))


def _words(text: str) -> _Words:
    found = list(re.finditer(r"[^\W_]+", text))
    return _Words([word[0].casefold() for word in found], [word.span() for word in found], re.split(r"[^\W_]+", text))


def _passage_length(text: _Words, at: int, mail: _Words, start: int) -> int:
    """How many words from here on are a passage of that mail."""
    most = min(len(text.folded) - at, len(mail.folded) - start)
    same = next((n for n in range(most) if text.folded[at + n] != mail.folded[start + n]), most)
    whole = next((n for n in range(same, 0, -1) if mail.breaks(start + n) and text.breaks(at + n)), 0)
    if same >= _CERTAIN:
        # A word or two beyond the last full stop are more likely the start of the answer.
        return whole if same - whole < _ECHO_KEY else same
    if not (text.breaks(at) and mail.breaks(start)) or whole < _ECHO_KEY:
        return 0
    asked = "?" in mail.gaps[start + whole] and "?" in text.gaps[at + whole]
    return whole if whole >= _PASSAGE or asked or whole == len(mail.folded) else 0


def without(text: str, ours: Sequence[str]) -> tuple[str, str]:
    """The text without passages of our own mails, however they are wrapped, and the passages taken out."""
    places: dict[tuple[str, ...], list[tuple[_Words, int]]] = {}
    for mail in (_words(clean(sent)) for sent in dict.fromkeys(ours)):
        for start in range(len(mail.folded) - _ECHO_KEY + 1):
            known = places.setdefault(tuple(mail.folded[start : start + _ECHO_KEY]), [])
            if len(known) < _PLACES or (mail.breaks(start) and len(known) < 2 * _PLACES):
                known.append((mail, start))
    words = _words(text)
    kept, taken = [], []
    done = at = 0
    while at < len(words.folded):
        candidates = places.get(tuple(words.folded[at : at + _ECHO_KEY]), ())
        if length := max((_passage_length(words, at, *place) for place in candidates), default=0):
            # Bullets and quotation marks before it and punctuation after it belong to the passage.
            lead = words.gaps[at].rpartition("\n")[2] if at == 0 or "\n" in words.gaps[at] else ""
            ending = re.split(r"\s", words.gaps[at + length], maxsplit=1)[0]
            start = max(done, words.spans[at][0] - len(lead))
            kept.append(text[done:start])
            done = words.spans[at + length - 1][1] + len(ending)
            taken.append(text[start:done].strip())
        at += length or 1
    if not taken:
        return text, ""
    return "\n\n".join(piece.strip() for piece in [*kept, text[done:]] if piece.strip()), "\n\n".join(taken)
