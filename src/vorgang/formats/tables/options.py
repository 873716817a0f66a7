"""The options of `vorgang import`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Options:
    """What the user has said about the files."""

    type: str | None = None
    case: str | None = None
    id: str | None = None
    at: str | None = None
    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    dates: str | None = None
    hidden_rows: str | None = None
    rename: Mapping[str, str] = field(default_factory=dict)
    ignore: Sequence[str] = ()
    as_is: Sequence[str] = ()
    skip_bad: bool = False

    @property
    def roles(self) -> dict[str, str]:
        """The name of the column for each role that was given: the case id, the key, the time."""
        return {role: name for role, name in (("case", self.case), ("id", self.id), ("at", self.at)) if name}
