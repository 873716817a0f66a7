"""Public forms, over HTTP."""

import asyncio
import json
from datetime import timedelta
from decimal import Decimal

import pytest

import vorgang
from support.folders import make
from support.letters import JPEG, PNG
from support.pages import MARKUP, controls, errors, send, words
from support.pdfs import at, pdf
from vorgang.web import security
from vorgang.web.forms import fields, posts
from vorgang.web.forms.page import Allowances

EVENTS = """
Asked:
  from: outside
  public: true
  description: Report it. We answer soon.
  fields:
    text: {type: text, description: "What happened? Say when, too."}
    photos: {type: optional list of file, max: 2}
Everything/else:
  from: outside
  public: true
  fields:
    line: {type: text, max: 5}
    code: {type: optional text, pattern: "^[A-Z]+$"}
    number: optional number
    count: {type: optional integer, min: 1, max: 9}
    amount: optional money
    sure: optional boolean
    day: {type: optional date, max: today}
    moment: optional datetime
    email: optional email
    iban: optional iban
    size: {choices: [1, 2, 3, 4, 5, 6], optional: true}
    tags: {choices: [a, b], list: true}
    amounts: optional list of money
    file: optional file
    'a."b': optional text
    address: {optional: true, fields: {street: text, floor: optional integer}}
    goods: {optional: true, list: true, fields: {name: text, price: money}}
Raw:
  from: outside
  public: true
  schema:
    $defs: {tree: {type: object, properties: {leaf: {type: integer}, next: {$ref: "#/$defs/tree"}}}}
    properties: {tree: {$ref: "#/$defs/tree"}, any: {}, maybe: {anyOf: [{type: string, format: date}, {type: "null"}]}}
    required: [maybe]
Open: {from: outside, public: true, schema: {type: object}}
Bare: {from: outside, public: true}
Private: {from: outside}
Inside:
"""
ALL = "/forms/Everything%2Felse"


@pytest.fixture
def site(tmp_path, opened, served):
    async def start(more=""):
        process = await opened(make(tmp_path, EVENTS, f"language: de\ntimezone: Europe/Berlin\n{more}"))
        return process, await (await served(process)).client()

    return start


async def test_every_kind_of_field_is_read_as_germans_type_it(site):
    process, client = await site()
    typed = {
        **{"line": " a ", "number": "0,125", "count": "3", "amount": "1.200,50", "sure": "false", "day": "3.3.2026"},
        **{"moment": "2026-07-01T09:30", "email": "a@example.org", "iban": "de89 3704 0044 0532 0130 00", "size": "6"},
        **{"tags": ["a", "b"], "amounts": "1.200\r\n\r\n12.5", "a%2E%22b": "x\r\ny", "address.street": "Weg"},
        **{"goods.0.name": "", "goods.1.name": "Vase", "goods.1.price": "80,-", "unknown": "is not stored"},
    }
    sent = await send(client, await client.get(ALL), typed, files=[("file", ("../a.pdf", PNG, "application/pdf"))])
    [event] = await process.log()
    assert sent.status_code == 303
    assert event.data == {
        **{"line": "a", "number": Decimal("0.125"), "count": 3, "amount": Decimal("1200.50"), "sure": False},
        **{"day": "2026-03-03", "moment": "2026-07-01T09:30:00+02:00", "email": "a@example.org", "size": 6},
        **{"iban": "DE89370400440532013000", "tags": ["a", "b"], "amounts": [1200, Decimal("12.5")], 'a."b': "x\ny"},
        **{"address": {"street": "Weg"}, "goods": [{"name": "Vase", "price": 80}]},
        "file": event.data["file"] | {"name": "a.pdf", "type": "image/png"},
    }


async def test_the_pages_language_says_what_a_number_means_and_a_doubt_is_asked_about(site):
    process, client = await site()
    page = await client.get(ALL, params={"lang": "en"})
    doubts = await send(client, page, {"line": "a", "amount": "1.200", "day": "02/03/2026"})
    assert (list(errors(doubts)), "two ways" in errors(doubts)["amount"]) == (["amount", "day"], True)
    await send(client, page, {"line": "a", "amount": "1,200", "number": "1.200"})
    assert (await process.log())[0].data == {"line": "a", "amount": 1200, "number": Decimal("1.2"), "tags": []}


async def test_each_mistake_stands_beside_its_field_and_the_input_is_kept(site):
    process, client = await site()
    wrong = {
        "line": ("too long", "höchstens 5 Zeichen"),
        "code": (MARKUP, "erwartete Form"),
        "number": ("viel", "keine Zahl"),
        "count": ("10", "höchstens 9"),
        "amount": ("100 USD", "in EUR"),
        "sure": ("perhaps", "wählen Sie"),
        "day": ("06.03.2026", "nicht nach dem 05.03.2026"),
        "moment": ("30.02.2026 10:00", "Tag und Uhrzeit"),
        "email": ("a@b@c", "E-Mail-Adresse"),
        "iban": ("DE88370400440532013000", "IBAN stimmt nicht"),
        "amounts": ("1\n1,200", "mehrdeutig"),
        "address.street": ("", "füllen Sie"),
        "address.floor": ("1,5", "ganze Zahl"),
        "goods.1.name": ("a\0", "nicht speichern"),
        "goods.1.price": ("", "füllen Sie"),
    }
    page = await client.get(ALL)
    again = await send(client, page, {name: typed for name, (typed, _) in wrong.items()})
    assert (again.status_code, errors(again).keys(), await process.log()) == (422, wrong.keys(), [])
    assert [name for name, (_, said) in wrong.items() if said not in errors(again)[name]] == []
    assert all(f'value="{wrong[name][0]}"' in again.text for name in ("line", "day", "moment", "address.floor"))
    assert controls(again) == controls(page) and "<img src=x" not in again.text and "&lt;img src=x" in again.text


async def test_a_list_of_groups_grows_without_a_script(site):
    process, client = await site()
    page = await client.get(ALL)
    more = await send(client, page, {"goods.0.name": "Vase", ".more": "goods"})
    assert 'name="goods.1.name"' not in page.text and 'name="goods.1.name"' in more.text
    assert ("Vase</textarea>" in more.text, errors(more), await process.log()) == (True, {}, [])


async def test_a_plain_json_schema_has_a_form_too(site):
    process, client = await site()
    for name, typed in (
        ("Raw", {"tree.next.leaf": "1", "any": '[1.10, "a"]'}),
        ("Open", {".data": '{"a": 1}'}),
        ("Bare", {}),
    ):
        await send(client, await client.get(f"/forms/{name}"), typed)
    assert {event.type: event.data for event in await process.log()} == {
        "Raw": {"tree": {"next": {"leaf": 1}}, "any": [Decimal("1.10"), "a"], "maybe": None},
        "Open": {"a": 1},
        "Bare": {},
    }
    described = json.dumps({"a": {"name": "a", "type": "image/png", "size": 1, "sha256": "0" * 64}})
    for typed in ("{", "[]", described):
        assert list(errors(await send(client, await client.get("/forms/Open"), {".data": typed}))) == [".data"]


async def test_the_form_has_labels_and_keyboards_and_nothing_of_the_workbench(site, tmp_path):
    _, client = await site()
    asked, page = await client.get("/forms/Asked"), (await client.get(ALL)).text
    assert "Report it We answer soon. What happened? * Say when, too. Photos" in words(asked)
    assert not any(word in asked.text for word in ("<nav", 'href="/"', "/inbox", tmp_path.name))
    for name, wanted in {
        "amount": 'inputmode="decimal"',
        "count": 'inputmode="numeric"',
        "email": 'type="email"',
        "day": 'data-reads="date"',
        "line": " required",
    }.items():
        assert any(f'name="{name}"' in tag and wanted in tag for tag in page.split("<input")), name


async def test_a_double_click_makes_one_case_and_other_content_a_second(site, place):
    process, client = await site(f"store: '{place}'")
    page, photos = await client.get("/forms/Asked"), [("photos", ("a.png", PNG)), ("photos", ("b.jpg", JPEG))]
    clicks = await asyncio.gather(*(send(client, page, {"text": "one"}, files=photos) for _ in range(8)))
    [first] = await process.log()
    assert {click.headers["location"] for click in clicks} == {f"/forms/Asked?received={first.case}"}
    thanks = await client.get(clicks[0].headers["location"])
    assert first.case in words(thanks) and "a.png" not in thanks.text
    await send(client, page, {"text": "one"}, files=photos[:1])
    await send(client, await client.get("/forms/Asked"), {"text": "one"}, files=photos)
    assert len({event.case for event in await process.log()}) == 3
    assert "Vielen Dank" not in (await client.get("/forms/Asked", params={"received": "Call 0900 now"})).text


async def test_a_form_without_its_key_or_from_another_site_is_shown_again(site):
    process, client = await site()
    page = await client.get("/forms/Asked")
    for again in (
        await client.post("/forms/Asked", data={"text": "my words"}),
        await send(client, page, {"text": "my words"}, headers={"Sec-Fetch-Site": "cross-site"}),
    ):
        assert (again.status_code, "my words" in again.text, await process.log()) == (400, True, [])
    broken = await client.post(
        "/forms/Asked", content=b"x", headers={"Content-Type": "multipart/form-data; boundary=b"}
    )
    assert broken.status_code == 400


async def test_files_past_a_limit_are_refused_by_name_and_the_text_is_kept(site, monkeypatch):
    process, client = await site()
    page = await client.get("/forms/Asked")
    monkeypatch.setattr(fields, "MAX_FILE", 1_000_000)
    monkeypatch.setattr(security, "MAX_BODY", 2_000_000)
    monkeypatch.setattr(posts, "MAX_FILES", 3)
    for contents, status, said in (
        ([b""], 422, "„0.png“ ist leer"),
        ([PNG, bytes(1_000_001)], 413, "„1.png“ ist größer als 1 MB"),
        ([PNG] * 3, 422, "höchstens 2"),
        ([PNG] * 4, 413, "Das ist zu viel"),
    ):
        files = [("photos", (f"{index}.png", content)) for index, content in enumerate(contents)]
        again = await send(client, page, {"text": "my words"}, files=files)
        assert again.status_code == status
        assert all(part in words(again) for part in (said, "my words", "noch einmal aus"))
    assert "Das ist zu viel" in words(
        await send(client, page, {"text": "a"}, files=[("photos", ("a", bytes(900_000)))] * 3)
    )
    assert await process.log() == []
    await send(client, page, {"text": "a"}, files=[("photos", ("bill", pdf(at(72, 700, "Summe 80"))))])
    [text] = (await process.log())[0].notes["texts"].values()
    assert "Summe 80" in text["text"]


async def test_a_type_that_is_not_public_looks_like_none(site):
    _, client = await site()
    names = ("Private", "Inside", "Nothing", "vorgang.decided", "", "%00")
    answers = [await client.request(method, f"/forms/{name}") for name in names for method in ("GET", "POST")]
    assert len({(answer.status_code, answer.text) for answer in answers}) == 1 and answers[0].status_code == 404


def test_only_an_outside_type_can_be_public(tmp_path):
    [problem] = vorgang.check(make(tmp_path, "Inside:\n  public: true\n"))
    assert (problem.line, "from: outside" in problem.message) == (2, True)


async def test_past_its_allowance_an_address_waits_and_its_body_is_not_read(site, clock):
    process, client = await site("web: {forms_per_hour: 2}")
    page = await client.get("/forms/Asked")
    answers = [await send(client, page, {"text": text}) for text in "abc"]
    assert ([answer.status_code for answer in answers], answers[2].headers["retry-after"]) == ([303, 303, 429], "1800")
    reader, writer = await asyncio.open_connection(page.url.host, page.url.port)
    writer.write(
        b"POST /forms/Asked HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: multipart/form-data; boundary=b\r\nContent-Length: 999\r\n\r\n"
    )
    assert b" 429 " in await reader.readline()
    writer.close()
    clock.advance(timedelta(seconds=1800))
    assert ((await send(client, page, {"text": "c"})).status_code, len(await process.log())) == (303, 3)


def test_allowances_are_by_address_or_network_and_their_number_is_bounded(clock, monkeypatch):
    monkeypatch.setattr("vorgang.web.forms.page.MAX_ADDRESSES", 3)
    allowances = Allowances()
    hosts = ("192.0.2.1", "::ffff:192.0.2.1", "2001:db8::1", "2001:db8::2", "2001:db8:1::1", "192.0.2.2", "192.0.2.1")
    assert [allowances.wait(host, 1, clock.now()) for host in hosts] == [0, 3600, 0, 3600, 0, 0, 0]
    assert [bool(allowances.wait("", 7, clock.now())) for _ in range(8)] == [False] * 7 + [True]


async def test_a_flood_of_text_is_neither_read_nor_sent_back(site, monkeypatch):
    process, client = await site()
    page = await client.get(ALL)
    lines = await send(client, page, {"line": "a", "amounts": "1\n" * 5001})
    assert lines.status_code == 413 and "höchstens 5.000" in errors(lines)["amounts"]
    monkeypatch.setattr(posts, "MAX_DATA", 10_000)
    flood = await send(client, page, {"amounts": ["x" * 6000] * 30, "address.street": "my words"})
    assert (flood.status_code, flood.text.count("x" * 6000)) == (413, 1) and "my words" in flood.text
    assert await process.log() == []
