from datetime import timedelta

import vorgang
from support import shop
from support.folders import cli, edit, make
from vorgang.engine import worker
from vorgang.testing import ScriptedModel


async def test_old_trajectories_lose_their_content_and_no_figure_changes(office, clock, tmp_path, monkeypatch):
    monkeypatch.setattr(worker, "BATCH", 2)
    process = await office(settings="keep_trajectories: 3 days")
    for case in ("old", "older", "new"):
        clock.advance(timedelta(days=2 * (case == "new")))
        await process.submit("Asked", {"text": "x"}, case=case)
        await process.run(until_idle=True)
    report = await process.report()
    clock.advance(timedelta(days=2))
    await process.run(until_idle=True)
    kept = {case: "Zwetschgenkuchen" in str(await process.trace(case)) for case in ("old", "older", "new")}
    assert kept == {"old": False, "older": False, "new": True}
    assert [e["what"] for run in await process.trace("old") for e in run["trail"] if e.get("expired")] == [
        "model",
        "write",
    ]
    assert await process.report() == report
    sums = await vorgang.run_whatif(tmp_path, models={"default": ScriptedModel({})}, clock=clock)
    assert (sums["same"], sums["spent"]["model_calls"], sums["settings_unknown"]) == (3, 0, 0)


async def test_an_expired_answer_of_a_lookup_is_not_made_up(tmp_path, opened, http, clock):
    server = http(lambda request: (200, {"id": "A-1"}))
    lookup = "kind: lookup\nlistens: Ordered\ncall: {via: shop, path: /a}\nwrites: Placed\nwith: {id: '{{ result.json.id }}'}"
    process = await opened(
        make(tmp_path, shop.EVENTS, shop.settings(server, more="keep_trajectories: 1h"), look=lookup)
    )
    await process.submit("Ordered", {"name": "a"}, case="a")
    await process.run(until_idle=True)
    clock.advance(timedelta(days=1))
    await process.run(until_idle=True)
    assert (await vorgang.run_whatif(tmp_path, clock=clock))["same"] == 1
    edit(tmp_path / "look.md", "id }}", "id }}!")
    sums = await vorgang.run_whatif(tmp_path, clock=clock)
    assert "was taken to be down" in sums["results"][0]["assumed"][0]
    saved = cli(tmp_path, "bench", "--save", "a")
    assert "has expired" in saved.stdout + saved.stderr
