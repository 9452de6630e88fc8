"""What each idea in `seek` buys on `field`: the expected time to find with that idea taken out."""

import sys
from contextlib import ExitStack
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from joblib import Parallel, delayed
from unfound import expected_find_time_s

from manyseek.policies.seek import legs, territory

SEEDS = range(10_000, 10_000 + int(sys.argv[1]) if len(sys.argv) > 1 else 10_008)


class HoldsItsHeight(legs.SeekLegs):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.motion = replace(self.motion, levels_m=(self.motion.nearest_level(80),))

    def choose(self, situation):
        return super().choose(replace(situation, levels_m=self.motion.levels_m))


WITHOUT = {
    "nothing": [],
    "teammates' intents": [(legs, "_INTENT_LIFE", -1)],
    "looking ahead (3 views, not 12)": [(legs, "_HORIZON_WIDTHS", 3), (legs, "_REPLANS", 1.75)],
    "choosing its height (80 m)": [(legs, "SeekLegs", HoldsItsHeight)],
    "replanning on a lead": [(legs.SeekLegs, "replans_on_leads", False)],
    "territories": [(territory, "_SILENT_WEIGHT", 1.0)],
}


def trial(idea, scenario, seed):
    with ExitStack() as stack:
        for change in WITHOUT[idea]:
            stack.enter_context(patch.object(*change))
        return expected_find_time_s(scenario, "seek", seed)


if __name__ == "__main__":
    for scenario in ("lost", "radio"):
        for idea in WITHOUT if scenario == "lost" else ("nothing", "teammates' intents", "territories"):
            times_s = Parallel(-1, backend="multiprocessing")(delayed(trial)(idea, scenario, seed) for seed in SEEDS)
            error_s = 1.96 * np.std(times_s, ddof=1) / np.sqrt(len(times_s))
            print(f"{scenario}, without {idea}: {np.mean(times_s):.0f} ± {error_s:.0f} s", flush=True)
