import numpy as np
import pytest
from scipy import stats

from manyseek.bench.statistics import summarise
from manyseek.bench.trial import Outcome


def by_looks(*marks):
    return [Outcome(1.0, 4, 0, None, recovered=text, belief_recovered="1" * len(text)) for text in marks]


def by_time(times_s, **counts):
    return [Outcome(10.0, 2, 2500, 1.0, find_times_s=tuple(finds), time_limit_s=900, **counts) for finds in times_s]


def test_recovery_counts_what_holds_at_a_look_and_not_what_ever_held():
    outcomes = by_looks("10000", "01001", "00011", "00011", "00001")
    row = summarise(outcomes, outcomes)
    assert (row["looks_to_50"], row["looks_to_80"], row["looks_to_90"]) == (5, 5, None)
    assert row["belief_looks_to_90"] == 1


def test_a_target_never_found_counts_as_the_time_limit():
    outcomes = by_time([[100, None], [100, 300]], reports=4, false_reports=1)
    row = summarise(outcomes, outcomes)
    assert (row["mean_find_time_s"], row["find_all_time_s"], row["found_share"]) == (350, 600, 0.75)
    assert (row["false_report_share"], row["kbps_per_robot"]) == (0.25, 1.0)


def test_an_interval_agrees_with_students():
    times_s = np.random.default_rng(0).normal(300, 50, (200, 1))
    row = summarise(by_time(times_s), by_time(times_s))
    expected = stats.ttest_1samp(times_s.ravel(), 0).confidence_interval()
    assert (row["mean_find_time_s_low"], row["mean_find_time_s_high"]) == pytest.approx(expected, abs=0.7)


def test_ratios_are_paired_by_seed():
    times_s = np.random.default_rng(0).exponential(100, (20, 1))
    row = summarise(by_time(1.1 * times_s), by_time(times_s))
    assert row["ratio_low"] == row["ratio_high"] == 1.1


def test_a_few_trials_give_no_interval():
    times_s = np.random.default_rng(0).exponential(100, (10, 1))
    few, enough = (summarise(by_time(group), by_time(group)) for group in (times_s[:9], times_s))
    assert few["mean_find_time_s_low"] is None and enough["mean_find_time_s_low"] < enough["mean_find_time_s"]


def test_one_trial_gives_no_interval_and_no_targets_give_no_time():
    row = summarise(by_time([[]]), by_time([[]]))
    assert row["mean_find_time_s"] is row["ratio"] is row["false_report_share_high"] is None
