import asyncio
import html
import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from zoneinfo import ZoneInfo

import pytest

from support import servers, shop
from support.folders import READER, edit, eventually, make
from vorgang.ports import ModelError, StoreError
from vorgang.reports import trend_queries as stored
from vorgang.reports.trend_queries import DAYS, Grid
from vorgang.reports.trends import Counter, trends
from vorgang.stores.postgres import PostgresStore
from vorgang.stores.sqlite import SqliteStore
from vorgang.web import charts

BERLIN = ZoneInfo("Europe/Berlin")
EVENTS = f"""{shop.EVENTS}Noted: {{from: outside, like: Ordered}}
Asked: {{from: outside, fields: {{text: text}}}}
Read: {{fields: {{amount: optional money}}}}
Called: {{from: outside}}
Answered: {{final: true}}
"""
STEPS = {
    "reader": "listens: Asked\nwrites: Read\ndegraded: {name: unread, if_down: default, writes: Read}",
    "order": shop.effect("keyed", True),
    "note": shop.effect("safe", False).replace("Ordered", "Noted"),
    "clerk": "kind: person\nlistens: Called\nrole: clerk\nwrites: Answered",
}
MODEL = "{model: first, price: {input: 0, output: 200}}"


class Office:
    """A process with something for each figure. Its model is scripted."""

    def __init__(self, process, clock, folder):
        self.process, self.clock, self.folder, self.answers = process, clock, folder, []

    def answer(self, request):
        if isinstance(answer := self.answers.pop(0), Exception):
            raise answer
        return answer

    async def happen(self, type, **data):
        case = (await self.process.submit(type, data)).case
        await self.process.run(until_idle=True)
        return case

    async def ask(self, *answers):
        self.answers = list(answers or [{"amount": 50}])
        return await self.happen("Asked", text="50 Euro")

    async def decide(self, case):
        [item] = [item for item in await self.process.inbox() if item.case == case]
        await self.process.decide(item.id, "write", type="Answered", by="clerk")

    async def figures(self, period="90d", step=None):
        store = self.process._store
        counter = Counter(store, None, self.clock, lambda: BERLIN)
        return trends((await counter.latest()).count, period, step)

    async def fill(self):
        """Two days of work, with a quiet one in between."""
        await self.ask("no JSON", {"amount": 50})
        await self.ask({"amount": 77}, "{", "{")
        await self.happen("Ordered", name="lies")
        await self.happen("Ordered", name="a")
        quick, slow = await self.happen("Called"), await self.happen("Called")
        self.clock.advance(timedelta(hours=1))
        await self.decide(quick)
        self.clock.advance(timedelta(hours=47))
        await self.decide(slow)
        await self.ask()
        await self.ask(ModelError("rejected", "down"))
        await self.happen("Ordered", name="b")
        await self.happen("Noted", name="c")
        await self.happen("Called")


@pytest.fixture
def office(tmp_path, opened, clock, http):
    async def open_office(store=".vorgang/store.db", model=MODEL):
        target = http(shop.Shop(lambda request: "lies" if b"lies" in request.body else None))
        more = f"store: {store}\ntimezone: Europe/Berlin\nmodels:\n  default: {model}\n  spare: {model}\n"
        make(tmp_path, EVENTS, shop.settings(target, more=more), **STEPS)
        own = Office(await opened(tmp_path, {"reader": lambda request: own.answer(request)}), clock, tmp_path)
        own.process._models["spare"] = own.process.model
        return own

    return open_office


def pairs(ratios):
    return {name: (ratio.part, ratio.whole) for name, ratio in ratios.items()}


def changes(shown):
    return [(n - len(shown.changes) + 1, c.what, c.name) for n, found in enumerate(shown.changes) for c in found]


def section(page, name):
    return re.search(rf'<section[^>]* id="{name}".*?</section>', page.text, re.S)[0]


def words(markup):
    return " ".join(html.unescape(re.sub(r"<[^>]+>", " ", markup)).split())


async def test_the_totals_are_those_of_the_report_and_outlast_erasure_and_retention(office, place):
    own = await office(place)
    await own.fill()
    shown, report = await own.figures(), await own.process.report()
    runs = sum(report["run_ends"].values())
    assert pairs(shown.totals) == {
        "contradictions": (report["effects_contradicted"], 3),
        "misses": (report["schema_misses"], report["model_calls"] - 1),
        "repairs": (report["repair_calls"], report["model_calls"] - 1),
        "handovers": (5, runs),
        "cost": (report["cost"], report["cases"]),
        "spent": (report["cost"], 1),
        "waiting": (49 * 3600, 2),
        "duration": (49 * 3600, 2),
        "degraded": (report["run_ends"]["completed degraded"], runs),
    }
    assert [shown.totals[name].part for name in ("contradictions", "misses", "repairs", "degraded")] == [1, 3, 3, 1]
    assert round(shown.totals["contradictions"].value, 4) == report["contradiction_rate"]
    assert shown.totals["contradictions"].more.items() <= report.items() and report["cost"] > 0
    assert shown.totals["handovers"].more == {"task": 3, "failed": 1, "unconfirmed": 1}
    assert [bucket["contradictions"].value for bucket in shown.buckets[-4:]] == [None, 0.5, None, 0]
    assert [bucket["waiting"].value for bucket in shown.buckets[-3:]] == [3600, None, 48 * 3600]
    assert shown.waiting == 3

    today = await own.figures("24h")
    assert pairs(today.totals) == pairs(today.buckets[-1]) == pairs(shown.buckets[-1])
    reader = pairs((await own.figures(step="reader")).totals)
    assert (reader["handovers"], reader["contradictions"], reader["cost"]) == ((1, 4), (0, 0), (report["cost"], 11))

    own.clock.advance(timedelta(hours=2))
    assert await own.process._store.expire_trajectories(timedelta(0), 100)
    in_doubt = {item.case for item in await own.process.inbox() if item.kind == "unconfirmed"}
    for case in {event.case for event in await own.process.log()} - in_doubt:
        await own.process.erase(case, by="admin", rewrite=False)  # it closes their items, which nobody has decided
    assert [pairs(bucket) for bucket in (await own.figures()).buckets] == [pairs(bucket) for bucket in shown.buckets]


async def test_an_action_counts_on_the_day_and_in_the_hour_of_the_processs_time_zone(office, place, clock):
    own = await office(place)
    clock.advance(timedelta(hours=13, minutes=59))  # a minute before midnight in Berlin
    for name in ("lies", "a"):
        await own.happen("Ordered", name=name)
        await own.ask()
        clock.advance(timedelta(hours=2))
    days, hours = await own.figures("7d"), await own.figures("24h")
    assert [bucket["contradictions"].value for bucket in days.buckets] == [None] * 5 + [1, 0]
    assert [bucket["contradictions"].value for bucket in hours.buckets[-6:]] == [None, 1, None, 0, None, None]
    assert [bucket["misses"].whole for bucket in hours.buckets[-6:]] == [0, 1, 0, 1, 0, 0]
    clock.advance(timedelta(days=6))
    assert pairs((await own.figures("7d")).totals)["contradictions"] == (0, 1)
    clock.advance(timedelta(days=90))
    assert {ratio.value for ratio in (await own.figures()).totals.values()} == {None}


@pytest.mark.parametrize("zone", ["Europe/Berlin", "Asia/Kathmandu", "America/Santiago"])
@pytest.mark.parametrize("now", ["2026-03-29T01:30", "2026-09-06T05:00", "2026-10-25T01:30"])
def test_days_are_local_days_also_when_the_clocks_change(zone, now):
    grid = Grid(now := datetime.fromisoformat(now).replace(tzinfo=UTC), zone := ZoneInfo(zone))
    for period, days in DAYS.items():
        bucket_of = grid.buckets(period)
        for moment in (now - timedelta(minutes=50 * n) for n in range(days * 30)):
            number = days - 1 - (now.astimezone(zone).date() - moment.astimezone(zone).date()).days
            assert bucket_of.get(grid.slot(moment)) == (number if number >= 0 else None)
    assert [grid.buckets("24h").get(grid.slot(now - timedelta(hours=n))) for n in (0, 1, 23, 24)] == [23, 22, 0, None]


async def test_changes_of_files_and_models_are_found_on_their_day(office, place, clock):
    own = await office(place)

    async def day(file=None, old=None, new=None):
        clock.advance(timedelta(days=1))
        await own.ask()
        if file:
            edit(own.folder / file, old, new)
        clock.advance(timedelta(minutes=1))
        return await own.ask()

    await day()
    await day("reader.md", "Do it.", "Do it well.")
    await day("vorgang.yaml", "output: 200", "output: 300")  # a price changes no answer
    first_on_the_new = await day("vorgang.yaml", "model: first", "model: second")
    clock.advance(timedelta(minutes=1))
    await own.ask()
    await own.process.erase(first_on_the_new, by="admin", rewrite=False)
    (own.folder / "clerk.md").rename(own.folder / "desk.md")
    await day("reader.md", "if_down: default, writes: Read}", "if_down: spare, writes: Read}\nmodel: spare")
    await own.process._store.expire_trajectories(timedelta(0), 100)
    expected = [(-4, "started", ""), (-3, "edited", "reader.md"), (-1, "set up", "default")]
    expected += [(0, "removed", "clerk.md"), (0, "added", "desk.md"), (0, "edited", "reader.md")]
    assert changes(await own.figures()) == [*expected, (0, "switched", "spare")]

    clock.advance(timedelta(days=100))
    await day("reader.md", "Do it well.", "Do it.")
    assert changes(await own.figures()) == [(0, "edited", "reader.md")]


async def test_the_page_gives_each_figure_with_what_it_rests_on_and_shows_no_data_as_a_gap(office, served):
    own = await office()
    client = await (await served(own.process)).client("viewer")
    empty = await client.get("/dashboard")
    assert "No action has been checked." in empty.text and "<table" not in empty.text and "0.0%" not in empty.text

    await own.fill()
    page = await client.get("/dashboard?period=7d")
    titles = "Contradiction rate|Schema misses|Repairs|Hand-overs|Cost in this period|Cost per case|Duration of a case|Waiting time|Degraded modes"
    assert re.findall(r'<h2 id="\w+-title">(.*?)<', page.text)[:9] == titles.split("|")
    first = section(page, "contradictions")
    assert "33.3% 1 of 3 checked actions" in words(first) and "not in the rate: 1 of 4 reported as done" in words(first)
    assert "7 Mar 2026 0.0% 0 1 1 6 Mar 2026 no data 0 0 0 5 Mar 2026 50.0% 1 2 0" in words(first)
    assert re.findall(r'<rect class="(value[^"]*)"', first) == ["value", "value zero"]
    assert "24.5 h 2.0 days in all; decisions: 2" in words(section(page, "waiting"))
    assert "As of 7 Mar 2026, 10:00 (Europe/Berlin)." in page.text and "data-counting" not in page.text
    german = await client.get("/dashboard?period=24h&step=reader&lang=de")
    assert "50,0 % 1 von 2 beendeten Schritten" in words(section(german, "degraded"))


async def test_calls_with_no_price_are_not_free(office, served):
    own = await office(model=MODEL.replace(", price: {input: 0, output: 200}", ""))
    client = await (await served(own.process)).client("viewer")
    await own.ask()
    cost = words(section(await client.get("/dashboard"), "cost"))
    assert "The cost is not known." in cost and "no price: 1 of 1. They are not free" in cost and "0.00" not in cost
    edit(own.folder / "vorgang.yaml", "model: first", "model: first, price: {input: 0, output: 200}")
    await own.ask()
    assert (await own.process.report())["cost"] == Decimal("0.0006")
    cost = words(section(await client.get("/dashboard"), "cost"))
    assert "at least 0.000300 0.000600 in all; new cases: 2" in cost and "no price: 1 of 2" in cost


async def test_many_changes_are_all_marked_and_listed_and_markup_in_names_stays_text(office, served, clock):
    own = await office()
    markup = '<b x="1">&'
    edit(own.folder / "reader.md", "listens", f"name: '{markup}'\nlistens")
    client = await (await served(own.process)).client("viewer")
    store = own.process._store
    files = await store.definition(active := await store.active())
    for number in range(60):
        clock.advance(timedelta(days=number % 3 == 0, minutes=1))
        await store.activate(f"set {number}", {**files, f"{markup}.md": str(number)})
    await store.activate(active, files)
    page = await client.get("/dashboard", params={"step": markup})
    listed = words(section(page, "changes"))
    assert listed.count(f"{markup}.md changed · 3 times") == 19 and f"{markup}.md added · 10:01" in listed
    assert page.status_code == 200 and markup not in page.text
    await own.happen("Called")
    assert section(await client.get("/dashboard"), "handovers").count('class="mark file"') == 21


async def test_it_needs_the_right_to_read_and_refuses_an_unknown_period_or_step(office, served):
    server = await served((await office()).process)
    stranger, submitter, viewer = [await server.client(*roles) for roles in ((), ["submitter"], ["viewer"])]
    assert [(await client.get("/dashboard")).status_code for client in (stranger, submitter)] == [401, 403]
    asked = [await viewer.get(f"/dashboard?{query}") for query in ("period=5d", "step=nobody", "step=%00", "step=")]
    assert [answer.status_code for answer in asked] == [422, 404, 404, 200]


@pytest.fixture
def held(monkeypatch):
    """Every store passes for a large one, and a count waits until `go` is set."""
    monkeypatch.setitem(stored._SMALL, "cases", 0)
    real = SqliteStore.read, PostgresStore.read

    async def series(store, query, *arguments):
        read = real[isinstance(store, PostgresStore)]
        if query is not stored.series:
            return await read(store, query, *arguments)
        series.stores.append(store)
        await series.go.wait()
        if series.fault:
            raise series.fault
        return await read(store, query, *arguments)

    series.go, series.stores, series.fault = asyncio.Event(), [], None
    monkeypatch.setattr(SqliteStore, "read", series)
    monkeypatch.setattr(PostgresStore, "read", series)
    return series


async def test_a_large_store_is_counted_aside_once_for_all_and_a_failure_is_told(office, served, place, held):
    own = await office(place)
    await own.ask()
    server = await served(own.process)
    client = await server.client("viewer")

    async def counted():
        return "data-counting" not in (page := await client.get("/dashboard")).text and page

    for page in await asyncio.gather(*(client.get(f"/dashboard?period={period}") for period in DAYS)):
        assert "The figures are being counted" in page.text
    await own.ask()
    [aside] = held.stores
    assert aside not in (server.site.reader, server.site.context.store)
    held.go.set()
    assert "0 of 2 answers" in (await eventually(counted)).text
    await own.ask()
    assert "0 of 2 answers" in (await counted()).text and set(held.stores) == {aside}

    counter = server.site.kept[Counter]
    counter._rests_until, held.fault = 0, StoreError("The server db.example.org is gone.")
    page = await eventually(counted)
    assert "could not be counted" in page.text and "0 of 2 answers" in page.text and "db.example" not in page.text
    counter._rests_until, held.fault = 0, None
    page = await eventually(counted)
    assert "0 of 3 answers" in page.text and "could not be counted" not in page.text


async def test_in_a_browser_the_page_fills_itself_and_works_by_keyboard_on_a_phone(office, served, browser, held):
    own = await office()
    await own.fill()
    page = await browser(await served(own.process), "viewer", viewport={"width": 390, "height": 800})
    await page.goto("/dashboard")
    await page.get_by_text("The figures are being counted").wait_for()
    held.go.set()
    await page.get_by_text("1 of 3 checked actions").wait_for()
    assert "As of" in await page.get_by_role("status").inner_text()
    await page.get_by_label("Step", exact=True).select_option("order")
    await page.get_by_role("button", name="Show").press("Enter")
    await page.wait_for_url("**step=order")
    await page.get_by_role("link", name="24 hours").press("Enter")
    await page.wait_for_url("**period=24h&step=order")
    await page.locator("#contradictions summary").press("Enter")
    assert await page.locator("#contradictions").get_by_role("row").count() == 25
    assert await page.evaluate("document.documentElement.scrollWidth") == 390


@pytest.mark.parametrize("most", [0.0003, 0.01, 0.3, 1, 1.01, 7, 99.9, 86400])
def test_the_largest_bar_fills_at_least_half_of_its_chart_and_zero_is_not_a_gap(most):
    drawn, room = charts.plot([None, 0, most], least=1e-6), charts.BASE - charts.TOP
    assert drawn.heights[:2] == [None, charts.ZERO] and room / 2 <= drawn.heights[2] <= room
    assert drawn.lines[-1][1] * (drawn.heights[2] - charts.ZERO) / (room - charts.ZERO) == pytest.approx(most, 0.01)


async def test_the_pages_name_the_model_that_has_answered(tmp_path, opened, served, http, clock):
    replies = [(200, servers.completion({})[1] | {"model": name}) for name in ("m-march", "<b>m-june")]
    settings = servers.served(http(servers.in_turn(*replies)), "language: en")
    process = await opened(make(tmp_path, settings=settings, reader=READER))
    for case in "ab":
        await process.submit("Asked", {"text": "t"}, case=case)
        await process.run(until_idle=True)
        await clock.sleep(60)
    client = await (await served(process)).client("admin")
    pages = [await client.get(path) for path in ("/dashboard", "/cases/a", "/trace?case=a")]
    assert all("m-march" in page.text and "<b>m" not in page.text for page in pages)
    assert "Answers now come from" in pages[0].text


async def test_every_figure_and_bar_leads_to_the_cases_that_it_counts(office, place, served):
    own = await office(place)
    await own.fill()
    client = await (await served(own.process)).client("viewer")

    async def cases(href):
        answer = await client.get(f"/api{html.unescape(href)}")
        assert answer.status_code == 200, href
        return {one["id"] for one in answer.json()["cases"]}

    for period in ("24h", "7d"):
        page, totals = await client.get(f"/dashboard?period={period}"), (await own.figures(period)).totals
        for name, ratio in totals.items():
            drawn = re.search(rf'<section class="card figure" id="{name}".*?</section>', page.text, re.S)[0]
            whole = [await cases(href) for href in re.findall(r'<a href="(/cases[^"]*)" title', drawn)]
            bars = [await cases(href) for href in re.findall(r'<a href="(/cases[^"]*)" tabindex', drawn)]
            assert set().union(*bars) == set().union(*whole) and bool(ratio.part) == any(whole), (period, name)
            if name in ("contradictions", "degraded", "duration", "cost") and whole:
                assert len(whole[0]) == (ratio.whole if name in ("duration", "cost") else ratio.part), (period, name)
            for href in re.findall(r'<dd><a href="(/cases[^"]*)">[1-9]', drawn):
                assert await cases(href), href
    repaired = await cases("/cases?had=repaired")
    assert repaired == {
        event.case
        for event in await own.process.log()
        if event.notes.get("repairs") or event.data.get("reason") == "invalid"
    }
    assert await cases("/cases?had=repaired&step=order") == set() != repaired
