import itertools

import numpy as np
import pytest
from missions import small_mission
from scipy import stats

from manyseek.belief.belief import Belief
from manyseek.mission.mission import Search
from manyseek.sensing.observations import Look, Observation
from manyseek.sensing.pose import Pose

CELL = 15 * 30 + 15  # its centre is at (310, 310)


def looks_at_cell(mission, views):
    """One look for each (metres east of the cell, metres north, height, score)."""
    for sequence, (east_m, north_m, height_m, score) in enumerate(views):
        pose = Pose(310.0 + east_m, 310.0 + north_m, 500.0 + height_m, 0.0, -90.0)
        look = Look.of(mission.grid, "down", pose, np.array([CELL]), np.array([score]))
        yield Observation("drone-1", 0, sequence, float(sequence), look)


def test_the_belief_is_bayes_rule_summed_over_every_way_of_hiding():
    mission = small_mission(search=Search(expected_targets=20), canopy=np.ones((30, 30)))
    views = [(0, 30, 100, 0.8), (0, 20, 45, 0.35), (30, 0, 100, 0.7), (20, 0, 50, 0.6), (-40, -40, 110, 0.4)]
    sectors = [0, 0, 1, 1, 2]
    ranges_m = np.linalg.norm([view[:3] for view in views], axis=1)
    scores, sigmas = np.array([view[3] for view in views]), 0.05 + 0.0022 * ranges_m
    empty = stats.halfnorm.pdf(scores, scale=sigmas)
    target = 0.95 * stats.halfnorm.pdf(1 - scores, scale=sigmas) + 0.05 * empty
    odds = 20 / 900
    hidings = itertools.product([False, True], repeat=3)
    as_target = odds * np.mean([np.where(np.array(hidden)[sectors], empty, target).prod() for hidden in hidings])
    as_lookalike = 2 * odds * np.where(ranges_m > 60, target, empty).prod()
    belief = Belief(mission, looks_at_cell(mission, views))
    assert belief.probability[CELL] == pytest.approx(as_target / (as_target + as_lookalike + empty.prod()), rel=0.06)


def test_a_hundred_frames_from_one_spot_do_not_turn_a_lookalike_into_a_report():
    mission = small_mission()
    staring = [(0, 30, 80, 0.95)] * 100
    belief = Belief(mission, looks_at_cell(mission, staring))
    assert (belief.found, belief.leads) == (set(), {CELL})
    assert Belief(mission, looks_at_cell(mission, [*staring, (0, 10, 40, 0.95)])).found == {CELL}
    from_two_sides = [(0, 10, 40, 0.05), (10, 0, 40, 0.05)]
    assert Belief(mission, looks_at_cell(mission, staring + from_two_sides)).leads == set()


def test_staring_from_one_side_does_not_clear_a_cell_under_trees():
    mission = small_mission(canopy=np.ones((30, 30)))
    one_side = Belief(mission, looks_at_cell(mission, [(0, 20, 50, 0.0)] * 100))
    four_sides = [(east, north, 50, 0.0) for east, north in [(0, 20), (20, 0), (0, -20), (-20, 0)]] * 3
    assert one_side.detection_chance_by_cell()[CELL] == pytest.approx(0.5, abs=0.01)
    assert Belief(mission, looks_at_cell(mission, four_sides)).detection_chance_by_cell()[CELL] == pytest.approx(
        1 - 0.5**4, abs=0.01
    )


def test_a_cell_that_the_prior_rules_out_can_still_be_reported():
    from dataclasses import replace

    prior = np.zeros((30, 30))
    prior[0, 0] = 1
    mission = replace(small_mission(), prior=prior)
    assert Belief(mission, looks_at_cell(mission, [(0, 10, 40, 0.95)] * 2)).found == {CELL}
