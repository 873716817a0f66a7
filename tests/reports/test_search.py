from support.folders import make
from vorgang.reports import search

EVENTS = """\
Asked: {from: outside, fields: {closes: optional boolean}}
Withdrawn: {from: outside, final: true, fields: {text: text}}
"""


async def test_only_the_note_marks_an_event_as_closing_whatever_its_data_holds(tmp_path, place, opened):
    process = await opened(make(tmp_path, EVENTS, f"store: {place}"))
    await process.submit("Asked", {}, case="a")
    await process.submit("Asked", {"closes": True}, case="a")
    await process.submit("Withdrawn", {"text": r"\u0000 NUL"}, case="a")
    await process.submit("Asked", {}, case="a")

    def with_a_nul(tx):
        [(body,)] = tx.all("DELETE FROM payloads WHERE version = 3 RETURNING body")
        tx.insert("payloads", "case_id, version, salt, body", [("a", 3, b"", body.replace("NUL", r"\u0000"))])

    await process._store.write(with_a_nul)
    scan = await process._store.read(search._scan_cases, "", None, 10, 1.0)
    assert [event.version for event in scan.glances[0].case.events] == [1, 3, 4]
