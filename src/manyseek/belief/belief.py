"""The calibrated belief that every report comes from."""

import math
from collections.abc import Iterable

import numpy as np

from manyseek.belief.evidence import LEAD_EVIDENCE, LEAD_PROBABILITY, MASS_UNIT, Evidence, add_look, refresh
from manyseek.mission.mission import Mission
from manyseek.sensing.detector import EVIDENCE_UNIT
from manyseek.sensing.observations import Clue, Look, Observation, Verdict
from manyseek.sensing.sensors import RegionSensor
from manyseek.sensing.sight import SECTORS
from manyseek.terrain.grid import Cells, Floats, Mask

_MOST_BLOCKS = 32  # along a side of the coarse map, whatever the size of the grid


class Belief:
    """The chance of a target in each cell: a function of the set of observations, in any order.

    Add each observation once. An update costs the cells that it touches.
    """

    def __init__(self, mission: Mission, observations: Iterable[Observation] = ()) -> None:
        self.mission = mission
        grid, search = mission.grid, mission.search
        block_cells = math.ceil(max(grid.shape) / _MOST_BLOCKS)
        self.evidence = Evidence(
            prior_odds=mission.expected_targets,
            hidden_share=mission.hidden_share,
            lookalike_ratio=search.lookalikes_per_target,
            report_at=search.report_at,
            columns=grid.columns,
            cell_m=float(grid.cell_m),
            block_cells=block_cells,
            by_sector=np.zeros((grid.size, SECTORS), np.int32),
            for_target=np.zeros(grid.size, np.int32),
            for_lookalike=np.zeros(grid.size, np.int32),
            from_people=np.zeros(grid.size, np.int32),
            verdict=np.zeros(grid.size, np.int8),
            probability=np.zeros(grid.size, np.float32),
            lookalike_probability=np.zeros(grid.size, np.float32),
            block_mass=np.zeros([math.ceil(side / block_cells) for side in grid.shape], np.int64),
        )
        self.leads: set[int] = set()  # cells that something points to, and that are not yet sure
        self.found: set[int] = set()  # cells sure enough to report
        self._verdict_order: dict[int, tuple[float, str, int, int]] = {}
        self._refresh(np.arange(grid.size))
        self.expected_at_start = self.remaining
        for observation in observations:
            self.add(observation)

    @property
    def probability(self) -> Floats:
        """By cell. Do not write to it."""
        return self.evidence.probability

    @property
    def remaining(self) -> float:
        """The expected number of targets not yet reported."""
        return int(self.evidence.block_mass.sum()) / MASS_UNIT

    @property
    def block_remaining(self) -> Floats:
        """`remaining` on a coarse map of square blocks, each `block_m` wide."""
        return self.evidence.block_mass / MASS_UNIT

    @property
    def block_m(self) -> float:
        return self.evidence.block_cells * self.evidence.cell_m

    def detection_chance(self, region: Mask | None = None) -> float:
        """The chance that a target in `region`, or anywhere in the area, would have been reported by now."""
        if region is None:
            return max(1 - self.remaining / self.expected_at_start, 0.0)
        inside = region.ravel()
        before = self._prior_probability()[inside].sum()
        return max(float(1 - self.unreported()[inside].sum(dtype=float) / before), 0.0) if before else 0.0

    def detection_chance_by_cell(self) -> Floats:
        """How far each cell's chance of an unreported target has fallen, from 0 to 1. NaN outside the area."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.maximum(1 - self.unreported() / self._prior_probability(), 0.0)

    def unreported(self) -> Floats:
        """`probability`, with the cells that are reported at zero."""
        return np.where(self.probability < self.evidence.report_at, self.probability, 0)

    def add(self, observation: Observation) -> None:
        match observation.content:
            case Look() as look:
                self._add_look(look)
            case Clue() as clue:
                self._add_clue(clue)
            case Verdict() as verdict:
                self._add_verdict(verdict, observation.order)

    def _add_look(self, look: Look) -> None:
        sensor = self.mission.sensors[look.sensor]
        if isinstance(sensor, RegionSensor):
            raise ValueError("a region sensor takes no looks")
        cells, steps = look.unpack(self.mission.grid)
        ranges_m = sensor.ranges_m(self.mission.terrain, look.pose, cells)
        table, close_m = sensor.detector.evidence[look.noise_level], sensor.detector.close_range_m
        add_look(self.evidence, table, close_m, float(look.pose.x_m), float(look.pose.y_m), cells, steps, ranges_m)
        self._refresh(cells)

    def _add_clue(self, clue: Clue) -> None:
        grid = self.mission.grid
        cells = grid.cells_within(clue.x_m, clue.y_m, clue.radius_m)
        x_m, y_m = grid.center_of(cells)
        nearness = 1 - ((x_m - clue.x_m) ** 2 + (y_m - clue.y_m) ** 2) / (clue.radius_m + grid.cell_m) ** 2
        nats = np.log1p((clue.weight - 1) * nearness.clip(0))
        self.evidence.from_people[cells] += np.rint(EVIDENCE_UNIT * nats).astype(np.int32)
        self._refresh(cells)

    def _add_verdict(self, verdict: Verdict, order: tuple[float, str, int, int]) -> None:
        radius_m = 0.0 if verdict.confirmed else verdict.radius_m
        cells = self.mission.grid.cells_within(verdict.x_m, verdict.y_m, radius_m)
        for cell in cells.tolist():
            if order >= self._verdict_order.get(cell, order):
                self._verdict_order[cell] = order
                self.evidence.verdict[cell] = 1 if verdict.confirmed else -1
        self._refresh(cells)

    def _refresh(self, cells: Cells) -> None:
        evidence = self.evidence
        for cell in refresh(evidence, cells).tolist():
            probability = float(evidence.probability[cell])
            self.leads.discard(cell)
            self.found.discard(cell)
            if probability >= evidence.report_at:
                self.found.add(cell)
            elif probability >= LEAD_PROBABILITY and evidence.for_target[cell] >= LEAD_EVIDENCE:
                self.leads.add(cell)

    def _prior_probability(self) -> Floats:
        odds = self.evidence.prior_odds
        return odds / (1 + odds * (1 + self.evidence.lookalike_ratio))
