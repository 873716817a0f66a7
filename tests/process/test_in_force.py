"""What is in force changes only on purpose, however many copies of the folder share the store."""

import pytest

from support.folders import cli, cli_json, edit, make, outbox

EVENTS = "In: {from: outside}\nOut: {final: true}"
PAY = "kind: effect\nlistens: In\ncall: {to: a@example.org, subject: s, text: t}\nrepeat: never\nwrites: Out\n"
GATED = PAY + "approval: lead\nrole: lead"


@pytest.fixture
async def copies(tmp_path, opened, place):
    """An old copy with no approval, and a new one that has replaced it."""
    settings = f"store: {place if '://' in place else tmp_path / 'store.db'}"
    old, new = make(tmp_path / "old", EVENTS, settings, pay=PAY), make(tmp_path / "new", EVENTS, settings, pay=GATED)
    for folder in (old, new):
        await (await opened(folder)).run(until_idle=True)
    return old, new


async def test_a_command_in_another_copy_says_so_and_uses_the_version_in_force(copies):
    old, new = copies
    assert "came from another copy" in cli(old, "submit", "In").stderr
    assert "came from another copy" in cli(old, "run", "--until-idle").stderr
    assert [item["kind"] for item in cli_json(new, "inbox")] == ["approval"] and not outbox(old)


async def test_an_edit_in_another_copy_needs_a_worker_or_deploy(copies):
    old, new = copies
    edit(old / "pay.md", "subject: s", "subject: other")
    cli(old, "submit", "In")
    assert cli_json(new, "report")[0]["removed_gates"] == []
    assert "A gate was removed: pay no longer needs an approval." in cli(old, "run", "--until-idle").stderr
    assert {gate["gate"] for gate in cli_json(old, "report")[0]["removed_gates"]} == {"approval", "role"}


async def test_deploy_shows_the_changes_and_the_gates_that_go_and_needs_a_yes(copies):
    old, new = copies
    asked = cli(old, "deploy", status=1, input="")
    assert (
        "-approval: lead" in asked.stdout
        and "pay no longer needs an approval." in asked.stdout
        and "--yes" in asked.stderr
    )
    assert "in force already" in cli(new, "deploy").stdout
    assert cli_json(old, "deploy", "--yes")[0]["deployed"]
    assert "came from another copy" in cli(new, "submit", "In").stderr
    cli(old, "run", "--until-idle")
    assert len(outbox(old)) == 1 and cli_json(old, "report")[0]["removed_gates"] == []


async def test_in_the_same_folder_an_edit_and_its_undoing_take_effect_as_ever(copies, opened):
    _, new = copies
    process = await opened(new)
    for before, after, sent in ((GATED, PAY, 1), (PAY, GATED + "\n", 1)):
        edit(new / "pay.md", before.strip(), after.strip())
        await process.submit("In")
        await process.run(until_idle=True)
        assert len(outbox(new)) == sent
    assert (await process.report())["removed_gates"] == []


async def test_a_folder_with_errors_is_not_deployed(copies):
    old, _ = copies
    edit(old / "pay.md", "repeat: never", "")
    assert "Nothing was deployed." in cli(old, "deploy", "--yes", status=1).stderr
