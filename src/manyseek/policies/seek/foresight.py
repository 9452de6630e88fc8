"""What a plan is worth: the targets that it is expected to find, with the sooner counting for more."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from manyseek.belief.belief import Belief
from manyseek.mission.mission import Mission
from manyseek.mission.team import Robot
from manyseek.sensing.detector import EVIDENCE_UNIT, RANGE_BINS, RANGE_STEP_M
from manyseek.sensing.sensors import Camera
from manyseek.sensing.sight import Lens, sector_of, trace_footprint
from manyseek.terrain.grid import Cells, Floats, Mask
from manyseek.terrain.terrain import interpolate

_SKETCH_ROWS = 400  # the sketch holds this many rows of the grid before one cell displaces another
_LEAST_NATS, _MOST_NATS = 3.0, 11.0  # needed: any look is noisy, and a lead stands out however low the prior
_LIKELY_LOOKALIKE = 0.15  # from this chance of one, only a close look settles a cell
_HOPE_AFTER_HIDDEN = 0.75  # what a cell is still worth after something that is not on the map hid it
_CURVE_STEPS = 32  # for each unit of exposure
_TURN_S = 0.5  # charged for each waypoint, so that paths do not wiggle for nothing
_CLIMB_COST = 0.1  # of the time that a change of level takes, for the same reason
_STRIDE_WIDTHS = 0.3  # imagined looks are at least this far apart, however fast the camera
_NEED = 0.47  # of the evidence for a report: about enough to raise a lead, which is then followed up

# The chance that a target is found, against its exposure: the evidence expected over the evidence needed.
# It starts slowly, because a glimpse seldom raises a lead.
_FOUND = 1 - np.exp(-((np.arange(6 * _CURVE_STEPS) / _CURVE_STEPS) ** 1.5))

_CELL = np.dtype(
    [
        ("key", np.int64),  # the decision and the cell that this entry is about
        ("flight", np.int64),  # the imagined flight that touched it last
        ("unclaimed", np.float32),  # the cell's worth, less what teammates are expected to take
        ("worth", np.float32),  # the same, as it stood when this flight began
        ("per_nat", np.float32),  # exposure for each nat of evidence, from close by ...
        ("per_far_nat", np.float32),  # ... and from afar, which cannot tell a look-alike from a target
        ("exposure", np.float32),
        ("unhidden", np.float32),  # the chance that a target is in view from one of `sectors`
        ("found", np.float32),
        ("sectors", np.int32),
    ],
    align=True,
)


class Vehicle(NamedTuple):
    """A robot and its camera, as the kernels take them."""

    surface_m: Floats
    blocked: Mask
    lens: Lens
    nats_by_range: Floats  # the evidence that one look at a target gives
    close_range_m: float
    yaw: float  # of the camera's mount, in radians
    pitch: float
    holds_north: bool
    speed_mps: float
    climb_mps: float
    period_s: float
    stride_m: float  # between imagined looks; each stands for all the real ones in that stretch
    width_m: float  # of its view, roughly


class Sketch(NamedTuple):
    """The belief, and a scratch copy of the cells that imagined flights touch."""

    elevation_m: Floats
    probability: Floats
    lookalike_probability: Floats
    by_sector: NDArray[np.int32]
    hidden_share: Floats
    report_at: float
    block_cells: int
    block_weight: Floats  # how much this robot cares about each block of the coarse map
    hidden_looks: NDArray[np.uint8]  # by cell: the robot's own looks that should have shown it and did not
    entries: NDArray[np.void]
    counters: Cells  # decisions and flights so far
    cells: Cells  # room for one footprint
    ranges_m: Floats


def vehicle_of(mission: Mission, robot: Robot, camera: Camera, noise_level: int) -> Vehicle:
    motion, lens = mission.motions[robot.name], camera.lens(mission.terrain)
    width_m = camera.range_m * math.sin(math.radians(camera.horizontal_fov_deg / 2))
    if camera.pitch_deg < 0:
        width_m = min(
            width_m, 2 * lens.half_width * np.median(motion.levels_m) / math.sin(math.radians(-camera.pitch_deg))
        )
    width_m = max(float(width_m), lens.cell_m)
    return Vehicle(
        motion.surface_m,
        motion.router.blocked,
        lens._replace(steepest=0.0) if camera.looks_down else lens,  # from above, little is behind a ridge
        camera.detector.mean_evidence[noise_level],
        camera.detector.close_range_m,
        math.radians(camera.yaw_deg),
        math.radians(camera.pitch_deg),
        motion.holds_north,
        motion.speed_mps,
        motion.climb_mps,
        camera.period_s,
        max(motion.speed_mps * camera.period_s, _STRIDE_WIDTHS * width_m),
        width_m,
    )


def sketch_of(belief: Belief, hidden_looks: NDArray[np.uint8]) -> Sketch:
    mission, evidence = belief.mission, belief.evidence
    size = min(mission.grid.size, _SKETCH_ROWS * mission.grid.columns)
    room = max(sensor.most_cells(mission.terrain) for sensor in mission.sensors.values() if isinstance(sensor, Camera))
    return Sketch(
        mission.terrain.elevation_m,
        evidence.probability,
        evidence.lookalike_probability,
        evidence.by_sector,
        evidence.hidden_share,
        evidence.report_at,
        evidence.block_cells,
        np.ones(evidence.block_mass.shape),
        hidden_looks,
        np.zeros(1 << (size - 1).bit_length(), _CELL),
        np.zeros(2, np.int64),
        np.empty(room, np.int64),
        np.empty(room),
    )


@njit(cache=True, error_model="numpy")
def fly(
    sketch: Sketch, vehicle: Vehicle, plan: Floats, first_look_m: float, horizon_s: float, fade_s: float, claim: float
) -> tuple[float, float, int]:
    """Imagine a flight through `plan`: rows of x, y and height, the first of them where the robot is.

    Returns the finds expected within the horizon, the same with each one faded by its time, and the rows
    of the plan that were reached. With `claim`, that share of the faded finds is taken off the sketch.
    """
    sketch.counters[1] += 1
    cell_m = vehicle.lens.cell_m
    finds, faded, time_s, ahead_m = 0.0, 0.0, 0.0, first_look_m
    last_z = interpolate(vehicle.surface_m, cell_m, plan[0, 0], plan[0, 1]) + plan[0, 2]
    stretch_m = first_look_m
    for row in range(1, len(plan)):
        x0, y0, height0 = plan[row - 1, 0], plan[row - 1, 1], plan[row - 1, 2]
        east, north, rise = plan[row, 0] - x0, plan[row, 1] - y0, plan[row, 2] - height0
        length_m = max(math.hypot(east, north), 1e-6)
        ramp_m = max(min(abs(rise) / vehicle.climb_mps * vehicle.speed_mps, length_m), 1e-6)
        yaw = vehicle.yaw + (0.0 if vehicle.holds_north else math.atan2(east, north))
        time_s += _CLIMB_COST * abs(rise) / vehicle.climb_mps
        while ahead_m <= length_m:
            x, y = x0 + east * ahead_m / length_m, y0 + north * ahead_m / length_m
            height = height0 + rise * min(ahead_m / ramp_m, 1.0)
            z = interpolate(vehicle.surface_m, cell_m, x, y) + height
            climbing_s = max(abs(z - last_z) / vehicle.climb_mps - stretch_m / vehicle.speed_mps, 0.0)
            time_s += stretch_m / vehicle.speed_mps + climbing_s
            looks = (vehicle.stride_m / vehicle.speed_mps + climbing_s) / vehicle.period_s
            # Ground that falls away by more than this is at the frame's very edge.
            lowest = z - height * (1.3 if vehicle.lens.steepest == 0 and abs(z - last_z) > 1 else 1.0)
            count = trace_footprint(
                sketch.elevation_m, vehicle.lens, x, y, z, yaw, vehicle.pitch, lowest, sketch.cells, sketch.ranges_m
            )
            fade = math.exp(-time_s / fade_s)
            gain = _look(sketch, vehicle, x, y, count, looks, claim * fade)
            finds += gain
            # Fading to nothing at the horizon, a last look is worth no more for just fitting in.
            faded += gain * max(fade - math.exp(-horizon_s / fade_s), 0.0)
            if time_s >= horizon_s:
                return finds, faded, row + 1
            last_z, stretch_m = z, vehicle.stride_m
            ahead_m += stretch_m
        ahead_m -= length_m
        time_s += _TURN_S
    return finds, faded, len(plan)


@njit(cache=True, error_model="numpy", fastmath=True, inline="always")
def _look(sketch: Sketch, vehicle: Vehicle, x: float, y: float, count: int, looks: float, claim: float) -> float:
    columns, cell_m = sketch.elevation_m.shape[1], vehicle.lens.cell_m
    first_key, flight = sketch.counters[0] * len(sketch.probability), sketch.counters[1]
    gain = 0.0
    for index in range(count):
        cell, range_m = sketch.cells[index], sketch.ranges_m[index]
        entry = sketch.entries[cell & (len(sketch.entries) - 1)]
        hidden = sketch.hidden_share[cell]
        if entry.key != first_key + cell:
            probability = min(max(sketch.probability[cell], 1e-30), sketch.report_at)
            weight = sketch.block_weight[cell // columns // sketch.block_cells, cell % columns // sketch.block_cells]
            weight *= _HOPE_AFTER_HIDDEN ** sketch.hidden_looks[cell]
            needed = math.log(sketch.report_at / (1 - sketch.report_at) * (1 - probability) / probability)
            entry.key, entry.flight = first_key + cell, 0
            entry.unclaimed = weight * probability if sketch.probability[cell] < sketch.report_at else 0.0
            entry.per_nat = 1 / (_NEED * min(max(needed, _LEAST_NATS), _MOST_NATS))
            entry.per_far_nat = entry.per_nat * max(1 - sketch.lookalike_probability[cell] / _LIKELY_LOOKALIKE, 0.0)
        if entry.flight != flight:
            entry.flight, entry.worth = flight, entry.unclaimed
            entry.exposure, entry.found, entry.sectors, entry.unhidden = 0.0, 0.0, 0, 0.0 if hidden else 1.0
        per_nat = entry.per_nat if range_m <= vehicle.close_range_m else entry.per_far_nat
        if hidden and per_nat:
            sector = sector_of(x - (cell % columns + 0.5) * cell_m, y - (cell // columns + 0.5) * cell_m)
            if not entry.sectors & (1 << sector):
                entry.sectors |= 1 << sector
                in_view = 1 - hidden
                if sketch.by_sector[cell, sector]:
                    in_view *= math.exp(min(sketch.by_sector[cell, sector] / EVIDENCE_UNIT, 20.0))
                    in_view /= in_view + hidden
                entry.unhidden += (1 - entry.unhidden) * in_view
        nats = vehicle.nats_by_range[min(int(range_m / RANGE_STEP_M + 0.5), RANGE_BINS - 1)]
        entry.exposure += looks * nats * per_nat
        found = entry.unhidden * _FOUND[min(int(entry.exposure * _CURVE_STEPS + 0.5), len(_FOUND) - 1)]
        more = entry.worth * (found - entry.found)
        entry.found = found
        entry.unclaimed -= claim * more
        gain += more
    return gain
