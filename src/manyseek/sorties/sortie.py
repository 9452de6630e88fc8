"""One flight on one battery, as an autopilot flies it from a list of waypoints."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from manyseek.mission.route import Route, Waypoint
from manyseek.mission.team import Drone
from manyseek.sensing.pose import Pose
from manyseek.terrain.grid import Floats

ACCELERATION_MPS2 = 3.0  # a multicopter slows for each corner; ArduCopter's default is 2.5 and PX4's 3
VERTICAL_WITHIN_M = 2.0  # a leg shorter than this over the ground is a plain climb or descent


@dataclass(frozen=True, eq=False)
class Sortie:
    """Straight legs from the ground at the start, up, round, and down again. The nose follows the track."""

    aircraft: Drone
    points: Floats  # (n, 3): x_m, y_m, altitude_amsl_m; the first and the last are on the ground
    speeds_mps: Floats  # (n - 1,): over the ground, on each leg
    holds_s: Floats  # (n,): the wait at each point
    name: str = ""

    @property
    def duration_s(self) -> float:
        return self.route.duration_s

    @property
    def length_m(self) -> float:
        return float(np.hypot(*np.diff(self.points[:, :2], axis=0).T).sum())

    @cached_property
    def route(self) -> Route:
        """The timed flight. The time lost in slowing for a corner is spent at the corner."""
        east, north, up = np.diff(self.points, axis=0).T
        lengths_m = np.hypot(east, north)
        legs_s = np.maximum(lengths_m / self.speeds_mps, np.abs(up) / self.aircraft.climb_mps)
        velocities = np.column_stack([east, north]) / np.maximum(legs_s, 1e-9)[:, None]
        changes_mps = np.hypot(*np.diff(velocities, axis=0, prepend=0, append=0).T)
        waits_s = self.holds_s + changes_mps / (2 * ACCELERATION_MPS2)
        times_s = np.column_stack([np.append(0.0, legs_s), waits_s]).cumsum()
        # On a vertical leg, and at a hold, the nose stays as it was.
        headed = np.maximum.accumulate(np.where(lengths_m >= VERTICAL_WITHIN_M, np.arange(len(east)), 0))
        yaws_deg = np.degrees(np.arctan2(east, north))[headed] % 360
        yaws_deg = np.r_[yaws_deg[0], yaws_deg.repeat(2), yaws_deg[-1]]
        return Route(self.points.repeat(2, axis=0), times_s, yaws_deg, Waypoint(*self.points[-1, :2].tolist()))

    def poses(self, period_s: float, first_s: float = 0.0) -> list[Pose]:
        """Where the aircraft is at each look."""
        return [self.route.pose_at(time_s) for time_s in np.arange(first_s, self.duration_s, period_s)]
