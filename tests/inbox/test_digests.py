"""Mail about new and overdue items, over real SMTP."""

import asyncio
from datetime import timedelta

import pytest

import vorgang
from support.folders import eventually, make, working
from support.tasks import EVENTS, person
from vorgang.admin import users
from vorgang.inbox import assign, digests

STEPS = {"lead": person("lead", "role: lead"), "clerk": person("clerk", "role: clerk\ndue: 2 hours")}


@pytest.fixture
def office(tmp_path, opened, smtp):
    async def start(notify, store=".vorgang/store.db", **options):
        post = smtp(**options)
        settings = f"store: {store}\nlanguage: de\nweb: {{url: 'https://v.example.org/'}}\nconnections:\n  post: {post.connection()}\nnotify: {notify}"
        process = await opened(make(tmp_path, EVENTS, settings, **STEPS))

        async def happen(*whose):
            """Returns the mails that have gone out since."""
            before = len(post.mails)
            for who in whose:
                await process.submit(
                    "Asked", {"text": "Frau Krüger", "who": who}, case=f"KD-{len(await process.log())}"
                )
            await process.run(until_idle=True)
            return [mail for _, mail in post.mails[before:]]

        return process, happen, post

    return start


async def test_a_role_is_told_once_of_new_and_once_of_overdue_items_with_no_customer_data(office, clock, place):
    process, happen, _ = await office("[{role: clerk, to: team@example.org}]", place)
    [mail] = await happen("clerk", "clerk", "lead")
    links = [
        f"https://v.example.org/inbox/{item.id}" in mail.get_content()
        for item in await process.inbox()
        if item.role == "clerk"
    ]
    assert (mail["Subject"], mail["To"], links) == ("Eingang: 2 Einträge sind neu", "team@example.org", [True, True])
    assert not any(text in mail.get_content() for text in ("Krüger", "KD-", "lead"))
    clock.advance(timedelta(minutes=30))
    assert await happen("clerk") == []
    clock.advance(timedelta(minutes=100))
    assert [mail["Subject"] for mail in await happen()] == ["Eingang: 2 Einträge sind überfällig, 1 Eintrag ist neu"]
    clock.advance(timedelta(days=1))
    assert [len(await happen()), clock.advance(timedelta(days=1)) or 0, len(await happen())][::2] == [1, 0]


async def test_a_person_is_told_of_their_own_and_of_free_items(office, clock):
    process, happen, _ = await office("[{user: anna, to: anna@example.org, every: 1m}]")
    context = await process._context()
    anna, ben = [(await users.add(context.store, name, ["clerk"], ["clerk"]))[0] for name in ("anna", "ben")]
    assert len(await happen("clerk")) == 1
    [item], counts = await process.inbox(), []
    for to in (ben, anna, anna):
        await assign.assign(context, item.id, to.name, ben)
        clock.advance(timedelta(minutes=2))
        counts.append(len(await happen()))
    assert counts == [0, 1, 0]


async def test_a_digest_that_has_failed_is_sent_again_and_two_workers_send_one(
    office, clock, caplog, place, monkeypatch
):
    answers = ["451 Try later"]
    process, happen, post = await office(
        "[{role: clerk, to: team@example.org}]", place, after_dot=lambda: answers.pop() if answers else None
    )
    await happen("clerk")
    assert "451" in caplog.text
    post.mails.clear()
    clock.advance(digests.RETRY)
    context = await process._context()
    await asyncio.gather(*(digests.send_due(context) for _ in range(4)))
    assert len(post.mails) == 1
    monkeypatch.setattr(digests, "LOOK_EVERY", 0.01)
    clock.advance(timedelta(hours=3))
    async with working(process):
        await eventually(lambda: len(post.mails) == 2)


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        ("notify: [{to: a@example.org}]", "exactly one of role and user"),
        ("notify: [{role: clerk, to: nobody}]", "e-mail address"),
        ("notify: [{role: clerck, to: a@example.org}]", 'Did you mean "clerk"'),
        (
            "notify: [{role: clerk, to: a@example.org}]\nconnections: {post: {type: smtp, host: localhost, from: a@example.org}}",
            '"url"',
        ),
        ("web: {url: vorgang.example.org}", "https://"),
        ("currency: Euro", "such as EUR"),
    ],
)
def test_check_names_what_is_wrong_with_a_digest(tmp_path, settings, said):
    assert any(said in problem.message for problem in vorgang.check(make(tmp_path, EVENTS, settings, **STEPS)))
