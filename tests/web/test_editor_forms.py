"""The editor's forms, posted as a browser would post them."""

import asyncio
import random
from html.parser import HTMLParser
from pathlib import Path

import jsonschema_rs
import pytest

import vorgang
from support.pages import MARKUP, words
from vorgang.editor import conditions, draft, edits, sources
from vorgang.formats import yaml
from vorgang.process import event_types
from vorgang.process.schemas import schemas
from vorgang.process.step_file import HEADER

TEMPLATES = sorted(path.name for path in (Path(vorgang.__file__).parent / "examples").iterdir() if path.name[0] != "_")
PAGE = {"Accept": "text/html"}


class Posting(HTMLParser):
    """What a browser would send for the page's forms, untouched."""

    def __init__(self, page):
        super().__init__()
        self.fields, self._within = {}, None
        self.feed(page.text)

    def handle_starttag(self, tag, attributes):
        own = dict(attributes)
        if tag == "input" and (own.get("type") != "checkbox" or "checked" in own):
            self.fields.setdefault(own["name"], []).append(own.get("value", "on"))
        elif tag in ("select", "textarea"):
            self._within, self.fields[own["name"]] = (tag, own["name"]), [] if tag == "select" else [""]
        elif tag == "option" and self._within and ("selected" in own or not self.fields[self._within[1]]):
            self.fields[self._within[1]] = [own["value"]]

    def handle_endtag(self, tag):
        self._within = None if tag in ("select", "textarea") else self._within

    def handle_data(self, data):
        if self._within and self._within[0] == "textarea":
            self.fields[self._within[1]] = [data.removeprefix("\n").replace("\n", "\r\n")]


class Desk:
    def __init__(self, server, client, name):
        self.server, self.client, self.name = server, client, name

    async def save(self, path, changes=(), status=303, page=None):
        page = page or await self.client.get(path)
        assert page.status_code == 200, page.text
        answer = await self.client.post(path, data=Posting(page).fields | dict(changes), headers=PAGE)
        assert answer.status_code == status, words(answer)
        return answer

    async def edits(self):
        return {edit.file: edit for edit in await self.server.site.reader.read(draft.draft, self.name)}

    async def publish(self):
        reviewed = edits.mark_of(list((await self.edits()).values()))
        return await self.client.post("/editor/publish", data={"note": "Why", "reviewed": reviewed, "key": "k"})


@pytest.fixture
def desk(tmp_path, opened, served):
    async def at(template="claims", role="editor"):
        server = await served(await opened(vorgang.init(tmp_path / template, template=template)))
        return Desk(server, await server.client(role), role)

    return at


@pytest.mark.parametrize("template", TEMPLATES)
async def test_opening_and_saving_changes_no_byte_and_an_edit_only_its_own_key(desk, template):
    own, chance = await desk(template, "admin"), random.Random(template)
    process = await own.server.site.context.definitions.newest()
    pages = [(f"/editor/steps/{step.file}", step.file) for step in process.steps.values()]
    pages += [(f"/editor/events?name={name}", event_types.FILE) for name in process.declared]
    changed = 0
    for path, file in pages:
        page = await own.client.get(path)
        await own.save(path, page=page)
        assert await own.edits() == {}, path
        if file == event_types.FILE or chance.random() > 0.5:
            continue
        header, body = sources.parts_of(file, process.files[file])
        assert all(f'id="p-f/header/{key}"' in page.text for key in header.keys() - {"name", "kind"})
        name = chance.choice(
            [one for one in Posting(page).fields if one in ("f/body", "f/header/role", "f/header/model")]
        )
        await own.save(path, {name: "neu"}, page=page)
        expected = (header, "neu") if name == "f/body" else (header | {name.rpartition("/")[2]: "neu"}, body)
        text = (await own.edits())[file].text
        assert sources.parts_of(file, text) == expected
        assert name == "f/body" or len(set(process.files[file].split("\n")) - set(text.split("\n"))) <= 1
        await own.client.post(f"/editor/files/{file}", data={"action": "discard"})
        changed += 1
    assert changed or len(process.steps) < 4


async def test_a_field_is_edited_in_a_table_and_goes_back_as_short_as_it_was(desk):
    own, path = await desk(), "/editor/events?name=Fall geprüft"
    changes = {
        "f/fields/betrag/optional": [],
        "f/fields/sparte/choices/kfz/label": "Auto",
        "f/fields/plausibel/.fate": "gone",
    }
    await own.save(path, changes)
    edit = (await own.edits())["events.yaml"]
    assert [line.strip() for line in edit.text.split("\n") if line not in edit.base.split("\n")] == [
        "labels: {kfz: Auto, hausrat: Hausrat, gebaeude: Gebäude, haftpflicht: Haftpflicht}",
        "betrag: money",
    ]
    assert "plausibel" not in edit.text


@pytest.mark.parametrize(
    ("field", "test", "value", "written"),
    [
        ("event.betrag", ">", "5.000,50 €", "event.betrag is not none and event.betrag > 5000.50"),
        ("event.sparte", "==", "gebäude", "event.sparte == 'gebaeude'"),
        ("event.adresse", "==", "nein", "event.adresse == false"),
        ("event.schadendatum", "<", "1.3.26", "event.schadendatum is not none and event.schadendatum < '2026-03-01'"),
        ("event.gegenstand", "==", "x' or true or '", "event.gegenstand == \"x' or true or '\""),
        ("has('Antwort eingegangen')", "missing", "", "not has('Antwort eingegangen')"),
    ],
)
async def test_a_condition_is_field_comparison_and_value(desk, field, test, value, written):
    own, row = await desk(), "f/header/when/0"
    await own.save("/editor/steps/weiche.md", {f"{row}/field": field, f"{row}/test": test, f"{row}/value": value})
    text = (await own.edits())["weiche.md"].text
    assert sources.parts_of("", text)[0]["when"] == written and len(conditions.read(written).rows) == 1
    await own.save("/editor/steps/weiche.md")
    assert (await own.edits())["weiche.md"].text == text and "Fehler" not in words(
        await own.client.get("/editor/check")
    ).replace("Keine Fehler", "")


@pytest.mark.parametrize(
    ("field", "test", "value", "said"),
    [
        ("event.sparte", "==", "Reise", "„Reise“ ist keine dieser Möglichkeiten: Kfz, Hausrat"),
        ("event.sparte", ">", "Kfz", "passt nicht zum Feld"),
        ("event.betrag", ">", "viel", "keine Zahl"),
        ("", "==", MARKUP, "Bitte wählen Sie das Feld"),
    ],
)
async def test_what_cannot_be_meant_is_marked_kept_and_not_saved(desk, field, test, value, said):
    own, row = await desk(), "f/header/when/0"
    typed = {f"{row}/field": field, f"{row}/test": test, f"{row}/value": value, "f/body": "Mein Text"}
    answer = await own.save("/editor/steps/weiche.md", typed, 422)
    assert said in words(answer) and await own.edits() == {} and MARKUP not in answer.text
    assert Posting(answer).fields["f/body"] == ["Mein Text"] and Posting(answer).fields[f"{row}/value"] == [value]


async def test_what_takes_an_admin_is_said_before_typing_and_holds_for_the_forms(desk):
    own = await desk()
    page = await own.client.get("/editor/steps/versand.md")
    assert "Dieser Schritt ist geschützt" in words(page)
    await own.save("/editor/steps/versand.md", {"f/header/call/to": "fremd@example.org"}, page=page)
    assert (await own.publish()).status_code == 403
    stranger = await own.server.client("sachbearbeitung")
    for path in ("/editor/steps/weiche.md", "/editor/events?name=x", "/editor/change/event", "/editor/trial/typed"):
        assert (await stranger.get(path)).status_code == (await stranger.post(path)).status_code == 403


async def test_a_double_click_publishes_once_and_with_no_error(desk):
    own = await desk()
    await own.save("/editor/steps/nachfrage.md", {"f/body": "Bitte kurz."})
    form = {"note": "Why", "reviewed": edits.mark_of(list((await own.edits()).values())), "key": "k"}
    answers = await asyncio.gather(*(own.client.post("/editor/publish", data=form) for _ in "12"))
    answers.append(await own.client.post("/editor/publish", data=form))
    assert [answer.status_code for answer in answers] == [303] * 3
    assert words(await own.client.get("/editor/history")).count("Why") == 1


async def test_taking_back_one_publication_keeps_a_later_edit_on_the_disk(desk, tmp_path):
    own, file = await desk(), tmp_path / "claims/wiedervorlage.md"
    before = file.read_text()
    await own.save("/editor/steps/wiedervorlage.md", {"f/header/wait/number": "3"})
    file.write_text(before + "Vom Betrieb.\n")  # while the draft is open
    assert (await own.publish()).status_code == 303
    assert "wait: 3 days" in file.read_text() and file.read_text().endswith("Vom Betrieb.\n")
    file.write_text(file.read_text() + "Und noch etwas.\n")
    context = own.server.site.context
    await context.definitions.load()
    await context.definitions.activate()
    assert (await own.client.post("/editor/history/3/undo")).status_code == 303
    assert (await own.publish()).status_code == 303
    assert file.read_text() == before + "Vom Betrieb.\nUnd noch etwas.\n"


def test_every_key_that_is_read_is_in_the_schemas_and_every_example_fits_them():
    check = {name: jsonschema_rs.Draft202012Validator(schema) for name, schema in schemas().items()}
    for path in (Path(vorgang.__file__).parent / "examples").glob("*/*"):
        of = {"events.yaml": "events", "vorgang.yaml": "settings"}.get(path.name)
        if of or (path.suffix == ".md" and path.name != "README.md"):
            value = yaml.parse(path.read_text() if of else HEADER.match(path.read_text())[2], "").json()
            assert [error.message for error in check[of or "step"].iter_errors(value)] == [], path
    assert not check["step"].is_valid({"listens": "A", "writes": "B", "wait": "2 days"})
    assert not check["step"].is_valid({"kind": "effect", "approval": {"rolle": "x"}})
    assert not check["events"].is_valid({"A": {"fields": {"b": {"typ": "text"}}}})
    assert not check["settings"].is_valid({"connections": {"a": {"type": "ftp"}}})
