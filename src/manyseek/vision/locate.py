"""From a box in a picture to a place on the map."""

import math
from typing import NamedTuple

import numpy as np

from manyseek.terrain.grid import Floats
from manyseek.terrain.terrain import Terrain, interpolate_along
from manyseek.vision.frame import Frame, Pinhole

_POSITION_ERROR_M = 2.0  # a robot's own, by satellite
_ANGLE_ERROR = math.radians(1.0)  # a gimbal's
_TORSO_PERCENTILE = 25  # a box's median depth is often the background's
_STANDING_HEIGHT_M = 1.75
_RAY_STEP_M = 0.5


class Place(NamedTuple):
    x_m: float
    y_m: float
    radius_m: float  # how far off it may be


def locate(frame: Frame, terrain: Terrain, box: Floats) -> Place | None:
    """Where the thing in `box` (left, top, right and bottom, as shares) is. None for sky, or beyond range."""
    depth_m = None if frame.depth_m is None else torso_depth_m(frame.depth_m, box)
    if depth_m is None:
        return locate_by_terrain(frame, terrain, box)
    offset = depth_m * frame.ray(*(box[:2] + box[2:]) / 2)
    range_m = float(np.linalg.norm(offset))
    return _place(frame, offset, range_m * _ANGLE_ERROR) if range_m <= frame.camera.range_m else None


def torso_depth_m(depth_m: Floats, box: Floats) -> float | None:
    """The depth of what is in a box, given as shares of the picture. None if nothing was measured there."""
    rows, columns = depth_m.shape
    left, right = (columns * np.interp([0.25, 0.75], [0, 1], box[0::2])).astype(int).clip(0, columns - 1)
    top, bottom = (rows * np.interp([0.2, 0.6], [0, 1], box[1::2])).astype(int).clip(0, rows - 1)
    torso = depth_m[top : bottom + 1 : 1 + (bottom - top) // 32, left : right + 1 : 1 + (right - left) // 32]
    measured = np.sort(torso[np.isfinite(torso) & (torso > 0)])
    return float(measured[len(measured) * _TORSO_PERCENTILE // 100]) if len(measured) else None


def locate_by_terrain(pinhole: Pinhole, terrain: Terrain, box: Floats) -> Place | None:
    """Where the ray through the feet meets the ground. Rays just under and over it bound the error."""
    left, top, right, bottom = box
    to_feet = pinhole.ray((left + right) / 2, bottom)
    bearing, rise = math.atan2(*to_feet[:2]), math.atan2(to_feet[2], math.hypot(*to_feet[:2]))
    near, hit, far = (_meets_ground(pinhole, terrain, bearing, rise + n * _ANGLE_ERROR) for n in (-1, 0, 1))
    if near is None:
        return None
    along = to_feet / np.linalg.norm(to_feet)
    ends = near, pinhole.camera.range_m * along if far is None else far
    if hit is None or math.dist(*ends) > terrain.grid.cell_m:
        # A grazing ray says little about range. Within its bounds, the box's height says more.
        depth_m = _STANDING_HEIGHT_M * math.cos(rise) / max(2 * pinhole.camera.half_extents[1] * (bottom - top), 1e-9)
        hit = along * np.clip(depth_m * np.linalg.norm(to_feet), *sorted(np.linalg.norm(ends, axis=1)))
    return _place(pinhole, hit, max(math.dist(hit[:2], end[:2]) for end in ends))


def _meets_ground(pinhole: Pinhole, terrain: Terrain, bearing: float, rise: float) -> Floats | None:
    """The offset from the camera to where a ray first passes from above known ground to below it."""
    direction = np.array([math.sin(bearing) * math.cos(rise), math.cos(bearing) * math.cos(rise), math.sin(rise)])
    ranges_m = np.arange(0, pinhole.camera.range_m + _RAY_STEP_M, _RAY_STEP_M)
    points = pinhole.origin + ranges_m[:, None] * direction
    above_m = points[:, 2] - interpolate_along(terrain.elevation_m, float(terrain.grid.cell_m), points)
    crossings = np.flatnonzero((above_m[:-1] > 0) & (above_m[1:] <= 0))
    if not len(crossings):
        return None
    before, after = above_m[crossings[0] : crossings[0] + 2]
    return direction * (ranges_m[crossings[0]] + _RAY_STEP_M * before / (before - after))


def _place(pinhole: Pinhole, offset: Floats, error_m: float) -> Place:
    x_m, y_m, _ = (pinhole.origin + offset).tolist()
    return Place(x_m, y_m, math.hypot(_POSITION_ERROR_M, error_m))
