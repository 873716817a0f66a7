"""Mail from files: the inbox folder, `import`, and what `check` says."""

import asyncio
import os

import pytest

import vorgang
from support.desk import INTAKE, PHOTO, desk, drop, mail
from support.folders import CLAIMS_SCRIPT, cli, cli_json, eventually, last, types, working
from support.pdfs import at, pdf
from vorgang.connections import mail_folder
from vorgang.formats import mail as mails
from vorgang.intake import mail as intake_mail
from vorgang.intake import mail_polling
from vorgang.stores.sql import SqlStore


async def test_a_mail_counts_once_under_any_name_and_its_file_stays(office):
    here, raw = await office(), mail()
    await here.gets(raw, b"Received: from elsewhere\n" + raw.replace(b"\r\n", b"\n"))
    await here.gets(raw)
    assert await types(here.process) == ["Asked", "Sent"]
    assert len(list(here.folder.glob(".vorgang/inbox/*"))) == 3


async def test_a_half_written_file_waits_and_holds_up_no_other(office, monkeypatch, caplog):
    monkeypatch.setattr(mail_folder, "STILL", 0.01)
    here, raw = await office(), mail("Slow.", ("foto.png", PHOTO))
    half = drop(here.folder, raw[:-60])
    os.utime(half)
    (half.parent / "unfinished.eml.part").write_bytes(mail("Not yet."))
    await here.gets(mail("Whole."))
    assert (await types(here.process)).count("Asked") == 1 and "half written" in caplog.text
    half.write_bytes(raw)
    await here.process.run(until_idle=True)
    files = [file for event in await here.process.log() for file in event.data.get("files", [])]
    assert (await types(here.process)).count("Asked") == 2 and [file["size"] for file in files] == [len(PHOTO)]


async def test_a_mail_past_a_limit_goes_to_a_person_and_blocks_none(office, monkeypatch):
    monkeypatch.setattr(mails, "MAX_MAIL", 100_000)
    here = await office()
    await here.gets(mail("Big.", ("film.mp4", bytes(200_000)), subject="A film"), mail())
    item = await here.item()
    assert (item.reason, item.about[0]["data"]["subject"], list(item.choices)) == (
        "too_large",
        "A film",
        ["write", "dismiss"],
    )
    assert await types(here.process) == ["Asked", "Sent"]


async def test_a_mail_that_breaks_the_reader_blocks_none_and_a_person_is_told(office, monkeypatch):
    def read(raw, source, real=intake_mail.read):
        return real(raw, source) if b"Poison" not in raw else 1 / 0

    monkeypatch.setattr(intake_mail, "read", read)
    here = await office(more="  box: {type: folder, poll: 0.05s}", intake=INTAKE + "via: box", send=None, timer=None)
    drop(here.folder, mail("Poison"), mail())
    async with working(here.process):
        [item] = await eventually(here.process.inbox)
    assert item.reason == "unavailable" and await types(here.process) == ["Asked"]


@pytest.mark.parametrize("stored", [False, True], ids=["before the commit", "after it"])
async def test_a_worker_that_dies_over_a_mail_neither_loses_nor_doubles_it(office, opened, monkeypatch, place, stored):
    here, real, dying = await office(more=f"store: {place}"), SqlStore.commit, asyncio.Event()

    async def commit(self, changes, **options):
        await real(self, changes, **options) if stored else None
        dying.set()
        await asyncio.Event().wait()

    drop(here.folder, mail())
    with monkeypatch.context() as patch:
        patch.setattr(SqlStore, "commit", commit)
        worker = asyncio.create_task(here.process.run(until_idle=True))
        await dying.wait()
        worker.cancel()
        await asyncio.wait([worker])
    heir = await opened(here.folder)
    await heir.run(until_idle=True)
    assert await types(heir) == ["Asked", "Sent"]


async def test_a_slow_mailbox_holds_up_no_work_and_is_waited_for_before_idleness(office, monkeypatch):
    here, real = await office(), mail_folder.FolderMailbox.look

    async def look(self):
        await eventually(lambda: list(here.folder.glob(".vorgang/outbox/*.eml")))
        return await real(self)

    monkeypatch.setattr(mail_polling, "HEAD_START", 0.01)
    monkeypatch.setattr(mail_folder.FolderMailbox, "look", look)
    await here.process.submit("Asked", {"email": "a@example.org", "text": "x"})
    await here.gets(mail())
    assert (await types(here.process)).count("Sent") == 2


async def test_import_stores_nothing_if_one_file_cannot_be_read(office, tmp_path):
    here = await office()
    (good := tmp_path / "good.eml").write_bytes(mail())
    with pytest.raises(vorgang.VorgangError, match=r"missing\.eml"):
        await here.process.import_files(good, tmp_path / "missing.eml")
    assert await here.process.log() == []
    assert (await here.process.import_files(good))["stored"] == (await here.process.import_files(good))["known"] == 1


def test_the_commands_import_list_save_and_assign(tmp_path):
    folder, raw = desk(tmp_path / "desk"), mail("Text \x1b[2J", subject="vg-" + "a" * 16)
    (tmp_path / "a.eml").write_bytes(mail())
    (tmp_path / "b.EML").write_bytes(raw)
    assert "Unmatched" in cli(folder, "import", tmp_path / "a.eml", tmp_path / "b.EML").stdout
    shown, [asked] = cli(folder, "inbox").stdout, cli_json(folder, "log")
    assert "| Text" in shown and "\x1b" not in shown
    [record] = cli_json(folder, "mail")
    cli(folder, "mail", record["id"], "--save", tmp_path / "saved.eml")
    assert (tmp_path / "saved.eml").read_bytes() == raw
    said = cli(folder, "decide", shown.split()[0], "approve", "--case", asked["case"], "--by", "clerk")
    assert asked["case"] in said.stdout


@pytest.mark.parametrize(
    ("intake", "connection", "message"),
    [
        (INTAKE.replace("mail.content", "mail.conent"), "", 'Did you mean "content"?'),
        (INTAKE.replace("mail.content", "event.text"), "", "sees only mail"),
        (INTAKE.replace("reply: Replied", "reply: Sent"), "", 'needs "from: outside"'),
        (INTAKE.replace('email: "{{ mail.sender }}", ', ""), "", 'needs the field "email"'),
        (INTAKE + "listens: Sent", "", 'An intake has no "listens"'),
        ("kind: intake", "", 'needs "new"'),
        ("kind: rule\nlistens: vorgang.mail_noted\nwrites: Late", "", "No step hears it"),
        (INTAKE + "via: box", "{type: folder, path: ./.vorgang/outbox/}", "Our own mail is written to"),
        (INTAKE + "via: box", "{type: http, base_url: 'http://127.0.0.1'}", "is of type http"),
        (INTAKE + "via: boxx", "{type: imap, host: h, user: u, password: p}", 'Did you mean "box"?'),
        (INTAKE, "{type: imap, host: h, user: u}", "exactly one of password"),
        (INTAKE, "{type: imap, host: h, user: u, token: t, tls: none}", "readable"),
        (INTAKE, "{type: imap, host: h, user: u, token: t, since: 1.3.2026}", "a date such as"),
    ],
    ids=lambda value: value[-24:],
)
def test_check_names_the_mistake_with_its_line(tmp_path, intake, connection, message):
    problems = vorgang.check(desk(tmp_path, more=f"  box: {connection}" * bool(connection), intake=intake))
    assert any(message in problem.message and problem.line and not problem.warning for problem in problems), problems


def test_two_steps_cannot_read_one_mailbox(tmp_path):
    assert "same mailbox" in str(vorgang.check(desk(tmp_path, second=INTAKE))[0])


FORWARDED = "Siehe unten.\n\n---------- Forwarded message ---------\nFrom: a@example.org\nDate: Mon, 2 Mar 2026\nSubject: Hagel\nTo: b@example.org\n\nHagel, 950 Euro."


@pytest.mark.parametrize(
    ("raw", "read", "ends"),
    [
        (mail("Anbei.", ("foto.png", pdf(at(50, 700, "Rechnung 950 Euro")))), "Rechnung 950", "Nachfrage verschickt"),
        (mail(FORWARDED, subject="Fwd: Hagel"), "950 Euro", "Nachfrage verschickt"),
        (mail("", subject="Hagelschaden am Auto"), "Hagelschaden", "Nachfrage verschickt"),
        (mail("", ("foto.png", PHOTO), subject=None), "Meldung", "Fall abgeschlossen"),
    ],
    ids=["a PDF is read and is no photo", "forwarded", "subject only", "photo only"],
)
async def test_the_claims_example_takes_mail_as_people_send_it(claims, opened, raw, read, ends):
    process = await opened(claims, CLAIMS_SCRIPT | {"Erstbearbeiter": {"sparte": "kfz"}})
    drop(claims, raw)
    await process.run(until_idle=True)
    assert read in process.model.requests[0].messages[-1]["content"]
    assert (await types(process))[-1] == ends


@pytest.mark.parametrize("template", ["claims", "claims-five"])
async def test_the_examples_mail_opens_a_case(tmp_path, opened, template):
    process = await opened(folder := vorgang.init(tmp_path / template, template=template))
    await process.import_files(folder / "beispiele/meldung.eml")
    assert "480 Euro" in (await last(process, "Meldung eingegangen")).data["text"]
