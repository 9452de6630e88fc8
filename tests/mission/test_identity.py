from dataclasses import replace

import numpy as np
import pytest
from missions import small_mission

from manyseek.mission.mission import Search

SLOPE = np.add.outer(np.arange(30.0), np.arange(30.0))


@pytest.mark.parametrize(
    "other",
    [
        lambda mission: replace(mission, prior=SLOPE[::-1]),
        lambda mission: replace(mission, home=(50.0, 50.0)),
        lambda mission: replace(mission, search=Search(expected_targets=9)),
        lambda mission: replace(mission, team=mission.team[:1]),
        lambda mission: replace(mission, terrain=replace(mission.terrain, canopy=np.eye(30))),
    ],
)
def test_robots_that_would_believe_or_fly_differently_have_another_identity(other):
    mission = replace(small_mission(), prior=SLOPE)
    assert other(mission).identity != mission.identity


def test_rounding_and_the_name_leave_the_identity_alone():
    mission = replace(small_mission(), prior=SLOPE)
    assert replace(mission, prior=SLOPE * (1 + 1e-12 * SLOPE), name="Another").identity == mission.identity
