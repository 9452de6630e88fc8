"""How much of a place a mission's team has searched by the time that it stops.

    python benchmarks/steep.py [--policy seek] [--trials 20] MISSION ...

Of the targets that can be seen from the air, it prints how many were found, and how many more lie at a lead that was
handed to people. Then the share of the ground never in view, and the stated chance beside the share of all found.
"""

import argparse
from dataclasses import replace

import numpy as np
from size import sized
from wild_times import share_one_belief

import manyseek
from manyseek.belief.leads import open_leads

FIRST_SEED = 10_000


def trial(mission, scenario, policy, seed):
    """Targets found, handed over and findable from the air; ground never in view; the chance, stated and true."""
    simulation = share_one_belief(manyseek.Simulation(mission, scenario, policy, seed))
    drones = replace(mission, team=[robot for robot in mission.team if robot.flies])
    from_the_air = manyseek.Simulation(drones, scenario, "greedy", seed).world.truth
    assert from_the_air.target_places == simulation.world.truth.target_places
    simulation.advance(sized(60 * mission.search.time_limit_min, 60))
    run, belief = simulation.result(), next(iter(simulation.robots.values())).agent.belief
    findable = set(range(len(run.truth.targets))) - set(from_the_air.unseeable)
    found = {index for index, time_s in enumerate(run.find_times_s()) if time_s is not None}
    leads = [lead for lead in open_leads(belief) if lead.needs_a_person]
    handed = {index for lead in leads for index in run.truth.found_by(mission.grid, lead)} - found
    never = ~belief.as_if_still.nats_by_side().any(axis=1)[mission.terrain.area.ravel()]
    counts = len(found & findable), len(handed & findable), len(findable)
    return *counts, never.mean(), belief.detection_chance(), len(found) / len(run.truth.targets)


if __name__ == "__main__":
    parser = argparse.ArgumentParser()
    parser.add_argument("missions", nargs="*", help="mission files; the demo if there are none")
    parser.add_argument("--policy", default="seek")
    parser.add_argument("--trials", type=int, default=sized(20, 1))
    options = parser.parse_args()
    for path in options.missions or [None]:
        world = manyseek.demo()
        if path:
            mission = manyseek.load_mission(path)
            world = mission, manyseek.load_scenario(path, mission)
        seeds = range(FIRST_SEED, FIRST_SEED + options.trials)
        trials = np.array([trial(*world, options.policy, seed) for seed in seeds])
        found, handed, findable, never, stated, share = trials.T
        print(
            f"{path or 'demo'}: found {found.sum():.0f} of {findable.sum():.0f}, and handed over {handed.sum():.0f} "
            f"more; never in view {never.mean():.1%}, at most {never.max():.1%}; stated chance {stated.mean():.1%}, "
            f"and found {share.mean():.1%} of all",
            flush=True,
        )
