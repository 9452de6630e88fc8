"""When a drone may leave its level and cross the levels of others."""

import math
from collections.abc import Iterable

from manyseek.mission.mission import Mission
from manyseek.mission.team import Drone
from manyseek.policies.policy import Teammate
from manyseek.sensing.pose import Pose

_TRUSTED_S = 30.0  # after this, where a teammate was last heard says little about where it is
_MARGIN_M = 20.0
_LANDED_M = 10.0


def open_levels(
    mission: Mission, name: str, time_s: float, pose: Pose, level_m: float, teammates: Iterable[Teammate]
) -> list[float]:
    """`level_m`, which the drone holds or is changing to, and every level that it can reach unmet.

    A change is open when no drone at a height on the way could come near before the change is over,
    even if the two flew straight at each other.
    """
    motion, gap_m = mission.motions[name], mission.search.separation_m
    if gap_m == 0 or len(motion.levels_m) == 1:
        return list(motion.levels_m)
    height_m = motion.height_of(pose)
    lowest_m, highest_m = -math.inf, math.inf
    for teammate in teammates:
        age_s = time_s - teammate.heard_s
        if not isinstance(teammate.robot, Drone) or age_s > _TRUSTED_S:
            continue
        if not teammate.active and motion.height_of(teammate.pose) < _LANDED_M:
            continue
        distance_m = math.hypot(teammate.pose.x_m - pose.x_m, teammate.pose.y_m - pose.y_m) - _MARGIN_M
        safe_s = (distance_m - teammate.robot.speed_mps * age_s) / (teammate.robot.speed_mps + motion.speed_mps)
        safe_change_m = max(safe_s, 0.0) * motion.climb_mps
        heights_m = [motion.height_of(teammate.pose), *(step.height_agl_m for step in teammate.intent[:1])]
        if max(heights_m) > height_m:
            highest_m = min(highest_m, max(height_m + safe_change_m, min(heights_m) - gap_m))
        if min(heights_m) <= height_m:
            lowest_m = max(lowest_m, min(height_m - safe_change_m, max(heights_m) + gap_m))
    return [level for level in motion.levels_m if level == level_m or lowest_m - 0.1 <= level <= highest_m + 0.1]
