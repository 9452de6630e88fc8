"""The belief when targets may move."""

import bisect
import math
from array import array
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from manyseek.belief.belief import Belief
from manyseek.belief.moving.density import Smoother
from manyseek.belief.moving.exposure import cells_at
from manyseek.belief.moving.journeys import JOURNEYS, PLANNED, PUBLISHED
from manyseek.belief.moving.model import ARRIVED, LEFT
from manyseek.belief.moving.present import Present, has_moved
from manyseek.belief.moving.things import Spread, things_in
from manyseek.belief.moving.walkers import Walkers
from manyseek.belief.stand_ins import THRESHOLD_CLASSES
from manyseek.belief.track import Track
from manyseek.mission.mission import Mission
from manyseek.sensing.observations import Measurement, Observation, Said
from manyseek.terrain.grid import Cells, Floats, Mask
from manyseek.terrain.paths import Point

_MOST_LEAD_SHARE = 0.5  # of the walkers expected: leads are soon settled, and should not wipe out the chance meanwhile
_CLOCKS_AGREE_S = 60.0  # a record that is dated farther ahead of the clock waits for its time
_BY_MOMENT = "_present", "_mixture", "_walking", "_by_threshold", "_prior_weights", "_settled_share"


class _IfStill(Belief):
    """As if every target kept still."""


class MovingBelief(Belief):
    """Mixes the belief as if every target kept still with that about walkers, by the mission's share of each.

    Each detection counts in one of the two: among the still things, until it is likelier to be of something that walks.
    """

    def __init__(self, mission: Mission, observations: Iterable[Observation] = ()) -> None:
        assert mission.movement
        self.mission, self.time_s, self._share = mission, 0.0, mission.movement.walking_share
        self._still, self._walkers = _IfStill(mission), Walkers(mission, mission.movement)
        still, model = self._still, self._walkers.model
        self._spread = Spread(model.courses, self._walkers.journeys.ground, model.width_m, model.height_m)
        self.evidence, self.statements, self.detections = still.evidence, still.statements, still.detections
        self.times_seen = still.times_seen
        self.cases, self.sighted, self.expected_at_start = still.cases, still.sighted, still.expected_at_start
        self._things, self._set_aside = things_in(self._walkers.clouds, 0), np.zeros(0, bool)
        self._told_s, self._clock_s, self._dates_s = 0.0, math.inf, array("d", [0.0])  # the last, of records, ascending
        self.extend(observations)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name not in _BY_MOMENT}

    def add(self, observation: Observation) -> None:
        self._still.add(observation)
        self._take([observation])

    def extend(self, observations: Iterable[Observation]) -> None:
        observations = list(observations)
        self._still.extend(observations)
        self._take(observations)

    def advance(self, time_s: float) -> None:
        self._told_s = max(self._told_s, time_s)
        self._keep_time()

    def set_clock(self, now_s: float) -> None:
        self._clock_s = now_s
        self._keep_time()

    @property
    def leads(self) -> set[int]:  # type: ignore[override]
        return self._present.leads

    @property
    def found(self) -> set[int]:  # type: ignore[override]
        return self._present.found

    @property
    def tracks(self) -> Sequence[Track]:  # type: ignore[override]
        return list(self._present.tracks.values())

    @property
    def as_if_still(self) -> Belief:
        _ = self._present
        return self._still

    def track_cells(self) -> dict[str, int]:
        present = self._present
        cells = present.still_cells | {index: shown.cell for index, shown in present.shown.items()}
        return {track.name: cells[index] for index, track in present.tracks.items() if index in cells}

    @property
    def probability(self) -> Floats:
        return self._mixture

    @property
    def lookalike_probability(self) -> Floats:
        probability = self.as_if_still.lookalike_probability.copy()
        for cell, shown in self._present.by_cell.items():
            probability[cell] = shown.lookalike_probability
        return probability

    @property
    def remaining(self) -> float:
        return (1 - self._share) * self.as_if_still.remaining + self._unnoticed() + self._present.unreported

    @property
    def unseen(self) -> float:
        return (1 - self._share) * self.as_if_still.unseen + self._unnoticed()

    @property
    def block_remaining(self) -> Floats:
        rows, columns = (np.arange(0, side, self.block_cells) for side in self.mission.grid.shape)
        by_row = np.add.reduceat(self.unreported().reshape(self.mission.grid.shape), columns, axis=1)
        return np.add.reduceat(by_row.astype(float), rows)

    def walking_at(self, time_s: float) -> Floats:
        if time_s <= self.time_s:
            return self._walking
        return self._walking_at(time_s)

    def nats_by_side(self, cells: Cells | slice = slice(None)) -> Floats:
        """The looks at a cell say nothing of the walkers who have come into it since."""
        walks = self._walking_share_in(cells)[:, None]
        return np.log(walks + (1 - walks) * np.exp(self._still.nats_by_side(cells).clip(-50, 50)))

    def usual_height_m(self, sensor: str) -> float | None:
        return self._still.usual_height_m(sensor)

    def place_in(self, cell: int) -> Point:
        shown = self._present.by_cell.get(cell)
        return shown.place if shown else self._still.place_in(cell)

    def left_by_threshold(self, cells: Cells, unseeable: Floats) -> Floats:
        shares, (side, by_bin) = self.as_if_still.left_by_threshold(cells, unseeable), self._by_threshold
        rows, columns = np.divmod(cells, self.mission.grid.columns)
        walking = by_bin[rows // side, columns // side] * (1 - unseeable[:, None])
        for index in np.flatnonzero(np.isin(cells, list(self._present.by_cell))).tolist():
            easy = THRESHOLD_CLASSES * max(self._present.by_cell[cells[index]].easier_than, 0.01)
            walking[index] = (easy - np.arange(THRESHOLD_CLASSES)).clip(0, 1) / easy
        walks = self._walking_share_in(cells)[:, None]
        return walks * walking + (1 - walks) * shares

    def detection_chance(self, region: Mask | None = None) -> float:
        still, walking = self.detection_chance_if_still(region), self.detection_chance_if_walking(region)
        return (1 - self._share) * still + self._share * walking

    def detection_chance_if_leads_are_false(self) -> float:
        still = self.as_if_still.detection_chance_if_leads_are_false()
        return (1 - self._share) * still + self._share * self._chance_of_walkers(None)

    def detection_chance_if_still(self, region: Mask | None = None) -> float:
        return self.as_if_still.detection_chance(region)

    def detection_chance_if_walking(self, region: Mask | None = None) -> float:
        chance = self._chance_of_walkers(region)
        if region is None:
            return round(chance * self._settled_share, 6)
        # Ground that nobody has looked at is never called searched, whoever may have walked into it.
        return round(min(chance, self.detection_chance_if_still(region)), 6)

    def detection_chance_by_cell(self) -> Floats:
        still, walkers = self.as_if_still.detection_chance_by_cell(), self._walkers
        places = walkers.journeys.places_at(walkers.elapsed_s(self.time_s), PUBLISHED)
        smoother, cleared = Smoother(self.mission.grid, *places), 1 - walkers.weights_at(self.time_s)[0][PUBLISHED]
        walking = smoother.by_cell(*places, cleared) / (smoother.by_cell(*places, np.ones_like(cleared)) + 1e-9)
        return (1 - self._share) * still + self._share * np.minimum(walking.clip(0), still)

    def _chance_of_walkers(self, region: Mask | None) -> float:
        """If no lead that lingers is one of them."""
        present, walkers = self._present, self._walkers
        weights, tallies = walkers.weights_at(self.time_s)
        cleared, counted, besides = 1 - weights[PUBLISHED], np.ones(JOURNEYS // 2), 0.0
        if region is not None:
            cells = cells_at(self.mission, *walkers.journeys.places_at(walkers.elapsed_s(self.time_s), PUBLISHED))
            counted *= region.ravel()[cells] & (cells >= 0)
        elif walkers.model.cycle:  # of all that have come, and some have left again
            left = weights[PUBLISHED].sum(dtype=float) + tallies[LEFT] + present.unreported / walkers.model.unit
            return max(float(1 - left / tallies[ARRIVED]), 0.0) if tallies[ARRIVED] else 0.0
        else:
            besides = min(present.unreported / walkers.model.unit / len(counted), _MOST_LEAD_SHARE)
        # A clue searches nothing, so it may only lower the chance.
        priors = counted, counted * self._prior_weights[PUBLISHED]
        return max(min(float((prior * cleared).sum() / max(prior.sum(), 1e-9)) for prior in priors) - besides, 0.0)

    @cached_property
    def _settled_share(self) -> float:
        """Of the targets noticed, those in no lingering lead. A walker who is stranded makes such a lead too."""
        if_false = self.as_if_still.detection_chance_if_leads_are_false()
        return self.as_if_still.detection_chance() / if_false if if_false and not self._walkers.model.cycle else 1.0

    def _take(self, observations: Sequence[Observation]) -> None:
        for observation in observations:
            if isinstance(record := observation.content, Measurement):
                self._walkers.add(observation, record)
            if isinstance(record, Measurement | Said):
                bisect.insort(self._dates_s, observation.time_s)
        if any(isinstance(observation.content, Said) for observation in observations):
            self.cases, self.sighted = self._still.cases, self._still.sighted
            self._walkers.keep_sightings(self._still.open_sightings)
        self._keep_time()
        self._forget()

    def _keep_time(self) -> None:
        due = bisect.bisect(self._dates_s, self._clock_s + _CLOCKS_AGREE_S, 1)
        if (time_s := max(self._told_s, self._dates_s[due - 1])) != self.time_s:
            self.time_s = time_s
            self._forget()

    def _forget(self) -> None:
        for name in _BY_MOMENT:
            self.__dict__.pop(name, None)

    @cached_property
    def _present(self) -> Present:
        walkers = self._walkers
        if walkers.catch_up(self.time_s):
            self._things = things_in(walkers.clouds, walkers.marks.count)
            moved = np.zeros(walkers.marks.count + 1, bool)  # the last is for marks that have no label yet
            moved[self._things["label"][has_moved(self._things)]] = True
            aside = moved[walkers.marks.rows["label"][np.array(walkers.detections, np.int64)]]
            changed = aside.copy()
            changed[: len(self._set_aside)] ^= self._set_aside
            self._set_aside = aside
            if changed.any():
                self._still.set_aside(np.flatnonzero(changed), aside[changed])
        return Present(self._still, walkers, self._things, self._spread, self.time_s)

    @cached_property
    def _prior_weights(self) -> Floats:
        """A clue makes the journeys that set out near it likelier."""
        return self._still.clue_factors(self._walkers.journeys.cells)

    def _unnoticed(self) -> float:
        """The expected number of walkers in the area that are in no cloud."""
        walkers = self._walkers
        weights = walkers.weights_at(self.time_s)[0][PUBLISHED] * self._prior_weights[PUBLISHED]
        if walkers.model.cycle:
            weights = weights * (walkers.journeys.places_at(walkers.elapsed_s(self.time_s), PUBLISHED)[0] >= 0)
        return walkers.model.unit * float(weights.sum())

    def _planned(self, time_s: float) -> tuple[Floats, Floats, Floats]:
        """The x, y and expected number of each journey that planners are shown."""
        _, walkers = self._present, self._walkers
        weights = walkers.model.unit * self._prior_weights[PLANNED] * walkers.weights_at(time_s)[0][PLANNED]
        return *walkers.journeys.places_at(walkers.elapsed_s(time_s), PLANNED), weights

    @cached_property
    def _walking(self) -> Floats:
        return self._walking_at(self.time_s)

    def _walking_at(self, time_s: float) -> Floats:
        planned, faint = self._planned(time_s), self._present.faint_samples(time_s)
        smoother = Smoother(self.mission.grid, *planned[:2])
        density = smoother.by_cell(*(np.append(each, faint[:, column]) for column, each in enumerate(planned)))
        total = density.sum()
        density *= self._spread.ground.walkable.ravel()
        return density * (total / max(density.sum(), np.float32(1e-30)))

    @cached_property
    def _mixture(self) -> Floats:
        present, still = self._present, self._still
        probability = np.minimum((1 - self._share) * still.probability + self._walking, np.float32(0.5))
        kept = np.array(list(still.leads | still.found | still.sighted), np.int64)
        probability[kept] = still.probability[kept]
        for cell, shown in present.by_cell.items():
            probability[cell] = max(shown.probability, probability[cell])
        return probability

    def _walking_share_in(self, cells: Cells | slice) -> Floats:
        """Of each cell's chance, the share that the looks at that cell do not bear on."""
        shares = np.minimum(self._walking[cells] / (self._mixture[cells] + 1e-30), 1)
        if shown := list(self._present.by_cell):
            shares[np.isin(np.arange(self.mission.grid.size)[cells] if isinstance(cells, slice) else cells, shown)] = 1
        return shares

    @cached_property
    def _by_threshold(self) -> tuple[int, Floats]:
        """The side of a bin in cells, and by bin how its walkers are shared among the classes of threshold."""
        x_m, y_m, weights = self._planned(self.time_s)
        smoother, classes = Smoother(self.mission.grid, x_m, y_m, 32, 2.0), np.arange(JOURNEYS)[PLANNED]
        sums = smoother.by_class(x_m, y_m, weights, classes * THRESHOLD_CLASSES // JOURNEYS, THRESHOLD_CLASSES) + 1e-12
        return smoother.side, sums / sums.sum(axis=-1, keepdims=True)
