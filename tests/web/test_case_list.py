import html
import re
from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st

from support.desk import Desk, desk, mail
from support.folders import READER, make
from support.pdfs import pdf
from vorgang.core import exact_json
from vorgang.reports import search

EVENTS = """\
Asked: {from: outside, fields: {text: text, paper: optional file}}
Replied: {from: outside}
Question:
Pause:
Hard:
Done: {final: true}
"""
STEPS = {
    "sort": "kind: rule\nlistens: Asked\nrules:\n"
    + "".join(
        f"  - {{when: event.text == '{name}', writes: {name}}}\n" for name in ("Question", "Pause", "Hard", "Done")
    ),
    "remind": "kind: timer\nlistens: Question\nwait: 7 days\nunless: Replied\nwrites: Done",
    "rest": "kind: timer\nlistens: Pause\nwait: 1 day\nwrites: Done",
    "clerk": "kind: person\nlistens: Hard\ndue: 2 days\nwrites: Done",
}


def listed(page):
    """Each case with its states."""
    assert page.status_code == 200, page.text
    rows = re.findall(r'<li>\s*<div><a href="/cases/[^"]*"><bdi>(.*?)</bdi>(.*?)</li>', page.text, re.S)
    return {html.unescape(case): re.findall(r'class="badge state[^>]*>(.*?)<', row) for case, row in rows}


def onward(page):
    return (found := re.search(r'rel="next" href="(.*?)"', page.text)) and html.unescape(found[1])


async def test_each_case_is_listed_with_its_state_the_newest_first(tmp_path, place, opened, served, clock):
    process = await opened(make(tmp_path, EVENTS, f"store: {place}", **STEPS))
    client = await (await served(process)).client("viewer")
    assert "No cases yet" in (await client.get("/cases")).text
    for case in ("Question", "Pause", "Hard", "Done", "other", "cancelled", "erased", "late"):
        await process.submit("Asked", {"text": "Done" if case == "late" else case}, case=case)
        clock.advance(timedelta(seconds=1))
    await process.run(until_idle=True)
    await process.cancel("cancelled", by="clerk")
    await process.erase("erased", by="clerk")
    await process.submit("Replied", {}, case="late")
    await process.submit("Asked", {"text": "new"}, case="new")
    assert [*listed(await client.get("/cases")).items()] == [
        ("new", ["Running"]),
        ("late", ["Closed", "Waits for a person"]),
        ("erased", ["Erased"]),
        ("cancelled", ["Cancelled"]),
        ("other", ["Open, nothing pending"]),
        ("Done", ["Closed"]),
        ("Hard", ["Waits for a person"]),
        ("Pause", ["Waits for a timer"]),
        ("Question", ["Waits for a reply"]),
    ]
    counts = (await client.get("/map/counts")).json()["counts"]
    assert {key: count for key, (count, _) in counts.items() if count and key.startswith(("work", "items"))} == {
        "work sort": 1,
        "work remind": 1,
        "work rest": 1,
        "items clerk": 1,
    }
    assert counts["type Asked"] == [8, "8 ×"]  # less the erased one
    [task] = [item for item in await process.inbox() if item.step]
    step = (await client.get("/map/step?name=clerk")).text
    assert f'href="/inbox/{task.id}"' in step and 'href="/cases/Hard"' not in step
    assert 'href="/cases/Question"' in (await client.get("/map/step?name=remind")).text
    assert f'href="/inbox/{task.id}"' in (await client.get("/cases/Hard")).text
    assert "remind on 12 Mar 2026" in (await client.get("/cases/Question")).text


async def test_a_search_finds_words_however_they_are_typed_and_none_after_erasure(tmp_path, place, opened, served):
    process = await opened(make(tmp_path / "p", EVENTS, f"store: {place}"))
    (tmp_path / "bill.pdf").write_bytes(pdf("Rechnung RE-7731"))
    await process.submit("Asked", {"text": "Jörg MÜLLER, Hauptstraße 5, KV-2026-17"}, case="AZ/1")
    await process.submit("Asked", {"text": "Anlage", "paper": tmp_path / "bill.pdf"}, case="AZ/1")
    await process.submit("Asked", {"text": 'Mu\u0308ller zahlt 100% an a_b "C:\\x" <b>ΣΟΦΊΑ</b>'}, case="AZ/2")
    await process.submit("Asked", {"text": "Meier zahlt 1000 an axb"}, case="other")
    client = await (await served(process)).client("viewer")

    async def found(query):
        return sorted(listed(await client.get("/cases", params={"q": query})))

    for query in ("müller", "Mueller", "az/"):
        assert await found(query) == ["AZ/1", "AZ/2"], query
    for query in ("HAUPTSTRASSE jörg", "kv-2026-17", "re-7731 müller", "bill.pdf", "AZ/1", "ö"):
        assert await found(query) == ["AZ/1"], query
    for query in ("100%", "%", "a_b", '"c:\\x"', "σοφία", "<b>"):
        assert await found(query) == ["AZ/2"], query
    for query in ("text", "müller meier", "m%r", "\0", "' OR 1=1 --"):
        assert await found(query) == [], query
    page = (await client.get("/cases?q=mueller")).text
    assert "Jörg <mark>MÜLLER</mark>, " in page and "<b>" not in page
    await process.erase("AZ/1", by="clerk")
    assert [await found(query) for query in ("jörg", "re-7731", "AZ/1")] == [[], [], ["AZ/1"]]
    assert (await client.get("/cases", params={"q": "x" * 201})).status_code == 422
    assert (await client.get("/cases?after=nothing%00")).status_code == 404


async def test_a_search_out_of_time_says_so_and_goes_on_with_no_gap(tmp_path, place, opened, served, monkeypatch):
    monkeypatch.setattr(search, "PAGE", 3)
    monkeypatch.setattr(search, "SECONDS", 0)
    process = await opened(make(tmp_path, EVENTS, f"store: {place}"))
    for number in range(10, 24):
        await process.submit("Asked", {"text": "rare" if number in (10, 12, 15) else "usual"}, case=f"c{number}")
    client = await (await served(process)).client("viewer")

    async def walk(url):
        page = await client.get(url)
        return [*listed(page), *(await walk(later) if (later := onward(page)) else [])]

    assert await walk("/cases") == [f"c{number}" for number in range(23, 9, -1)]
    assert await walk("/cases?q=rare") == ["c15", "c12", "c10"]
    assert await walk("/cases?q=c10") == ["c10"] == [*listed(await client.get("/cases?q=c10"))]
    first = (await client.get("/cases?q=rare")).text
    assert "Nothing found so far" in first and "Older cases have not been searched yet" in first


async def test_mail_with_no_case_is_not_listed(tmp_path, opened, served):
    process = await opened(desk(tmp_path))
    await Desk(tmp_path, process).gets(mail("News", List_Id="<news.example.org>", Precedence="bulk"))
    [record] = await process.mail()
    client = await (await served(process)).client("viewer")
    for query in ("", "news", "vorgang.", record["id"]):
        assert listed(await client.get("/cases", params={"q": query})) == {}


async def test_a_search_does_not_give_away_a_refused_answer(tmp_path, opened, served):
    process = await opened(make(tmp_path, reader=READER), {"reader": {"amount": 987654}})
    await process.submit("Asked", {"text": "No amount."})
    await process.run(until_idle=True)
    assert "987654" in (await process.log())[-1].data["detail"]
    assert listed(await (await (await served(process)).client("viewer")).get("/cases?q=987654")) == {}


_WORDS = st.text('aäÄeEoöuüÜsSßz1-%"\\😀', min_size=1, max_size=8)


@given(_WORDS, _WORDS, _WORDS)
def test_the_database_is_never_asked_for_more_than_a_match_has(before, word, after):
    text, wanted = f"{before} {word} {after}", search.folded(word)
    start, end = search.place(wanted, text)
    assert search.place(wanted, f"#🙂 {word} #") == (3, 3 + len(word)) and start < end
    for spelling in (word, word.upper(), wanted, wanted.replace("ue", "ü").replace("ss", "ß")):
        assert search.anchor(wanted) in exact_json.dumps(spelling).lower()
