from support.folders import READER, make
from vorgang.admin import backup


async def test_a_clerk_signs_in_by_keyboard_and_out_again(tmp_path, opened, served, browser):
    server = await served(await opened(make(tmp_path, reader=READER)))
    page = await browser(server, "clerk")
    await page.get_by_role("button", name="Sign out").click()
    assert (await page.goto("/inbox")).status == 401
    assert await page.locator("h1").inner_text() == "Sign in"


async def test_whoever_cannot_send_just_now_is_told_how_to_keep_their_entries(tmp_path, opened, served):
    server = await served(await opened(make(tmp_path, reader=READER)))
    stranger, editor = await server.client(), await server.client("editor")
    ours, again = {"Accept": "text/html", "Sec-Fetch-Site": "same-origin"}, "sends your entries again"
    ended = await stranger.post("/editor/files/reader.md", data={"text": "a"}, headers=ours)
    assert ended.status_code == 401 and again in ended.text and 'href="/sign-in" target="_blank"' in ended.text
    for path, site in (("/sign-out", "same-origin"), ("/sign-in", "same-origin"), ("/inbox/a", "cross-site")):
        asked = (await stranger.post(path, headers=ours | {"Sec-Fetch-Site": site})).text
        assert again not in asked and 'id="token"' in asked
    await server.site.context.store.write(backup.record_seal, "move")
    sealed = await editor.post("/editor/files/reader.md", data={"text": "a"}, headers=ours)
    assert sealed.status_code == 503 and again in sealed.text


async def test_a_stranger_does_not_learn_the_folders_name(tmp_path, opened, served):
    server = await served(await opened(make(tmp_path, reader=READER)))
    stranger, name = await server.client(), server.site.folder.name
    for path in ("/sign-in", "/inbox", "/forms/none"):
        assert name not in (await stranger.get(path, headers={"Accept": "text/html"})).text
    assert name in (await (await server.client("viewer")).get("/inbox")).text
