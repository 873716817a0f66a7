from support.folders import answer, make, step

EVENTS = "In: {from: outside}\nMid: {}\nOut: {final: true}"


async def test_a_stalled_case_shows_on_every_page_and_only_an_admin_resumes_it(tmp_path, opened, served):
    process = await opened(make(tmp_path, EVENTS, one="kind: rule\nlistens: In\nwrites: Mid"))
    await process.submit("In", case="c")
    await process.run(until_idle=True)
    (tmp_path / "two.md").write_text(step("kind: rule\nlistens: Mid\nwrites: Out"))
    server = await served(process)
    clerk, admin = await server.client("clerk"), await server.client("admin")
    for path, said in {
        "/inbox": "1 case is stalled.",
        "/cases": ">Stalled<",
        "/cases/c": "“Mid” has never reached two.",
        "/stalled": "An admin can resume it.",
        "/metrics": "vorgang_stalled_cases 1.0",
    }.items():
        assert said in (await clerk.get(path)).text
    assert [(await clerk.post(path)).status_code for path in ("/stalled/resume", "/api/cases/c/resumption")] == [
        403,
        403,
    ]
    assert (await admin.post("/stalled/resume")).status_code == 303
    assert (await admin.post("/api/cases/c/resumption")).status_code == 409
    assert "is stalled" not in (await clerk.get("/inbox")).text


async def test_an_item_is_opened_again_by_its_role(tmp_path, opened, served):
    process = await opened(make(tmp_path, EVENTS, task="kind: person\nlistens: In\nwrites: Out\nrole: lead"))
    await process.submit("In", case="c")
    await process.run(until_idle=True)
    [item] = await process.inbox()
    await answer(process, "dismiss")
    server = await served(process)
    clerk, lead = await server.client("clerk"), await server.client("lead")
    assert ["Open it again" in (await one.get(f"/inbox/{item.id}")).text for one in (clerk, lead)] == [False, True]
    assert (await clerk.post(f"/api/inbox/{item.id}/reopening")).status_code == 403
    assert [(await lead.post(f"/inbox/{item.id}/reopen")).status_code for _ in range(2)] == [303, 409]
    assert await process.inbox() == [item]
