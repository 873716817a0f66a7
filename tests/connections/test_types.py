"""The table of connection types, and the forms of their calls."""

from pkgutil import resolve_name

import pytest

from vorgang.connections import TYPES, calls


@pytest.mark.parametrize("row", TYPES.values(), ids=TYPES)
def test_a_row_names_classes_and_a_form_that_exist(row):
    assert row.target or row.mailbox
    assert row.form in calls.FORMS if row.target else row.form is None
    for name in filter(None, (row.target, row.mailbox)):
        assert isinstance(resolve_name(f"vorgang.connections.{name}"), type)


@pytest.mark.parametrize(
    ("stored", "form", "summary"),
    [
        ({"to": ["a@example.org"], "subject": "Hi"}, "mail", 'mail "Hi" to a@example.org'),
        ({"method": "POST", "path": "/orders"}, "http", "POST /orders"),
        ({"tool": "pay", "arguments": {"to": "Ada"}}, "mcp", 'pay("to": "Ada")'),
        ({"function": "pay", "arguments": {}}, "python", "pay()"),
    ],
)
def test_a_stored_request_shows_its_form(stored, form, summary):
    assert (calls.form_of(stored), calls.summary(stored)) == (form, summary)
