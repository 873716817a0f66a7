"""What counts as evidence, from the submitted event to the stored answer. The model is a scripted one."""

from datetime import UTC, datetime

import pytest

from support.folders import EVENTS, READER, last, make, types

IBAN = "DE89 3704 0044 0532 0130 00"


@pytest.fixture
def answered(tmp_path, opened):
    async def run(text, answers, at=None, settings="timezone: Europe/Berlin"):
        process = await opened(make(tmp_path, settings=settings, reader=READER), {"reader": answers})
        await process.submit("Asked", {"text": text}, case="c", at=at)
        await process.run(until_idle=True)
        return process

    return run


@pytest.mark.parametrize(
    ("text", "span", "field", "right", "wrong"),
    [
        ("rund 1,5 Mio. Euro", "1,5 Mio", "amount", 1_500_000, 1.5),
        ("achthundertfünfzig Euro", "achthundertfünfzig", "amount", 850, 800),
        ("iPhone 13 800 Euro", "800", "amount", 800, 13_800),
        ("twelve percent less", "twelve", "note", "12 % weniger", "2 % weniger"),
        ("Das war gestern.", "gestern", "day", "2026-03-04", "2026-03-05"),
        ("Das war gestern.", "gestern", "note", "am 4. März 2026", "am 4. März 2025"),
        ("Das war am Montag.", "Montag", "day", "2026-03-02", "2026-02-23"),
        ("I leave on Monday.", "Monday", "day", "2026-03-09", "2026-03-16"),
        ("am 24. Dezember", "24. Dezember", "day", "2025-12-24", "2024-12-24"),
        ("on December 24th", "December 24th", "day", "2026-12-24", "2027-12-24"),
        ("um 14.30 Uhr", "14.30", "note", "at 2:30 pm", "30 Minuten"),
        ("an Info@example.org.", "Info@example.org", "note", "info@example.org", "info@example.com"),
        ("(https://example.org/a)", "https://example.org/a", "note", "example.org/a", "example.org/pay"),
        (f"Konto {IBAN}", IBAN, "note", IBAN.replace(" ", ""), "3704 Euro"),
        ("Vertrag KV-2026-17", "KV-2026-17", "note", "zu KV-2026-17", "zu KV-2026"),
        ("Ruf 030 123 456 an", "030 123 456", "note", "030/123456", "456 Euro"),
        ("Tu\u0308r fu\u0308r 80 Euro", "80", "amount", 80, 8),
    ],
)
async def test_only_the_stated_value_is_stored_and_with_its_span(answered, text, span, field, right, wrong):
    process = await answered(text, [{field: wrong}, {field: right}])
    event = await last(process, "Read")
    assert (event.data, event.notes["repairs"]) == ({field: right}, 1)
    [backed] = event.notes["backed"]
    source = backed["source"]
    assert (backed["field"], source["version"], source["field"], text[slice(*source["span"])]) == (
        field,
        1,
        "text",
        span,
    )


@pytest.mark.parametrize(("zone", "day"), [("Europe/Berlin", "2026-02-10"), ("America/New_York", "2026-02-09")])
async def test_yesterday_counts_from_the_events_time_in_the_processs_zone(answered, zone, day):
    process = await answered("gestern", {"day": day}, datetime(2026, 2, 10, 23, 30, tzinfo=UTC), f"timezone: {zone}")
    assert process.model.requests[0].schema["properties"]["day"]["enum"] == [day, None]
    assert (await last(process, "Read")).data == {"day": day}


@pytest.mark.parametrize("answer", [{"amount": 1}, {"amount": 2}, {"amount": 8}, {"day": "2026-03-05"}], ids=str)
async def test_list_marks_idioms_and_the_events_own_time_are_no_evidence(answered, answer):
    process = await answered("Gib acht:\n1. Tür\n2. Fenster", answer)
    assert await types(process) == ["Asked", "vorgang.agent_failed"]


async def test_a_refused_value_in_a_failure_event_is_no_evidence_for_who_reads_it(tmp_path, opened):
    folder = make(
        tmp_path,
        reader=READER,
        second="listens: vorgang.agent_failed\nwhen: count('vorgang.agent_failed') == 1\nwrites: Read",
    )
    process = await opened(folder, {"reader": {"amount": 99}, "second": {"amount": 99}})
    await process.submit("Asked", {"text": "Kaputt."})
    await process.run(until_idle=True)
    assert "99" in str((await process.log())[1].data)
    assert await types(process) == ["Asked", "vorgang.agent_failed", "vorgang.agent_failed"]


async def test_an_agents_vague_date_adds_no_year_for_the_next(tmp_path, opened):
    events = f"{EVENTS}Noted: {{fields: {{note: text}}}}"
    folder = make(tmp_path, events, noter="listens: Asked\nwrites: Noted", reader="listens: Noted\nwrites: Read")
    process = await opened(folder, {"noter": {"note": "am 3. März, also am 3."}, "reader": {}})
    await process.submit("Asked", {"text": "am 3. März 2020"})
    await process.run(until_idle=True)
    assert process.model.requests[1].schema["properties"]["day"]["enum"] == ["2020-03-03", None]


async def test_an_answer_behind_a_decoy_costs_one_call(answered):
    process = await answered("80 oder 90 Euro", '<think>{"amount": 90}</think>Gern:\n```json\n{"amount": 80}\n```')
    assert ((await last(process, "Read")).data, len(process.model.requests)) == ({"amount": 80}, 1)


@pytest.mark.parametrize("answer", ['{"amount": 80', '{"amount": 80} oder {"amount": 90}'])
async def test_a_broken_or_ambiguous_answer_goes_to_repair(answered, answer):
    process = await answered("80 oder 90 Euro", [answer, {"amount": 90}])
    assert (await last(process, "Read")).data == {"amount": 90}
    assert "cannot be read" in process.model.requests[1].messages[-1]["content"]
