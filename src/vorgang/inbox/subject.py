"""Which of several an item is about, such as the second of three invoices."""

from itertools import islice

from vorgang.core.errors import shorten
from vorgang.core.event_types import is_file
from vorgang.core.exact_json import Data
from vorgang.core.masking import Hidden
from vorgang.core.strands import Strands
from vorgang.inbox.situation import Situation

_VALUES = 3  # that tell it from the others


def subject_of(at: Situation) -> Data | None:
    """Returns its `type`, `version`, `number` and `of` how many, and the `values` by which a person knows it."""
    if not at.process.several or not (place := Strands(at.process, at.case).place_of(at.withheld)):
        return None
    event, number, count = place
    own = at.case.current.ancestors([at.withheld])
    # It as it came, and then what was last found out about it.
    leaves = (
        leaf
        for one in {e.id: e for e in (event, own[0])}.values()
        for leaf in at.process.type(one.type).leaves(one.data)
        if not (leaf.schema.get("x-sensitive") or isinstance(leaf.value, Hidden))
        and (is_file(leaf.schema) or isinstance(leaf.value, str))
    )
    words = dict.fromkeys(shorten(leaf.value["name"] if is_file(leaf.schema) else leaf.value, 60) for leaf in leaves)
    return {
        "type": event.type,
        "version": event.version,
        "number": number,
        "of": count,
        "values": [*islice(words, _VALUES)],
    }
