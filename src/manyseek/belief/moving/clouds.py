"""A cloud: what a thing may be and where it may have gone, if a certain detection or sighting was the last of it.

It is a fixed set of samples: walkers that were under way, walkers that were resting, still targets and look-alikes.
Each walker's course is read from one table, turned to its heading, so a cloud is never stepped through time.
"""

import math
from functools import lru_cache
from statistics import NormalDist

import numpy as np

from manyseek.belief.moving.exposure import Sight, draw
from manyseek.belief.moving.journeys import LEG_M, tobler
from manyseek.compiling import kernel
from manyseek.targets.target import Gait
from manyseek.terrain.grid import Floats
from manyseek.terrain.terrain import interpolate

WALKING, RESTING, STILL, LOOKALIKE = range(4)  # the groups of samples
FIRSTS = 0, 80, 128, 144, 160  # each group's first sample, and the end
MOVERS, SAMPLES = FIRSTS[STILL], FIRSTS[-1]
GROUPS = np.repeat(np.arange(4), np.diff(FIRSTS))

CLOUD = np.dtype(
    [
        ("time_s", np.float64),
        ("seen_x_m", np.float64),
        ("seen_y_m", np.float64),
        ("error_m", np.float64),  # of that place
        ("radius_m", np.float64),  # round that place; it holds the samples at `time_s`
        ("label", np.int64),  # the same for all the clouds of one thing, which exclude each other
        ("masses", np.float64, 4),  # by group; what a label's clouds leave of 1 is the chance that there is nothing
        ("x_m", np.float64, 4),  # by group, at `time_s`
        ("y_m", np.float64, 4),
        ("variance", np.float64, 4),
        ("is_find", np.int64),  # its label has been sure enough to report
        ("unreported", np.float64),  # the share of its walkers that are not some lost find, seen again
        ("easier_than", np.float64),  # its threshold is among this share of the lowest
        ("direction", np.int64),  # that it was seen from; -1 for a person's sighting
        ("clear", np.float64),  # the chance of a clear view that it had
        ("heading", np.float64),
        ("steadiness", np.float64),  # of the heading: 1 if it is known, 0 if it is not
        ("weights", np.float32, SAMPLES),
        ("legs", np.int32, SAMPLES),  # of its walk, on which each sample was last looked for ...
        ("missed", np.float32, SAMPLES),  # ... and the chance that those looks all missed it, if it was not sheltered
        ("sines", np.float32, MOVERS),  # of each walker's first heading, times its pace on that slope
        ("cosines", np.float32, MOVERS),
    ]
)

ASIDE, AHEAD, WALKS, WAY = range(4)  # in the table of courses; the last is the way walked
_FINE_S, _COARSE_S, _TABLE_S, _LONGEST_S = 120, 5, 3600, 4 * 3600
_SHARP_M = 5.0  # doubt about a place beyond this is shown by scattering the samples
_ELUSIVE = 0.01  # Whatever the model says, this share of things is missed by every look at them.
_SCATTER = np.random.default_rng(1).standard_normal((2, SAMPLES)).astype(np.float32)
_THRESHOLDS = (np.arange(SAMPLES) * 7 % 16 + np.arange(SAMPLES) * 0.618 % 1) / 16
_ANY_WAY = np.arange(MOVERS) * math.pi * (3 - math.sqrt(5))  # any run of these headings is evenly spread
_REBOUNDS = np.array([np.sin(3 * _ANY_WAY), np.cos(3 * _ANY_WAY)], np.float32)
_SWERVES = np.arange(FIRSTS[RESTING]) % 8 == 3  # A few light samples turn at once, as at a fence or a ditch.
# The shares of rests that end before each resting sample's. Most end early, so that a departure shows in any direction.
_RESTS = np.linspace(0, 1, MOVERS - FIRSTS[RESTING] + 1) ** 2
_SHARES = np.r_[np.where(_SWERVES, 0.2, 1.0), np.diff(_RESTS), np.ones(SAMPLES - MOVERS)]
_SHARES /= np.bincount(GROUPS, _SHARES)[GROUPS]
_LEAST_SPREAD, _SPREAD_STEP, _SPREADS = 0.12, 1.06, 47  # of headings, in radians; the last stands for any way


def _turns() -> Floats:
    """(spreads, 2, MOVERS): the sine and cosine of each walker's first heading, from that of its cloud."""
    turns, steady = np.tile(_ANY_WAY, (_SPREADS, 1)), np.flatnonzero(~_SWERVES)
    quantiles = [NormalDist().inv_cdf((index + 0.5) / len(steady)) for index in range(len(steady))]
    turns[:-1, steady] = np.outer(_LEAST_SPREAD * _SPREAD_STEP ** np.arange(_SPREADS - 1), quantiles)
    return np.stack([np.sin(turns), np.cos(turns)], axis=1).astype(np.float32)


_TURNS = _turns()


@lru_cache(maxsize=8)
def courses_of(gait: Gait) -> Floats:
    """(times, 4, MOVERS): the courses of walkers on level ground who set out along +y."""
    rng, times_s = np.random.default_rng(2), np.arange(_TABLE_S + 1)
    walks = np.empty((len(times_s), MOVERS))
    for group, means_s in (WALKING, (gait.walk_s, gait.rest_s)), (RESTING, (gait.rest_s, gait.walk_s)):
        count = FIRSTS[group + 1] - FIRSTS[group]
        spells = rng.exponential(size=(count, 200))
        shares = (rng.permutation(count) + 0.5) / count if group == WALKING else (_RESTS[:-1] + _RESTS[1:]) / 2
        spells[:, 0] = -np.log1p(-shares)
        for index, ends_s in enumerate((spells * np.tile(means_s, 100)).cumsum(axis=1)):
            walks[:, FIRSTS[group] + index] = ends_s.searchsorted(times_s) % 2 == group
    heading = rng.normal(0, math.sqrt(2 / gait.heading_memory_s), walks.shape).cumsum(axis=0)
    speed_mps = gait.pace_mps * walks * rng.lognormal(0, 0.12, MOVERS)
    kept, heading = np.r_[:_FINE_S, _FINE_S : _TABLE_S + 1 : _COARSE_S], heading.astype(np.float32)
    steps = (speed_mps * share for share in (np.sin(heading), np.cos(heading), 1))
    aside, ahead, way = (each.cumsum(axis=0)[kept] - each[kept] for each in steps)
    return np.stack([aside, ahead, walks[kept], way], axis=1, dtype=np.float32)


@kernel
def course_at(age_s: float) -> tuple[int, float]:
    """The table's row, and the factor by which a cloud has grown since the table's end."""
    if age_s <= _TABLE_S:
        return round(max(age_s, 0.0) if age_s < _FINE_S else _FINE_S + (age_s - _FINE_S) / _COARSE_S), 1.0
    return _FINE_S + (_TABLE_S - _FINE_S) // _COARSE_S, math.sqrt(min(age_s, _LONGEST_S) / _TABLE_S)


@kernel
def scatter_m(cloud: np.void, group: int) -> float:
    return math.sqrt(max(cloud["variance"][group] - _SHARP_M**2, 0.0))


@kernel
def walkers_in(cloud: np.void) -> float:
    return cloud["masses"][WALKING] + cloud["masses"][RESTING]


@kernel
def locate(cloud: np.void, courses: Floats, time_s: float, width_m: float, height_m: float, places: Floats) -> None:
    """Fill `places`, (2, SAMPLES). At the map's edge a walker turns back in any direction, unless `width_m` is 0."""
    single = np.float32  # This, and unsigned indices, let the loops be vectorized.
    for group in range(4):
        x_m, y_m, wide_m = single(cloud["x_m"][group]), single(cloud["y_m"][group]), single(scatter_m(cloud, group))
        for one in range(np.uint64(FIRSTS[group]), np.uint64(FIRSTS[group + 1])):
            places[0, one], places[1, one] = x_m + wide_m * _SCATTER[0, one], y_m + wide_m * _SCATTER[1, one]
    if not walkers_in(cloud):
        return
    row, grown = course_at(time_s - cloud["time_s"])
    width, height, zero, whole = single(width_m), single(height_m), single(0), single(1)
    for one in range(MOVERS):
        aside, ahead = single(grown) * courses[row, ASIDE, one], single(grown) * courses[row, AHEAD, one]
        sine, cosine, x, y = cloud["sines"][one], cloud["cosines"][one], places[0, one], places[1, one]
        east, north = aside * cosine + ahead * sine, ahead * cosine - aside * sine
        if width:
            inside_x = (width - x if east > zero else x) / (abs(east) + single(1e-6))
            inside_y = (height - y if north > zero else y) / (abs(north) + single(1e-6))
            inside = max(min(inside_x, inside_y, whole), zero)  # the share of its way that comes before the edge
            rest = (whole - inside) * np.sqrt(east * east + north * north)
            x = _folded(x + inside * east + rest * _REBOUNDS[0, one], width)
            y = _folded(y + inside * north + rest * _REBOUNDS[1, one], height)
        else:
            x, y = x + east, y + north
        places[0, one], places[1, one] = x, y


@kernel
def _folded(at_m: np.float32, side_m: np.float32) -> np.float32:
    return abs(at_m - (side_m + side_m) * np.rint(at_m * (np.float32(0.5) / side_m)))


@kernel
def blur_of(cloud: np.void, one: int, way_m: float) -> float:
    """The variance of the patch that a sample stands for."""
    variance = cloud["variance"][GROUPS[one]]
    return min(variance, _SHARP_M**2 + 0.1 * variance) + way_m**2 / (25 + way_m / 20)


@kernel
def leg_of(one: int, way_m: float) -> int:
    return int(way_m * (1 / LEG_M) + _THRESHOLDS[SAMPLES - 1 - one])


@kernel
def unsheltered(cloud: np.void, one: int, leg: int, unseeable: float) -> float:
    """The chance that a sample can be seen from the air on this leg, after the looks that have missed it there."""
    sheltered = max(unseeable if leg or cloud["direction"] < 0 else 0.0, _ELUSIVE)
    in_the_open = (1 - sheltered) * (cloud["missed"][one] if cloud["legs"][one] == leg else 1.0)
    return in_the_open / (in_the_open + sheltered)


@kernel
def shows(cloud: np.void, one: int, leg: int, sight: Sight) -> bool:
    """Whether a sample is large enough, and in the clear from this direction."""
    if _THRESHOLDS[one] * cloud["easier_than"] >= sight.large_enough:
        return False
    known = cloud["clear"] if not leg and sight.direction == cloud["direction"] else 1.0
    return sight.clear >= known or draw(one, leg, sight.direction) * known < sight.clear


@kernel
def fill(cloud: np.void, elevation: Floats, cell_m: float) -> None:
    """Lay out the samples of a cloud whose other fields are set."""
    cloud["radius_m"] = 0.0
    for group in range(4):
        mass = cloud["masses"][group]
        for one in range(np.uint64(FIRSTS[group]), np.uint64(FIRSTS[group + 1])):
            cloud["weights"][one], cloud["legs"][one], cloud["missed"][one] = mass * _SHARES[one], 0, 1.0
        away_m = math.hypot(cloud["x_m"][group] - cloud["seen_x_m"], cloud["y_m"][group] - cloud["seen_y_m"])
        cloud["radius_m"] = max(cloud["radius_m"], (away_m + 3 * scatter_m(cloud, group)) * (mass > 0))
    spread = math.sqrt(-2 * math.log(min(max(cloud["steadiness"], 0.1), 0.999)))
    level = min(max(round(math.log(spread / _LEAST_SPREAD) / math.log(_SPREAD_STEP)), 0), _SPREADS - 1)
    sine, cosine = np.float32(math.sin(cloud["heading"])), np.float32(math.cos(cloud["heading"]))
    for one in range(MOVERS):
        cloud["sines"][one] = sine * _TURNS[level, 1, one] + cosine * _TURNS[level, 0, one]
        cloud["cosines"][one] = cosine * _TURNS[level, 1, one] - sine * _TURNS[level, 0, one]
    x, y = cloud["x_m"][WALKING], cloud["y_m"][WALKING]
    east = (interpolate(elevation, cell_m, x + 20, y) - interpolate(elevation, cell_m, x - 20, y)) / 40
    north = (interpolate(elevation, cell_m, x, y + 20) - interpolate(elevation, cell_m, x, y - 20)) / 40
    for one in range(MOVERS * (abs(east) + abs(north) > 0)):
        pace = tobler(cloud["sines"][one] * east + cloud["cosines"][one] * north)
        cloud["sines"][one] *= pace
        cloud["cosines"][one] *= pace
