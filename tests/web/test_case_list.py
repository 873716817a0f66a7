import csv
import html
import io
import re
from datetime import timedelta

from hypothesis import given
from hypothesis import strategies as st

from support.desk import Desk, desk, mail
from support.folders import READER, edit, make
from support.pdfs import pdf
from vorgang.formats import words
from vorgang.reports import indexer
from vorgang.reports.case_state import STATES
from vorgang.web import case_list

EVENTS = """\
Asked: {from: outside, fields: {text: text, paper: optional file, amount: optional money, day: optional date}}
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
    everything = (await client.get("/api/cases")).json()["cases"]

    async def fitting(**filters):
        found = [one["id"] for one in (await client.get("/api/cases", params=filters)).json()["cases"]]
        assert found == [*listed(await client.get("/cases", params=filters))]
        return found

    for state in STATES:  # the SQL says what the page says
        assert await fitting(state=state) == [one["id"] for one in everything if state in one["states"]], state
    assert await fitting(state="open") == ["new", "other", "Hard", "Pause", "Question"]
    assert [await fitting(waits_for=step) for step in ("remind", "clerk", "gone")] == [["Question"], ["Hard"], []]
    assert (await fitting(type="Done"), await fitting(step="clerk"), await fitting(q="done", state="person")) == (
        ["late", "Done"],
        ["Hard"],
        ["late"],
    )
    assert await fitting(since="2026-03-05T09:00:01Z", until="2026-03-05T09:00:03Z") == ["Hard", "Pause"]
    assert [len(await fitting(until=day)) for day in ("4.3.26", "2026-03-05")] == [0, 9]
    for wrong in ("since=soon", "had=luck", "state=fine", "until=9999-12-31"):
        assert (await client.get(f"/api/cases?{wrong}")).status_code == 422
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
    for query in ("HAUPTSTRASSE jörg", "kv-2026-17", "re-7731 müller", "bill.pdf", "AZ/1", "strasse"):
        assert await found(query) == ["AZ/1"], query
    for query in ("100% müller", "a_b", '"c:\\x"', "σοφία", "<b>"):
        assert await found(query) == ["AZ/2"], query
    for query in ("text", "%", "_", "müller meier", "m%r", "\0", "' OR 1=1 --"):
        assert await found(query) == [], query
    page = (await client.get("/cases?q=mueller")).text
    assert "Jörg <mark>MÜLLER</mark>, " in page and "<b>" not in page
    await process.erase("AZ/1", by="clerk")
    assert [await found(query) for query in ("jörg", "re-7731", "AZ/1")] == [[], [], ["AZ/1"]]
    assert (await client.get("/cases", params={"q": "x" * 201})).status_code == 422
    assert (await client.get("/cases?after=nothing%00")).status_code == 404


CALLS = {
    "Yilmaz": "Frau Yılmaz ruft an",
    "Krüger, Sabine": "Hier schreibt Sabine Krüger.",
    "Kruger,Sabine": "Hier schreibt Sabine Krüger.",
    "MSK4821": "Kennzeichen M-SK 4821 am Montag",
    "m sk 4821": "Kennzeichen M-SK 4821 am Montag",
    "HH-AB 12": "Mein Wagen HHAB12",
    "01712345678": "Tel. 0171 2345678.",
    "+49 171 2345678": "Tel. 0171 2345678.",
    "0160 / 99 88 776": "mobil +49 160 9988776",
    "1840,50": "Es sind 1.840,50 €",
    "2300,00": "Es sind 2.300 Euro",
    "DE89370400440532013000": "Konto DE89 3704 0044 0532 0130 00",
    "Lukasz": "Gruß, Łukasz",
    "maschine": "Die Waschmaschine",
    "o.berg@example.org": "Schreiben Sie an O.Berg@example.org!",
}


async def test_a_case_is_found_as_during_a_phone_call(tmp_path, place, opened, served):
    process = await opened(make(tmp_path, EVENTS, f"store: {place}"))
    texts = list(dict.fromkeys(CALLS.values()))
    for text in texts:
        await process.submit("Asked", {"text": text}, case=f"c{texts.index(text)}")
    await process.submit("Asked", {"text": "typed", "amount": 977.5, "day": "2026-02-17"}, case="typed")
    client = await (await served(process)).client("viewer")
    for query, text in CALLS.items():
        page = await client.get("/cases", params={"q": query})
        assert ([*listed(page)], "<mark>" in page.text) == ([f"c{texts.index(text)}"], True), query
    for query in ("977,50", "977.5", "17.02.2026"):
        assert [*listed(await client.get("/cases", params={"q": query}))] == ["typed"], query
    await process.correct("typed", 1, {"text": "Schulz"}, by="lead", why="phoned")
    found = [
        [*listed(await client.get(f"/cases?{asked}"))] for asked in ("q=schulz", "q=phoned", "had=corrected", "q=ohne")
    ]
    assert found == [["typed"]] * 3 + [[]]


async def test_the_name_in_a_from_line_is_found_also_in_mail_of_an_older_release(tmp_path, opened, served):
    process = await opened(desk(tmp_path))
    case, _ = await Desk(tmp_path, process).claim(sender="Ayşe Öztürk <a@example.org>")
    client = await (await served(process)).client("viewer")
    assert "Ayşe Öztürk, a@example.org" in (await client.get("/cases?q=ayse oeztuerk")).text
    [stored] = await process._store.load([case])
    del stored.events[0].notes["mail"]["name"]
    assert [*(await process._store.read(indexer._senders, [stored])).values()] == ["Ayşe Öztürk"]


async def test_exact_hits_come_first_and_pages_have_no_gap(tmp_path, place, opened, served, monkeypatch, clock):
    monkeypatch.setattr(case_list, "PAGE", 2)
    monkeypatch.setattr(indexer, "AT_ONCE", 2)
    process = await opened(make(tmp_path, EVENTS, f"store: {place}"))
    for number, text in enumerate(["Berg", "x", "Berg", "Bergmann", "Berg", "Heidelberg", "Bergen", "=1+1 Tal"]):
        await process.submit("Asked", {"text": text}, case="berg" if number == 1 else f"c{number}")
        clock.advance(timedelta(seconds=1))
    client = await (await served(process)).client("viewer")

    async def walk(url):
        page = await client.get(url)
        return [*listed(page), *(await walk(later) if (later := onward(page)) else [])]

    monkeypatch.setattr(case_list, "PATIENCE", 0)
    assert "still being built" in (await client.get("/cases?q=berg")).text
    wanted, url, by_api = ["berg", "c4", "c2", "c0", "c6", "c5", "c3"], "/api/cases?q=berg&limit=3", []
    while url:
        answer = (await client.get(url)).json()
        url, by_api = answer["next"], by_api + [one["id"] for one in answer["cases"]]
    assert await walk("/cases?q=berg") == wanted == by_api and len(await walk("/cases")) == 8
    exported = await client.get("/cases.csv?q=berg&lang=de")
    header, *rows = csv.reader(io.StringIO(exported.content.decode("utf-8-sig")), delimiter=";")
    assert (header[:2], [row[0] for row in rows], rows[1][1]) == (
        ["Vorgang", "Eröffnet"],
        wanted,
        "05.03.2026 09:00:04",
    )
    assert "'=1+1 Tal" in (await client.get("/cases.csv?q=tal")).text


async def test_erasing_leaves_nothing_in_the_index_and_a_newly_sensitive_field_leaves_it(
    tmp_path, place, opened, served
):
    process = await opened(make(tmp_path, EVENTS, f"store: {place}"))
    client = await (await served(process)).client("viewer")
    for case, text in (("a", "Zwxqvolk"), ("a", "Jjkrypt"), ("b", "Hhgrimm")):
        await process.submit("Asked", {"text": text}, case=case)
        assert [*listed(await client.get(f"/cases?q={text}"))] == [case]

    async def stored():
        if "://" in place:
            return str(await process._store.read(lambda tx: tx.all("SELECT terms::text FROM search_cases"))).encode()
        return b"".join(path.read_bytes() for path in (tmp_path / ".vorgang").glob("store.db*"))

    assert b"krypt_" in await stored()
    await process.erase("a", by="clerk")
    assert not re.search(b"(?i)qvolk|krypt", await stored()) and b"grimm_" in await stored()
    edit(tmp_path / "events.yaml", "{text: text, paper", "{text: {type: text, sensitive: true}, paper")
    await process.submit("Replied", {}, case="c")
    assert listed(await client.get("/cases?q=Hhgrimm")) == {}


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
def test_any_word_of_a_text_finds_it_and_is_marked(before, word, after):
    text = f"{before} {word} {after}"
    terms = words.terms_of([text])

    def holds(wanted):
        if isinstance(wanted, words.Term):
            return any(term.startswith(wanted.text) if wanted.is_beginning else term == wanted.text for term in terms)
        return {"all": all, "any": any}[wanted.needs](map(holds, wanted.parts))

    assert all(re.fullmatch("[a-z0-9]+_?", term) for term in terms)
    for typed in (word, word.upper(), word.replace("ü", "ue")):
        if wanted := words.Query(typed).terms(exact=True):
            assert holds(wanted) and holds(words.Query(typed).terms(exact=False)) and words.Query(typed).place_in(text)


def test_a_huge_case_has_terms_that_a_database_can_hold():
    terms = words.terms_of([" ".join(f"wort{number}x" for number in range(90_000))])
    assert "wort0x_" in terms and words.ROOM * 0.9 < len(" ".join(terms)) <= words.ROOM
