"""Reshaping drafted sorties as a whole, by simulated annealing.

`seek` looks a few minutes ahead, wants early finds, and can come back to a doubtful place. A sortie is different: its
way home sees as much as its way out, every corner costs time, and nothing is known until it lands.
"""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from numba import njit
from scipy.special import logit, ndtr

from manyseek.belief.belief import Belief
from manyseek.mission.motion import Motion
from manyseek.mission.route import Waypoint
from manyseek.sensing.detector import RANGE_BINS, RANGE_STEP_M
from manyseek.sensing.sight import Lens, trace_footprint
from manyseek.sorties.fleet import camera_of
from manyseek.sorties.heights import Band
from manyseek.sorties.sortie import ACCELERATION_MPS2
from manyseek.sorties.visits import WORTH_A_VISIT, Stop
from manyseek.terrain.grid import Cells, Floats, Mask
from manyseek.terrain.paths import open_share
from manyseek.terrain.terrain import interpolate

_WORK_PER_S = 20_000  # cells of imagined looks, for each second of flight
_PASSES = 12  # over the aircraft in turn, each cooler than the last
_HEAT_S = 5.0, 0.05  # first and last: the loss that is often accepted, in seconds of average search
_SLACK_S = 40.0, 2.0  # first and last: how loosely the battery binds
_SPARE_S = 2.0  # of the battery: these timings are rougher than the final ones
_LEAD_WORTH = 0.65  # of a report: it costs another sortie to confirm
_STEPS_PER_NAT, _MOST_NATS = 4, 48
_X, _Y, _LEVEL, _HOLD, _PINNED, _LEG_S = range(6)  # the columns of a tour


class _Ground(NamedTuple):
    """Flat arrays by cell, shared by all the aircraft."""

    elevation_m: Floats  # shaped like the grid
    probability: Floats
    in_view: Floats  # the share of a look's evidence that cover lets through
    curve_row: Cells
    exposure: Floats  # the nats that all the sorties would give a target here
    curves: Floats  # the worth of an exposure, in rows by how much evidence a report needs
    cells: Cells  # room for one footprint
    ranges_m: Floats


class _Aircraft(NamedTuple):
    surface_m: Floats
    blocked: Mask
    levels_m: Floats
    floor_m: float
    lens: Lens
    nats_per_s: Floats  # by range
    yaw: float
    pitch: float
    speed_mps: float
    climb_mps: float
    stride_m: float  # between imagined looks
    budget_s: float


def polish(
    belief: Belief,
    tours: Mapping[str, list[Stop]],
    bands: Mapping[str, Band],
    usable_s: Mapping[str, float],
    rng: np.random.Generator,
) -> dict[str, list[Stop]]:
    """Tours that are expected to find more, each within the usable time of its battery. Pinned stops stay."""
    ground = _ground(belief)
    fleet = {name: _aircraft(belief, belief.mission.motions[name], bands[name], usable_s[name]) for name in tours}
    tables = {name: _table(belief, name, tour) for name, tour in tours.items()}
    worth = sum(_paint_tour(ground, fleet[name], table) for name, table in tables.items())
    per_s = max(worth, 1e-12) / sum(usable_s[name] for name in tours)
    for heat_s, slack_s in zip(np.geomspace(*_HEAT_S, _PASSES), np.geomspace(*_SLACK_S, _PASSES), strict=True):
        for name, aircraft in fleet.items():
            work = _WORK_PER_S * aircraft.budget_s / _PASSES
            tables[name] = _anneal(ground, aircraft, tables[name], per_s, heat_s, slack_s, work, rng)
    return {
        name: [
            Stop(Waypoint(x, y, level, dwell=hold > 0), pinned > 0) for x, y, level, hold, pinned, _ in table.tolist()
        ]
        for name, table in tables.items()
    }


def _ground(belief: Belief) -> _Ground:
    mission = belief.mission
    probability = belief.unreported().astype(float)
    # A target's evidence is roughly normal, with a variance of twice its mean.
    exposure = np.arange(_MOST_NATS * _STEPS_PER_NAT + 2) / _STEPS_PER_NAT
    against = np.arange(1, 25)[:, None] - exposure
    lead, report = (
        ndtr(-(against + logit(p)) / np.sqrt(2 * exposure + 0.1)) for p in (WORTH_A_VISIT, mission.search.report_at)
    )
    # Among look-alikes no sortie can do better than raise a lead, for a close look by the next.
    curves = lead if mission.search.lookalikes_per_target else _LEAD_WORTH * lead + (1 - _LEAD_WORTH) * report
    rows = np.rint(-logit(probability.clip(1e-11, 0.5))).astype(np.int64).clip(5, 24) - 1
    room = max(camera_of(mission, drone).most_cells(mission.terrain) for drone in mission.team)
    in_view = (1 - mission.hidden_share.astype(float)) ** 2
    scratch = np.empty(room, np.int64), np.empty(room)
    return _Ground(mission.terrain.elevation_m, probability, in_view, rows, np.zeros(len(rows)), curves, *scratch)


def _aircraft(belief: Belief, motion: Motion, band: Band, usable_s: float) -> _Aircraft:
    camera = camera_of(belief.mission, motion.robot)
    lens = camera.lens(belief.mission.terrain)
    return _Aircraft(
        motion.surface_m,
        motion.router.blocked,
        np.array(motion.levels_m),
        float(band.floor_m),
        lens._replace(steepest=0.0) if camera.looks_down else lens,  # from above, little is behind a ridge
        camera.detector.mean_evidence[0] / camera.period_s,
        math.radians(camera.yaw_deg),
        math.radians(camera.pitch_deg),
        float(motion.speed_mps),
        float(motion.climb_mps),
        max(min(lens.half_height, 1.0) * motion.levels_m[-1] / 2, lens.cell_m),
        usable_s - 2 * band.low_m / motion.climb_mps - _SPARE_S,  # less the take-off and the landing
    )


def _table(belief: Belief, name: str, tour: list[Stop]) -> Floats:
    hold_s = math.ceil(camera_of(belief.mission, belief.mission.robot(name)).period_s)
    return np.array([[w.x_m, w.y_m, w.height_agl_m, hold_s * w.dwell, pinned, 0.0] for w, pinned in tour])


@njit(cache=True, error_model="numpy")
def _anneal(
    ground: _Ground,
    aircraft: _Aircraft,
    tour: Floats,
    per_s: float,
    heat_s: float,
    slack_s: float,
    work: float,
    rng: np.random.Generator,
) -> Floats:
    journal: Floats = np.empty((4 * len(ground.cells), 2))  # cell and exposure, as they were before a trial
    fine = _overrun_fine(aircraft, tour, slack_s)
    while work > 0:
        work -= 100
        first, old_end, new_end, trial = _change(aircraft, tour, rng)
        if not _is_clear(aircraft, trial, first, new_end):
            continue
        gain, entries = 0.0, 0
        for rows, end, sign in ((tour, old_end, -1.0), (trial, new_end, 1.0)):
            for row in range(first, end + 1):
                more, entries, journal = _paint_leg(ground, aircraft, rows, row, sign, journal, entries)
                gain += more
        work -= entries
        trial_fine = _overrun_fine(aircraft, trial, slack_s)
        if gain / per_s - trial_fine + fine > heat_s * math.log(rng.random()):
            tour, fine = trial, trial_fine
        else:
            for entry in range(entries - 1, -1, -1):
                ground.exposure[int(journal[entry, 0])] = journal[entry, 1]
    return tour


@njit(cache=True, error_model="numpy")
def _change(aircraft: _Aircraft, tour: Floats, rng: np.random.Generator) -> tuple[int, int, int, Floats]:
    """A random change: the first leg that it alters, the last one before and after it, and the new tour."""
    row, kind = 1 + int(rng.random() * (len(tour) - 1)), rng.random()
    size_m, bearing = aircraft.stride_m * 0.2 * 30 ** rng.random(), 2 * math.pi * rng.random()
    east, north = size_m * math.sin(bearing), size_m * math.cos(bearing)
    if tour[row, _PINNED] or kind < 0.15:  # bend a leg
        trial = np.concatenate((tour[: row + 1], tour[row:]))
        share = rng.random()
        trial[row, _X] = tour[row - 1, _X] + share * (tour[row, _X] - tour[row - 1, _X]) + east / 2
        trial[row, _Y] = tour[row - 1, _Y] + share * (tour[row, _Y] - tour[row - 1, _Y]) + north / 2
        trial[row, _HOLD], trial[row, _PINNED] = 0.0, 0.0
        if rng.random() < 0.5:
            trial[row, _LEVEL] = tour[row - 1, _LEVEL]
        return row, row, row + 1, trial
    if kind < 0.27:  # skip a waypoint
        return row, row + 1, row, np.concatenate((tour[:row], tour[row + 1 :]))
    trial = tour.copy()
    last = row + 1 if rng.random() < 0.3 and not tour[row + 1, _PINNED] else row
    if kind < 0.42 and len(aircraft.levels_m) > 1:  # fly one or two legs a little higher or lower
        index = np.abs(aircraft.levels_m - tour[row, _LEVEL]).argmin() + int(rng.normal(0, 2) + 100.5) - 100
        trial[row : last + 1, _LEVEL] = aircraft.levels_m[min(max(index, 0), len(aircraft.levels_m) - 1)]
    else:  # move a waypoint, or a whole leg
        trial[row : last + 1, _X] += east
        trial[row : last + 1, _Y] += north
    return row, last + 1, last + 1, trial


@njit(cache=True)
def _is_clear(aircraft: _Aircraft, tour: Floats, first: int, last: int) -> bool:
    """Whether these legs stay on open ground, and are long enough to be worth a waypoint."""
    cell_m, (rows, columns) = aircraft.lens.cell_m, aircraft.blocked.shape
    for row in range(first, last + 1):
        x0, y0, x, y = tour[row - 1, _X], tour[row - 1, _Y], tour[row, _X], tour[row, _Y]
        if not (0 <= x < columns * cell_m and 0 <= y < rows * cell_m):
            return False
        if math.hypot(x - x0, y - y0) < 20 or open_share(aircraft.blocked, cell_m, x0, y0, x, y) < 1:
            return False
    return True


@njit(cache=True, error_model="numpy")
def _overrun_fine(aircraft: _Aircraft, tour: Floats, slack_s: float) -> float:
    """In seconds of average search. It sets in a little short of the budget, and grows ever faster."""
    time_s, last_east, last_north = 0.0, 0.0, 0.0
    for row in range(1, len(tour)):
        leg_s = max(tour[row, _LEG_S], 1e-9)
        east, north = (tour[row, _X] - tour[row - 1, _X]) / leg_s, (tour[row, _Y] - tour[row - 1, _Y]) / leg_s
        time_s += leg_s + tour[row, _HOLD] + math.hypot(east - last_east, north - last_north) / (2 * ACCELERATION_MPS2)
        last_east, last_north = east, north
    time_s += math.hypot(last_east, last_north) / (2 * ACCELERATION_MPS2)
    return max(time_s - aircraft.budget_s + slack_s, 0.0) ** 2 / (2 * slack_s) + 0.1 * len(tour)


@njit(cache=True)
def _paint_tour(ground: _Ground, aircraft: _Aircraft, tour: Floats) -> float:
    worth = 0.0
    journal: Floats = np.empty((len(ground.cells), 2))
    for row in range(1, len(tour)):
        more, _, journal = _paint_leg(ground, aircraft, tour, row, 1.0, journal, 0)
        worth += more
    return worth


@njit(cache=True, error_model="numpy")
def _paint_leg(
    ground: _Ground, aircraft: _Aircraft, tour: Floats, row: int, sign: float, journal: Floats, entries: int
) -> tuple[float, int, Floats]:
    """Add the looks on the leg to `row`, or take them away, and time it. Gives the change in worth, and the journal."""
    x0, y0, level0 = tour[row - 1, _X], tour[row - 1, _Y], tour[row - 1, _LEVEL]
    east, north, rise = tour[row, _X] - x0, tour[row, _Y] - y0, tour[row, _LEVEL] - level0
    length_m = max(math.hypot(east, north), 1e-6)
    ramp = max(min(abs(rise) / aircraft.climb_mps * aircraft.speed_mps / length_m, 1.0), 1e-9)
    yaw, count = aircraft.yaw + math.atan2(east, north), math.ceil(length_m / aircraft.stride_m)
    exposure, curves, most = ground.exposure, ground.curves, float(_MOST_NATS * _STEPS_PER_NAT)
    gain, leg_s, z0 = 0.0, 0.0, _altitude_m(ground, aircraft, x0, y0, level0)
    for step in range(1, count + 1):
        share = step / count
        level = level0 + rise * min(share / ramp, 1.0)
        z1 = _altitude_m(ground, aircraft, x0 + share * east, y0 + share * north, level)
        step_s = max(length_m / count / aircraft.speed_mps, abs(z1 - z0) / aircraft.climb_mps)
        x, y, z = x0 + (share - 0.5 / count) * east, y0 + (share - 0.5 / count) * north, (z0 + z1) / 2
        leg_s, z0 = leg_s + step_s, z1
        lowest = z - 1.3 * level  # ground that falls away by more than this is at the frame's very edge
        seen = trace_footprint(
            ground.elevation_m, aircraft.lens, x, y, z, yaw, aircraft.pitch, lowest, ground.cells, ground.ranges_m
        )
        if entries + seen > len(journal):
            journal = np.concatenate((journal, journal))
        for index in range(seen):
            cell = ground.cells[index]
            before, curve = exposure[cell], ground.curve_row[cell]
            nats = aircraft.nats_per_s[min(int(ground.ranges_m[index] / RANGE_STEP_M + 0.5), RANGE_BINS - 1)]
            exposure[cell] = after = before + sign * nats * step_s * ground.in_view[cell]
            journal[entries + index, 0], journal[entries + index, 1] = cell, before
            old, new = int(min(before * _STEPS_PER_NAT + 0.5, most)), int(min(after * _STEPS_PER_NAT + 0.5, most))
            gain += ground.probability[cell] * (curves[curve, new] - curves[curve, old])
        entries += seen
    tour[row, _LEG_S] = leg_s
    return gain, entries, journal


@njit(cache=True)
def _altitude_m(ground: _Ground, aircraft: _Aircraft, x: float, y: float, level: float) -> float:
    """As the sortie will be shaped: no higher than its ceiling, where there is room."""
    surface = interpolate(aircraft.surface_m, aircraft.lens.cell_m, x, y)
    ceiling = interpolate(ground.elevation_m, aircraft.lens.cell_m, x, y) + aircraft.levels_m[-1]
    return min(surface + level, max(surface + aircraft.floor_m, ceiling))
