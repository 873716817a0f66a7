from support.folders import READER, make


async def test_a_clerk_signs_in_by_keyboard_and_out_again(tmp_path, opened, served, browser):
    server = await served(await opened(make(tmp_path, reader=READER)))
    page = await browser(server, "clerk")
    await page.get_by_role("button", name="Sign out").click()
    assert (await page.goto("/inbox")).status == 401
    assert await page.locator("h1").inner_text() == "Sign in"
