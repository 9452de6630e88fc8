"""Triangle meshes of people, trees and clutter. A mesh has a row for each corner: position, normal and colour."""

from collections.abc import Sequence

import numpy as np

from manyseek.terrain.grid import Cells, Floats

Colour = Sequence[float] | Floats

_SKINS = (0.87, 0.68, 0.56), (0.76, 0.57, 0.44), (0.55, 0.38, 0.27), (0.38, 0.26, 0.19)
_HAIRS = (0.08, 0.06, 0.05), (0.25, 0.16, 0.09), (0.55, 0.43, 0.24), (0.6, 0.6, 0.6)
_TROUSERS = (0.12, 0.17, 0.33), (0.09, 0.09, 0.1), (0.45, 0.39, 0.28), (0.25, 0.26, 0.28)
_JACKETS = (
    (0.7, 0.1, 0.1),
    (0.12, 0.27, 0.65),
    (0.85, 0.85, 0.82),
    (0.9, 0.45, 0.1),
    (0.15, 0.15, 0.17),
    (0.8, 0.7, 0.2),
)
_BARK = 0.3, 0.23, 0.17


def person(rng: np.random.Generator) -> Floats:
    """A clothed figure about 1.75 m tall that stands or strides, facing north."""
    skin, hair, trousers, jacket = (rng.choice(colours) for colours in (_SKINS, _HAIRS, _TROUSERS, _JACKETS))
    parts = [
        _capsule((0, 0.01, 1.61), (0, 0.01, 1.65), 0.095, skin),
        _capsule((0, -0.02, 1.66), (0, -0.015, 1.67), 0.1, hair),
        _capsule((0, 0, 1.45), (0, 0, 1.55), 0.05, skin),
        _capsule((-0.14, 0, 1.41), (0.14, 0, 1.41), 0.08, jacket),
    ]
    stride = rng.uniform(-0.25, 0.25)
    for side in -1, 1:
        step, spread = side * stride, rng.uniform(0, 0.08)
        hip, knee = (0.085 * side, 0, 0.92), (0.11 * side, 0.6 * step + 0.03, 0.5)
        ankle, toe = (0.13 * side, step, 0.07), (0.15 * side, step + 0.15, 0.05)
        shoulder, elbow = (0.2 * side, 0, 1.4), ((0.26 + spread) * side, -0.4 * step, 1.13)
        wrist = ((0.28 + spread) * side, 0.08 - 0.7 * step, 0.9)
        parts += [
            _capsule((0.05 * side, 0, 1.03), (0.06 * side, 0, 1.35), 0.12, jacket),
            _capsule(hip, knee, 0.085, trousers),
            _capsule(knee, ankle, 0.062, trousers),
            _capsule(ankle, toe, 0.05, (0.1, 0.08, 0.07)),
            _capsule(shoulder, elbow, 0.052, jacket),
            _capsule(elbow, wrist, 0.043, jacket),
            _capsule(wrist, np.subtract(wrist, (0, 0, 0.08)), 0.04, skin),
        ]
    return np.concatenate(parts)


def conifer() -> Floats:
    """11 m tall, with a crown 2.5 m in radius that starts above a person's head."""
    tiers = [
        _lathe([(low, 0), (low, radius), (low + 4, 0)], (0.13, 0.27, 0.14), sides=7)
        for low, radius in ((2.8, 2.5), (5, 1.9), (7, 1.3))
    ]
    return np.concatenate([_lathe([(-1, 0.26), (3, 0.18)], _BARK, sides=5), *tiers])


def broadleaf() -> Floats:
    """9 m tall, with a crown about 2.5 m in radius."""
    lumps = ((0, 0, 7), 2.0), ((1.1, 0.3, 5.2), 1.8), ((-0.8, 0.9, 5.5), 1.7), ((-0.4, -1.1, 5), 1.7)
    crown = [_lump(center, radius, (0.24, 0.39, 0.15)) for center, radius in lumps]
    return np.concatenate([_lathe([(-1, 0.28), (5, 0.17)], _BARK, sides=5), *crown])


def shrub() -> Floats:
    return np.concatenate(
        [_lump((0, 0, 0.3), 0.7, (0.22, 0.33, 0.14)), _lump((0.6, 0.2, 0.2), 0.5, (0.27, 0.36, 0.15))]
    )


def rock() -> Floats:
    return np.concatenate([_lump((0, 0, 0.1), 0.55, (0.5, 0.49, 0.46)), _lump((0.4, 0.1, 0), 0.4, (0.44, 0.43, 0.4))])


def stump() -> Floats:
    """A broken trunk of a person's size: the look-alike."""
    trunk = _lathe([(-0.5, 0.26), (0.9, 0.2), (1.4, 0.22), (1.75, 0.06)], _BARK, sides=6)
    return np.concatenate([trunk, _capsule((0.1, 0, 1.1), (0.4, 0, 1.45), 0.05, _BARK)])


def _lump(center: Sequence[float], radius: float, colour: Colour) -> Floats:
    angles = np.linspace(0, np.pi, 5)
    mesh = _lathe(np.column_stack([-radius * np.cos(angles), radius * np.sin(angles)]), colour, sides=6)
    mesh[:, :3] += center
    return mesh


def _capsule(start: Sequence[float] | Floats, end: Sequence[float] | Floats, radius: float, colour: Colour) -> Floats:
    along = np.subtract(end, start)
    length = float(np.linalg.norm(along))
    cap = radius * np.array([(-1, 0), (-0.7, 0.7), (0, 1)])
    mesh = _lathe(np.concatenate([cap, cap[::-1] * (-1, 1) + (length, 0)]), colour, sides=8)
    across = np.cross(along, (0.3, 0.9, 0.1))  # any direction that no limb has
    across /= np.linalg.norm(across)
    turn = np.array([across, np.cross(along / length, across), along / length])
    mesh[:, :3], mesh[:, 3:6] = mesh[:, :3] @ turn + start, mesh[:, 3:6] @ turn
    return mesh


def _lathe(profile: Sequence[tuple[float, float]] | Floats, colour: Colour, sides: int) -> Floats:
    """Spin rows of (height, radius) about the vertical."""
    heights, radii = np.array(profile, float).T[:, :, None]
    angles = np.linspace(0, 2 * np.pi, sides + 1)
    rise, flare = np.gradient(heights, axis=0), np.gradient(radii, axis=0)
    positions = radii * np.cos(angles), radii * np.sin(angles), heights
    normals = rise * np.cos(angles), rise * np.sin(angles), -flare
    corners = np.stack(np.broadcast_arrays(*positions, *normals, *colour), axis=-1)
    return corners.reshape(-1, 9)[grid_triangles(*corners.shape[:2])].astype(np.float32)


def grid_triangles(rows: int, columns: int) -> Cells:
    """Corner numbers of the triangles that cover a lattice of points, anticlockwise."""
    first = (np.arange(rows - 1)[:, None] * columns + np.arange(columns - 1)).reshape(-1, 1)
    return (first + np.array([0, 1, columns + 1, 0, columns + 1, columns])).ravel()
