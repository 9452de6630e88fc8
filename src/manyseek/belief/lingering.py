"""Leads that the robots have failed to settle, and how much they count against the chance of detection.

The chance of such a lead rests on `lookalikes_per_target`, which is a guess. If there are fewer look-alikes than that,
the leads hold more targets than the belief says, and the chance of detection would be too high. The rest of the search
tells how common look-alikes are, so here the guess is only the mean of a wide prior.
"""

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from manyseek.terrain.grid import Cells, Floats

if TYPE_CHECKING:
    from manyseek.belief.belief import Belief

LINGERS_AFTER_S = 300.0  # from its first detection
_FRESH_S = 120.0  # Most leads are settled sooner.
_NOTABLE = 0.02  # Cells with less chance of a look-alike are weighed together.

# The true number of look-alikes over the guess. A snowfield has none and a park has many, so the prior is a gamma
# distribution with a mean of 1 and a shape of 1/2.
_SCALES = np.geomspace(1e-4, 30, 128)
_LOG_PRIOR = (np.log(_SCALES) - _SCALES) / 2


class Lingering(NamedTuple):
    cells: Cells
    chances: Floats  # of a target, and never under the belief's own
    overdue: Floats  # from 0 for a fresh lead, to 1 once it lingers


def lingering(belief: "Belief") -> Lingering:
    """Detectors' leads that are no longer fresh. One that touches a report would only be that report again."""
    explained = belief.sighted.union(*map(belief.mission.grid.around, belief.found))
    ages_s = {cell: belief.time_s - belief.detections[cell][0] for cell in belief.leads & belief.detections.keys()}
    cells = np.array(sorted(cell for cell in ages_s.keys() - explained if ages_s[cell] > _FRESH_S), np.int64)
    chances = belief.probability[cells].astype(float)
    if len(cells) and belief.evidence.lookalike_ratio:
        chances *= np.maximum(_scale_chances(belief) @ (1 / _likelihoods(belief, cells)), 1)
    overdue = np.interp([ages_s[cell] for cell in cells.tolist()], [_FRESH_S, LINGERS_AFTER_S], [0, 1])
    return Lingering(cells, chances, overdue)


def _scale_chances(belief: "Belief") -> Floats:
    """The posterior of each of `_SCALES`, from the look-alikes that were seen and those that were ruled out."""
    lookalikes = belief.lookalike_probability
    notable = np.flatnonzero(lookalikes >= _NOTABLE)
    unseen = lookalikes.sum(dtype=float) - lookalikes[notable].sum(dtype=float)
    ruled_out = belief.evidence.lookalike_ratio * belief.expected_at_start - unseen
    nats = _LOG_PRIOR + np.log(_likelihoods(belief, notable)).sum(axis=1) - _SCALES * ruled_out
    return np.exp(nats - np.logaddexp.reduce(nats))


def _likelihoods(belief: "Belief", cells: Cells) -> Floats:
    """(scales, cells): how many times likelier each scale makes what each cell has shown."""
    return 1 + np.outer(_SCALES - 1, belief.lookalike_probability[cells])
