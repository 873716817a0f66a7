"""Goes through a mail's parts, and collects its text, its files and the mails that are attached to it."""

import mimetypes
import re
from contextlib import suppress
from dataclasses import dataclass, field, replace

from vorgang.formats.child_process import unpacked
from vorgang.formats.files import MSG, TNEF, UNKNOWN, ZIP, file_name, type_of
from vorgang.formats.mail import decoration, html_text
from vorgang.formats.mail.charsets import clean, decode_words, unbase64
from vorgang.formats.mail.message import (
    MAX_ATTACHMENTS,
    MAX_CONTAINERS,
    MAX_TEXT,
    MAX_UNPACKED,
    Attachment,
    Budget,
    too_much,
)
from vorgang.formats.mail.mime import MAILS, EncryptedError, Part, is_sealed, parse, unseal, unwrap
from vorgang.formats.mail.quotes import only_quote, tidy

_SIGNATURES = re.compile(r"application/(?:x-)?(?:pkcs7-signature|pgp-signature|pgp-keys|applefile)")
_EMBEDDED = re.compile(r"data:image/[\w.+-]{1,20};base64,([A-Za-z0-9+/=\r\n]*+)")
_STUB = re.compile(r"html|browser|mime\b|plain.?text|nur.?text|text.?version|mail.?(?:client|program|reader)", re.I)
_SHOWN = {"from": "From", "date": "Date", "to": "To", "subject": "Subject"}


def _unflow(text: str, *, delete_space: bool) -> str:
    """Joins flowed lines (RFC 3676): one that ends in a blank goes on in the next, if that is quoted as deeply."""
    pieces = []
    open_depth = None
    for line in text.split("\n"):
        depth = len(line) - len(line.lstrip(">"))
        rest = line[depth:].removeprefix(" ")
        if depth != open_depth or rest == "-- ":
            pieces.append("\n" + ">" * depth + (" " if depth else ""))
        flows = rest.endswith(" ") and rest != "-- " and bool(rest.strip() or depth == open_depth)
        pieces.append(rest[:-1] if flows and delete_space else rest)
        open_depth = depth if flows else None
    return "".join(pieces)[1:]


def _choose_form(plain: str, rich: str) -> str:
    """The plain form of a text, unless it is only a stand-in, or only the other form shows what is quoted."""
    plain_words, rich_words = (re.findall(r"\w+", re.sub(r"<[^<>\s]*+>", "", text)) for text in (plain, rich))
    much_shorter = len(rich_words) > 2 * len(plain_words) + 10
    points_to_html = _STUB.search(plain) and not _STUB.search(rich)
    stub = (len(plain_words) < 80 and (much_shorter or points_to_html)) or "<html" in plain[:2000].lower()
    unmarked = html_text.QUOTED in rich and not re.search(r"^>", plain, re.M) and not only_quote(rich)
    return rich if rich_words and (not plain_words or stub or unmarked) else plain


@dataclass
class Body:
    """Collects the files and the attached mails of one mail, while `text_of` goes through its parts."""

    budget: Budget
    attachments: list[Attachment] = field(default_factory=list)
    mails: list[str] = field(default_factory=list)  # attached ones, as text
    packed_text: str = ""  # the mail's own, as winmail.dat has it
    _ids: dict[int, str] = field(default_factory=dict)  # the Content-ID of attachments, by their place
    _tags: dict[str, str] = field(default_factory=dict)
    _meaning_more: int = 0  # how many texts so far say by their looks what a plain form would lose
    _unpacked: list[int] = field(default_factory=list)  # the bytes out of each container

    def files(self) -> tuple[Attachment, ...]:
        """The attachments, once all parts have been gone through."""
        tags = {place: self._tags.get(id, "") for place, id in self._ids.items()}
        return tuple(
            replace(one, is_decoration=one.type.startswith("image/") and decoration.is_decoration(one, tags.get(n, "")))
            for n, one in enumerate(self.attachments)
        )

    def text_of(self, part: Part) -> str:
        """The text that a reader sees. Files and attached mails are collected on the way."""
        if is_sealed(part):
            return self.text_of(parse(unseal(part), self.budget, part.depth + 1))
        if part.type == "multipart/alternative" and part.children:
            before = self._meaning_more
            texts = [(self.text_of(child), child.type == "text/plain") for child in part.children]
            plain = next((text for text, is_plain in texts if is_plain and text.strip()), "")
            rich = next((text for text, is_plain in reversed(texts) if not is_plain and text.strip()), "")
            return rich if rich and self._meaning_more > before else _choose_form(plain, rich)
        if part.children:
            return "\n\n".join(filter(None, map(self.text_of, part.children)))
        if _SIGNATURES.fullmatch(part.type):
            return ""
        shown = part.type in ("text/plain", "text/html", "text/enriched") or part.type.startswith("multipart/")
        disposition = part.token("content-disposition")
        if shown and disposition != "attachment" and not (part.name and part.depth):
            return self._shown_text(part)
        if part.type not in ("text/x-amp-html", "text/watch-html"):  # the same text once more
            self._add_part(part, inline=disposition == "inline" or (not disposition and "content-id" in part.headers))
        return ""

    def _shown_text(self, part: Part) -> str:
        if part.type != "text/html" and type_of(content := part.content()).startswith(("image/", "application/pdf")):
            self._add(part.name, content, inline=True)  # a file that was sent without its type
            return ""
        text = part.text()
        if part.type == "text/html" or re.match(r"\s*+<(?:!doctype html|html)[\s>]", text, re.I):
            text = html_text.to_text(html := _EMBEDDED.sub(self._add_embedded, text), self.budget)
            self._tags |= decoration.tags_in(html)
            self._meaning_more += bool(html_text.MEANS_MORE.search(html))
            if len(text) > MAX_TEXT:
                raise too_much(MAX_TEXT, "bytes of text")
            return text
        self.budget.spend(len(text), "characters of plain text")
        text = clean(text)
        if text.lstrip().startswith("-----BEGIN PGP MESSAGE-----"):
            raise EncryptedError
        if part.parameters.get("format", "").lower() == "flowed":
            text = _unflow(text, delete_space=part.parameters.get("delsp", "").lower() == "yes")
        return text.replace("\ufffc", "")  # where Apple Mail shows a picture

    def _add_embedded(self, picture: re.Match[str]) -> str:
        self._add("", unbase64(picture[1].encode()), inline=True)
        return ""

    def _add_part(self, part: Part, *, inline: bool) -> None:
        place = len(self.attachments)
        self._add_file(part.name, part.content(), part.depth, inline=inline, is_mail=part.type in MAILS)
        if self.attachments[place:]:
            self._ids[place] = part.get("content-id").strip("<> ")

    def _add_file(self, name: str, content: bytes, depth: int, *, inline: bool, is_mail: bool = False) -> None:
        """Adds a file, or the mail or the files that are in it."""
        media_type = type_of(content)
        if is_mail or (name.lower().endswith(".eml") and media_type == MAILS[0]):
            mail = parse(unwrap(content), self.budget, depth + 1)
            with suppress(EncryptedError):  # the mail around it can still be read
                if mail.headers:
                    return self.add_mail(mail)
        if media_type not in (ZIP, TNEF, MSG) or not (members := self._members(content)):
            return self._add(name, content, inline=inline)
        for own_name, member in members:
            if own_name:
                self._add_file(own_name, member, depth + 1, inline=False, is_mail=media_type == MSG)
            else:
                self.packed_text += clean(member.decode())
        return None

    def _members(self, container: bytes) -> list[tuple[str, bytes]] | None:
        """Returns what is in a container, or None if that is too much. It then stays one file."""
        if len(self._unpacked) >= MAX_CONTAINERS:
            return None
        members = unpacked(container) or []
        self._unpacked.append(sum(len(content) for _, content in members))
        fits = sum(self._unpacked) <= MAX_UNPACKED and len(self.attachments) + len(members) <= MAX_ATTACHMENTS
        return members if fits else None

    def add_mail(self, mail: Part) -> None:
        place = len(self.mails)
        head = [f"{label}: {decode_words(mail.get(name)[:2000])}" for name, label in _SHOWN.items() if mail.get(name)]
        text = self.text_of(mail)
        self.mails.insert(place, tidy("\n".join([*head, "", text])))

    def _add(self, name: str, content: bytes, *, inline: bool) -> None:
        if not content or content.isspace():
            return
        self.budget.spend(1, "attachments")
        # A picture may come twice, once for each form of the text.
        if any(known.content == content and (inline or known.name == name) for known in self.attachments):
            return
        media_type = type_of(content)
        ending = "" if media_type == UNKNOWN else mimetypes.guess_extension(media_type) or ""
        name = file_name(name if name.strip(". /\\") else f"attachment-{len(self.attachments) + 1}{ending}")
        self.attachments.append(Attachment(name=name, type=media_type, content=content, inline=inline))
