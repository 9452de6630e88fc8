"""`ig`: the look that most lowers the entropy of the NATS posterior."""

import numpy as np

from manyseek.mission.route import Waypoint
from manyseek.policies.candidates import Looks
from manyseek.policies.nats import SparseBayesPolicy
from manyseek.policies.policy import Situation
from manyseek.terrain.grid import Floats


class InformationGreedy(SparseBayesPolicy):
    """Nothing in it is random, so robots that know the same choose the same: the weakness that the paper shows."""

    def choose(self, situation: Situation) -> Waypoint:
        looks = self.candidates.offer(situation, self.rng)
        return looks.waypoint(self.information(looks).argmax())

    def information(self, looks: Looks) -> Floats:
        """In nats, for each look."""
        return looks.totals(np.log1p(self.posterior.variance[looks.cells] * looks.precisions)) / 2
