"""Effects over several systems."""

from datetime import timedelta

import pytest

import vorgang
from support.folders import answer, edit, ending, last, make
from support.servers import DROP
from support.shop import EVENTS, settings

HEADER = """
kind: effect
listens: Ordered
once_per: case
parts:
  - name: one
    call: {via: shop, method: POST, path: /one}
    repeat: keyed
    undo: {call: {via: shop, method: POST, path: "/undo-one/{{ result.json.id }}"}, repeat: keyed}
  - name: skipped
    when: event.way
    call: {via: shop, method: POST, path: /skipped}
    repeat: never
    undo: {call: {via: shop, method: DELETE, path: /skipped}, repeat: safe}
  - name: two
    call: {via: shop, method: POST, path: "/two/{{ parts.one.result.json.id }}"}
    repeat: never
    undo: {call: {via: shop, method: POST, path: "/undo-two/{{ result.json.id }}"}, repeat: never}
  - name: three
    call: {via: shop, method: POST, path: /three}
    repeat: never
    undo: none
writes: Placed
with: {id: "{{ parts.one.result.json.id }}-{{ result.json.id }}"}
"""


@pytest.fixture
def run(tmp_path, opened, http):
    async def start(**faults):
        """Each fault befalls the first request to its route."""
        server = http(
            lambda request: faults.pop(request.path.split("/")[1].replace("-", "_"), (200, {"id": len(server.seen)}))
        )
        process = await opened(make(tmp_path, EVENTS, settings(server), order=HEADER))
        process.paths, process.server = lambda: [request.path for request in server.seen], server
        await process.submit("Ordered", {"name": "a"}, case="c")
        await process.run(until_idle=True)
        return process

    return start


async def test_parts_run_in_order_and_see_earlier_results(run):
    process = await run()
    assert (process.paths(), (await last(process, "Placed")).data) == (["/one", "/two/1", "/three"], {"id": "1-3"})


async def test_a_failure_says_how_far_it_got_and_a_resume_starts_there(run):
    process = await run(two=(422, {"error": "full"}))
    data = (await last(process, "vorgang.effect_failed")).data
    assert [data[key] for key in ("done", "open", "reason", "next")] == [
        ["one"],
        ["two", "three"],
        "rejected",
        ["retry", "done", "undo", "dismiss"],
    ]
    await answer(process, "retry")
    assert (process.paths(), await ending(process)) == (["/one", "/two/1", "/two/1", "/three"], "unverified")


async def test_undo_goes_backwards_under_the_same_protocol_with_its_own_keys(run):
    process = await run(three=(422, {}), undo_one=DROP)
    await answer(process, "undo")
    assert process.paths()[3:] == ["/undo-two/2", "/undo-one/1", "/undo-one/1"]
    keys = [request.headers["idempotency-key"] for request in process.server.seen]
    assert (len(set(keys)), keys[-1]) == (5, keys[-2])
    assert ((await last(process, "vorgang.effect_undone")).data["undone"], await ending(process)) == (
        ["two", "one"],
        "",
    )
    await process.submit("Ordered", {"name": "a"}, case="c")  # what was taken back is no original
    await process.run(until_idle=True)
    assert await ending(process) == "unverified"


async def test_an_undo_in_doubt_is_a_question_too(run):
    process = await run(three=(422, {}), undo_two=DROP)
    await answer(process, "undo")
    [item] = await process.inbox()
    assert (item.kind, item.open, "undo" in item.choices) == ("unknown", ["two", "one"], False)
    await answer(process, "done")
    assert process.paths()[3:] == ["/undo-two/2", "/undo-one/1"]


async def test_undo_covers_a_part_in_doubt_and_asks_for_its_lost_result(run, clock):
    process = await run(two=DROP)
    with pytest.raises(vorgang.VorgangError, match="under way"):
        await answer(process, "undo", result={"id": 77})
    clock.advance(timedelta(minutes=1))
    with pytest.raises(vorgang.VorgangError, match="--result"):
        await answer(process, "undo")
    await answer(process, "undo", result={"id": 77})
    assert process.paths()[2:] == ["/undo-two/77", "/undo-one/1"]


async def test_what_cannot_be_undone_is_named(run, clock):
    process = await run(three=DROP)
    clock.advance(timedelta(minutes=1))
    assert (await process.inbox())[0].choices["undo"] == "Takes back two, then one. It cannot take back three."
    await answer(process, "undo")
    assert (await last(process, "vorgang.effect_undone")).data["kept"] == ["three"]


async def test_an_action_under_way_keeps_its_parts_when_the_file_loses_one(run, tmp_path):
    process = await run(three=(422, {}))
    edit(tmp_path / "order.md", "name: two", "name: second")
    await answer(process, "retry")
    assert process.paths() == ["/one", "/two/1", "/three", "/three"]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (
            "undo: {call: {via: shop, method: DELETE, path: /skipped}, repeat: safe}",
            "undo: none",
            'Warning: "skipped" cannot be undone, and comes before "two"',
        ),
        ("    repeat: keyed\n", "", 'order.md:7  "repeat" is missing'),
        (", repeat: safe}", "}", 'order.md:14  "repeat" is missing'),
        ("    repeat: keyed\n", "    repeat: natural_key\n", 'needs "exists"'),
        ("    repeat: keyed\n", "    repeat: keyed\n    exists: result.status == 409\n", '"exists" belongs to'),
        ("    repeat: keyed\n", "    repeat: safe\n", 'Warning: "safe" allows'),
        ("path: /three", "path: /one", "Only one can be true"),
        ("path: /three", "path: 'http://elsewhere/x'", "The host belongs to the connection"),
        ("path: /three", "path: '/{{ result.status }}'", '"result" means nothing here'),
        ("path: /three", "path: '/{{ parts.three.result.status }}'", "has not run yet"),
        ("path: /three", "path: /three, headers: {idempotency-key: x}", "sets the header"),
        ("parts.one.result.json.id }}-", "parts.on.result.json.id }}-", 'Did you mean "one"?'),
        ("via: shop, method: POST, path: /three", "via: shop, path: /three", '"method" is missing'),
        ("via: shop, method: POST, path: /three", "via: shpo, method: POST, path: /three", 'Did you mean "shop"?'),
        (
            "via: shop, method: POST, path: /three",
            "via: shop, to: a@example.org, subject: s, text: t",
            "is of type http",
        ),
        (
            "undo: none",
            "verify: {call: {via: shop, method: POST, path: /x}, expect: result.status == 200}",
            "must only read",
        ),
        ("undo: none", "verify: {call: {via: shop, path: /x}, expect: 'true'}", 'does not look at "result"'),
        ("once_per: case", "once_per: order", '"once_per" must be "case", or a template'),
        ("once_per: case", "outcomes: {failed: Placed}", '"Placed" needs "id"'),
        ("key_header: Idempotency-Key, ", "", '"keyed" needs key_header'),
        (", key_valid_for: 1h", "", '"keyed" needs key_valid_for'),
    ],
)
def test_check_finds_a_contradiction(tmp_path, http, old, new, message):
    config = settings(http(None))
    assert vorgang.check(make(tmp_path, EVENTS, config, order=HEADER)) == [] and old in HEADER + config
    problems = vorgang.check(make(tmp_path, EVENTS, config.replace(old, new), order=HEADER.replace(old, new)))
    assert message in str(problems[0]) and problems[0].warning == message.startswith("Warning")
