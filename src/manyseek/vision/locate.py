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
_STANDING_HEIGHT_M, _HEIGHT_SPREAD = 1.75, 0.15
_STEP_M = 0.25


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
    to_feet, to_head = (pinhole.ray((left + right) / 2, down) for down in (bottom, top))
    feet, head = (math.atan2(ray[2], math.hypot(*ray[:2])) for ray in (to_feet, to_head))
    bearing = math.atan2(*to_feet[:2])
    heading = np.array([math.sin(bearing), math.cos(bearing)])

    # The ground's profile along that bearing, as the camera sees it. Unknown ground is NaN.
    out_m = np.arange(0, pinhole.camera.range_m, _STEP_M)
    places = pinhole.origin[:2] + out_m[:, None] * heading
    up_m = interpolate_along(terrain.elevation_m, float(terrain.grid.cell_m), places) - pinhole.origin[2]
    skyline = np.fmax.accumulate(np.fmax(np.arctan2(up_m, out_m), -math.pi / 2))
    usable = np.flatnonzero(np.hypot(out_m, up_m) <= pinhole.camera.range_m)
    near, hit, far = skyline.searchsorted(feet + _ANGLE_ERROR * np.array([-1, 0, 1]))
    between = usable[(usable >= near) & (usable <= far)]
    if not len(between) or up_m[0] >= 0:  # a camera under the ground has a wrong height
        return None
    ends_m = out_m[between[[0, -1]]]
    if hit not in between or np.ptp(ends_m) > terrain.grid.cell_m:
        # A grazing ray says little about range, so the box's height is weighed too, less any legs behind a rise.
        tall = np.arctan2(up_m[between] + _STANDING_HEIGHT_M, out_m[between]) - skyline[between]
        height_misfit = (head - feet - tall) / (_HEIGHT_SPREAD * np.maximum(tall, 1e-6))
        angle_misfit = (feet - skyline[between]) / (_ANGLE_ERROR / 2)
        # The height has a heavy tail: it may be a child's or a deer's.
        hit = between[(2 * np.log1p(height_misfit**2) + angle_misfit**2).argmin()]
    return _place(pinhole, out_m[hit] * heading, float(np.abs(ends_m - out_m[hit]).max()))


def _place(pinhole: Pinhole, offset: Floats, error_m: float) -> Place:
    x_m, y_m = (pinhole.origin[:2] + offset[:2]).tolist()
    return Place(x_m, y_m, math.hypot(_POSITION_ERROR_M, error_m))
