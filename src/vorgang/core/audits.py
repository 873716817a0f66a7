"""What an audit finds."""

from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Finding:
    case: str
    version: int | None  # None where nothing that is left tells it
    kind: str
    detail: str


@dataclass(slots=True)
class Page:
    """Some cases, as they stood at one moment."""

    last: str | None  # the id after which the next page begins; None at the end
    heads: list[tuple[str, int, bytes]] = field(default_factory=list)  # each case's version and hash
    events: int = 0
    erased: int = 0
    attachments: int = 0
    findings: list[Finding] = field(default_factory=list)
    # Case, version and hash of what looks like a file in a payload and is not attached. Only its schema can tell.
    unattached: list[tuple[str, int, str]] = field(default_factory=list)
