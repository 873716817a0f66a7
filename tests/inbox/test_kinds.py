"""The table of item kinds."""

from vorgang.core.outcomes import Choice, ItemKind
from vorgang.inbox.kinds import KINDS, LABELS


def test_every_kind_of_item_has_a_name_a_headline_and_a_cause():
    assert list(KINDS) == list(ItemKind)
    assert all(kind.name.text and kind.headline.text and kind.cause.text for kind in KINDS.values())


def test_every_choice_has_a_label():
    assert LABELS.keys() == set(Choice)
