"""The search for the best settings of `sweep`, `spiral` and `greedy` on each `field` scenario.

One setting at a time, on seeds 0 to 3. A trial is scored by the area under its curve of unfound probability,
which has the same mean as the time to find and far less noise, since it does not depend on where five targets fell.
"""

import numpy as np

from manyseek.belief.belief import Belief
from manyseek.bench import field
from manyseek.sim.simulator import Simulation

STEP_S = 20
CHOICES = {"height_agl_m": (107, 80, 94, 120, 67), "confirm_at": (0.2, 0.06, 0.6), "tolerance": (0.5, 0.2, 0.8)}


def expected_find_time_s(scenario_name, policy, seed):
    mission, scenario = field.world(scenario_name, seed)
    simulation, belief, counted = Simulation(mission, scenario, policy, seed), Belief(mission), 0
    true_prior = (1 - scenario.stray_share) * mission.target_share + scenario.stray_share / mission.grid.size
    weights = true_prior / belief.probability
    total_s, unfound = STEP_S / 2, 1.0
    while simulation.time_s < 5400 and unfound > 0.01:
        simulation.advance(simulation.time_s + STEP_S)
        for observation in simulation.observations[counted:]:
            belief.add(observation)
        counted = len(simulation.observations)
        unfound = belief.unreported() @ weights
        total_s += STEP_S * unfound
    return total_s


def best_settings(scenario, policy):
    best = {key: values[0] for key, values in CHOICES.items() if key != "tolerance" or policy == "greedy"}
    scores = {}

    def spec(settings):
        return ",".join([policy, *(f"{key}={value}" for key, value in settings.items())])

    def score(settings):
        if spec(settings) not in scores:
            scores[spec(settings)] = np.mean([expected_find_time_s(scenario, spec(settings), s) for s in range(4)])
        return scores[spec(settings)]

    for key in best:
        best = min((best | {key: value} for value in CHOICES[key]), key=score)
    return spec(best), score(best)


if __name__ == "__main__":
    for scenario in field.SCENARIOS:
        for policy in ("sweep", "spiral", "greedy"):
            print(scenario, "{} {:.0f} s".format(*best_settings(scenario, policy)), flush=True)
