"""How long a run takes to save, load and draw, and how large its page is.

    python benchmarks/report_speed.py [FOLDER]

The robots wander at random and each hears the others late, so that no two beliefs are alike: the worst case.
The first row includes the imports. Times are CPU seconds. Give FOLDER to keep the runs.
"""

import resource
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

from manyseek.mission.mission import Mission, Search
from manyseek.mission.team import Drone
from manyseek.report import write_report
from manyseek.runs.folder import load_run, save_run
from manyseek.runs.run import RobotRun, Run
from manyseek.sensing.observations import Observation
from manyseek.sensing.pose import Pose
from manyseek.sim.scenario import Scenario
from manyseek.sim.world import World
from manyseek.terrain.sample import sample_elevation
from manyseek.terrain.terrain import Terrain, interpolate_along

CASES = [(2000, 20.0, 4, 0.5), (2000, 20.0, 4, 8), (10_000, 10.0, 32, 1)]  # side_m, cell_m, robots, hours


def wandering_run(side_m: float, cell_m: float, robots: int, hours: float) -> Run:
    rng = np.random.default_rng(0)
    terrain = Terrain.from_elevation(*sample_elevation(side_m, cell_m))
    team = [Drone(name=f"drone-{number + 1}") for number in range(robots)]
    mission = Mission(terrain, team, (side_m / 2, side_m / 2), search=Search(separation_m=0))
    world = World(mission, Scenario(targets=10), rng)
    times_s = np.arange(0, 3600 * hours, 0.5)
    tracks, observations = {}, []
    for robot in team:
        headings = rng.uniform(0, 7) + rng.normal(0, 0.05, len(times_s)).cumsum()
        walk_m = side_m / 2 + 5 * np.column_stack([np.sin(headings), np.cos(headings)]).cumsum(axis=0)
        places_m = side_m - np.abs(walk_m % (2 * side_m) - side_m)  # reflected at the edges
        altitudes_m = interpolate_along(terrain.elevation_m, cell_m, places_m) + 80
        tracks[robot.name] = np.column_stack([times_s, places_m, altitudes_m])
        for sequence, (time_s, *place) in enumerate(tracks[robot.name][::8].tolist()):
            observations.append(
                Observation(robot.name, 0, sequence, time_s, world.sense(robot, Pose(*place), None, rng))
            )
    observations.sort(key=lambda observation: observation.order)
    parts = {}
    for name, track in tracks.items():
        delays_s = rng.exponential(30, len(observations)).tolist()
        learned = [(each.time_s + delay_s, each) for each, delay_s in zip(observations, delays_s, strict=True)]
        parts[name] = RobotRun(track, learned, "time limit", 3600 * hours)
    return Run(mission, "wander", 3600 * hours, parts, observations, [])


def timed(action, *arguments):
    started_s = time.process_time()
    action(*arguments)
    return time.process_time() - started_s


def main(root: Path) -> None:
    print("| Cells | Robots | Hours | Looks | Save, s | Load, s | Draw, s | Page, MB | Peak memory, MB |")
    print("|---" * 9 + "|")
    for number, case in enumerate(CASES):
        run, folder = wandering_run(*case), root / f"case-{number}"
        run.belief()  # loads the kernels, as a simulation would have
        times_s = timed(save_run, run, folder), timed(load_run, folder), timed(write_report, run, folder)
        page_mb = (folder / "report.html").stat().st_size / 1e6
        peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1000
        counts = f"{run.mission.grid.size:,}", *case[2:], f"{len(run.observations):,}"
        row = *counts, *(f"{figure:.1f}" for figure in (*times_s, page_mb)), peak_mb
        print(f"| {' | '.join(map(str, row))} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch))
