"""Cuts a mail's history into its earlier mails, and finds what has been typed into one of ours."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from itertools import accumulate

from vorgang.formats.mail import quotes

_ADDRESS = re.compile(r"(?<![\w.+-])\w[\w.+'-]{0,63}@(?:[\w-]{1,63}\.)+\w{2,}")
_MAX_WORDS = 3000  # of one quote that are compared with a mail of ours
_ALIKE = 0.6  # the share of a mail's words that its quote has
# What a mail server may have put below our words.
_FOOTER = re.compile(
    r"^(?:-- ?$|[-_=*]{5}|sitz\b|amtsgericht|registergericht|handelsregister|vorstand|geschäftsführ"
    r"|diese (?:e-?mail|nachricht)|this (?:e-?mail|message))",
    re.I | re.M,
)


@dataclass(frozen=True)
class Passage:
    """One earlier mail in a text, or what stands before the first."""

    start: int
    head: str  # the lines that introduce it
    body: str
    writer: str | None = None
    when: str = ""  # the words that say when it was written

    @property
    def text(self) -> str:
        return self.head + self.body


def _heads(lines: Sequence[str]) -> Iterator[tuple[int, int, str, str]]:
    """Yields the first line of each introduction, the line after it, and its words on the writer and on the time."""
    at = done = 0
    while at < len(lines):
        if quotes.starts_headers(lines, at, expected=True):
            values, end = quotes.header_block(lines, at)
            yield at, end, values.get("from", ""), values.get("sent") or values.get("date", "")
            at = done = end
            continue
        recent = lines[max(done, at - 2) : at + 1]
        if count := lines[at] and quotes.attribution_lines(recent, quote_follows=True, expected=True):
            yield at + 1 - count, at + 1, (said := " ".join(recent[-count:])), said
            done = at + 1
        at += 1


def passages(text: str) -> list[Passage]:
    """Returns the text in pieces that together are all of it."""
    lines = text.split("\n")
    starts = [0, *accumulate(len(line) + 1 for line in lines)]
    heads = list(_heads([" ".join(line[:400].lstrip("> ").split()) for line in lines]))
    bounds = [*(starts[first] for first, *_ in heads), len(text)]
    found = [Passage(0, "", text[: bounds[0]])] if bounds[0] else []
    for (first, after, who, when), end in zip(heads, bounds[1:], strict=True):
        # The last address, since a display name may pose as one.
        writer = next(reversed(_ADDRESS.findall(who)), None)
        found.append(
            Passage(starts[first], text[starts[first] : starts[after]], text[starts[after] : end], writer, when)
        )
    return found


def typed_into(quote: str, ours: Sequence[str]) -> str | None:
    """Returns what a quote has beyond the mail of ours that it repeats, or None if it repeats none."""
    plain = re.sub(r"^[> ]+|<?https?://\S+", "", quote, flags=re.M)
    words = list(re.finditer(r"[^\W_]+", plain))[:_MAX_WORDS]
    folded, best, share = [word[0].casefold() for word in words], list[tuple[int, int]](), _ALIKE
    for sent in dict.fromkeys(ours):
        own = re.findall(r"[^\W_]+", re.sub(r"https?://\S+", "", sent).casefold())[:_MAX_WORDS]
        matcher = SequenceMatcher(None, folded, own, autojunk=len(own) > 500)
        if own and len(set(own).intersection(folded)) >= share * len(set(own)):
            runs = [(start, start + size) for start, _, size in matcher.get_matching_blocks() if size]
            if (found := sum(end - start for start, end in runs) / len(own)) >= share:
                best, share = runs, found
    if not best:
        return None
    bounds = [0, *(place for start, end in best for place in (words[start].start(), words[end - 1].end())), len(plain)]
    pieces = [plain[start:end] for start, end in zip(bounds[::2], bounds[1::2], strict=True)]
    pieces[-1] = _FOOTER.split(pieces[-1])[0]
    if all(line.startswith(">") for line in quote.splitlines() if line.strip()):  # nobody types new marks
        pieces[0], pieces[-1] = "", pieces[-1].partition("\n")[0]
    return "\n".join(piece.lstrip(".,;:!?“”\"' \n").strip() for piece in pieces if re.search(r"\w", piece))
