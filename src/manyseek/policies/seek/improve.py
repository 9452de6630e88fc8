"""Improving a plan by trial: change it a little, imagine flying it, and keep it if it is better."""

import math
from typing import NamedTuple

import numpy as np
from numba import njit

from manyseek.policies.seek.foresight import Sketch, Vehicle, fly
from manyseek.terrain.grid import Floats
from manyseek.terrain.paths import open_share

MOST_ROWS = 14  # in a plan, counting where the robot is
DRAWS = 6 + 4 * MOST_ROWS  # uniform numbers that one trial may use


class Outlook(NamedTuple):
    """What one decision has to work with."""

    levels_m: Floats
    first_levels_m: Floats  # those open for the first leg
    sites: Floats  # (n, 2): places worth passing, leads among them
    first_look_m: float
    horizon_s: float
    fade_s: float


@njit(cache=True, error_model="numpy")
def improve(sketch: Sketch, vehicle: Vehicle, outlook: Outlook, start: Floats, draws: Floats) -> tuple[Floats, float]:
    """The best plan after one trial for each row of `draws`, and the finds expected of it."""
    best, trial = np.zeros((MOST_ROWS + 3, 3)), np.zeros((MOST_ROWS + 3, 3))
    best_rows, best_finds, best_value = len(start), 0.0, -1.0
    _copy(start, 0, len(start), best, 0)
    for attempt in range(len(draws)):
        _copy(best, 0, best_rows, trial, 0)
        rows = _change(trial, best_rows, vehicle, outlook, draws[attempt]) if attempt else best_rows
        rows = _complete(trial, min(rows, MOST_ROWS), vehicle, outlook, draws[attempt])
        finds, value, rows = fly(
            sketch, vehicle, trial[:rows], outlook.first_look_m, outlook.horizon_s, outlook.fade_s, 0.0
        )
        if value > best_value:
            best, trial = trial, best
            best_rows, best_finds, best_value = rows, finds, value
    return best[:best_rows], best_finds


@njit(cache=True)
def _copy(source: Floats, first: int, end: int, target: Floats, at: int) -> None:
    """Rows `first` to `end` go to `at` onwards. The two may overlap."""
    for step in range(end - first):
        row = step if at <= first else end - first - 1 - step
        for column in range(3):
            target[at + row, column] = source[first + row, column]


@njit(cache=True, error_model="numpy")
def _change(plan: Floats, rows: int, vehicle: Vehicle, outlook: Outlook, draw: Floats) -> int:
    """Make one random change in place, and return the new number of rows."""
    if rows < 2:
        return rows
    kind = draw[0]
    row = 1 + int(draw[1] ** 1.5 * (rows - 1))  # early legs matter most
    size_m = vehicle.width_m * 0.1 * 20 ** draw[2]
    east, north = size_m * math.sin(2 * math.pi * draw[3]), size_m * math.cos(2 * math.pi * draw[3])
    level_m = outlook.levels_m[int(draw[2] * len(outlook.levels_m))]
    if kind < 0.3:  # move a waypoint, or a whole leg
        for moved in range(row, min(row + 1 + (kind < 0.12), rows)):
            plan[moved, 0] += east
            plan[moved, 1] += north
    elif kind < 0.4:  # fly one leg, or all from here, at another height
        for moved in range(row, rows if kind < 0.35 else row + 1):
            plan[moved, 2] = level_m
    elif kind < 0.48:  # skip a waypoint
        _copy(plan, row + 1, rows, plan, row)
        rows -= 1
    elif kind < 0.53:  # take a stretch in the opposite direction
        last = row + int(draw[4] * (rows - row))
        for step in range((last - row + 1) // 2):
            for column in range(2):
                plan[row + step, column], plan[last - step, column] = (
                    plan[last - step, column],
                    plan[row + step, column],
                )
    elif kind < 0.68:  # call at a site on the way, at any height
        site = int(draw[4] * len(outlook.sites))
        if kind < 0.62:
            row = _cheapest_detour(plan, rows, outlook.sites[site, 0], outlook.sites[site, 1])
        _copy(plan, row, rows, plan, row + 1)
        plan[row, 0], plan[row, 1] = outlook.sites[site, 0] + east / 8, outlook.sites[site, 1] + north / 8
        if draw[5] < 0.5:
            plan[row, 2] = outlook.levels_m[int((2 * draw[5]) ** 3 * len(outlook.levels_m))]
        rows += 1
    else:  # leave a leg part-way: to bend it, or to go on afresh from there
        _copy(plan, row, rows, plan, row + 1)
        share = max(1.3 * draw[4] - 0.3, 0.0)
        for column in range(2):
            plan[row, column] = plan[row - 1, column] + share * (plan[row, column] - plan[row - 1, column])
        if kind >= 0.78:
            return row + 1
        plan[row, 0] += east
        plan[row, 1] += north
        rows += 1
    return rows


@njit(cache=True)
def _cheapest_detour(plan: Floats, rows: int, x: float, y: float) -> int:
    best, least_m = 1, np.inf
    for row in range(1, rows):
        before, after = plan[row - 1], plan[row]
        extra_m = math.hypot(x - before[0], y - before[1]) + math.hypot(x - after[0], y - after[1])
        extra_m -= math.hypot(after[0] - before[0], after[1] - before[1])
        if extra_m < least_m:
            best, least_m = row, extra_m
    return best


@njit(cache=True, error_model="numpy")
def _complete(plan: Floats, rows: int, vehicle: Vehicle, outlook: Outlook, draw: Floats) -> int:
    """Make a plan one that can be flown, and draw more legs until it fills the horizon."""
    cell_m = vehicle.lens.cell_m
    width_m, height_m = vehicle.blocked.shape[1] * cell_m, vehicle.blocked.shape[0] * cell_m
    left_m, kept = outlook.horizon_s * vehicle.speed_mps, 1
    for row in range(1, MOST_ROWS):
        x0, y0 = plan[kept - 1, 0], plan[kept - 1, 1]
        if row < rows:
            x, y, level_m = plan[row, 0], plan[row, 1], plan[row, 2]
        elif left_m > 0:
            kind, place, length, last = draw[4 * row + 2], draw[4 * row + 3], draw[4 * row + 4], plan[kept - 1, 2]
            level_m = plan[min(kept, rows - 1), 2] if row == rows and draw[4 * row + 5] < 0.5 else last
            if kind < 0.4:
                site = int(place * len(outlook.sites))
                x, y = outlook.sites[site, 0], outlook.sites[site, 1]
            else:
                # Mostly along the grid's axes and diagonals, where lanes can lie side by side.
                bearing = 2 * math.pi * (int(8 * place) / 8 if kind < 0.85 else place)
                length_m = vehicle.width_m * 8**length
                x, y = x0 + length_m * math.sin(bearing), y0 + length_m * math.cos(bearing)
        else:
            break
        # On the centres and borders of cells, where a frame holds the most of them.
        x = min(max(round(2 * x / cell_m) * cell_m / 2, cell_m / 2), width_m - cell_m / 2)
        y = min(max(round(2 * y / cell_m) * cell_m / 2, cell_m / 2), height_m - cell_m / 2)
        share = open_share(vehicle.blocked, cell_m, x0, y0, x, y)
        length_m = math.hypot(x - x0, y - y0)
        if share < 1:
            share = max(share - cell_m / 2 / max(length_m, 1e-6), 0.0)
            x, y, length_m = x0 + share * (x - x0), y0 + share * (y - y0), share * length_m
        if length_m < vehicle.stride_m / 2 and not (kept == 1 and row < rows and length_m > 1):
            continue
        levels_m = outlook.first_levels_m if kept == 1 else outlook.levels_m
        plan[kept, 0], plan[kept, 1], plan[kept, 2] = x, y, levels_m[0]
        for other_m in levels_m:
            if abs(other_m - level_m) < abs(plan[kept, 2] - level_m):
                plan[kept, 2] = other_m
        left_m -= length_m
        kept += 1
    return kept
