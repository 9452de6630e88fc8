"""Possible journeys of a target that nobody has noticed, after the coast guard's SAROPS. Every peer draws the same."""

import hashlib
import math
import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from manyseek.compiling import kernel
from manyseek.mission.mission import Mission
from manyseek.targets.target import Gait, Movement
from manyseek.terrain.grid import Cells, Floats, Mask
from manyseek.terrain.terrain import Terrain, interpolate

JOURNEYS = 8192  # in order of their thresholds in pixels, easiest first
# A planner fits itself to the journeys that it is shown, so the chance of detection is taken from the others.
PLANNED, PUBLISHED = slice(0, None, 2), slice(1, None, 2)
STEP_S = 30.0
LEG_M = 20.0  # Each stretch of this length brings a walker under new cover.
AWAY_M = -1e9  # the x and y of an intruder who is not in the area

_SPREAD_STEPS = 480  # After four hours, the last two are walked back and forth: so a day costs no more than that.
_MOST_CYCLE_STEPS = 960
_VALLEY_M, _VALLEY_SLOPE = 40.0, 0.05  # a drainage has ground that rises so steeply, so far to each side
_TURNS = np.radians([0.0, 25, -25, 50, -50, 75, -75])  # that are tried, to keep to a trail
_KEPT = 4  # missions whose journeys are remembered
_drawn: dict[bytes, "Journeys"] = {}


class Ground(NamedTuple):
    elevation_m: Floats
    walkable: Mask
    ways: Mask  # trails and drainages
    cell_m: float


_WALKER = np.dtype(
    [(name, np.float64) for name in ("x_m", "y_m", "heading", "goal_x_m", "goal_y_m", "exit_x_m", "exit_y_m")]
    + [("way_m", np.float64)]
    + [(name, np.int64) for name in ("walks", "follows", "stage", "lost")]
)
_COMING, _STAYING, _LEAVING, _GONE = range(4)  # an intruder's stages


class Journeys:
    """Where each is at each step from the start of the search. They are drawn as far as they are asked for.

    An intruder's journey begins at its step in `born`, and again every `cycle` steps.
    """

    def __init__(self, mission: Mission, movement: Movement) -> None:
        self._movement, self._rng, self._lock = movement, np.random.default_rng(0), threading.Lock()
        self.ground, grid, rng = _ground_of(mission.terrain, movement.gait), mission.grid, self._rng
        self._walkers = walkers = np.zeros(JOURNEYS, _WALKER)
        self.cells = _drawn_from(mission.expected_targets, rng)  # where each starts, or an intruder's goal
        walkers["x_m"], walkers["y_m"] = self._within(grid.center_of(self.cells))
        walkers["heading"] = rng.uniform(0, 2 * math.pi, JOURNEYS)
        walkers["walks"] = rng.random(JOURNEYS) < movement.gait.walk_s / (movement.gait.walk_s + movement.gait.rest_s)
        self.cycle, self.born = 0, np.zeros(JOURNEYS, np.int64)
        expected = movement.walking_share * float(mission.expected_targets.sum())
        if visits := movement.visits:
            crossing_s = 2 * math.hypot(grid.width_m, grid.height_m) / movement.gait.pace_mps
            self.cycle = min(math.ceil((crossing_s + 4 * visits.stay_s) / STEP_S), _MOST_CYCLE_STEPS)
            self.born = rng.permutation(JOURNEYS // 2).repeat(2) * self.cycle // (JOURNEYS // 2)
            expected = visits.per_s * self.cycle * STEP_S
            walkers["goal_x_m"], walkers["goal_y_m"], edge = walkers["x_m"], walkers["y_m"], _edge(self.ground.walkable)
            walkers["x_m"], walkers["y_m"] = self._within(grid.center_of(_drawn_from(edge, rng)))
            walkers["exit_x_m"], walkers["exit_y_m"] = grid.center_of(_drawn_from(edge, rng))
        self.unit = expected / (JOURNEYS // 2)  # the targets that one stands for, in either half
        shape = (self.cycle or _SPREAD_STEPS) + 1, JOURNEYS
        self.x_m, self.y_m = np.empty(shape, np.float32), np.empty(shape, np.float32)
        self.legs = np.empty(shape, np.int16)  # how many it has walked
        self._steps = 0

    def __deepcopy__(self, memo: Any) -> "Journeys":
        return self

    def row_at(self, elapsed_s: float) -> tuple[int, float]:
        """The row of the arrays at a time, and how far it is from there to the next."""
        step = elapsed_s / STEP_S
        if self.cycle:
            step %= self.cycle
        elif step > _SPREAD_STEPS:
            step = max(step % _SPREAD_STEPS, -step % _SPREAD_STEPS)
        row = min(int(step), len(self.x_m) - 2)
        if self._steps < row + 2:
            self._draw(len(self.x_m) if self.cycle else row + 2)
        return row, step - row

    def places_at(self, elapsed_s: float, which: slice | Cells) -> tuple[Floats, Floats]:
        row, part = self.row_at(elapsed_s)
        x_m, y_m = ((1 - part) * each[row, which] + part * each[row + 1, which] for each in (self.x_m, self.y_m))
        return x_m, y_m

    def _draw(self, steps: int) -> None:
        walkers, visits, every = self._walkers, self._movement.visits, np.arange(JOURNEYS)
        with self._lock:
            for step in range(self._steps, steps):
                # An intruder's visit ends with the cycle at the latest.
                is_away = (walkers["stage"] == _GONE) | (bool(visits) and step >= self.cycle - 1)
                at = ((self.born + step) % self.cycle, every) if visits else step
                if not (visits and step == self.cycle):
                    self.x_m[at], self.y_m[at] = (np.where(is_away, AWAY_M, walkers[axis]) for axis in ("x_m", "y_m"))
                    self.legs[at] = walkers["way_m"] // LEG_M
                draws = self._rng.random((JOURNEYS, 4))
                _step(walkers, self.ground, self._movement.gait, visits.stay_s if visits else 0.0, draws)
            for each in (self.x_m, self.y_m, self.legs) if visits else ():
                each[-1] = each[0]
            self._steps = max(self._steps, steps)

    def _within(self, centres: tuple[Floats, Floats]) -> Floats:
        return np.array(centres) + self.ground.cell_m * self._rng.uniform(-0.499, 0.499, (2, JOURNEYS))


def journeys_of(mission: Mission, movement: Movement) -> Journeys:
    """One set serves all the beliefs of a process that are about the same ground."""
    terrain, digest = mission.terrain, hashlib.blake2b(repr((movement, mission.grid)).encode())
    for layer in terrain.elevation_m, terrain.area, terrain.water, terrain.trails, mission.expected_targets:
        digest.update(b"-" if layer is None else np.ascontiguousarray(layer).data)
    key = digest.digest()
    _drawn[key] = journeys = _drawn.pop(key, None) or Journeys(mission, movement)
    for old in list(_drawn)[:-_KEPT]:
        _drawn.pop(old, None)
    return journeys


def _drawn_from(weights: Floats | Mask, rng: np.random.Generator) -> Cells:
    """A cell for each journey, evenly spread in each half."""
    totals, half = np.cumsum(weights, dtype=float), JOURNEYS // 2
    shares = np.column_stack([(rng.permutation(half) + rng.random(half)) / half for _ in range(2)])
    return totals.searchsorted(totals[-1] * shares.ravel())


def _ground_of(terrain: Terrain, gait: Gait) -> Ground:
    walkable = terrain.area & (terrain.gradient <= gait.steepest)
    walkable &= True if terrain.water is None else ~terrain.water
    reach = max(round(_VALLEY_M / terrain.grid.cell_m), 1)
    padded, (rows, columns) = np.pad(terrain.elevation_m, reach, mode="edge"), terrain.grid.shape
    ways = np.zeros(terrain.grid.shape, bool)
    for north, east in (0, reach), (reach, 0), (reach, reach), (reach, -reach):
        sides = [padded[reach + side * north :, reach + side * east :][:rows, :columns] for side in (1, -1)]
        rise_m = _VALLEY_SLOPE * terrain.grid.cell_m * math.hypot(north, east)
        ways |= np.minimum(*sides) - terrain.elevation_m >= rise_m
    ways |= False if terrain.trails is None else terrain.trails
    return Ground(terrain.elevation_m, walkable if walkable.any() else terrain.area, ways, float(terrain.grid.cell_m))


def _edge(walkable: Mask) -> Mask:
    """The first and the last cell that can be walked, in each row and each column."""
    edge = np.zeros(walkable.shape, bool)
    for axis in 0, 1:
        counts = walkable.cumsum(axis)
        edge |= walkable & ((counts == 1) | (counts == counts.max(axis, keepdims=True)))
    return edge


@kernel
def tobler(slope: float) -> float:
    """The pace on a slope, over that on the level."""
    return math.exp(-3.5 * (abs(slope + 0.05) - 0.05))


@kernel
def is_on(layer: Mask, cell_m: float, x_m: float, y_m: float) -> bool:
    inside = 0 <= x_m < layer.shape[1] * cell_m and 0 <= y_m < layer.shape[0] * cell_m
    return inside and layer[int(y_m / cell_m), int(x_m / cell_m)]


@kernel
def _step(walkers: NDArray[np.void], ground: Ground, gait: Gait, stay_s: float, draws: Floats) -> None:
    """`stay_s` is an intruder's, or 0."""
    elevation, walkable, ways, cell_m = ground
    stride_m, turn = gait.pace_mps * STEP_S, math.sqrt(24 * STEP_S / gait.heading_memory_s)
    for index in range(len(walkers)):
        one, switch, drift = walkers[index], draws[index, 0], turn * (draws[index, 1] - 0.5)
        x, y = one["x_m"], one["y_m"]
        one["heading"] += drift
        if stay_s:
            if one["stage"] == _STAYING and switch * stay_s < STEP_S:
                one["stage"], one["goal_x_m"], one["goal_y_m"] = _LEAVING, one["exit_x_m"], one["exit_y_m"]
            if one["stage"] == _STAYING or one["stage"] == _GONE:
                continue
            if math.hypot(one["goal_x_m"] - x, one["goal_y_m"] - y) <= stride_m:
                one["stage"] += 1
                continue
            if one["lost"]:  # it is finding a way round something
                one["lost"] -= 1
            else:
                one["heading"] = math.atan2(one["goal_x_m"] - x, one["goal_y_m"] - y) + drift
        else:
            if switch * (gait.walk_s if one["walks"] else gait.rest_s) < STEP_S:
                one["walks"] = 1 - one["walks"]
            if not one["walks"]:
                continue
            if not is_on(ways, cell_m, x, y):
                one["follows"] = 0
            elif not one["follows"]:  # it has just met one
                one["follows"] = 1 if draws[index, 2] < gait.keeps_to_trails else -1
            for aside in _TURNS if one["follows"] > 0 else _TURNS[:0]:
                heading = one["heading"] + aside
                if is_on(ways, cell_m, x + stride_m * math.sin(heading), y + stride_m * math.cos(heading)):
                    one["heading"] = heading
                    break
        east, north = stride_m * math.sin(one["heading"]), stride_m * math.cos(one["heading"])
        rise_m = interpolate(elevation, cell_m, x + east, y + north) - interpolate(elevation, cell_m, x, y)
        pace = tobler(rise_m / stride_m) if abs(rise_m) > 0 else 1.0
        parts = int(2 * stride_m / cell_m) + 1
        for part in range(1, parts + 1):
            to_x, to_y = x + east * pace * part / parts, y + north * pace * part / parts
            is_same_cell = to_x // cell_m == x // cell_m and to_y // cell_m == y // cell_m
            if not (is_same_cell or is_on(walkable, cell_m, to_x, to_y)):
                one["heading"], one["lost"] = 2 * math.pi * draws[index, 3], 2
                break
            one["x_m"], one["y_m"] = to_x, to_y
        if is_on(walkable, cell_m, one["x_m"], one["y_m"]):  # One who is stranded keeps the same cover.
            one["way_m"] += min(math.hypot(one["x_m"] - x, one["y_m"] - y), LEG_M)  # one leg a step at most
