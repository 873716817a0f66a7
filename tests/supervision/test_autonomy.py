"""A supervised agent through the public API. Its model is a scripted one, and its learner is real."""

import random
import subprocess
import sys
from datetime import timedelta

import pytest

import vorgang
from support.folders import cli, cli_json, edit, make, types
from support.sorting import WORDS, claims, figures, history, judge, sorter, submit
from vorgang.app.api import handle_of
from vorgang.bench import draft_trial
from vorgang.editor import rights
from vorgang.process import loading, weakening
from vorgang.process.folder import Folder

ALONE = "{role: clerks, unsure: person, spot_checks: 50%}"
NOTE = ", note: optional text"


@pytest.fixture(autouse=True)
def seeded_lots():
    random.seed(1)


def knowing(request):
    text = request.messages[request.case_at]["content"]
    return {"line": next((line for line, words in WORDS.items() if any(word in text for word in words)), "car")}


@pytest.fixture
def taught(tmp_path, opened):
    async def start(supervision="clerks", script=None, store=".vorgang/store.db", rows=None, **more):
        process = await opened(
            sorter(tmp_path, supervision, settings=f"store: {store}", **more), script or {"sorter": knowing}
        )
        process.lesson = await process.teach("sorter", history(tmp_path, rows or claims(800)))
        return process

    return start


async def test_at_first_an_answer_waits_and_is_judged_blind(tmp_path, opened):
    process = await opened(sorter(tmp_path, more_fields=NOTE), {"sorter": {"line": "pet", "note": "Woof."}})
    await submit(process, [("my roof", "home")])
    [item] = await process.inbox()
    assert (item.kind, item.role, item.blind, item.answer) == ("proposal", "clerks", True, None)
    assert "pet" not in str(item.about) + item.detail + cli(tmp_path, "log").stdout
    with pytest.raises(vorgang.VorgangError, match="line: this field is required"):
        await process.decide(item.id, "write", by="clerk")
    await process.decide(item.id, "write", by="clerk", data={"line": "home"})
    await process.run(until_idle=True)
    assert [e.data for e in await process.log("c0")][-2:] == [{"line": "home", "note": "Woof."}, {"line": "home"}]
    agent = await figures(process)
    assert agent["confusions"] == [{"field": "line", "said": "pet", "truth": "home", "count": 1}]
    assert not agent["autonomous"] and agent["verdicts_missing"] > 59


async def test_blind_verdicts_earn_autonomy_until_the_prompt_changes_and_prove_wins_it_back(tmp_path, opened):
    process = await opened(sorter(tmp_path, more_fields=NOTE), {"sorter": knowing})
    await judge(process, await submit(process, claims(150, vague=0)))
    await submit(process, claims(1, vague=0), "d")
    answer = (await process.log("d0"))[1]
    assert (answer.type, answer.notes["answer"]["source"], answer.notes["answer"]["proof"]["basis"]) == (
        "Sorted",
        "model",
        "live",
    )
    edit(tmp_path / "sorter.md", "Do it.", "Do it better.")
    await submit(process, claims(1, vague=0), "e")
    assert await types(process, "e0") == ["Asked", "vorgang.proposed"]
    assert (await figures(process))["withdrawn"]["reason"] == "setup"
    proved = await draft_trial.prove(await handle_of(process).context(), "sorter", 1000, lambda *_: None)
    assert (proved["asked"], proved["right"], proved["unseen"]) == (150, 150, 1)


async def test_assent_earns_nothing(tmp_path, opened):
    process = await opened(sorter(tmp_path), {"sorter": knowing})
    await submit(process, claims(150, vague=0))
    assert len((await process.decide_all("approve", by="clerk", kind="proposal"))["decided"]) == 150
    await submit(process, claims(1), "d")
    assert [item.kind for item in await process.inbox()] == ["proposal"]
    assert (await types(process, "c0"))[-2:] == ["Sorted", "Filed"]


async def test_a_taught_learner_answers_with_no_model_and_leaves_it_the_rest(taught, place):
    process = await taught(store=place)
    assert process.lesson["unseen"] > 0.8 and await process.log() == []
    await submit(process, [("Help: about roof and cellar", "home"), ("Help: about nothing of note", "pet")])
    assert await types(process, "c0") == ["Asked", "Sorted", "Filed"]
    assert (await process.log("c0"))[1].notes["answer"]["source"] == "learner"
    assert (await types(process, "c1"), len(process.model.requests)) == (["Asked", "vorgang.proposed"], 1)
    assert (await figures(process))["calls_saved"] == 1


async def test_wrong_spot_checks_withdraw_autonomy_and_the_same_history_does_not_restore_it(taught, tmp_path):
    process = await taught(ALONE)
    truth = await submit(process, [("Help: about roof and cellar", "pet")] * 30)
    assert {item.kind for item in await judge(process, truth)} == {"spot_check"}
    assert (await types(process, "c0"))[:3] == ["Asked", "Sorted", "Filed"]
    again = await process.teach("sorter", tmp_path / "history.csv")
    assert (again["taught"], again["known"], again["unseen"]) == (0, 800, 0)
    await submit(process, claims(1, vague=0), "d")
    assert await types(process, "d0") == ["Asked", "vorgang.proposed"]
    agent = await figures(process)
    assert (agent["withdrawn"]["reason"], agent["accuracy"]) == ("drift", 0)


async def test_an_overdue_spot_check_pauses_autonomy_until_it_is_judged(taught, clock):
    process = await taught("{role: clerks, spot_checks: 100%, due: 2 days}")
    truth = await submit(process, claims(1, vague=0))
    clock.advance(timedelta(days=3))
    await submit(process, claims(1, vague=0), "d")
    assert [(item.kind, item.reason) for item in await process.inbox()] == [
        ("spot_check", "drawn"),
        ("proposal", "overdue"),
    ]
    await judge(process, truth)
    await submit(process, claims(1, vague=0), "e")
    assert "Filed" in await types(process, "e0") and await process.stalled() == []


async def test_a_new_choice_withdraws_autonomy_and_a_new_wording_leaves_the_learners(taught, tmp_path):
    process = await taught()
    edit(tmp_path / "sorter.md", "Do it.", "Do it better.")
    await submit(process, claims(1, vague=0))
    assert "Filed" in await types(process, "c0")
    edit(tmp_path / "events.yaml", "pet]", "pet, boat]")
    await submit(process, claims(1, vague=0), "d")
    assert await types(process, "d0") == ["Asked", "vorgang.proposed"]


async def stored_learning(process):
    def read(tx):
        import io

        import numpy as np

        arrays = [np.load(io.BytesIO(row[0]))["features"].tobytes() for row in tx.all("SELECT arrays FROM learners")]
        return str([arrays, tx.all("SELECT question, truth FROM verdicts")])

    return await handle_of(process).store.read(read)


async def test_erase_takes_a_cases_words_out_of_the_learner_and_sensitive_ones_never_get_in(tmp_path, opened, place):
    process = await opened(sorter(tmp_path, settings=f"store: {place}"), {"sorter": knowing})
    for number in range(8):  # some of them are held out, and so never learnt
        await process.submit("Asked", {"text": "zebra roof, pay to QQ4711X", "iban": "QQ4711X"}, case=f"z{number}")
    truth = {f"z{number}": "home" for number in range(8)} | await submit(process, claims(40))
    await judge(process, truth)
    await submit(process, claims(1), "d")
    known = await stored_learning(process)
    assert '"zebra roof"' in known and "qq4711x" not in known.lower()
    for number in range(8):
        assert (await process.erase(f"z{number}", by="admin", rewrite=False))["verdicts"] == 1
    assert "zebra" not in await stored_learning(process)
    await submit(process, claims(1), "e")
    known = await stored_learning(process)
    assert '"cellar"' in known and "zebra" not in known


async def test_what_was_taught_is_exported_restored_and_erased(taught, tmp_path, opened, place):
    process = await taught()
    await process.export(tmp_path / "all.jsonl")
    other = await opened(sorter(tmp_path / "other", settings=f"store: {place}"), {"sorter": knowing})
    await other.restore(tmp_path / "all.jsonl")
    await submit(other, claims(1, vague=0))
    assert "Filed" in await types(other, "c0") and not other.model.requests
    assert (await other.erase(process.lesson["id"], by="admin"))["verdicts"] == 800
    await submit(other, claims(1, vague=0), "d")
    assert await types(other, "d0") == ["Asked", "vorgang.proposed"]


async def test_bad_rows_are_named_and_nothing_is_half_taught(tmp_path, opened):
    process = await opened(sorter(tmp_path), {})
    path = history(tmp_path, [*claims(30), ("my boat", "ship"), ("", "car")])
    with pytest.raises(vorgang.VorgangError) as refusal:
        await process.teach("sorter", path)
    assert [problem.line for problem in refusal.value.problems] == [32, 33, None]
    assert "roof" not in await stored_learning(process)
    assert (await process.teach("sorter", path, skip_bad=True))["skipped"] == 2
    with pytest.raises(vorgang.VorgangError, match=r'no supervised agent "sortr"\. Did you mean "sorter"'):
        await process.teach("sortr", path)


async def test_the_type_and_a_boolean_are_learnt_together(tmp_path, opened):
    events = "Asked: {from: outside, fields: {text: text}}\nAnimal: {fields: {bites: boolean}}\nThing: {}"
    agent = "listens: Asked\nwrites: [Animal, Thing]\nsupervision: {role: clerks, finds: {bites: 90%}}"
    process = await opened(make(tmp_path, events, sorter=agent), {})
    rows = [
        (text, "Animal", "ja" if "dog" in text else "nein") if line == "pet" else (text, "Thing", "")
        for text, line in claims(900, vague=0)
    ]
    (tmp_path / "h.csv").write_text("text;type;bites\n" + "".join(f"{';'.join(row)}\n" for row in rows))
    assert (await process.teach("sorter", tmp_path / "h.csv"))["unseen"] == 1
    await submit(process, [("Help: about dog and vet", "")])
    assert [(e.type, e.data) for e in await process.log("c0")][1] == ("Animal", {"bites": True})


async def test_a_correction_is_a_verdict_that_proves_nothing_and_a_newer_answer_replaces_a_proposal(taught):
    process = await taught("{role: clerks, spot_checks: 0.1%}")
    await submit(process, [("Help: about roof and cellar", "home"), ("Help: about nothing of note", "pet")])
    await process.correct("c0", 2, {"line": "pet"}, by="clerk")
    agent = await figures(process)
    assert (agent["wrong"], agent["spot_checks"]) == (1, 0)
    [old] = await process.inbox()
    assert old.answer == {"type": "Sorted", "data": {"line": "car"}}
    await process.correct("c1", 1, {"text": "Help: about dog and vet"}, by="admin")
    await process.run(until_idle=True)
    assert (await process.inbox(), (await process.log("c1"))[-1].data) == ([], {"line": "pet"})


async def test_whatif_and_the_bench_carry_proposals_verdicts_and_corrections(taught, tmp_path, clock):
    process = await taught(ALONE)
    await judge(process, await submit(process, claims(12, vague=0.4)))
    await process.run(until_idle=True)
    await process.correct("c0", 1, {"text": "Help: about dog and vet"}, by="admin")
    await process.note("c0", "Phoned.", by="clerk")
    replayed = await vorgang.run_whatif(tmp_path, files={}, models={"default": process.model}, clock=clock)
    assert ([one["verdict"] for one in replayed["results"]], process.model.requests) == (["same"] * 12, [])
    cli(tmp_path, "bench", "--save", "c0")
    assert cli_json(tmp_path, "bench", "--save-verdicts", "sorter")[0]["saved"] == 200
    assert (await vorgang.run_bench(tmp_path, only="c0", models={"default": process.model}))["results"][0][
        "wrong"
    ] == []


@pytest.mark.parametrize(
    ("supervision", "said"),
    [
        ("{role: clerks, accuracy: 95}", "with the percent sign"),
        ("{role: clerks, accuracy: 100%}", "from 50% to 99.9%"),
        ("95%", "must be a role"),
        ("{accuracy: 95%}", "role"),
        ("{role: clerks, finds: {pets: 90%}}", 'Did you mean "pet"'),
    ],
)
def test_check_names_what_is_wrong_with_supervision(tmp_path, supervision, said):
    [problem] = vorgang.check(sorter(tmp_path, supervision))
    assert (problem.file, problem.line) == ("sorter.md", 4) and said in problem.message


def test_free_text_alone_cannot_be_supervised(tmp_path):
    events = "Asked: {from: outside}\nSaid: {final: true, fields: {text: text, more: list of text}}"
    [problem] = vorgang.check(make(tmp_path, events, a="listens: Asked\nwrites: Said\nsupervision: clerks"))
    assert "kind: reviewer" in problem.message


@pytest.mark.parametrize("weaker", ["", "supervision: {role: clerks, accuracy: 90%}", "supervision: others"])
def test_supervision_is_a_gate(tmp_path, clock, weaker):
    before = loading.load(files := Folder(sorter(tmp_path)).files())
    after = loading.load(files | {"sorter.md": files["sorter.md"].replace("supervision: clerks", weaker)})
    assert rights.objections(before, after) and weakening.removed(before, after, clock.now())
    reworded = loading.load(files | {"sorter.md": files["sorter.md"].replace("Do it.", "Sort it.")})
    assert not rights.objections(before, reworded) and not weakening.removed(before, reworded, clock.now())


def test_an_unsupervised_process_does_not_import_the_learner(tmp_path):
    sorter(tmp_path)
    edit(tmp_path / "sorter.md", "supervision: clerks\n", "")
    program = """
import asyncio, sys, vorgang, vorgang.testing
async def main():
    async with vorgang.Vorgang(models={"default": vorgang.testing.ScriptedModel({"sorter": {"line": "car"}})}) as p:
        await p.submit("Asked", {"text": "a"})
        await p.run(until_idle=True)
        print((await p.report())["events"], [m for m in sys.modules if m in ("numpy", "sklearn") or m.endswith(".learner")])
asyncio.run(main())
"""
    assert subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, text=True) == "3 []\n"
