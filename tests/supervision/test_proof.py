"""The statistics: known values, and a few seeded runs of what `benchmarks/promise.py` does at length."""

import importlib.util
from pathlib import Path

import pytest

from vorgang.core.steps import Supervision
from vorgang.supervision import autonomy, proof
from vorgang.supervision.autonomy import Check, Evidence, Opinion
from vorgang.supervision.proof import Scored

PROMISE = Supervision(role="clerks")
RIGHT, WRONG = {"": "a"}, {"": "b"}


@pytest.fixture(scope="module")
def simulated():
    spec = importlib.util.spec_from_file_location("promise", Path(__file__).parents[2] / "benchmarks/promise.py")
    spec.loader.exec_module(module := importlib.util.module_from_spec(spec))
    return module


def test_one_look_takes_59_rows_with_no_miss_and_any_number_of_looks_takes_more():
    assert (proof.once(58, 0, 0.05), proof.once(59, 0, 0.05)) == (False, True)
    assert (proof.once(92, 1, 0.05), proof.once(93, 1, 0.05)) == (False, True)
    assert 59 < proof.fewest(0.05) < 130


def test_the_interval_is_that_of_clopper_and_pearson():
    assert proof.interval(20, 18) == pytest.approx((0.6830, 0.9877), abs=1e-4)
    assert proof.interval(10, 10) == pytest.approx((0.6915, 1), abs=1e-4)


def test_the_threshold_stops_above_the_wrong_answers_and_never_splits_a_tie():
    sample = [Scored(2, True)] * 300 + [Scored(1, True)] * 50 + [Scored(1, False)] * 50
    assert proof.lowest(sample, 0.05, [], proof.once).threshold == 2


def test_a_few_wrong_labels_among_the_surest_do_not_end_the_search():
    sample = [Scored(-number, number not in (1, 2, 3, 4)) for number in range(400)]
    assert proof.lowest(sample, 0.05, [], proof.once).rows == 400


def test_seven_misses_in_forty_withdraw_and_six_do_not():
    checks = [Check(RIGHT, RIGHT, True, True)] * 2000
    assert autonomy.why_withdrawn(checks + [Check(WRONG, RIGHT, True, True)] * 6, PROMISE) is None
    assert autonomy.why_withdrawn(checks + [Check(WRONG, RIGHT, True, True)] * 7, PROMISE) == "drift"
    assert autonomy.why_withdrawn(checks + [Check(RIGHT, RIGHT, True, False)] * 21, PROMISE) == "assent"


def test_finds_keeps_back_what_plain_accuracy_would_give_up():
    rare = {"": "rare"}
    sample = (
        [Evidence(RIGHT, RIGHT, 0.9)] * 1400 + [Evidence(RIGHT, RIGHT, 0.5)] * 540 + [Evidence(rare, RIGHT, 0.5)] * 60
    )
    assert autonomy.best(sample, [], PROMISE).share == 1
    assert autonomy.best(sample, [], Supervision(role="clerks", finds=(("", "rare", 0.9),))).share == 0.7


def test_a_second_opinion_lets_through_what_both_say():
    agreed = Evidence(RIGHT, RIGHT, opinion=Opinion(RIGHT, 1, False))
    disputed = Evidence(RIGHT, WRONG, opinion=Opinion(RIGHT, 1, False))
    policy = autonomy.best([], [agreed] * 400 + [disputed] * 100, PROMISE)
    assert (policy.seconded, policy.learner, policy.share) == (True, None, 0.8)


def test_history_gives_way_to_as_many_live_verdicts():
    history, live = [Evidence(RIGHT, RIGHT)] * 200, [Evidence(RIGHT, RIGHT)] * 186 + [Evidence(RIGHT, WRONG)] * 14
    assert autonomy.best(history, live[1:], PROMISE).basis == "history"
    assert autonomy.best(history, live, PROMISE) is None


def test_what_is_missing_falls_with_good_verdicts_and_is_endless_with_bad_ones():
    few, more = (autonomy.missing([Evidence(RIGHT, RIGHT)] * count, PROMISE) for count in (0, 80))
    assert 0 < more < few
    assert autonomy.missing([Evidence(RIGHT, RIGHT)] * 80 + [Evidence(RIGHT, WRONG)] * 20, PROMISE) is None


def test_an_agent_below_the_promise_does_not_pass_and_one_above_it_does_until_it_falls(simulated):
    agent, play = simulated.Agent, simulated.play
    assert not any(play(seed, 1500, agent(0.065, useful), PROMISE)["broken"] for seed in range(4) for useful in (0, 1))
    for seed in range(4):
        run = play(seed, 2000, agent(0.02, False), PROMISE, agent(0.3, False), scored=False)
        assert run["earned"] and not run["withdrawn"] and run["noticed_after"] <= 40
