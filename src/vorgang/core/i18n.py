"""A sentence in both languages, so that neither can be changed or added without the other in sight."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Phrase:
    english: str
    german: str

    def __add__(self, other: "Phrase") -> "Phrase":
        return Phrase(f"{self.english} {other.english}", f"{self.german} {other.german}")

    def of(self, *values: "Phrase | str") -> "Phrase":
        """With each {} filled in. A plain text, such as a name, is the same in both languages."""
        both = [_both(value) for value in values]
        return Phrase(self.english.format(*(v.english for v in both)), self.german.format(*(v.german for v in both)))

    def join(self, values: "list[Phrase] | list[str]") -> "Phrase":
        both = [_both(value) for value in values]
        return Phrase(self.english.join(v.english for v in both), self.german.join(v.german for v in both))


def _both(value: Phrase | str) -> Phrase:
    return value if isinstance(value, Phrase) else Phrase(value, value)
