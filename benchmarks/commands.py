"""Time and peak memory of each command, on a small input and on one ten times the size.

Each is a thin layer over its Python function. `robot` is in catch_up.py.
"""

import csv
import math
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rasterio

from manyseek import load_run
from manyseek.terrain.sample import sample_elevation


def run(*words):
    started = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "manyseek", *map(str, words)], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"manyseek {' '.join(map(str, words))} failed")
    return f"{time.perf_counter() - started:.1f} s, {usage.ru_maxrss / 1024:.0f} MB"


def write_elevation():
    grid, elevation_m = sample_elevation(5000, 20.0)
    profile = {"width": grid.columns, "height": grid.rows, "count": 1, "dtype": "float32"}
    with rasterio.open("dem.tif", "w", crs=grid.crs, transform=grid.north_up_transform, **profile) as file:
        file.write(elevation_m[::-1], 1)
    return f"{grid.center_lat},{grid.center_lon}"


def write_csv(path, header, rows):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def write_track(path, run_folder, seconds):
    """A flight as a ground station would log it, made by repeating a simulated one."""
    search = load_run(run_folder)
    track, times_s = search.robots["drone-1"].track, np.arange(seconds)
    x_m, y_m, altitude_m = (np.interp(times_s % 240, track[:, 0], axis) for axis in track.T[1:])
    stamps = (np.datetime64("2027-01-01T10:00:00") + times_s).astype(str)
    rows = zip(stamps, *search.mission.grid.to_lat_lon(x_m, y_m), altitude_m, strict=True)
    write_csv(path, ["time", "lat", "lon", "altitude_amsl"], rows)


def write_scores(path, count):
    rng = np.random.default_rng(0)
    ranges_m = rng.uniform(10, 120, count)
    write_csv(
        path,
        ["score", "range_m"],
        zip((1 - abs(rng.normal(0, 0.05 + 0.002 * ranges_m))).clip(0), ranges_m, strict=True),
    )


def measure(center, scale, name):
    """Yields each row's title and its figures."""
    mission, tiny = f"{name}.toml", f"{name}-tiny.toml"
    place = "--dem", "dem.tif", "--center", center, "--cell-m", 20, "--size-m"
    yield "`init`: 1 km²", run("init", *place, round(1000 * math.sqrt(scale)), "--out", mission)
    yield "`simulate`: that, to its end", run("simulate", mission, "--out", f"{name}-run")
    yield "`report`: that run", run("report", f"{name}-run")
    trials = "--scenario", "base", "--policy", "nats", "--looks", 150, "--trials", 20 * scale
    yield "`bench`: 20 NATS trials of 150 looks", run("bench", "nats-paper", *trials, "--out", f"{name}-study")
    write_track(f"{name}-drone-1.csv", f"{name}-run", 1200 * scale)
    yield "`plan`: 3 sorties on 1 km²", run("plan", mission, "--out", f"{name}-plan")
    yield "`check`: one of them", run("check", mission, f"{name}-plan/drone-1.plan")
    yield "`ingest`: a track of 20 minutes", run("ingest", mission, f"{name}-drone-1.csv", "--checked")
    yield "`status --out`: after that", run("status", mission, "--out", f"{name}-status")
    yield "`keys`: 4 robots, on 1 km²", run("keys", mission, "--out", f"{name}-keys")
    write_scores(f"{name}-scores.csv", 2000 * scale)
    yield "`calibrate`: 2,000 scores", run("calibrate", f"{name}-scores.csv", "--out", f"{name}-model.toml")
    run("init", *place, round(250 * math.sqrt(scale)), "--out", tiny)
    yield "`rehearse`: 4 robots on 6 ha", run("rehearse", tiny, "--out", f"{name}-rehearsal")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        center = write_elevation()
        run("demo")  # compiles, if that is still to do
        print("| Command: small input | Small | Ten times the size |\n|---|---|---|")
        print(f"| `--help` | {run('--help').partition(',')[0]} | |\n| `demo` | {run('demo')} | |", flush=True)
        for (title, small), (_, large) in zip(measure(center, 1, "small"), measure(center, 10, "large"), strict=True):
            print(f"| {title} | {small} | {large} |", flush=True)
