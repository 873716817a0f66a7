import shutil
from contextlib import AsyncExitStack
from dataclasses import dataclass

import httpx2
import pytest
from playwright.async_api import async_playwright

from support.servers import need
from vorgang.admin import users
from vorgang.web.app import serving
from vorgang.web.site import Site, site_for


@dataclass
class Served:
    site: Site
    url: str
    stack: AsyncExitStack

    async def token(self, *roles, name=None):
        return (await users.add(self.site.context.store, name or "+".join(roles), roles, roles))[1]

    async def client(self, *roles, name=None):
        """With no role, a stranger."""
        headers = {"Authorization": f"Bearer {await self.token(*roles, name=name)}"} if roles else {}
        return await self.stack.enter_async_context(
            httpx2.AsyncClient(base_url=self.url, headers=headers, trust_env=False, timeout=60)
        )


@pytest.fixture
async def served(opened):
    """Serves a process that `opened` has given, on loopback. No worker runs."""
    async with AsyncExitStack() as stack:

        async def serve(process):
            site = await stack.enter_async_context(site_for(process))
            return Served(site, await stack.enter_async_context(serving(site, "127.0.0.1", 0)), stack)

        yield serve


@pytest.fixture
async def browser(served):
    """Opens a tab in real Chromium, signed in with these roles. A script error or a breach of the CSP fails the test."""
    need(program := shutil.which("chromium"), "Chromium")
    faults = []
    async with async_playwright() as playwright:
        chromium = await playwright.chromium.launch(executable_path=program)

        async def tab(server, *roles, name=None, **options):
            page = await (await chromium.new_context(base_url=server.url, **options)).new_page()
            page.set_default_timeout(60_000)
            page.on("pageerror", faults.append)
            page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
            page.on("request", lambda asked: asked.url.startswith((server.url, "blob:")) or faults.append(asked.url))
            if roles:
                await page.goto("/sign-in")
                await page.fill("#token", await server.token(*roles, name=name))
                await page.keyboard.press("Enter")
                await page.wait_for_url(lambda url: "/sign-in" not in url)
            return page

        yield tab
        await chromium.close()
    assert faults == []
