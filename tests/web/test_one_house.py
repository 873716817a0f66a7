"""Two departments share a server, and each sees only its own cases. The model is a scripted one."""

import asyncio
import re

import pytest
from fastapi.routing import iter_route_contexts

import vorgang
from support.folders import edit, eventually, outbox, step
from support.letters import letter
from vorgang.editor import rename, reshaping
from vorgang.editor.sources import Sources
from vorgang.process import loading
from vorgang.process.folder import Folder
from vorgang.stores import migrations, partial
from vorgang.web.app import app_for

SECRET = "Zebrastreifen"
FILES = {
    "claims/events.yaml": "Claim: {from: outside, visible_to: [claims], fields: {text: text, papers: optional list of file}}\nRead:\nRecourse: {fields: {text: text}}\nSettled: {final: true}\n",
    "claims/reader.md": step("listens: Claim\nwrites: Read\nexamples: examples.yaml", "Read it."),
    "claims/examples.yaml": "- given: A dent.\n",
    "claims/recourse.md": step('kind: rule\nlistens: Claim\nopens: Recourse\nwith: {text: "{{ event.text }}"}'),
    "claims/settle.md": step("kind: person\nlistens: [Read, Recourse]\nwrites: Settled", "Settle it."),
    "claims/post.md": step('kind: intake\nnew: Claim\nwith: {text: "{{ mail.content }}"}'),
    "payable/events.yaml": "Bill: {from: outside, visible_to: [payable], fields: {text: text}}\nPaid: {final: true}\n",
    "payable/pay.md": step("kind: person\nlistens: Bill\nwrites: Paid\nrole: payable", "Pay it."),
}


@pytest.fixture
def house(tmp_path):
    for name, text in {**FILES, "vorgang.yaml": "include: [claims, payable]\n"}.items():
        (tmp_path / "house" / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / "house" / name).write_text(text)
    return tmp_path / "house"


@pytest.fixture
async def server(house, opened, served, place):
    (house / "vorgang.yaml").write_text(f"include: [claims, payable]\nstore: {place}\n")
    process = await opened(house, {"reader": {}})
    await process.submit("Claim", {"text": SECRET, "papers": [vorgang.File("a.txt", SECRET.encode())]}, case="K-77")
    await process.submit("Bill", {"text": "Toner"}, case="B-1")
    (path := house / "in.eml").write_bytes(letter(SECRET, subject="Zu K-77"))
    await process.import_files(path)
    await process.run(until_idle=True)
    return await served(process)


async def client_of(server, *roles):
    client = await server.client()
    client.headers["Authorization"] = f"Bearer {await server.token(*roles, name='-'.join(roles))}"
    return client


async def test_every_route_shows_the_other_department_nothing_of_the_case(server):
    process, client = server.site.process, await client_of(server, "payable", "editor")
    before = await process.log()
    theirs = [item for item in await process.inbox() if item.case != "B-1"]
    cases = {item.case for item in theirs}
    assert len(theirs) == len(cases) == 3  # the claim, its linked case, and the mail
    [file] = before[[event.type for event in before].index("Claim")].data["papers"]
    hidden = {
        *cases,
        *(item.id for item in theirs),
        file["sha256"],
        *(e.notes["mail"]["raw"] for e in before if "mail" in e.notes),
    }
    for found in iter_route_contexts(app_for(server.site).routes):
        for method in found.methods or ():
            for name in hidden if "{" in found.path or method == "POST" else ["K-77"]:
                asked = {"case": name, "version": 1, "event": 1, "show": "all", "step": "reader", "name": "settle"}
                sent = {
                    **asked,
                    "text": "x",
                    "field": "text",
                    "decision": "dismiss",
                    "confirmed": f"{name} x",
                    "to": "payable-editor",
                }
                if found.path.startswith("/api"):
                    bodies = [
                        {"json": body}
                        for body in (
                            {},
                            {"text": "x"},
                            {"decision": "dismiss"},
                            {"to": None},
                            {"type": "Bill", "data": {"text": "x"}, "case": "K-77"},
                        )
                    ]
                else:
                    bodies = [
                        {"data": sent},
                        {"data": {"item": name, "decision": "dismiss"}},
                        {"data": {"all": "1", "decision": "dismiss"}},
                    ]
                queries = [{}, asked, {"q": SECRET.lower()}, {"decided": name}] if method == "GET" else [asked]
                for query, body in (
                    (query, body) for query in queries for body in (bodies if method == "POST" else [{}])
                ):
                    if (method, found.path) in (("POST", "/sign-out"), ("POST", "/editor/trial")):
                        continue
                    answer = await client.request(method, re.sub("{.*?}", name, found.path), params=query, **body)
                    assert answer.status_code < 500, (method, found.path)
                    shown = answer.text + answer.headers.get("location", "")
                    is_echo = query or "{" in found.path or body
                    assert [
                        one for one in (SECRET, *hidden) if one in shown and not (is_echo and one in (name, "K-77"))
                    ] == [], (method, found.path)
    assert (
        await process.log() == before
        and [item.assigned_to for item in await process.inbox() if item.case != "B-1"] == [None] * 3
    )
    assert [case["id"] for case in (await client.get("/api/cases")).json()["cases"]] == ["B-1"]
    assert (await client.get("/api/inbox")).json()["total"] == 1
    assert {event["case"] for event in (await client.get("/api/events?limit=1")).json()["events"]} == {"B-1"}
    assert "vorgang_cases_total 1.0" in (await client.get("/metrics")).text
    assert (await client.get("/map/counts")).json()["counts"]["items settle"][0] == 0


async def test_its_own_department_and_an_auditor_see_it_all(server):
    for roles, items in ((["claims"], 3), (["auditor"], 4), (["claims", "payable"], 4), (["viewer"], 0)):
        client = await client_of(server, *roles)
        assert (await client.get("/api/inbox")).json()["total"] == items
        assert len((await client.get(f"/api/cases?q={SECRET}")).json()["cases"]) == 2 * bool(items)
        assert (await client.get("/cases/K-77")).status_code == (200 if items else 404)
        assert (await client.get("/dashboard")).status_code == 200


async def test_nobody_submits_for_another_department_or_gets_its_items(server):
    claims, payable = await client_of(server, "claims"), await client_of(server, "payable")
    claim = {"type": "Claim", "data": {"text": "x"}}
    assert [(await one.post("/api/cases", json=claim)).status_code for one in (payable, claims)] == [403, 201]
    item = next(item for item in await server.site.process.inbox() if item.case == "K-77")
    assert (await claims.post(f"/api/inbox/{item.id}/assignment", json={"to": "payable"})).status_code == 422


async def test_an_editor_changes_and_tries_only_their_own_departments_work(server, house):
    client = await client_of(server, "payable", "editor")

    async def publish(file, text):
        assert (await client.post(f"/editor/files/{file}", data={"text": text})).status_code == 303
        reviewed = re.search(r'name="reviewed" value="(\w+)"', (await client.get("/editor/draft")).text)[1]
        answer = await client.post("/editor/publish", data={"note": "x", "reviewed": reviewed})
        await client.post("/editor/discard", data={"reviewed": reviewed})
        return answer.status_code

    assert await publish("claims/reader.md", FILES["claims/reader.md"].replace("Read it", "Skim it")) == 403
    assert await publish("payable/spy.md", step("listens: Claim\nwrites: Read", "Look.")) == 403
    assert await publish("payable/pay.md", FILES["payable/pay.md"].replace("Pay it", "Pay soon")) == 303
    assert "Pay soon" in (house / "payable/pay.md").read_text()
    assert [
        (await client.get(url)).status_code for url in ("/editor/steps/payable/pay.md", "/editor/events?name=Bill")
    ] == [200] * 2
    await client.post("/editor/trial", data={"kind": "whatif"})

    async def result():
        await asyncio.sleep(0.05)
        return 'id="progress"' not in (page := (await client.get("/editor/trial")).text) and page

    assert "B-1" in (page := await eventually(result)) and "K-77" not in page and SECRET not in page


async def test_a_digest_tells_only_of_the_departments_own_items(house, opened):
    (house / "vorgang.yaml").write_text("include: [claims, payable]\nnotify: [{to: team@example.org, role: payable}]")
    process = await opened(house, {"reader": {}})
    for name in ("Claim", "Bill"):
        await process.submit(name, {"text": "x"})
    await process.run(until_idle=True)
    told = "".join(mail.get_content() for mail in outbox(house))
    assert "pay" in told and "settle" not in told


async def test_a_duplicate_does_not_name_the_other_departments_case(house, opened):
    call = "call: {to: a@example.org, subject: x, text: x}\nrepeat: never\nonce_per: '{{ event.text }}'"
    (house / "tell.md").write_text(step(f"kind: effect\nlistens: [Claim, Bill]\n{call}"))
    process = await opened(house, {"reader": {}})
    for name, case in (("Claim", "K-77"), ("Bill", "B-1"), ("Claim", "K-78")):
        await process.submit(name, {"text": "same"}, case=case)
        await process.run(until_idle=True)
    assert [item.case for item in await process.inbox() if item.kind == "duplicate"].count("B-1") == 1
    assert ["K-77" in str(await process.log(case)) for case in ("B-1", "K-78")] == [False, True]


def test_whole_changes_stay_in_their_folder(house):
    process = loading.load(files := Folder(house).files())
    outcomes = [reshaping.Outcome("Checked", "on")]
    wanted = reshaping.Insertion(
        name="check", kind="agent", instruction="x", role="", outcomes=outcomes, after="Bill", before=["pay"]
    )
    for done in (
        reshaping.insert_step(Sources(files), process, wanted, "en"),
        rename.rename_type(Sources(files), process, "Paid", "Done"),
    ):
        after = done.sources.files()
        assert {name.partition("/")[0] for name in after if after[name] != files.get(name)} == {"payable"}
        assert {one.file for one in loading.load(after).declared.values()} == {
            "claims/events.yaml",
            "payable/events.yaml",
        }


@pytest.mark.parametrize(
    ("file", "old", "new", "said"),
    [
        ("vorgang.yaml", "payable", "payble", 'There is no folder "payble"'),
        ("vorgang.yaml", "payable", "../payable", "the names of folders"),
        ("payable/events.yaml", "Paid:", "Read:", 'payable/events.yaml:2  claims/events.yaml declares "Read" too'),
        ("payable/events.yaml", "{final: true}", "{visible_to: payable}", '"from: outside"'),
        ("payable/pay.md", "role: payable", "role: lead", 'The role "lead" does not see the cases of "Bill"'),
    ],
)
def test_check_names_a_mistake_in_the_house(house, file, old, new, said):
    assert not [problem for problem in vorgang.check(house) if not problem.warning]
    edit(house / file, old, new)
    assert said in "\n".join(map(str, vorgang.check(house)))


def test_every_table_with_cases_is_narrowed():
    tables = re.findall(r"CREATE TABLE (\w+) \(([^;]*)", "".join(migrations.SQLITE))
    assert {name for name, columns in tables if "case_id" in columns} | {"cases"} == set(partial.TABLES)
