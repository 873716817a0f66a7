"""Variants, intervals, prices and thresholds, with scripted models."""

import json
from decimal import Decimal

import pytest

import vorgang
from support.folders import EVENTS, READER, cli, cli_json, make
from support.servers import completion, in_turn, served
from vorgang.app.wiring import Parts
from vorgang.bench import statistics
from vorgang.bench.run import Bench, Options
from vorgang.testing import ScriptedModel

FIFTY = "- {name: fifty, given: [Asked: {text: 50 or 60 Euro}], expect: [Read: {amount: 50}]}\n"


def bench_folder(path, cases=FIFTY, **files):
    make(path, **{"reader": READER, **files})
    (path / "cases").mkdir()
    (path / "cases/all.yaml").write_text(cases)
    return path


def test_repeats_do_not_narrow_an_interval():
    once = [(str(case), case < 8, 1) for case in range(10)]
    for tallies in (once, once * 5):
        share = statistics.share(tallies)
        assert [round(share[key], 4) for key in ("share", "low", "high")] == [0.8, 0.4902, 0.9433]


def test_pass_k_is_the_chance_that_k_runs_all_end_right():
    tallies = [("a", 3, 3), ("b", 2, 3)]
    assert [statistics.pass_k(tallies, k)["share"] for k in (1, 2, 3)] == [0.833333, 0.666667, 0.5]


async def test_getting_through_and_ending_right_are_counted_apart(tmp_path):
    model = ScriptedModel({"reader": [{"amount": 50}, "no", {"amount": 60}, {"amount": 9}]})
    figures = await vorgang.run_bench(bench_folder(tmp_path), repeat=3, models={"default": model})
    assert [figures[key] for key in ("no_failure", "all_agents", "no_failure_and_right")] == [2, 2, 1]
    keys = "runs passed first_try failures hand_overs model_calls schema_misses invented_values repair_calls"
    assert [figures["agents"]["reader"][key] for key in keys.split()] == [3, 2, 1, 1, 1, 6, 1, 3, 3]
    assert figures["fields"] == {"Read.amount": {"right": 1, "of": 3}}
    assert [(a["answer"], bool(a["errors"])) for a in figures["results"][1]["answers"]] == [
        ("no", True),
        ('{"amount":60}', False),
    ]


async def test_a_field_is_judged_even_after_an_earlier_expectation_fails(tmp_path):
    cases = "- {name: a, given: [Asked: {text: 50 Euro}], expect: [Other: {n: 1}, Read: {amount: 50}, Asked: {text: 50 Euro}]}"
    folder = bench_folder(tmp_path, cases, events=EVENTS + "Other: {from: outside, fields: {n: integer}}")
    figures = await vorgang.run_bench(folder, models={"default": ScriptedModel({"reader": {"amount": 50}})})
    assert figures["results"][0]["fields"] == [("Other.n", False), ("Read.amount", True), ("Asked.text", True)]
    assert figures["right"] == 0


def test_the_switches_reach_the_model(tmp_path, http):
    asked = []

    def answer(request):
        asked.append(body := json.loads(request.body))
        return completion({"amount": 50} if len(body["messages"]) > 2 else "no")

    folder = bench_folder(tmp_path, settings=served(http(answer)), reader=READER + "\nlimits: {repairs: 1}")
    lines = cli_json(folder, "bench", "--narrow", "both", "--repair", "both", status=1)
    assert [(line["variant"], line["right"], line["model_calls"]) for line in lines[4:]] == [
        ("narrowing on, repair on", 1, 2),
        ("narrowing on, repair off", 0, 1),
        ("narrowing off, repair on", 1, 2),
        ("narrowing off, repair off", 0, 1),
    ]
    assert ["enum" in json.dumps(body["response_format"]) for body in asked] == [True] * 3 + [False] * 3


async def test_an_embedded_model_is_loaded_once_and_never_beside_another(tmp_path, monkeypatch):
    log = []

    class Loaded(ScriptedModel):
        def __init__(self, name):
            super().__init__({"reader": {"amount": 50 if name == "x/a" else 60}})
            self.name = name
            log.append(f"load {name}")

        async def close(self):
            log.append(f"close {self.name}")

    monkeypatch.setattr(Parts, "_new_model", lambda _, settings: Loaded(settings.model))
    folder = bench_folder(tmp_path, settings="models: {default: {model: x/a}, b: {model: x/b}, twin: {model: x/a}}")
    options = Options(models=["default", "b", "twin"], narrow=(True, False), repeat=2)
    summaries = await Bench(folder, options).run({}, None)
    assert log == ["load x/a", "close x/a", "load x/b", "close x/b"]
    assert [one["right"] for one in summaries] == [2, 2, 2, 2, 0, 0]


async def test_wrong_cases_are_paid_for_by_the_right_ones(tmp_path, http):
    server = http(in_turn(completion({"amount": 50}), completion({"amount": 60})))
    dear = "  dear: {provider: openai, base_url: 'http://127.0.0.1:1', model: m, price: {input: 10, output: 50}}"
    options = Options(repeat=2, prices=["dear", "input=0.150,output=0"])
    [figures] = await Bench(bench_folder(tmp_path, settings=served(server, dear)), options).run({}, None)
    costs = [one["cost_per_right_case"] for one in (figures, *figures["repriced"].values())]
    assert costs == [Decimal("0.0006"), Decimal("0.004"), Decimal("0.00003")]


@pytest.mark.parametrize(
    ("bounds", "status"),
    [
        (["--at-least", "right=50%", "--at-least", "Read.amount=0.5", "--at-most", "reader:failures=0"], 0),
        (["--at-least", "pass^2=0.5"], 1),
        (["--at-most", "model_calls=1"], 1),
        (["--at-most", "cost_per_case=100"], 1),  # unpriced is not cheap
    ],
)
def test_thresholds_set_the_exit_code(tmp_path, http, bounds, status):
    server = http(in_turn(completion({"amount": 50}), completion({"amount": 60})))
    folder = bench_folder(tmp_path, settings=served(server, price="narrow: true"))
    assert ("BROKEN" in cli(folder, "bench", "--repeat", 2, *bounds, status=status).stdout) == bool(status)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"at_least": ["rigth=0.9"]}, 'Did you mean "right"'),
        ({"at_least": ["Read.amont=0.9"]}, 'Did you mean "Read.amount"'),
        ({"at_least": ["right=90"]}, "is a share"),
        ({"at_least": ["pass^3=0.9"]}, "needs --repeat 3"),
        ({"at_most": ["cost=5%"]}, "not a share"),
        ({"at_most": ["cost=nan"]}, "FIGURE=NUMBER"),
        ({"models": ["defualt"]}, 'Did you mean "default"'),
        ({"prices": ["default"]}, "has no price"),
        ({"prices": ["input=1"]}, "Write rates"),
    ],
)
def test_a_bad_option_is_refused_before_the_run(tmp_path, options, message):
    with pytest.raises(vorgang.VorgangError, match=message):
        Bench(bench_folder(tmp_path), Options(**options))
