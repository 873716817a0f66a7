import asyncio
import html
import os
import re
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pytest

from support.folders import CLAIM, CLAIMS_SCRIPT, EVENTS, READER, edit, eventually, make, outbox, step, types, working
from vorgang.editor import check_child, draft, edits, publish
from vorgang.ports import StoreError
from vorgang.process import journal
from vorgang.process.folder import Folder

PAGE = {"Accept": "text/html"}
SECRET = "hunter2-hunter2"
SETTINGS = "connections: {erp: {type: http, base_url: 'http://127.0.0.1:1', headers: {X-Key: '${KEY}'}}}\n"
MAIL = "kind: effect\nlistens: Read\ncall: {to: a@example.org, subject: s, text: t}\nrepeat: never\napproval: lead"
BENCH = "".join(f"- {{name: Case {n}, given: [Asked: {{text: Hi}}], expect: [Read: {{note: right}}]}}\n" for n in "123")
REWORDED = step(READER, "Do it well.")


@dataclass
class Desk:
    client: object
    server: object
    name: str

    async def save(self, name, text, status=303, **form):
        answer = await self.client.post(f"/editor/files/{quote(name, safe='')}", data={"text": text, **form})
        assert answer.status_code == status, answer.text
        return html.unescape(answer.text)

    async def check(self, name, text):
        return await self.save(name, text, 200, action="check")

    async def read(self, path):
        answer = await self.client.get(f"/editor{path}")
        assert answer.status_code == 200, answer.text
        return html.unescape(answer.text)

    async def post(self, path, status=303, **form):
        answer = await self.client.post(f"/editor{path}", data=form)
        assert answer.status_code == status, answer.text
        return answer.json()["detail"] if status != 303 else ""

    async def draft(self, name=None):
        return await self.server.site.reader.read(draft.draft, name or self.name)

    async def publish(self, status=303, of="", note="Why"):
        reviewed = edits.mark_of(await self.draft(of))
        return await self.post(f"/publish?draft={of}", status, note=note, reviewed=reviewed)

    async def tried(self, kind):
        await self.post("/trial", kind=kind)
        return await self.result()

    async def result(self):
        async def ended():
            return "data-again" not in (page := await self.read("/trial?part=1")) and page

        return await eventually(ended)


@pytest.fixture
def folder(tmp_path):
    folder = make(tmp_path / "process", settings=SETTINGS, reader=READER, mail=MAIL)
    (folder / ".env").write_text(f"KEY={SECRET}\n")
    (folder / "cases").mkdir()
    (folder / "cases/all.yaml").write_text(BENCH)
    return folder


@pytest.fixture
def at(folder, opened, served):
    servers = []

    async def seat(role="editor", name=None, script=None):
        if not servers:
            servers.append(await served(await opened(folder, script or {"reader": {"note": "right"}})))
        return Desk(await servers[0].client(role, name=name), servers[0], name or role)

    return seat


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


async def test_a_draft_is_its_authors_outlasts_a_restart_and_goes_live_only_when_published(at, folder, opened, served):
    (folder / "reader.md").write_bytes(step(READER, "Prüfe.").replace("\n", "\r\n").encode("cp1252"))
    (folder / "reader.md").chmod(0o640)
    desk, other, before = await at(), await at(name="other"), contents(folder)
    await desk.save("reader.md", step(READER, "Prüfe genau.").replace("\n", "\r\n"))
    await desk.post("/steps", name="Zweite Prüfung", listens="Asked", writes="Gut, Read?")
    assert contents(folder) == before and "genau" not in await other.read("/files/reader.md")
    assert (await other.client.get("/editor/draft?draft=editor")).status_code == 403

    again = await served(process := await opened(folder, {"reader": {}, "Zweite Prüfung": "{}"}))
    desk.client.base_url = again.url
    assert "genau" in await desk.read("/draft")
    assert "note" in await desk.publish(422, note=" ")
    await desk.publish(note="Genauer")
    assert (folder / "reader.md").read_bytes() == step(READER, "Prüfe genau.").replace("\n", "\r\n").encode("cp1252")
    assert (folder / "reader.md").stat().st_mode & 0o777 == 0o640
    assert contents(folder).keys() - before.keys() == {"zweite-pruefung.md"} and await desk.draft() == []
    assert await again.site.reader.definition(await again.site.reader.active()) == Folder(folder).files()
    await process.submit("Asked", {"text": "Hi"})
    await process.run(until_idle=True)
    assert "Prüfe genau." in str(process.model.requests)
    assert re.search(r"Version 2.*· editor.*Genauer.*Version 1", await desk.read("/history"), re.S)


async def test_a_folder_with_an_error_is_neither_tried_nor_published(at, folder):
    desk, before = await at("admin"), contents(folder)
    said = await desk.check("reader.md", step("listens: Askd\nwrites: Read"))
    assert 'href="/editor/files/reader.md#L2"' in said and 'Did you mean "Asked"?' in said
    assert "reader.md:2" in await desk.publish(422) and "reader.md:2" in await desk.post("/trial", 422, kind="bench")
    assert "no-break space" in await desk.check("reader.md", step(f"{READER}\nwith:\n\xa0 note: x"))
    assert contents(folder) == before


async def test_what_takes_an_admin_is_refused_on_every_way_and_an_admin_publishes_it(at, folder):
    desk, admin = await at(), await at("admin")
    await desk.save("mail.md", ungated := step(MAIL.replace("\napproval: lead", "")))
    for said in (await desk.publish(403), *[await desk.post("/trial", 403, kind=k) for k in ("bench", "whatif")]):
        assert said.startswith("mail.md") and '"approval"' in said and "An admin can" in said
    assert "/editor/draft?draft=editor" in await admin.read("")
    seen = re.search(r'name="reviewed" value="(\w+)"', await admin.read("/draft?draft=editor"))[1]
    await desk.save("mail.md", ungated.replace("a@example", "me@example"))
    assert "has changed since" in await admin.post("/publish?draft=editor", 409, note="Fine", reviewed=seen)
    await desk.save("mail.md", ungated)
    await admin.post("/publish?draft=editor", note="Fine", reviewed=seen)
    assert (folder / "mail.md").read_text() == ungated and "admin, from a draft by editor" in await desk.read(
        "/history"
    )

    edit(folder / "mail.md", "repeat: never", "repeat: never\napproval: boss")
    await (await desk.server.site.process._context()).definitions.activate()
    assert "approval: boss" in await desk.read("/history/3") and "Edited in the folder" in await desk.read("/history")
    await desk.post("/history/2")
    assert '"approval"' in await desk.publish(403)
    assert "You have a draft" in await desk.post("/history/1", 409)
    await admin.post("/history/1")
    await admin.publish()
    assert (folder / "mail.md").read_text() == step(MAIL)


async def test_mending_a_broken_folder_does_not_put_an_admins_change_in_force(at, folder):
    desk = await at()
    (folder / "reader.md").write_text("broken")
    edit(folder / "mail.md", "approval: lead", "")
    await desk.save("reader.md", REWORDED)
    assert '"approval"' in await desk.publish(403)


async def test_only_steps_and_events_can_be_read_or_written_even_by_an_admin(at, folder, tmp_path):
    (tmp_path / "far.md").write_text(step("listens: Read\nwrites: Read\nwhen: false"))
    (folder / "linked.md").symlink_to(tmp_path / "far.md")
    (folder / "dir.md").mkdir()
    desk = await at("admin")
    (folder / "key.md").symlink_to(folder / ".env")
    (folder / "dangling.md").symlink_to(tmp_path / "new.md")
    names = """vorgang.yaml Vorgang.YAML .env code.py cases/all.yaml ../far.md /tmp/x.md a/b.md a\\b.md .hidden.md README.md
        readme.MD Reader.md READER.MD Events.yaml events.yml x.md.txt ~$x.md #x.md con.md a:b.md ｒeader.md .publishing
        .vorgang/store.db linked.md key.md dangling.md dir.md"""
    for name in [*names.split(), "x.md ", "x.md\0", "x\u202e.md", "x" * 300 + ".md"]:
        assert "An admin can do this on the server" in await desk.save(name, step(READER), 422), name
        shown = await desk.client.get(f"/editor/files/{quote(name, safe='')}")
        assert SECRET not in shown.text and shown.status_code == (200 if name in ("linked.md", "key.md") else 404), name
    await desk.save("events.yaml", "", 422, action="remove")
    await desk.save("new.md", "x" * 200_001, 413)
    assert await desk.draft() == []
    await desk.save("new.md", step(READER))
    assert 'The draft has "new.md"' in (await desk.save("New.md", step(READER), 422)).replace("\\", "")


async def test_no_secret_comes_out_through_the_check(at, folder):
    desk = await at()
    said = await desk.check("reader.md", step(READER + "\nmodel: ${KEY}\nwith: {note: '{{ _settings.secrets }}'}"))
    assert 'no model "${KEY}"' in said and '"_settings" means nothing' in said and SECRET not in said
    await desk.save("reader.md", REWORDED)
    (folder / "vorgang.yaml").write_text(f"timezone: {SECRET}")
    for said in (await desk.read("/check"), await desk.publish(422), await desk.post("/trial", 422, kind="whatif")):
        assert "The settings have an error" in said and SECRET not in said


async def test_files_that_take_for_ever_to_read_are_an_error_and_the_check_goes_on(at, monkeypatch):
    desk = await at()
    levels = "".join(f", &a{n + 1} [{', '.join([f'*a{n}'] * 10)}]" for n in range(5))
    slow = step(READER + "\nwith: {note: [&a0 '{{ event.text }}'" + levels + "]}")  # 100,000 templates
    with monkeypatch.context() as patch:
        patch.setattr(check_child, "SECONDS", 0.2)
        assert "too much time or memory" in await desk.check("reader.md", slow)
    assert "too much" not in await desk.check("reader.md", step(READER, "Quick."))


async def test_the_check_warns_of_cases_that_the_draft_would_strand(folder, at):
    make(
        folder, f"{EVENTS}Late:\nDone: {{final: true}}", wait="kind: timer\nlistens: Asked\nwait: 7 days\nwrites: Late"
    )
    (folder / "end.md").write_text(step("kind: rule\nlistens: Late\nwrites: Done"))
    desk = await at()
    await desk.server.site.process.submit("Asked", {"text": "Hi"}, case="C-1")
    await desk.server.site.process.run(until_idle=True)
    await desk.save("end.md", "", action="remove")

    async def checked():
        return "data-again" not in (said := await desk.read("/check")) and said

    assert 'That strands 1 open case: "C-1"' in await eventually(checked)


@pytest.mark.parametrize("by", ["disk", "editor"])
async def test_a_change_by_somebody_else_is_shown_and_not_overwritten(at, folder, by):
    desk, other, theirs = await at(), await at(name="other"), step(READER, "Their words.")
    if by == "disk":  # even before the first key is pressed
        (folder / "reader.md").write_text(theirs)
        await desk.save("reader.md", REWORDED, base="=" + step(READER))
    else:
        await desk.save("reader.md", REWORDED)
        await other.save("reader.md", theirs)
        await other.publish()
    assert "Nothing was overwritten" in await desk.publish(409) and (folder / "reader.md").read_text() == theirs
    page = await desk.read("/files/reader.md")
    assert "Their words." in page and "Do it well." in page
    await desk.save("reader.md", "", action="keep", seen=edits.mark("what they had before"))
    await desk.publish(409)
    await desk.save("reader.md", "", action="keep", seen=edits.mark(theirs))
    await desk.publish()
    assert (folder / "reader.md").read_text() == REWORDED


async def test_a_second_window_does_not_overwrite_the_first(at):
    desk, form = await at(), {"base": "=" + step(READER), "seen": edits.mark(step(READER))}
    await desk.save("reader.md", REWORDED, **form)
    late = await desk.client.post("/editor/files/reader.md", data={"text": "Second", **form}, headers=PAGE)
    assert late.status_code == 409 and "Second</textarea>" in late.text and "Do it well." in late.text
    assert [one.text for one in await desk.draft()] == [REWORDED]
    await desk.post("/discard", 409, reviewed="")
    await desk.post("/discard", reviewed=edits.mark_of(await desk.draft()))
    assert await desk.draft() == []


async def test_whatever_stops_a_publication_leaves_the_files_and_the_draft_as_they_were(at, folder, monkeypatch):
    desk, before, put = await at(), contents(folder), journal._put
    await desk.save("events.yaml", f"{EVENTS}More:\n")
    await desk.save("reader.md", REWORDED)

    def full(path, *rest):
        if path.name == "reader.md":
            raise OSError(28, "No space left on device")
        return put(path, *rest)

    def edited_meanwhile(path, *rest):
        if path.name == "events.yaml":
            (folder / "reader.md").write_bytes(before.setdefault("late", b"Late"))
        return put(path, *rest)

    def down(*_):
        raise StoreError("down")

    with journal.locked(folder):
        assert "publishing just now" in await desk.publish(409)
    for target, name, fault, status, words in [
        (os, "access", lambda *_: False, 409, "may not write"),
        (os, "access", lambda path, _: Path(path).name != "reader.md", 409, "read-only"),
        (journal, "_put", full, 503, "No space"),
        (publish, "record_publication", down, 503, "store"),
        (journal, "_put", edited_meanwhile, 409, "at the same moment"),
    ]:
        with monkeypatch.context() as patch:
            patch.setattr(target, name, fault)
            assert words in await desk.publish(status)
            assert ("may not write" in await desk.read("")) == (words == "may not write")
        before["reader.md"] = before.pop("late", before["reader.md"])
        assert contents(folder) == before and len(await desk.draft()) == 2
    assert len(await desk.server.site.reader.read(publish.versions, 9, 9)) == 1


async def test_whatif_tries_the_draft_on_the_sites_model_and_changes_nothing(at, folder):
    desk = await at(script={"reader": [{"note": "old"}, {"note": "<b>new</b>"}]})
    process = desk.server.site.process
    assert "no cases yet" in await desk.tried("whatif")
    await process.submit("Asked", {"text": "Hi"}, case="<i>")
    await process.run(until_idle=True)
    log = await process.log()
    await desk.save("reader.md", REWORDED)
    page = await desk.tried("whatif")
    assert "ends differently" in page and "<b>new</b>" in page and "Model calls for this trial: 1." in page
    assert not re.search("<b>new|<i>", (await desk.client.get("/editor/trial")).text)
    assert "Do it well." in str(process.model.requests[-1]) and await process.log() == log and outbox(folder) == []
    assert "No trial yet" in await (await at(name="other")).read("/trial")
    await process.erase("<i>", by="admin", rewrite=False)
    assert "<b>new</b>" not in await desk.read("/trial")


async def test_the_bench_shows_a_models_own_words_only_to_those_who_may_trace(at):
    desk, admin = await at(script={"reader": ['{"note": "wrong"}', '{"note":    "right"}']}), await at("admin")
    page = await desk.tried("bench")
    assert 'Read.note: "wrong", expected "right"' in page and page.count(">right<") == 2 and '{"note":  ' not in page
    assert '{"note":    "right"}' in await admin.tried("bench")


async def test_one_trial_runs_at_a_time_until_its_starter_stops_it(at):
    async def never(request):
        await asyncio.Event().wait()

    desk, other = await at(script={"reader": [{"note": "right"}, never]}), await at(name="other")
    await desk.post("/trial", kind="bench")
    await eventually(lambda: len(desk.server.site.process.model.requests) == 2)
    assert "1 of 3 cases" in await desk.read("/trial")
    assert "one at a time" in await other.post("/trial", 409, kind="bench")
    await other.post("/trial/stop", 403)
    await desk.post("/trial/stop")
    assert "Stopped after 1 of 3" in await desk.result()


@pytest.mark.parametrize("limit", ["model_calls_per_day: 5", "cost_per_day: 0.002"])
async def test_trials_together_stay_under_the_days_caps(at, folder, limit):
    priced = "models: {default: {provider: local, price: {input: 0, output: 100}}}"
    (folder / "vorgang.yaml").write_text(f"{priced}\nlimits: {{{limit}, output_tokens: 4}}")
    desk = await at()
    process = desk.server.site.process
    await process.submit("Asked", {"text": "Hi"})
    await process.run(until_idle=True)
    assert "Stopped" not in await desk.tried("bench")
    assert f"reached ({limit.partition(':')[0]})" in await desk.tried("bench") and len(process.model.requests) == 5


async def test_markup_in_a_draft_a_note_or_a_name_stays_text(at):
    desk, admin = await at(name=(tag := "</textarea><img src=x>")), await at("admin")
    await desk.post("/steps", name=tag, listens="Asked", writes=tag)
    await desk.save("reader.md", step(READER, tag))
    pages = [(desk, ""), (desk, "/draft"), (desk, "/files/reader.md"), (desk, "/check"), (admin, "")]
    shown = [await who.client.get(f"/editor{path}") for who, path in pages]
    await desk.publish(note=tag)
    shown += [await desk.client.get(f"/editor/history{path}?lang=de") for path in ("", "/2")]
    assert all("&lt;img src=x&gt;" in page.text and "<img src=x" not in page.text for page in shown)


async def test_an_editor_adds_the_fraud_check_in_a_browser_and_the_next_case_passes_it(claims, opened, served, browser):
    guide = re.findall(r"```\w+\n(.*?)```", (Path(__file__).parents[2] / "docs/add-a-step.md").read_text(), re.S)
    server = await served(process := await opened(claims, CLAIMS_SCRIPT))
    async with working(process):
        await process.submit("Meldung eingegangen", CLAIM, case="S-1")
        tab = await browser(server, "editor")
        await tab.goto("/editor")
        await tab.locator("details:has(#name) > summary").click()
        await tab.get_by_label("Name", exact=True).fill("Betrugsprüfung")
        await tab.get_by_label("Läuft nach").select_option("Fall geprüft")
        await tab.get_by_label("Mögliche Ergebnisse").fill("Prüfung unauffällig, Verdacht gemeldet")
        await tab.keyboard.press("Enter")
        await tab.get_by_role("link", name="Als Text").click()
        await tab.get_by_label("betrugspruefung.md").fill(guide[1])
        await tab.locator("#check .bad", has_text="grund").wait_for()

        await tab.locator("#files").get_by_text("Ereignisse").click()
        await tab.wait_for_url("**/events*")
        await tab.get_by_role("link", name="Als Text").click()
        await tab.get_by_label("events.yaml").press("Control+End")
        await tab.keyboard.insert_text("  fields:\n    grund: text\n")
        await tab.locator("#files").get_by_text("Weiche").click()  # before the pause in typing is over
        await tab.wait_for_url("**/weiche.md")
        await tab.get_by_role("link", name="Als Text").click()
        text = tab.get_by_label("weiche.md")
        await text.fill((await text.input_value()).replace("listens: Fall geprüft", "listens: Prüfung unauffälig"))
        await tab.locator("#check .bad", has_text="Meinten Sie „Prüfung unauffällig“?").get_by_text("Zeile 4").click()
        await tab.keyboard.press("Backspace")
        await tab.keyboard.press("Backspace")
        await tab.keyboard.type("lig")
        await tab.locator("#verdict .badge:not(.bad)").wait_for()

        await tab.get_by_role("button", name="Entwurf ansehen").click()
        await tab.locator(".diff .gone", has_text="listens: Fall geprüft").wait_for()
        assert await tab.locator(".diff .new mark").all_inner_texts() == ["Prüfung unauffällig"]
        await eventually(lambda: outbox(claims))
        await tab.get_by_role("button", name="An den letzten Vorgängen").click()
        await tab.locator("#results details", has_text="Prüfung unauffällig").wait_for()
        assert not (claims / "betrugspruefung.md").exists()

        await tab.get_by_role("link", name="Ansehen und veröffentlichen").click()
        await tab.get_by_label("Was ändert sich").fill("Jede Meldung wird auf Betrug geprüft.")
        await tab.get_by_role("button", name="Veröffentlichen").click()
        await tab.get_by_text("Veröffentlicht.").wait_for()
        await process.submit("Meldung eingegangen", CLAIM, case="S-2")
        await eventually(lambda: len(outbox(claims)) == 2)
    assert (await types(process, "S-2"))[1:4] == ["Fall geprüft", "Prüfung unauffällig", "Bild fehlt"]
    assert "Prüfung unauffällig" not in await types(process, "S-1")
    assert (claims / "betrugspruefung.md").read_text() == guide[1]
