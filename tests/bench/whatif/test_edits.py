"""What an edit would change, and that trying it changes nothing. The models are scripted ones."""

import re
import shutil
from contextlib import closing
from datetime import timedelta
from decimal import Decimal
from pathlib import Path

import apsw
import pytest

import vorgang
from support import shop
from support.folders import CLAIM, CLAIMS_SCRIPT, EVENTS, READER, answer, cli, cli_json, edit, make, outbox, step
from support.servers import completion, in_turn, served

DIRECTORY = (
    "kind: lookup\nlistens: Asked\nwrites: Read\ncall: {via: shop, path: /a}\nwith: {note: '{{ result.json.a }}'}"
)


def rows(folder):
    with closing(apsw.Connection(str(folder / ".vorgang/store.db"))) as store:
        tables = [name for (name,) in store.execute("SELECT name FROM sqlite_schema WHERE type = 'table'")]
        return {table: list(store.execute(f"SELECT * FROM {table}")) for table in tables}


def path_of(result):
    return [tuple(one[side] and one[side]["type"] for side in ("before", "after")) for one in result["differences"]]


@pytest.fixture
async def claimed(claims, opened, clock):
    """A claim with no picture, and the picture three days later."""
    edit(claims / "vorgang.yaml", "per_hour: 0.10", "input: 1, output: 10")
    process = await opened(claims, CLAIMS_SCRIPT)
    await process.submit("Meldung eingegangen", CLAIM, case="c")
    await process.run(until_idle=True)
    clock.advance(timedelta(days=3))
    reply = {"email": CLAIM["email"], "text": "Anbei.", "bilder": [claims / "beispiele/foto.png"]}
    await process.submit("Antwort eingegangen", reply, case="c")
    await process.run(until_idle=True)
    return claims


def insert_fraud_check(claims):
    page = (Path(__file__).parents[3] / "docs/add-a-step.md").read_text()
    (events, line), [file] = (re.findall(rf"```{kind}\n(.*?)```", page, re.S) for kind in ("yaml", "markdown"))
    (claims / "events.yaml").write_text((claims / "events.yaml").read_text() + events)
    (claims / "betrugspruefung.md").write_text(file)
    edit(claims / "weiche.md", "listens: Fall geprüft\n", line)


async def test_an_inserted_agent_is_the_only_one_asked(claimed, whatif):
    insert_fraud_check(claimed)
    sums = await whatif(claimed, CLAIMS_SCRIPT)
    [result] = sums["results"]
    assert (sums["requests"], result["verdict"]) == (["Betrugsprüfung"] * 2, "same_end")
    assert path_of(result) == [(None, "Prüfung unauffällig")] * 2
    assert sums["after"]["cost"] - sums["before"]["cost"] == sums["spent"]["cost"] > 0


async def test_a_timer_that_no_worker_came_to_is_not_laid_to_the_edit(claims, opened, whatif, clock):
    process = await opened(claims, CLAIMS_SCRIPT)
    for name in ("Meldung eingegangen", "Antwort eingegangen"):
        await process.submit(name, CLAIM, case="c")
        await process.run(until_idle=True)
        clock.advance(timedelta(days=9))
    insert_fraud_check(claims)
    assert (await whatif(claims, CLAIMS_SCRIPT))["same_end"] == 1


async def test_a_timer_whose_condition_is_lifted_strikes(claims, opened, whatif, clock):
    edit(claims / "wiedervorlage.md", "wait:", "when: has('Antwort eingegangen')\nwait:")
    process = await opened(claims, CLAIMS_SCRIPT)
    await process.submit("Meldung eingegangen", CLAIM)
    await process.run(until_idle=True)
    clock.advance(timedelta(days=9))
    edit(claims / "wiedervorlage.md", "when:", "#")
    assert path_of((await whatif(claims))["results"][0])[0] == (None, "Frist abgelaufen")


async def test_a_suspicion_shows_the_mail_that_would_not_go(claimed, whatif):
    insert_fraud_check(claimed)
    script = {"Betrugsprüfung": {"event": {"type": "Verdacht gemeldet", "data": {"grund": "Widerspruch"}}}}
    [result] = (await whatif(claimed, script))["results"]
    assert (result["verdict"], path_of(result)[0]) == ("different", ("Bild fehlt", "Verdacht gemeldet"))
    assert (result["end_before"]["event"], result["end_after"]["event"]) == ("Fall abgeschlossen", "Verdacht gemeldet")
    assert [effect["request"]["to"] for effect in result["effects_dropped"]] == [[CLAIM["email"]]]


async def test_the_store_is_untouched_and_no_mail_leaves(claimed, whatif):
    before = rows(claimed)
    edit(claimed / "nachfrage.md", "kurz um das", "förmlich um das")
    sums = await whatif(claimed, {"Nachfrage": {"text": "Wir erbitten ein Foto."}})
    [result] = sums["results"]
    assert [effect["request"]["text"] for effect in result["effects_added"]] == ["Wir erbitten ein Foto."]
    assert (sums["requests"], "taken to succeed" in result["assumed"][0]) == (["Nachfrage"], True)
    assert (rows(claimed), len(outbox(claimed))) == (before, 1)


@pytest.mark.parametrize(
    ("file", "old", "new", "asked"),
    [
        ("erstbearbeiter.md", "Du nimmst", "Sie nehmen", {"Erstbearbeiter": 2}),
        ("events.yaml", "{kfz:", "{reise: a trip, kfz:", {"Erstbearbeiter": 2}),
        ("vorgang.yaml", "provider: local", "model: another", {"Erstbearbeiter": 2, "Nachfrage": 1}),
        ("vorgang.yaml", "input: 1,", "input: 2,", {}),
        ("versand.md", "Your claim", "Claim", {}),
    ],
)
async def test_only_what_bears_on_an_answer_asks_again(claimed, whatif, file, old, new, asked):
    edit(claimed / file, old, new)
    sums = await whatif(claimed, CLAIMS_SCRIPT)
    assert (sums["asked"], len(sums["requests"])) == (asked, sum(asked.values()))
    assert "input" not in old or sums["after"]["cost"] > sums["before"]["cost"]


async def test_an_agent_is_asked_only_if_what_it_reads_has_changed(tmp_path, opened, whatif):
    events = EVENTS + "Summed: {fields: {note: text}}"
    make(tmp_path, events, reader=READER, second="listens: Read\nwrites: Summed")
    process = await opened(tmp_path, {"reader": {"note": "a"}, "second": {"note": "a"}})
    await process.submit("Asked", {"text": "a"})
    await process.run(until_idle=True)
    edit(tmp_path / "reader.md", "Do it.", "Do it well.")
    for note, asked in (("a", ["reader"]), ("b", ["reader", "second"])):
        assert (await whatif(tmp_path, {"reader": {"note": note}, "second": {"note": "a"}}))["requests"] == asked


async def test_yesterday_is_the_day_before_the_message(tmp_path, opened, whatif, clock):
    process = await opened(make(tmp_path, reader=READER), {"reader": {}})
    await process.submit("Asked", {"text": "Es war gestern."}, at="2026-01-10T12:00")
    await process.run(until_idle=True)
    clock.advance(timedelta(days=400))
    edit(tmp_path / "reader.md", "Do it.", "Name the day.")
    [result] = (await whatif(tmp_path, {"reader": {"day": "2026-01-09"}}))["results"]
    assert result["differences"][0]["fields"] == [{"field": "day", "before": None, "after": "2026-01-09"}]


async def test_a_shorter_timer_strikes_before_the_reply(claimed, whatif):
    text = (claimed / "wiedervorlage.md").read_text().replace("7 days", "2 days")
    sums = await whatif(claimed, files={"wiedervorlage.md": text})
    assert path_of(sums["results"][0]) == [(None, "Frist abgelaufen"), (None, "vorgang.task_opened")]
    assert (sums["requests"], sums["different"]) == ([], 1)


async def test_more_repairs_ask_again_only_where_they_had_run_out(tmp_path, opened, whatif):
    process = await opened(make(tmp_path, reader=READER), {"reader": [{}, "{"]})
    for case in "ab":
        await process.submit("Asked", {"text": "a"}, case=case)
        await process.run(until_idle=True)
    (tmp_path / "vorgang.yaml").write_text("limits: {repairs: 3}")
    results = (await whatif(tmp_path, {"reader": {}}))["results"]
    assert [(result["verdict"], result["asked"]) for result in results] == [("same", {}), ("different", {"reader": 1})]


async def test_input_that_the_new_schema_refuses_is_reported(tmp_path, opened, whatif):
    await (await opened(make(tmp_path, reader=READER), {})).submit("Asked", {"text": "a"})
    edit(tmp_path / "events.yaml", "optional email", "email")
    [result] = (await whatif(tmp_path))["results"]
    assert (result["verdict"], "email" in result["unfit"][0]["why"]) == ("different", True)


@pytest.fixture
async def ordered(tmp_path, opened, http):
    server = http(shop.Shop())
    order = shop.effect("never", True) + "\napproval: boss"
    process = await opened(make(tmp_path, shop.EVENTS, shop.settings(server, "10s, bench_reads: true"), order=order))
    await process.submit("Ordered", {"name": "a"})
    await process.run(until_idle=True)
    await answer(process, "approve")
    seen = list(server.seen)
    yield tmp_path / "order.md"
    assert server.seen == seen


async def test_an_approval_does_not_cover_another_request(ordered, whatif):
    edit(ordered, "verified: True", "verified: False")
    [result] = (await whatif(ordered.parent))["results"]
    assert [(one["decision"], one["by"]) for one in result["unfit"]] == [("approve", "clerk")]
    assert (result["end_after"]["items"], result["effects_added"]) == ([{"kind": "approval", "step": "order"}], [])


async def test_a_new_write_is_assumed_and_never_sent(ordered, whatif):
    edit(ordered, "verified: True", "verified: False")
    edit(ordered, "approval: boss", "")
    edit(ordered, "result.status == 200", "result.json.verified == false")
    [result] = (await whatif(ordered.parent))["results"]
    assert (result["end_after"]["event"], len(result["effects_added"]), len(result["assumed"])) == ("Placed", 1, 2)
    assert "nothing to decide" in result["unfit"][0]["why"]


async def test_a_read_is_reused_or_else_made_only_where_the_operator_allows(tmp_path, opened, http, whatif):
    server = http(lambda request: (200, {"a": "first", "b": request.path}))
    process = await opened(make(tmp_path, settings=shop.settings(server), look=DIRECTORY))
    await process.submit("Asked", {"text": "a"})
    await process.run(until_idle=True)

    async def tried():
        [result] = (await whatif(tmp_path))["results"]
        return result["differences"][0]["after"]["data"].get("note"), len(server.seen), "".join(result["assumed"])

    edit(tmp_path / "look.md", "json.a", "json.b")
    assert await tried() == ("/a", 1, "")
    edit(tmp_path / "look.md", "/a", "/b")
    assert await tried() == (
        None,
        1,
        'look: No record of GET /b. "shop" was taken to be down. With bench_reads it would be read.',
    )
    edit(tmp_path / "vorgang.yaml", "type: http", "type: http, bench_reads: true")
    assert await tried() == ("/b", 2, "look: No record of GET /b. It was read from the system as it is today.")


async def test_sensitive_values_stay_out_of_the_result(tmp_path, opened, whatif):
    events = EVENTS.replace("note: optional text", "note: {type: text, sensitive: true}")
    process = await opened(make(tmp_path, events, reader=READER), {"reader": {"note": "geheim eins"}})
    await process.submit("Asked", {"text": "a"})
    await process.run(until_idle=True)
    sums = await whatif(tmp_path, {"reader": {"note": "geheim zwei"}}, files={"reader.md": step(READER, "Anew.")})
    assert (sums["different"], "geheim" in str(sums)) == (1, False)


async def test_the_newest_twenty_are_taken_and_the_daily_cap_stops_it(tmp_path, opened, whatif, clock):
    process = await opened(make(tmp_path, reader=READER), {"reader": {}})
    for number in range(22, 0, -1):
        await process.submit("Asked", {"text": "a"}, case=str(number))
        clock.advance(timedelta(seconds=1))
    await process.run(until_idle=True)
    seen = []
    assert "results" not in await whatif(tmp_path, on_case=lambda result: seen.append(int(result["case"])))
    assert seen == list(range(20, 0, -1))
    edit(tmp_path / "reader.md", "Do it.", "Do it well.")
    (tmp_path / "vorgang.yaml").write_text("limits: {model_calls_per_day: 3}")
    sums = await whatif(tmp_path, {"reader": {}})
    assert (sums["stopped"], len(sums["requests"])) == ("model_calls_per_day", 3)


async def test_bad_input_is_refused_before_a_model_is_asked(claimed, whatif, tmp_path):
    for options, message in (
        ({"cases": ["c", "d"]}, 'no case "d"'),
        ({"files": tmp_path / "nowhere"}, "cannot be read"),
        ({"files": {"weiche.md": "---\nlistens: Nichts\n---"}}, "weiche.md"),
        ({"files": {"vorgang.yaml": ""}}, "Only steps"),
        ({"last": 0}, "at least 1"),
    ):
        with pytest.raises(vorgang.VorgangError, match=message):
            await whatif(claimed, **options)
    with pytest.raises(vorgang.VorgangError, match="no cases yet"):
        await whatif(vorgang.init(tmp_path / "empty"))
    assert not (tmp_path / "empty/.vorgang").exists()


async def test_a_provider_gets_its_pause_and_only_a_final_silence_is_unanswered(tmp_path, opened, http, clock):
    server = http(in_turn(completion({}), (429, {}, {"Retry-After": "30"}), completion({}), (400, {})))
    process = await opened(make(tmp_path, settings=served(server), reader=READER))
    await process.submit("Asked", {"text": "a"})
    await process.run(until_idle=True)
    edit(tmp_path / "reader.md", "Do it.", "Do it well.")
    began = clock.now()
    first, second = [await vorgang.run_whatif(tmp_path, clock=clock) for _ in range(2)]
    assert (first["same"], first["unanswered_calls"], second["unanswered_calls"]) == (1, 0, 1)
    assert clock.now() - began == timedelta(seconds=30)


def test_the_command_compares_with_another_folder(tmp_path, http):
    server = http(in_turn(completion({"note": "alt"}), completion({"note": "neu"}, usage=(200, 20))))
    live = make(tmp_path / "live", settings=served(server), reader=READER)
    cli(live, "submit", "Asked", "--data", '{"text": "a"}', "--case", "S-1")
    cli(live, "run", "--until-idle")
    draft = shutil.copytree(live, tmp_path / "draft", ignore=shutil.ignore_patterns(".vorgang"))
    edit(draft / "vorgang.yaml", "model: scripted", "model: other")
    printed = cli(live, "whatif", "--files", draft).stdout
    assert all(text in printed for text in ("S-1: ends differently", 'note: "alt" → "neu"', "0.0003 → 0.0004"))
    result, sums = cli_json(live, "whatif", "S-1")
    assert (result["verdict"], Decimal(str(sums["after"]["cost"])), len(server.seen)) == ("same", Decimal("0.0003"), 2)
