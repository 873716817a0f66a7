"""The five-agent example, with a scripted model."""

import pytest

import vorgang
from support.folders import outbox, types

SCRIPT = {
    "Sparte": {"gegenstand": "my car", "sparte": "own vehicle"},
    "Angaben": {"schadendatum": "2026-03-04", "betrag": 480},
    "Betrugsprüfung": {"kunde": "honest claim"},
    "Dringlichkeit": {"kunde": "reports damage"},
    "Bestätigung": {"text": "Danke, wir prüfen Ihren Schaden über 480 Euro."},
}


@pytest.mark.parametrize(
    ("changed", "end", "mails"),
    [
        ({}, "Bestätigung verschickt", 1),
        ({"Betrugsprüfung": {"kunde": "admits cheating"}}, "vorgang.task_opened", 0),
        ({"Dringlichkeit": {"kunde": "calls for help now"}}, "vorgang.task_opened", 0),
        ({"Bestätigung": {"text": "Wir zahlen 500 Euro."}}, "vorgang.agent_failed", 0),
    ],
)
async def test_only_a_plain_claim_is_confirmed_without_a_person(tmp_path, opened, changed, end, mails):
    folder = vorgang.init(tmp_path / "five", template="claims-five")
    assert vorgang.check(folder) == []
    process = await opened(folder, SCRIPT | changed)
    await process.submit("Meldung eingegangen", {"email": "a@example.org", "text": "Gestern: Kratzer, 480 Euro."})
    await process.run(until_idle=True)
    assert ((await types(process))[-1], len(outbox(folder))) == (end, mails)
