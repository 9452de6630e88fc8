"""Looks from a user's own detector: one `Frame` for each picture that it has checked, in Python or as a JSON line."""

import math
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from typing import Annotated, Self

import msgspec
import numpy as np
from msgspec.structs import replace

from manyseek.errors import InputError
from manyseek.robot.mount import Mount
from manyseek.sensing.detector import MAX_RANGE_M
from manyseek.sensing.observations import Look
from manyseek.sensing.pose import Degrees, Pose
from manyseek.terrain.grid import Grid

MAX_LINE_BYTES = 1_000_000


class Detection(msgspec.Struct, frozen=True, omit_defaults=True):
    """Something that may be a target, at `lat` and `lon` or in a `cell`."""

    score: float
    lat: float | None = None
    lon: float | None = None
    cell: int | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.score <= 1:
            raise InputError(f"a score runs from 0 to 1, and this one is {self.score:g}")
        if not (self.lat is None) == (self.lon is None) != (self.cell is None):
            raise InputError("a detection needs either lat and lon, or cell")


class Frame(msgspec.Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """No detections means that the picture was checked and held nothing."""

    time_s: float  # Unix time at which the picture was taken
    detections: list[Detection]
    yaw_deg: Degrees | None = None  # the camera's own, from north, where a gimbal or the airframe's tilt is measured
    pitch_deg: Annotated[float, msgspec.Meta(ge=-90, le=90)] | None = None


_decode = msgspec.json.Decoder(Frame).decode


def look_from_frame(mount: Mount, frame: Frame) -> Look | None:
    """Every cell in view from the measured pose scores 0, but for those with a detection."""
    pose = mount.claim(frame.time_s)
    if pose is None:
        return None
    if frame.yaw_deg is not None:
        pose = replace(pose, yaw_deg=float(frame.yaw_deg) % 360)
    if frame.pitch_deg is not None:
        pose = replace(pose, pitch_deg=float(frame.pitch_deg))
    grid = mount.mission.grid
    scores = dict.fromkeys(mount.camera.footprint(mount.mission.terrain, pose).tolist(), 0.0)
    for detection in frame.detections:
        # It counts even just outside the footprint: the detector saw it, and the pose is never exact.
        if (cell := _cell_of(detection, grid, pose)) is not None:
            scores[cell] = max(scores.get(cell, 0.0), detection.score)
    return Look.of(grid, mount.sensor_name, pose, np.array(list(scores), np.int64), np.array(list(scores.values())))


def look_from_line(mount: Mount, line: bytes) -> Look | None:
    """A line that cannot be used is no evidence at all, and the operator is told."""
    try:
        return look_from_frame(mount, _decode(line)) if line.strip() else None
    except (ValueError, msgspec.DecodeError, RecursionError) as error:
        mount.warn(f"{error}, in {line[:80].strip().decode(errors='replace')!r}")
        return None


def _cell_of(detection: Detection, grid: Grid, pose: Pose) -> int | None:
    if detection.cell is None:
        x_m, y_m = grid.to_xy(detection.lat, detection.lon)
    elif 0 <= detection.cell < grid.size:
        x_m, y_m = grid.center_of(detection.cell)
    else:
        raise InputError(f"cells run from 0 to {grid.size - 1}, and this one is {detection.cell}")
    if not math.hypot(x_m - pose.x_m, y_m - pose.y_m) <= MAX_RANGE_M:
        raise InputError(f"a detection lies more than {MAX_RANGE_M:g} m from the camera")
    return grid.cell_at(x_m, y_m) if grid.contains(x_m, y_m) else None


class DetectorCommand:
    """A source of looks: a program that prints one JSON line for each frame."""

    def __init__(self, command: str) -> None:
        try:
            self._words = shlex.split(command)
        except ValueError as error:
            raise InputError(f"Cannot read the command {command!r}: {error}.") from error
        if not self._words or not shutil.which(self._words[0]):
            raise InputError(f"Cannot run {command!r}: there is no such program. Write it like 'python detect.py'.")
        self._process: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process:
            self._process.kill()

    def __call__(self, mount: Mount) -> Iterator[Look | None]:
        with subprocess.Popen(self._words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as process:
            self._process = process
            while process.stdout and (line := process.stdout.readline(MAX_LINE_BYTES)):
                yield look_from_line(mount, line)
        raise InputError(f"{shlex.join(self._words)} ended with status {process.returncode}.")
