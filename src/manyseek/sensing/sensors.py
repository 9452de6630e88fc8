"""The sensors that a robot can carry."""

import math
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from manyseek.sensing.detector import MAX_RANGE_M, AnyDetector, GaussianDetector
from manyseek.sensing.pose import Pose
from manyseek.sensing.sight import Lens, slant_ranges, trace_footprint
from manyseek.settings import Positive, Settings
from manyseek.terrain.grid import Cells, Floats
from manyseek.terrain.terrain import Terrain

FieldOfView = Annotated[float, Field(gt=0, lt=170)]
Period = Annotated[float, Field(ge=0.1, le=600)]

_SQUARE_FOV_DEG = math.degrees(2 * math.atan(0.75))  # a footprint 1.5 times as wide as the height


class Camera(Settings):
    """A pinhole camera with a detector, for ground, oblique and downward views alike."""

    kind: Literal["camera"] = "camera"
    yaw_deg: Annotated[float, Field(ge=-180, le=180)] = 0.0  # clockwise from the robot's nose
    pitch_deg: Annotated[float, Field(ge=-90, le=45)] = -90.0
    horizontal_fov_deg: FieldOfView = _SQUARE_FOV_DEG
    vertical_fov_deg: FieldOfView = _SQUARE_FOV_DEG
    range_m: Annotated[float, Field(gt=0, le=MAX_RANGE_M)] = 250.0
    period_s: Period = 4.0
    detector: AnyDetector = GaussianDetector()
    target_labels: Annotated[tuple[str, ...], Field(min_length=1)] = ("person",)  # what an object detector calls them
    width_px: Annotated[int, Field(ge=64, le=8192)] = 1280  # frames are rendered at, or shrunk to, this width

    @property
    def looks_down(self) -> bool:
        return self.pitch_deg == -90

    @property
    def half_extents(self) -> tuple[float, float]:
        """Half the frame's width and height, one metre in front of the lens."""
        return math.tan(math.radians(self.horizontal_fov_deg / 2)), math.tan(math.radians(self.vertical_fov_deg / 2))

    def aim(self, robot: Pose) -> Pose:
        """The camera's pose on a level robot."""
        yaw_deg = (robot.yaw_deg + self.yaw_deg) % 360
        return Pose(robot.x_m, robot.y_m, robot.altitude_amsl_m, yaw_deg, self.pitch_deg)

    def lens(self, terrain: Terrain) -> Lens:
        return Lens(*self.half_extents, self.range_m, float(terrain.grid.cell_m), terrain.steepest)

    def most_cells(self, terrain: Terrain) -> int:
        """No footprint is larger."""
        return min(int(2 * self.range_m / terrain.grid.cell_m + 2) ** 2, terrain.grid.size)

    def footprint(self, terrain: Terrain, pose: Pose) -> Cells:
        """The cells seen from a camera pose, ascending."""
        room = self.most_cells(terrain)
        cells, ranges = np.empty(room, np.int64), np.empty(room)
        place = float(pose.x_m), float(pose.y_m), float(pose.altitude_amsl_m)
        angles = math.radians(pose.yaw_deg), math.radians(pose.pitch_deg)
        lens = self.lens(terrain)
        return cells[: trace_footprint(terrain.elevation_m, lens, *place, *angles, terrain.lowest_m, cells, ranges)]

    def ranges_m(self, terrain: Terrain, pose: Pose, cells: Cells) -> Floats:
        place = float(pose.x_m), float(pose.y_m), float(pose.altitude_amsl_m)
        return slant_ranges(terrain.elevation_m, float(terrain.grid.cell_m), *place, cells)


class WedgeCamera(Settings):
    """The NATS paper's ground sensor: rows of 2, 4 and 6 cells ahead, in one of four headings."""

    kind: Literal["wedge"] = "wedge"
    rows_ahead: Annotated[int, Field(ge=1, le=20)] = 3
    period_s: Period = 1.0
    detector: GaussianDetector

    def aim(self, robot: Pose) -> Pose:
        return robot

    def footprint(self, terrain: Terrain, pose: Pose) -> Cells:
        grid = terrain.grid
        row, column = divmod(grid.cell_at(pose.x_m, pose.y_m), grid.columns)
        east, north = _heading(pose)
        seen = (
            (row + ahead * north - side * east, column + ahead * east + side * north)
            for ahead in range(1, self.rows_ahead + 1)
            for side in range(-ahead, ahead)
        )
        cells = [r * grid.columns + c for r, c in seen if 0 <= r < grid.rows and 0 <= c < grid.columns]
        return np.array(sorted(cells), np.int64)

    def ranges_m(self, terrain: Terrain, pose: Pose, cells: Cells) -> Floats:
        """Distance along the heading, so that a whole row shares one noise level."""
        x_m, y_m = terrain.grid.center_of(cells)
        east, _ = _heading(pose)
        return np.abs(x_m - pose.x_m if east else y_m - pose.y_m)


def _heading(pose: Pose) -> tuple[int, int]:
    return ((0, 1), (1, 0), (0, -1), (-1, 0))[round(pose.yaw_deg / 90) % 4]


class RegionSensor(Settings):
    """One number for a rectangle of cells: their summed amplitude over the root of their count, plus noise."""

    kind: Literal["region"] = "region"
    sigma: Positive = 1.0
    amplitude: Positive = 16.0  # a target's amplitude is normal with this mean ...
    amplitude_sigma: Positive = 2.0  # ... and this deviation
    period_s: Period = 1.0


CellSensor = Camera | WedgeCamera
Sensor = Camera | WedgeCamera | RegionSensor
