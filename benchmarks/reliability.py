"""Predicted against simulated chance of detection, where the robots' model is right. Writes reliability.png.

Each trial holds many targets, so that a few trials give each bin thousands of samples.
"""

from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed
from matplotlib.figure import Figure

from manyseek.bench import field
from manyseek.sim.simulator import Simulation

CASES = {"open": (40, 1100, 24), "lost": (20, 800, 40), "hills": (20, 3000, 24)}  # targets, seconds, trials
BINS = np.linspace(0, 1, 6)


def trial(name, seed):
    """For each of 40 moments: the area's predicted chance and found share, and sums over the cells of each bin."""
    targets, duration_s, _ = CASES[name]
    mission, scenario = field.world(name, seed)
    search = mission.search.model_copy(update={"expected_targets": targets, "prior_floor": 0.0})
    mission = replace(mission, search=search)
    lookalikes = round(targets * search.lookalikes_per_target)
    simulation = Simulation(
        mission, scenario.model_copy(update={"targets": targets, "lookalikes": lookalikes}), seed=seed
    )
    belief, truth = simulation.robots["drone-1"].agent.belief, np.array(simulation.world.truth.targets)
    prior = belief.probability.copy()
    by_area, by_cell = [], np.zeros((3, len(BINS) - 1))
    for time_s in np.linspace(0, duration_s, 41)[1:]:
        simulation.advance(time_s)
        found = np.isin(truth, list(belief.found))
        by_area.append((belief.detection_chance(), found.mean()))
        chances = belief.detection_chance_by_cell()
        bins = np.digitize(chances, BINS[1:-1])
        by_cell += [
            np.bincount(bins, weights, len(BINS) - 1)
            for weights in (prior, prior * chances, np.isin(np.arange(len(prior)), truth[~found]))
        ]
    return by_area, by_cell


if __name__ == "__main__":
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    area_axes, cell_axes = figure.subplots(1, 2, sharey=True)
    for name, (_, _, trials) in CASES.items():
        by_area, by_cell = zip(*Parallel(-1)(delayed(trial)(name, 10_000 + n) for n in range(trials)), strict=True)
        moments = np.concatenate(by_area)
        bins = np.digitize(moments[:, 0], np.linspace(0, 1, 11)[1:-1])
        area = np.array([moments[bins == index].mean(axis=0) for index in np.unique(bins)]).T
        expected, predicted, unfound = np.sum(by_cell, axis=0)
        # A cell's chance of detection is c if it still holds an unfound target (1 - c) times as often as at first.
        cell = np.array([predicted / expected, 1 - unfound / expected])
        for axes, points, kind in (area_axes, area, "area"), (cell_axes, cell, "cells"):
            axes.plot(*(100 * points), "o-", label=name)
            print(
                name, kind, "predicted less simulated, in points:", (100 * (points[0] - points[1])).round(1), flush=True
            )
    for axes, title in (area_axes, "The whole area"), (cell_axes, "Single cells"):
        axes.fill_between([0, 100], [-5, 95], [5, 105], color="0.9", label="within 5 points")
        axes.set(title=title, xlabel="Predicted chance of detection, %")
    area_axes.set_ylabel("Simulated, %")
    area_axes.legend()
    figure.savefig("reliability.png", dpi=100)
