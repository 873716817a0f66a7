"""What a person may not do with an item, and what they must be asked expressly."""

from decimal import Decimal

import pytest

import vorgang
from support.folders import answer, cli, cli_json, edit, last, make, outbox
from vorgang.app.api import handle_of
from vorgang.core.roles import User
from vorgang.inbox import decide
from vorgang.inbox.decision import Decision, Forbidden

EVENTS = """
In: {from: outside, fields: {amount: money, divisor: optional integer}}
Out: {fields: {amount: money, share: number, note: optional text}}
Held: {}
Released: {like: In}
"""
WITH = "with: {amount: '{{ event.amount }}', share: '{{ event.amount / event.divisor }}'}"
SEND = "kind: effect\nlistens: In\ncall: {to: a@example.org, subject: '{{ event.amount }}', text: t}\nrepeat: never\n"
FAILING = f"kind: rule\nlistens: In\nwrites: Out\n{WITH}"


@pytest.fixture
def waiting(tmp_path, opened, place):
    async def start(step, *amounts, script=None, **more):
        process = await opened(make(tmp_path, EVENTS, f"store: {place}", s=step, **more), script or {})
        for amount in amounts or [60]:
            await process.submit("In", {"amount": amount}, case="c")
            await process.run(until_idle=True)
        return process

    return start


@pytest.mark.parametrize(
    "step",
    [
        f"kind: person\nlistens: In\nwrites: Out\n{WITH}",
        f"listens: In\nwrites: Out\n{WITH}",
        FAILING,
        f"kind: rule\nlistens: In\nrules:\n  - writes: Out\n    {WITH}",
    ],
    ids=["task", "agent", "rule", "branch"],
)
async def test_a_person_cannot_replace_what_with_fills_but_can_give_what_it_cannot(waiting, step):
    process = await waiting(step)
    with pytest.raises(vorgang.VorgangError, match=r'"amount" is filled by s\.md, with 60\.'):
        await answer(process, "write", data={"amount": 60000, "share": 1})
    await answer(process, "write", data={"amount": Decimal("60.00"), "share": 1})
    assert (await last(process, "Out")).data == {"amount": 60, "share": 1}


async def as_user(process, item, word, *roles):
    decision = Decision(word=word, by="somebody", user=User(name="somebody", roles=roles))
    return await decide.decide(await handle_of(process).context(), item.id, decision)


@pytest.mark.parametrize(
    ("step", "amounts", "kind"),
    [
        (FAILING, [1], "failed"),
        ("kind: reviewer\nlistens: In\nreleases: Released\nholds: Held", [1], "held"),
        (SEND + "once_per: case", [1, 2], "duplicate"),
        (SEND + "approval: true", [1], "approval"),
    ],
)
async def test_every_item_has_the_role_of_its_step(waiting, step, amounts, kind):
    process = await waiting(f"{step}\nrole: lead", *amounts)
    [item] = await process.inbox()
    assert (item.kind, item.role) == (kind, "lead")
    word = list(item.choices)[-1]
    with pytest.raises(Forbidden):
        await as_user(process, item, word, "clerk")
    await as_user(process, item, word, "lead")


async def test_a_role_that_a_step_is_given_also_guards_its_open_items(waiting, tmp_path):
    process = await waiting(FAILING)
    edit(tmp_path / "s.md", "kind: rule", "kind: rule\nrole: lead")
    [item] = await process.inbox()
    with pytest.raises(Forbidden, match="lead"):
        await as_user(process, item, "dismiss", "clerk")


@pytest.mark.parametrize("older_is_approved_first", [False, True])
async def test_an_overtaken_approval_shows_what_was_done_since_and_asks_again(
    waiting, tmp_path, older_is_approved_first
):
    process = await waiting(SEND + "approval: true", 1, 2)
    older, newer = await process.inbox()
    await process.decide((older if older_is_approved_first else newer).id, "approve", by="lead")
    await process.run(until_idle=True)
    [left] = await process.inbox()
    assert [call["request"]["subject"] for call in left.overtaken_by] == ([] if older_is_approved_first else ["2"])
    await answer(process, "approve")
    if not older_is_approved_first:
        [again] = await process.inbox()
        assert again.reason == "overtaken" and 'has sent since: "outbox": mail "2"' in again.detail
        assert len(outbox(tmp_path)) == 1
        await answer(process, "approve")
    assert len(outbox(tmp_path)) == 2 and not await process.inbox()


async def test_deciding_all_leaves_out_what_needs_a_look_unless_its_kind_is_named(waiting, tmp_path):
    await waiting(FAILING, 1, 2, 3, send=SEND + "approval: true")
    preview = cli(tmp_path, "decide", "--all", "dismiss", "--by", "lead", "--dry-run").stdout
    assert "3  failed in s: expression" in preview and "Left out: 3 items" in preview and "Decided: 0" in preview
    assert cli_json(tmp_path, "decide", "--all", "approve", "--by", "lead") == []
    assert cli_json(tmp_path, "decide", "--all", "--reason", "gate", "dismiss", "--by", "lead") == []
    assert len(cli_json(tmp_path, "decide", "--all", "--step", "s", "dismiss", "--by", "lead")) == 3
    assert len(cli_json(tmp_path, "decide", "--all", "--kind", "approval", "reject", "--by", "lead")) == 3
    assert (
        'Did you mean "approval"'
        in cli(tmp_path, "decide", "--all", "--kind", "aproval", "reject", "--by", "a", status=1).stderr
    )


async def test_each_of_many_items_passes_its_own_checks(waiting):
    process = await waiting(f"kind: person\nlistens: In\nwrites: Out\n{WITH}", 1)
    await process.submit("In", {"amount": 4, "divisor": 2})
    await process.run(until_idle=True)
    done = await process.decide_all("write", by="lead")
    assert (done["count"], len(done["decided"]), [one["case"] for one in done["refused"]]) == (2, 1, ["c"])
