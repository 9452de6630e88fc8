from dataclasses import replace

import dense_regions as dense
import numpy as np
import pytest
from region_worlds import random_readings, region_mission, told

from manyseek.belief.spike_slab import COUNT_SHAPE, RegionBelief
from manyseek.sensing.observations import Rectangle


@pytest.mark.parametrize(("seed", "sigma", "count"), [(0, 8, 3), (1, 4, 5), (2, 1, 3), (3, 12, 20)])
def test_it_matches_the_posterior_over_every_possible_map(seed, sigma, count):
    rng = np.random.default_rng(seed)
    mission = replace(region_mission(2, 4, sigma=sigma, amplitude_sigma=3), prior=rng.random((2, 4)))
    rectangles, weights, values = random_readings(mission, count, rng, targets=[1, 6])
    exact = dense.target_chances(mission, weights, values, COUNT_SHAPE)
    belief = told(RegionBelief(mission, rng, maps=8000), rectangles, values)
    maps = belief.maps
    for _ in range(15):
        maps = belief.moved(maps)
    assert belief.probability == pytest.approx(exact, abs=0.03)
    assert np.bincount(maps.occupied, minlength=8) / 8000 == pytest.approx(exact, abs=0.02)


def test_readings_one_by_one_and_all_at_once_in_another_order_agree():
    mission = region_mission(6, 6, sigma=3)
    rectangles, _, values = random_readings(mission, 14, np.random.default_rng(0))
    stepwise = RegionBelief(mission, maps=4000)
    for rectangle, value in zip(rectangles, values, strict=True):
        latest = told(stepwise, [rectangle], [value]).probability
    at_once = told(RegionBelief(mission, maps=4000), rectangles[::-1], values[::-1])
    assert at_once.probability == pytest.approx(latest, abs=0.08)


def test_a_long_log_and_a_count_far_above_the_guess_are_taken_in_at_once():
    mission, targets = region_mission(8, 8, expected=0.5), list(range(1, 64, 5))
    rectangles, _, values = random_readings(mission, 400, np.random.default_rng(0), targets)
    assert (told(RegionBelief(mission), rectangles, values).probability > 0.5).nonzero()[0].tolist() == targets


def test_a_target_that_seemed_sure_is_given_up_when_its_cell_reads_empty():
    row, column, crossing = Rectangle(2, 3, 0, 5), Rectangle(0, 5, 2, 3), Rectangle(2, 3, 2, 3)
    belief = told(RegionBelief(region_mission(5, 5, expected=0.05)), [row, column] * 3, [16 / 5**0.5] * 6)
    assert belief.probability[12] > 0.6
    chances = told(belief, [crossing], [0]).probability.reshape(5, 5)
    assert chances[2, 2] == 0
    assert [chances[2].sum(), chances[:, 2].sum()] == pytest.approx([1, 1], abs=0.05)


def test_no_target_is_put_outside_the_area():
    area = np.arange(35).reshape(5, 7) % 7 < 3
    belief = told(RegionBelief(region_mission(area=area)), [Rectangle(0, 5, 2, 7)], [6.4])
    assert belief.probability[~area.ravel()].max() == 0
    assert belief.probability.reshape(5, 7)[:, 2].sum() > 1.5
