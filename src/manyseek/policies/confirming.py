"""Turning aside to confirm a lead, as a pilot who flies a pattern would."""

import math
from collections import Counter

import numpy as np

from manyseek.mission.mission import Mission
from manyseek.mission.route import Waypoint
from manyseek.mission.team import Drone, Robot
from manyseek.policies.policy import Situation
from manyseek.sensing.sensors import Camera
from manyseek.sensing.sight import SECTORS

_REACH_S = 60.0  # a lead farther away than this is left to whoever passes it
_MOST_VISITS = 2 * SECTORS  # then it is given up: it cannot be seen well enough
_FRESH_S = 15.0  # a teammate heard longer ago is not counted on


def viewpoint(mission: Mission, robot: Robot, cell: int, sector: int, height_agl_m: float) -> Waypoint:
    """A place in `sector` of a cell, from which the robot's camera has the cell close and in the frame."""
    sensor = mission.sensors[robot.sensor]
    standoff_m = mission.grid.cell_m / 2
    if isinstance(sensor, Camera) and not sensor.looks_down:
        steepest = math.radians(min(sensor.vertical_fov_deg / 4 - sensor.pitch_deg, 89))
        standoff_m = max(standoff_m, height_agl_m / math.tan(max(steepest, 0.1)))
    elif isinstance(robot, Drone):
        standoff_m = min(standoff_m, height_agl_m / 8)
    bearing = 2 * math.pi * sector / SECTORS
    x_m, y_m = mission.grid.center_of(cell)
    faces_it = isinstance(sensor, Camera) and not sensor.looks_down
    yaw_deg = (math.degrees(bearing) + 180 - getattr(sensor, "yaw_deg", 0)) % 360 if faces_it else None
    x_m, y_m = x_m + standoff_m * math.sin(bearing), y_m + standoff_m * math.cos(bearing)
    return Waypoint(x_m, y_m, height_agl_m, yaw_deg, dwell=True)


class LeadChecker:
    """Takes the nearest lead that no teammate is nearer to, and looks from new sides until it is settled."""

    def __init__(self, mission: Mission, robot: Robot, confirm_at: float) -> None:
        self._mission, self._robot, self._confirm_at = mission, robot, confirm_at
        self._motion = mission.motions[robot.name]
        self._visits: Counter[int] = Counter()
        self._lead: int | None = None
        self._heading_for: Waypoint | None = None

    def next_look(self, situation: Situation) -> Waypoint | None:
        pose, belief = situation.pose, situation.belief
        if self._lead in belief.leads and self._heading_for:
            goal = self._motion.router.nearest_open(self._heading_for.x_m, self._heading_for.y_m)
            if math.dist(goal, (pose.x_m, pose.y_m)) > 3:
                return self._heading_for
        if self._lead is None or self._lead not in belief.leads or self._visits[self._lead] >= _MOST_VISITS:
            self._lead = self._choose_lead(situation)
        if self._lead is None:
            return None
        self._visits[self._lead] += 1
        # Only a possible look-alike is worth the descent.
        needs_close_look = belief.evidence.lookalike_ratio > 0 or self._visits[self._lead] > 2
        height_m = self._motion.height_of(pose)
        sensor = self._mission.sensors[self._robot.sensor]
        if needs_close_look and isinstance(sensor, Camera):
            height_m = min(height_m, 0.8 * sensor.detector.close_range_m)
        height_m = max(
            (level for level in self._motion.levels_m if level <= height_m + 1), default=self._motion.levels_m[0]
        )
        views = [viewpoint(self._mission, self._robot, self._lead, sector, height_m) for sector in range(SECTORS)]
        fruitless = np.minimum(belief.evidence.by_sector[self._lead], 0) * (self._mission.hidden_share[self._lead] > 0)
        distances_m = [math.hypot(view.x_m - pose.x_m, view.y_m - pose.y_m) for view in views]
        self._heading_for = views[int(np.lexsort((distances_m, -fruitless))[0])]
        return self._heading_for

    def _choose_lead(self, situation: Situation) -> int | None:
        best, best_s = None, _REACH_S
        for cell in sorted(situation.belief.leads):
            if situation.belief.probability[cell] < self._confirm_at or self._visits[cell] >= _MOST_VISITS:
                continue
            place = self._mission.grid.center_of(cell)
            own_s = math.dist(place, (situation.pose.x_m, situation.pose.y_m)) / self._motion.speed_mps
            others_s = (
                math.dist(place, (mate.pose.x_m, mate.pose.y_m)) / self._mission.motions[name].speed_mps
                for name, mate in situation.teammates.items()
                if mate.active and situation.time_s - mate.heard_s < _FRESH_S
            )
            if own_s < min(best_s, min(others_s, default=math.inf) + 1):
                best, best_s = cell, own_s
        return best
