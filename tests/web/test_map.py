from itertools import combinations, pairwise

from hypothesis import given
from hypothesis import strategies as st

import vorgang
from support.folders import READER, edit, make
from support.plans import tangle
from vorgang.process import loading
from vorgang.process.folder import Folder
from vorgang.web.map.layout import lay_out

_SIZES = st.lists(st.tuples(st.integers(60, 220), st.integers(30, 120)), min_size=1, max_size=12)
# For each text: whether it leaves its box, or covers another.
_MISFITS = """() => [...document.querySelectorAll("svg g")].flatMap(g => {
  const box = g.querySelector(".box").getBoundingClientRect(), texts = [...g.querySelectorAll("text")];
  const places = texts.map(text => text.getBoundingClientRect());
  const covers = (a, b) => a !== b && a.left < b.right && b.left < a.right && a.top + 3 < b.bottom && b.top + 3 < a.bottom;
  const outside = a => a.left < box.left || a.right > box.right || a.top < box.top || a.bottom > box.bottom;
  return texts.filter((_, n) => outside(places[n]) || places.some(b => covers(places[n], b))).map(text => text.textContent);
})"""


@given(_SIZES, st.sets(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=20))
def test_no_box_covers_another_and_no_line_runs_through_one(sizes, pairs):
    sizes = {str(number): size for number, size in enumerate(sizes)}
    edges = sorted((str(a), str(b)) for a, b in pairs if a != b and max(a, b) < len(sizes))
    layout = lay_out(sizes, edges)
    boxes = {node: (x, y, x + sizes[node][0], y + sizes[node][1]) for node, (x, y) in layout.corners.items()}

    def meet(a, b):
        return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] - 1e-6 and b[1] < a[3] - 1e-6

    assert not any(meet(a, b) for a, b in combinations(boxes.values(), 2))
    assert all(box[0] >= 0 and box[2] <= layout.width and box[3] <= layout.height for box in boxes.values())
    assert [(line.start, line.end) for line in layout.lines] == edges
    for line in layout.lines:
        upper, lower = (boxes[node] for node in (line.start, line.end)[:: -1 if line.back else 1])
        (x, y), (to_x, to_y) = line.points[0], line.points[-1]
        assert upper[0] < x < upper[2] and lower[0] < to_x < lower[2] and (y, to_y) == (upper[3], lower[1])
        for (x, y), (to_x, to_y) in pairwise(line.points):
            assert not any(meet((min(x, to_x), y, max(x, to_x), to_y), box) for box in boxes.values())


def test_only_the_edge_that_closes_a_loop_leads_back():
    edges = [("c", "a"), ("a", "b"), ("b", "c"), ("start", "a"), ("start", "c")]
    layout = lay_out(dict.fromkeys(["c", "b", "a", "start"], (80, 40)), edges)
    assert [(line.start, line.end) for line in layout.lines if line.back] == [("c", "a")]


async def test_gates_and_approvals_are_marked_and_a_name_stays_text(tmp_path, opened, served):
    folder = vorgang.init(tmp_path / "travel", template="travel")
    edit(folder / "versand.md", "name: Versand", "name: <b>A/b?")
    client = await (await served(await opened(folder, {}))).client("viewer")
    drawing, _, steps = (await client.get("/map?lang=de")).text.partition("</svg>")
    assert drawing.count('class="step effect guarded"') == 2 and "<b>" not in drawing + steps
    assert "Genehmigung: teamleitung" in steps and "Nur nach: Entwurf freigegeben oder Antwort erteilt" in steps
    assert 'href="/map/step?name=%3Cb%3EA%2Fb%3F"' in drawing
    assert "Verschickt nur, was der Prüfer" in (await client.get("/map/step?name=%3Cb%3EA%2Fb%3F")).text


async def test_every_label_fits_and_the_counts_refresh_by_themselves(tmp_path, opened, served, browser):
    examples = [vorgang.init(tmp_path / name, template=name) for name in ("claims", "claims-five", "tickets", "travel")]
    process = await opened(own := make(tmp_path / "own", reader=READER), {})
    page = await browser(server := await served(process), "viewer")
    await page.clock.install()
    for folder in (*examples, tangle(tmp_path / "large"), own):
        files = loading.load(Folder(folder).files())
        await server.site.context.store.activate(files.id, files.files)
        await page.goto("/map")
        assert await page.locator("svg .step").count() == len(files.steps)
        assert await page.evaluate(_MISFITS) == []
        assert await page.locator(".scroll").evaluate("frame => frame.scrollWidth <= frame.clientWidth")
    await process.submit("Asked", {"text": "One."}, case="c")
    await page.clock.run_for(3000)
    await page.locator("svg .work", has_text="1 active").click()
    await page.locator("#found").get_by_role("link", name="c").wait_for()
