"""The bench's own counting, with a scripted model."""

from decimal import Decimal

import pytest

import vorgang
from support.folders import CLAIMS_SCRIPT, READER, cli, cli_json, edit, make
from support.servers import completion, served
from vorgang.testing import ScriptedModel

CASES = """\
- name: repaired
  given: [Asked: {text: 50 Euro}]
  expect: [Read: {amount: 50.00, day: null}]
- name: wrong value
  given: [Asked: {text: 50 or 60 Euro}]
  expect: [Read: {amount: 60}]
  model_calls: {at_most: 0}
- name: by hand
  given:
    - Asked: {text: 4711}
    - wait: 2 days
    - decide: {step: reader, decision: write, data: {note: Von Hand}}
  expect: [vorgang.agent_failed, Read: {note: {contains: hand}}]
  count: {Read: 1}
"""


def with_cases(folder, cases):
    (folder / "cases").mkdir()
    (folder / "cases/all.yaml").write_text(cases)
    return folder


async def test_the_bench_counts_what_happened(tmp_path):
    folder = with_cases(
        make(tmp_path, reader=READER, settings="models: {default: {price: {input: 0, output: 1}}}"), CASES
    )
    model = ScriptedModel({"reader": ["no", {"amount": 9}, {"amount": 50}]})
    figures = await vorgang.run_bench(folder, models={"default": model})
    keys = ("runs", "right", "needed_person", "model_calls", "schema_misses", "invented_values", "repairs_worked")
    assert [figures[key] for key in keys] == [3, 2, 1, 7, 1, 4, 1]
    assert figures["results"][1]["wrong"] == ["Read.amount: 50, expected 60", "model calls: 1, expected 0"]
    assert (figures["fields"]["Read.amount"], figures["cost"]) == ({"right": 1, "of": 2}, Decimal("0.000018"))


async def test_the_bench_touches_neither_connection_nor_store(claims, smtp):
    server = smtp()
    edit(claims / "vorgang.yaml", '{type: folder, from: "Schadenservice <schaden@example.org>"}', server.connection())
    model = ScriptedModel(CLAIMS_SCRIPT | {"Erstbearbeiter": {"sparte": "kfz"}})
    figures = await vorgang.run_bench(claims, models={"default": model})
    sent = [
        event for result in figures["results"] for event in result["events"] if event["type"] == "Nachfrage verschickt"
    ]
    assert (figures["cases"], len(sent), figures["right"], server.mails) == (22, 11, 0, [])
    assert not (claims / ".vorgang").exists()


def test_a_wrong_case_fails_the_command(tmp_path, http):
    folder = with_cases(
        make(tmp_path, reader=READER, settings=served(http(lambda _: completion({"amount": 50})))), CASES
    )
    assert "cases/all.yaml:4  Read.amount: 50, expected 60" in cli(folder, "bench", status=1).stdout
    *runs, figures = cli_json(folder, "bench", "--only", "repaired", "--repeat", "2")
    assert ([run["right"] for run in runs], figures["always_right"]) == ([True, True], 1)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("Read: {amount: 60}", "Red: {amount: 60}", 'all.yaml:6.*Did you mean "Read"'),
        ("{amount: 60}", "{amont: 60}", 'all.yaml:6.*Did you mean "amount"'),
        ("{text: 50 Euro}", "{}", "all.yaml:2.*text: this field is required"),
        ("  expect: [Read: {amount: 50.00, day: null}]\n", "", "all.yaml:1.*checks nothing"),
        ("wrong value", "repaired", "all.yaml:4.*already"),
    ],
)
async def test_a_bad_case_is_refused_before_any_model_runs(tmp_path, old, new, message):
    with pytest.raises(vorgang.VorgangError, match=message):
        await vorgang.run_bench(with_cases(make(tmp_path, reader=READER), CASES.replace(old, new)))
