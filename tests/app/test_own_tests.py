"""`store=` and `stubs=`: what users test their own process with."""

import pytest

import vorgang
from support import shop
from support.folders import READER, last, make, types
from vorgang.testing import ScriptedModel

SECRETS = """
store: postgresql://vorgang:${UNSET_PASSWORD}@127.0.0.1:1/real
connections:
  shop: {type: http, base_url: "${UNSET_URL}", headers: {Authorization: "Bearer ${UNSET_TOKEN}"}}
  post: {type: smtp, host: "${UNSET_HOST}", port: "${UNSET_PORT}", from: "${UNSET_FROM}", user: a, password: "${UNSET_2}"}
web: {webhooks: {portal: {secret: "${UNSET_HOOK}", types: [Ordered]}}}
"""


@pytest.fixture
def store(tmp_path):
    return tmp_path / "test.db"


@pytest.fixture
def folder(tmp_path):
    return make(tmp_path / "process", shop.EVENTS, SECRETS, order=shop.effect("never", False))


async def order(process):
    await process.submit("Ordered", {"name": "a"})
    await process.run(until_idle=True)


async def test_a_process_runs_on_stubs_with_no_secret_and_every_connection_goes_to_the_given_store(
    folder, tmp_path, place, clock, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("UNSET_TOKEN", "")  # as CI has it for a fork
    stubs = {"shop": {"writes": [{"status": 429}, {"json": {"id": "7"}}]}}
    async with vorgang.Vorgang(folder, store=place, stubs=stubs, clock=clock) as process:
        await order(process)
        assert (await last(process, "Placed")).data == {"id": "7"}
        await process.export(tmp_path / "all.jsonl")
    assert "Placed" in (tmp_path / "all.jsonl").read_text() and not (folder / ".vorgang").exists()


async def test_a_call_with_no_stub_is_rejected_and_never_sent(tmp_path, store, http):
    server = http(shop.Shop())
    make(tmp_path, shop.EVENTS, shop.settings(server), order=shop.effect("never", False))
    async with vorgang.Vorgang(tmp_path, store=store, stubs={}) as process:
        await order(process)
        [item] = await process.inbox()
    assert 'no stub for "shop"' in item.detail and server.seen == []


async def test_no_mailbox_is_read(claims, store):
    (inbox := claims / ".vorgang/inbox").mkdir(parents=True)
    (inbox / "a.eml").write_text("From: a@example.org\nSubject: Schaden\n\nEin Kratzer.\n")
    async with vorgang.Vorgang(claims, store=store, stubs={}, models={"default": ScriptedModel({})}) as process:
        await process.run(until_idle=True)
        assert await process.log() == []


async def test_a_model_can_be_down_and_a_given_one_needs_no_key(tmp_path, store, clock):
    settings = "models: {default: {provider: openai, base_url: '${UNSET_URL}', model: m, api_key: '${UNSET_KEY}'}}"
    make(tmp_path, settings=settings, reader=READER)
    model = ScriptedModel({"reader": {}})
    options = {"store": store, "models": {"default": model}, "clock": clock}
    async with vorgang.Vorgang(tmp_path, stubs={"down": ["default"]}, **options) as process:
        await process.submit("Asked", {"text": "x"})
        await process.run(until_idle=True)
        assert "Read" not in await types(process) and model.requests == []
    with pytest.raises(vorgang.VorgangError, match="UNSET_URL"):
        vorgang.Vorgang(tmp_path, store=store, stubs={})


async def test_without_stubs_the_connections_need_their_secrets(folder, store):
    async with vorgang.Vorgang(folder, store=store) as process:
        assert await process.log() == []
        with pytest.raises(vorgang.VorgangError, match="UNSET_URL"):
            await order(process)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"stubs": {"shob": {}}}, r'stubs\["shob"\].*"shop"'),
        ({"stubs": {"shop": {"jsno": 1}}}, r'stubs\["shop"\].*"json"'),
        ({"stubs": {"shop": {"file": "none.pdf"}}}, "cannot be read"),
        ({"stubs": {"down": ["shob"]}}, r'stubs\["down"\]'),
        ({"stubs": {}, "store": None}, "needs store="),
        ({"store": "mysql://a:secret@b/c"}, "path of a SQLite file"),
    ],
)
def test_a_mistake_in_the_options_is_refused(folder, store, options, cause):
    with pytest.raises(vorgang.VorgangError, match=cause):
        vorgang.Vorgang(folder, **{"store": store, **options})
