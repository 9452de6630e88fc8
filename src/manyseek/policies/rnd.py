"""`rnd`: any look, at random."""

from manyseek.mission.route import Waypoint
from manyseek.policies.nats import SparseBayesPolicy
from manyseek.policies.policy import Situation


class RandomLooks(SparseBayesPolicy):
    def choose(self, situation: Situation) -> Waypoint:
        looks = self.candidates.offer(situation, self.rng)
        return looks.waypoint(self.rng.integers(len(looks)))
