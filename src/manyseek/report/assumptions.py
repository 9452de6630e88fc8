"""What a chance of detection rests on, in a line to put beside it wherever it is shown or exported."""

import numpy as np

from manyseek.belief.belief import Belief
from manyseek.belief.sweep_width import sweep_width_m
from manyseek.platforms.robot import Robot
from manyseek.report.style import percent
from manyseek.sensing.on_foot import FOOT_SENSORS
from manyseek.terrain.terrain import ASSUMED_COVER

_MOST_SENSORS = 3
_WORTH_SAYING = 0.02


def sweep_widths_m(belief: Belief) -> dict[str, float]:
    """By each of the team's cameras that goes by pixels, at the height that it has mostly flown."""
    return {
        name: width_m for name, robot in _carriers(belief).items() if (width_m := _pass(belief, robot)[0]) is not None
    }


def assumptions(belief: Belief) -> str:
    mission, terrain = belief.mission, belief.mission.terrain
    if own := mission.target.assumptions:
        return own
    parts = [_movement_text(belief)]
    if any(mission.sensors[name].detector.by_pixels for name in _carriers(belief)):
        is_assumed = terrain.cover_unknown is not None and terrain.cover_unknown.any()
        known = f"cover of {_mean_cover(belief):.0%} on average"
        parts.append(
            f"cover of {ASSUMED_COVER:.0%} everywhere, since the mission has no [canopy]" if is_assumed else known
        )
    elif not terrain.canopy.any():
        parts.append("open ground everywhere")
    parts += [_sensor_text(belief, robot) for robot in list(_carriers(belief).values())[:_MOST_SENSORS]]
    for name in (name for name in FOOT_SENSORS if name in mission.sensors):
        if width_m := getattr(mission.sensors[name], "sweep_width_m", None):
            parts.append(f"a sweep width of {width_m:g} m {name.replace('_', ' ')}")
    return _leads_text(belief) + "; ".join(parts) + "."


def _leads_text(belief: Belief) -> str:
    if_false = belief.detection_chance_if_leads_are_false()
    if if_false - belief.detection_chance() < _WORTH_SAYING:
        return ""
    return f"Unsettled leads lower it: if none is a target, it is {percent(if_false)}. "


def _movement_text(belief: Belief) -> str:
    if not (movement := belief.mission.movement):
        return "Assumes that targets stay still"
    share, pace = movement.walking_share, f"at {movement.gait.pace_mps:g} m/s"
    if movement.visits:
        return (
            f"Assumes that {3600 * movement.visits.per_s:g} intruders an hour walk in {pace}, and none was there before"
        )
    if share == 1:
        return f"Assumes that targets walk {pace} and keep to the area"
    still, walking = percent(belief.detection_chance_if_still()), percent(belief.detection_chance_if_walking() or 0)
    return f"So far {still} if still, and {walking} if walking. Assumes that {share:.0%} walk {pace} within the area"


def _carriers(belief: Belief) -> dict[str, Robot]:
    """By sensor, the first robot that carries it. Footage from other lenses goes by the first aircraft."""
    carriers: dict[str, Robot] = {}
    for robot in belief.mission.team:
        carriers.setdefault(robot.sensor, robot)
    aircraft = next((robot for robot in belief.mission.team if robot.flies), None)
    for name, sensor in belief.mission.sensors.items():
        if aircraft and name not in carriers and sensor.detector.by_pixels and belief.usual_height_m(name):
            carriers[name] = aircraft.model_copy(update={"sensor": name})
    return carriers


def _sensor_text(belief: Belief, robot: Robot) -> str:
    sensor = belief.mission.sensors[robot.sensor]
    source = f"calibrated on {sensor.detector.calibration}" if sensor.detector.calibration else "NOT calibrated"
    width_m, height_m = _pass(belief, robot)
    if (model := sensor.detector.by_pixels) is None:
        return f"sensor {robot.sensor!r} with a detector of kind {sensor.detector.kind}, {source}"
    camera = sensor.as_camera(robot.sensor)
    return (
        f"{'thermal ' * camera.thermal}camera {robot.sensor!r} of {camera.width_px} px over "
        f"{camera.horizontal_fov_deg:.0f}°, noticing half of {model.target_m:g} m targets at "
        f"{model.half_px_for(camera):.3g} px ({source}): sweep width {width_m:.0f} m at {height_m:.3g} m and "
        f"{robot.speed_mps:g} m/s"
    )


def _pass(belief: Belief, robot: Robot) -> tuple[float | None, float]:
    """The sweep width of a typical pass, if its sensor has one, and that pass's height."""
    sensor, levels_m = belief.mission.sensors[robot.sensor], belief.mission.motions[robot.name].levels_m
    height_m = float(f"{belief.usual_height_m(robot.sensor) or np.median(levels_m):.2g}")
    if not (sensor.detector.by_pixels and robot.travels):
        return None, height_m
    # Cover is patchy, and the width at the mean cover is not the mean of the widths.
    covers, shares = _covers(belief)
    widths_m = [sweep_width_m(sensor.as_camera(robot.sensor), height_m, robot.speed_mps, cover) for cover in covers]
    return float(np.dot(widths_m, shares)), height_m


def _covers(belief: Belief) -> tuple[list[float], list[float]]:
    """The area's cover in up to three classes, and the share of the ground in each."""
    terrain = belief.mission.terrain
    cover = terrain.cover[terrain.area.ravel()]
    classes = np.digitize(cover, [0.15, 0.45])
    parts = [cover[classes == index] for index in np.unique(classes)]
    return [round(float(part.mean()), 2) for part in parts], [len(part) / len(cover) for part in parts]


def _mean_cover(belief: Belief) -> float:
    return float(np.dot(*_covers(belief)))
