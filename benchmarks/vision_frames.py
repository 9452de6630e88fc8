"""How well boxes are placed on the map, and how long a 720p frame takes apart from the detector.

    python benchmarks/vision_frames.py [--detector NAME]

Boxes are the renderer's own, round the pixels that a person covers, unless a detector is named.
"""

import argparse
import copy
import time
from dataclasses import replace

import numpy as np
from rendered_search import CAMERAS, woodland

from manyseek.mission.mission import Search
from manyseek.sensing.pose import Pose
from manyseek.sensing.sensors import Camera
from manyseek.vision.detections import detect_targets, load_detector
from manyseek.vision.locate import locate
from manyseek.vision.looks import Eye
from manyseek.vision.renderer import Renderer
from manyseek.vision.scene import FIRST_PERSON, Scene

SEED, PEOPLE = 10_001, 120
HEIGHTS_M = {"ground": 1.5, "air": 40.0}


def true_boxes(frame, without_people, people) -> dict[int, np.ndarray]:
    """By person, the box round the pixels that are nearer for their being there."""
    rows, columns = (frame.depth_m < without_people.depth_m - 0.15).nonzero()
    size = np.array(frame.depth_m.shape[::-1])
    shares = (np.column_stack([columns, rows]) + 0.5) / size
    points = (
        frame.origin
        + np.array([frame.ray(*share) for share in shares]).reshape(-1, 3) * frame.depth_m[rows, columns, None]
    )
    whose = np.linalg.norm(points[:, None, :2] - people[:, :2], axis=2).argmin(axis=1)
    return {
        person: np.concatenate([own.min(axis=0) - 0.5 / size, own.max(axis=0) + 0.5 / size])
        for person in np.unique(whose)
        if len(own := shares[whose == person]) >= 20
    }


def placement(sensor: str, frames: int, detector) -> None:
    mission, rng = woodland(SEED, CAMERAS, Search()), np.random.default_rng(SEED)
    terrain, camera = mission.terrain, CAMERAS[sensor]
    scene = Scene(terrain, rng.choice(terrain.grid.size, PEOPLE, replace=False).tolist(), [], rng)
    empty = copy.copy(scene)
    empty.things_near = lambda *circle: (things := scene.things_near(*circle))[things[:, 0] < FIRST_PERSON]
    peopled, deserted = Renderer(scene), Renderer(empty)
    results = {"with depth": [], "from pose and terrain": []}
    for _ in range(frames):
        x_m, y_m = rng.uniform(50, 250, 2)
        pose = camera.aim(Pose(x_m, y_m, terrain.ground_at(x_m, y_m) + HEIGHTS_M[sensor], rng.uniform(0, 360)))
        frame = peopled.render(camera, pose)
        boxes, scores = detect_targets(detector, frame.image, ["person"]) if detector else (None, None)
        for person, box in true_boxes(frame, deserted.render(camera, pose), scene.people).items():
            if np.linalg.norm(scene.people[person] - frame.origin) > camera.range_m - 2:
                continue
            if detector:
                middles = (boxes[:, :2] + boxes[:, 2:]) / 2
                matched = ((middles >= box[:2]) & (middles <= box[2:])).all(axis=1) * scores
                if matched.max(initial=0) < 0.5:
                    continue
                box = boxes[matched.argmax()]
            for rows, seen in zip(results.values(), (frame, replace(frame, depth_m=None)), strict=True):
                place = locate(seen, terrain, box)
                error_m = np.linalg.norm(place[:2] - scene.people[person, :2]) if place else np.inf
                rows.append((error_m, place is not None and error_m <= place.radius_m))
    for how, rows in results.items():
        errors_m, covered = np.array(rows).T
        print(
            f"{sensor}, {how}: {len(rows)} people, {np.mean(errors_m <= terrain.grid.cell_m):.1%} within one cell, "
            f"{np.mean(errors_m <= 20):.1%} within 20 m, "
            f"median {np.median(errors_m):.1f} m, {covered.mean():.1%} within the error radius"
        )


def speed(sensor: str) -> None:
    """A wide camera with a long range has the most cells to check. Ten boxes are placed in each frame."""
    camera = Camera(pitch_deg=CAMERAS[sensor].pitch_deg, horizontal_fov_deg=90, vertical_fov_deg=58.7, range_m=250)
    mission, rng = woodland(SEED, CAMERAS | {sensor: camera}, Search()), np.random.default_rng(SEED)
    pose = camera.aim(Pose(150, 20, mission.terrain.ground_at(150, 20) + HEIGHTS_M[sensor]))
    frame = Renderer(Scene(mission.terrain, [], [], rng)).render(camera, pose)
    corners = rng.uniform((0, 380), (1200, 650), (10, 2))
    eye = Eye(
        mission, sensor, lambda _: (np.hstack([corners, corners + np.array([15, 40])]), [0.9] * 10, ["person"] * 10)
    )
    for how, depth_m in ("with depth", frame.depth_m), ("from pose and terrain", None):
        times_ms = []
        for _ in range(201):
            started = time.process_time()
            eye.see(pose, frame.image, depth_m)
            times_ms.append(1000 * (time.process_time() - started))
        print(f"{sensor}, {how}: {np.median(times_ms):.1f} ms a frame, {np.percentile(times_ms[1:], 99):.1f} at p99")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--detector")
    parser.add_argument("--frames", type=int, default=40, help="for each camera")
    options = parser.parse_args()
    detector = load_detector(options.detector, ["person"]) if options.detector else None
    for sensor in CAMERAS:
        placement(sensor, options.frames, detector)
        speed(sensor)


if __name__ == "__main__":
    main()
