"""What counts in the contradiction rate beside read-backs."""

from support.desk import Desk, desk, report
from support.folders import READER, make
from vorgang.reports.totals import effect_figures


async def test_an_agents_claim_that_fails_accept_counts(tmp_path, opened):
    folder = make(tmp_path, reader=f"{READER}\naccept: answer.note == 'ok'")
    process = await opened(folder, {"reader": [{"note": "no"}, {"note": "ok"}]})
    for _ in range(3):
        await process.submit("Asked", {"text": "a"})
    await process.run(until_idle=True)
    figures = await process.report()
    assert (figures["agent_claims"], figures["contradiction_rate"], figures["effects_claimed"]) == (4, 0.25, 0)


async def test_a_bounce_is_set_against_all_mails_sent(tmp_path, opened):
    office = Desk(tmp_path, await opened(desk(tmp_path)))
    mails = [(await office.claim())[1] for _ in range(4)]
    await office.gets(report(mails[0]))
    figures = await office.process.report()
    assert (figures["contradiction_rate"], figures["effects_unverified"]) == (0.25, 3)


def test_so_is_one_that_an_earlier_release_has_stored():
    rows = [("send", "contradicted", 1), ("send", "unverified", 202), ("other", "unverified", 50)]
    figures = effect_figures([dict(zip(("step", "verdict", "count"), row, strict=True)) for row in rows])
    assert figures["contradiction_rate"] == round(1 / 203, 4)
