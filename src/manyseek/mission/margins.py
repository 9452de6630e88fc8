"""Room for what a real vehicle does beside its route."""

from collections.abc import Iterable

from manyseek.mission.team import Hopper, Robot

_BRAKING_MPS2 = 2.5  # ArduCopter's default, and a little under PX4's
_PLACING_ERROR_M = 20.0  # in a vehicle's position and in the drawing of a zone


def braking_m(speed_mps: float) -> float:
    """How far a vehicle overshoots a sharp turn."""
    return speed_mps**2 / (2 * _BRAKING_MPS2)


def zone_margin_m(team: Iterable[Robot]) -> float:
    """The distance kept from a no-go zone that gives none of its own."""
    fastest_mps = max((robot.speed_mps for robot in team if not isinstance(robot, Hopper)), default=0.0)
    return _PLACING_ERROR_M + braking_m(fastest_mps)
