"""The two devices on which pages are tried, and what every page must be."""

from axe_playwright_python.async_playwright import Axe

WIDE = {"locale": "de-DE", "viewport": {"width": 1280, "height": 800}}
PHONE = {"locale": "en-US", "viewport": {"width": 390, "height": 844}, "is_mobile": True, "has_touch": True}


async def is_sound(page):
    """No serious violation of accessibility, and nothing wider than the screen."""
    found = (await Axe().run(page)).response["violations"]
    serious = [(one["id"], one["nodes"][0]["html"]) for one in found if one["impact"] in ("serious", "critical")]
    width = await page.evaluate("document.documentElement.scrollWidth")
    assert (serious, width) == ([], page.viewport_size["width"]), page.url
