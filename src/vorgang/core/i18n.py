"""Messages for a reader whose language is not known yet. They are written in English; `vorgang.locale` translates."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

ENGLISH_ONLY = "English only"


@dataclass(frozen=True)
class Message:
    """English text and the values for its `{}` gaps.

    The text is a literal in the source, and the key in the catalogue. Whatever a customer or an editor wrote goes into
    the values, which are never looked up or read as a format. A value that is a message is translated too.
    """

    text: str
    values: tuple[object, ...] = ()
    context: str | None = None
    plural: str | None = None
    count: int = 1

    def of(self, *values: object) -> "Message":
        """Returns the message with these values for its gaps."""
        return replace(self, values=values)

    def __add__(self, other: "Message") -> "Message":
        return sentences([self, other])

    def join(self, parts: Iterable["Message | str"]) -> "Message":
        """Returns the parts as one message, with this one between them."""
        return _joined(self, parts)

    def render(self, wording: Callable[["Message"], str]) -> str:
        """Fills in the gaps. `wording` gives the text of this message, and of each within it, in some language."""
        values = [value.render(wording) if isinstance(value, Message) else value for value in self.values]
        return wording(self).format(*values) if values else wording(self)

    @property
    def english(self) -> str:
        return self.render(lambda message: message.plural if message.plural and message.count != 1 else message.text)

    def __str__(self) -> str:
        return self.english


class Worded(str):
    """English text that knows its message. It is stored and compared as text, and a page can still translate it."""

    message: Message

    @classmethod
    def of(cls, message: Message) -> "Worded":
        text = cls(message.english)
        text.message = message
        return text

    def __add__(self, other: str) -> "Worded":
        return Worded.of(_joined("", map(message_of, (self, other))))

    def __radd__(self, other: str) -> "Worded":
        return Worded.of(_joined("", map(message_of, (other, self))))


def worded(text: str, *values: object) -> Worded:
    """Returns the English text with its `{}` gaps filled. The text must be a literal, as for a `Message`."""
    return Worded.of(Message(text, tuple(one.message if isinstance(one, Worded) else str(one) for one in values)))


def technical(text: str) -> Worded:
    """Returns a library's own English, which other languages leave out."""
    return Worded.of(Message("{}", (text,), context=ENGLISH_ONLY))


def alternatives(texts: Iterable[str]) -> Worded:
    """Returns the texts with "or" between them."""
    return Worded.of(Message(" or ").join(map(message_of, texts)))


def message_of(text: str) -> Message:
    return text.message if isinstance(text, Worded) else verbatim(text)


def in_context(context: str, text: str) -> Message:
    """Returns a message whose English text is translated differently elsewhere. `context` tells them apart."""
    return Message(text, context=context)


def plural(one: str, many: str, count: int) -> Message:
    """Returns a message whose wording depends on `count`. The count is not filled in by itself."""
    return Message(one, plural=many, count=count)


def verbatim(text: str) -> Message:
    """Returns a message that is this text in every language."""
    return Message("{}", (text,))


def sentences(messages: Iterable[Message]) -> Message:
    """Returns the messages as one, with spaces between them."""
    return _joined(" ", messages)


def from_fields(text: str, values: list[Any], *rest: Any) -> Message:
    """Rebuilds a message from its `astuple` that has been through JSON. A value that is a list was a message."""
    return Message(text, tuple(from_fields(*value) if isinstance(value, list) else value for value in values), *rest)


def _joined(separator: Message | str, parts: Iterable[Message | str]) -> Message:
    values = [value for part in parts for value in (separator, part)][1:]
    # Never an empty text: under that key, a catalogue has its header.
    return Message("{}" * len(values), tuple(values)) if values else verbatim("")
