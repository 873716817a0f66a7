"""All about one address: finding it, exporting it, and the mail that an erasure covers or names."""

import json
import zipfile

import pytest

import vorgang
from support.desk import CUSTOMER, PHOTO, Desk, desk, mail, reply
from support.folders import cli


@pytest.fixture
async def office(tmp_path, opened, place):
    process = await opened(desk(tmp_path, more=f"store: {place}"))
    at = Desk(tmp_path, process)
    case, ours = await at.claim()
    other, theirs = await at.claim(sender=f"x{CUSTOMER}")
    await at.gets(reply(ours, "Photo.", ("foto.png", PHOTO)))
    await at.gets(reply(ours, "Sabine Krüger, DE89 3704", sender="mann@example.net"))
    await at.gets(reply(theirs, "Mine too", sender=CUSTOMER.upper()))
    pointing, senders = [
        (await process.mail(item.case))[0]["id"]
        for item in sorted(await process.inbox(), key=lambda item: case not in item.detail)
    ]
    await at.gets(mail("News", sender="news@example.net", List_Id="<news.example.org>", Precedence="bulk"))
    return process, case, other, pointing, senders


async def test_erase_covers_mail_that_points_to_the_case_and_names_its_senders(office):
    process, case, other, pointing, senders = office
    gone = await process.erase(case, by="admin")
    assert (gone["records"], gone["unmatched"]) == ([pointing], [senders])
    assert [item.case for item in await process.inbox()] == [senders] and (await process.log(pointing))[0].data == {}
    assert (await process.log(other))[0].data and not (await process.audit())["problems"]
    await process.erase(senders, by="admin")
    assert await process.find(CUSTOMER) == {"address": CUSTOMER, "cases": [], "mails": [], "taught": []}


async def test_all_about_one_address_is_found_and_exported(office, tmp_path):
    process, case, _, _, senders = office
    found = await process.find(f" {CUSTOMER.title()}", export=tmp_path / "all.zip")
    assert (found["cases"], found["mails"]) == ([case], [senders])
    with zipfile.ZipFile(tmp_path / "all.zip") as archive:
        events = [json.loads(line) for line in archive.read(f"{case}/events.jsonl").splitlines()]
        contents = [archive.read(name) for name in archive.namelist()]
    assert (
        len(events) == len(await process.log(case))
        and PHOTO in contents
        and any(b"Mine too" in one for one in contents)
    )
    for address, export in (("%", None), (CUSTOMER, tmp_path / "all.zip")):
        with pytest.raises(vorgang.VorgangError, match=r"not one e-mail address|exists already"):
            await process.find(address, export=export)
    assert f"Case: {case}\nMail with no case: {senders}" in cli(tmp_path, "find", CUSTOMER).stdout
