"""The calibrated belief that every report comes from."""

import math
import pkgutil
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from manyseek.belief.cases import Case, gather_cases
from manyseek.belief.evidence import (
    LEAD_EVIDENCE,
    LEAD_PROBABILITY,
    MASS_UNIT,
    Evidence,
    add_sighting,
    refresh,
)
from manyseek.belief.extent import Extent
from manyseek.belief.history import History
from manyseek.belief.layer import Layer
from manyseek.belief.lingering import Lingering, lingering
from manyseek.belief.statements import Statements
from manyseek.belief.track import Track
from manyseek.errors import unknown_name
from manyseek.mission.mission import Mission
from manyseek.sensing.detector import EVIDENCE_UNIT
from manyseek.sensing.observations import Clue, Directive, Measurement, Observation, Rectangle, Said, Sighting
from manyseek.sensing.sight import SECTORS
from manyseek.terrain.grid import Cells, Floats, Grid, Mask
from manyseek.terrain.paths import Point

_MOST_BLOCKS = 32  # along a side of the coarse map, whatever the size of the grid
# A fresh lead is soon settled, and should not wipe out the chance of detection meanwhile.
_MOST_LEAD_WEIGHT = 0.3  # in targets ...
_MOST_LEAD_SHARE = 0.1  # ... and as a share of all that are expected


class Belief:
    """The chance of a target in each cell: a function of the set of observations, in any order.

    Add each observation once. An update costs the cells that it touches. Planners read it as a `BeliefView`.

    If the mission's targets may move, the belief is for a time: that of its newest record, or a later one that
    `advance` gives. Searched ground then fills again, and finds are `tracks`.

    Args:
        mission: Gives the prior, the map and the sensors.
        observations: Those to start with.
    """

    def __new__(cls, mission: Mission | None = None, *others: Any, **named: Any) -> "Belief":
        moves = cls is Belief and mission is not None and mission.movement
        return super().__new__(pkgutil.resolve_name("manyseek.belief.moving.belief:MovingBelief") if moves else cls)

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
            for_target_alone=np.zeros(grid.size, np.int32),
            hint_nats=np.zeros(grid.size, np.float32),
            verdict=np.zeros(grid.size, np.int8),
            probability=np.zeros(grid.size, np.float32),
            lookalike_probability=np.zeros(grid.size, np.float32),
            block_mass=np.zeros([math.ceil(side / block_cells) for side in grid.shape], np.int64),
        )
        self.leads: set[int] = set()  # cells that something points to, and that are not yet sure
        self.found: set[int] = set()  # cells sure enough to report
        self.statements = Statements()  # what people have said
        self.cases: list[Case] = []  # each sighting with its verdicts, and each verdict on something else
        self.sighted: set[int] = set()  # the cells that open sightings cover
        self.detections: dict[int, tuple[float, float]] = {}  # by cell, the times of its first and last clear ones
        self.times_seen: Counter[int] = Counter()  # by cell, the records that hold such a detection
        self._clues: dict[Observation, Clue] = {}
        self.open_sightings: dict[Observation, Sighting] = {}
        self._verdicts: dict[int, int] = {}
        self._from_clues = np.zeros(grid.size, np.int32)
        self._clue_mass = 0  # what clues have added to the prior, in MASS_UNIT
        self._history = History()
        codes = sorted({sensor.weighed_by for sensor in mission.sensors.values()})
        self._layers: dict[str, Layer] = {code: pkgutil.resolve_name(code)(mission, self.evidence) for code in codes}
        self._suspected = 0.0  # what hints have added to cells that are no leads
        self._sighting_centers: set[int] = set()
        self._last_sighting: tuple[float, str, int, int] | None = None
        self.time_s = 0.0
        self.tracks: Sequence[Track] = ()
        self._refresh(np.arange(grid.size))
        self.expected_at_start = self.remaining
        self.extend(observations)

    @property
    def probability(self) -> Floats:
        """By cell. Do not write to it."""
        return self.evidence.probability

    @property
    def remaining(self) -> float:
        """The expected number of targets not yet reported."""
        return int(self.evidence.block_mass.sum()) / MASS_UNIT

    @property
    def unseen(self) -> float:
        """`remaining`, without what is in leads or otherwise suspected. It falls as ground is cleared."""
        return self.remaining - sum(float(self.probability[cell]) for cell in self.leads) - self._suspected

    @property
    def block_remaining(self) -> Floats:
        """`remaining` on a coarse map of square blocks, each `block_cells` wide."""
        return self.evidence.block_mass / MASS_UNIT

    @property
    def block_cells(self) -> int:
        return self.evidence.block_cells

    @property
    def lookalike_probability(self) -> Floats:
        return self.evidence.lookalike_probability

    def nats_by_side(self, cells: Cells | slice = slice(None)) -> Floats:
        """(cells, 8): the evidence of the looks from each compass sector, north first. Empty looks are negative."""
        return self.evidence.by_sector[cells] / EVIDENCE_UNIT

    def usual_height_m(self, sensor: str) -> float | None:
        """The median height above the ground from which a camera that goes by pixels has looked, if it has."""
        return self._layers[self.mission.sensors[sensor].weighed_by].usual_height_m(sensor)

    def place_in(self, cell: int) -> Point:
        """Where the thing in a cell most likely is: where it was detected, or else the cell's centre."""
        places = (layer.place_in(cell) for layer in self._layers.values())
        return next(filter(None, places), self.mission.grid.center_of(cell))

    def air(self) -> Floats:
        """For maps, rows of what was measured: time_s, x_m, y_m, ppm above clean air, and the wind east and north."""
        return np.empty((0, 6))

    def extent_in(self, cell: int) -> Extent | None:
        """The rate of the thing in a cell and the doubt about its place, if it is a source."""
        return None

    def left_by_threshold(self, cells: Cells, unseeable: Floats) -> Floats:
        """(cells, classes): how each cell's chance of a target is shared among equal classes of threshold in pixels.

        The easiest to notice come first. A share `unseeable` of each cell's targets, at the start, is in no class.
        """
        for layer in self._layers.values():
            if (shares := layer.left_by_threshold(cells, unseeable)) is not None:
                return shares
        return 1 - unseeable[:, None]

    def detection_chance(self, region: Mask | None = None) -> float:
        """The chance that a target in `region`, or anywhere in the area, would have been reported by now.

        Open leads count against it, and in full once they have lingered. A person's sighting only makes its own cells
        unsearched again. A clue lowers it if it points to unsearched ground, and never raises it.
        """
        late = lingering(self)
        chance, expected = self._chance_apart_from(late, region)
        stuck, found = late.overdue * late.chances, np.fromiter(self.found, np.int64)
        if region is not None:
            stuck, found = stuck[region.ravel()[late.cells]], found[region.ravel()[found]]
        if stuck.any():  # Of the targets that were noticed, these are not reported. There may be more than expected.
            chance *= 1 - float(stuck.sum() / max(chance * expected, len(found) + stuck.sum()))
        return chance if region is None else round(chance, 6)  # cells hold single precision; unsearched is exactly 0

    def detection_chance_if_leads_are_false(self) -> float:
        """What `detection_chance` would be if people checked the leads that have lingered, and found no target."""
        late = lingering(self)
        return self._chance_apart_from(late, None)[0] if late.cells.size else self.detection_chance()

    def detection_chance_if_still(self, region: Mask | None = None) -> float:
        return self.detection_chance(region)

    def detection_chance_if_walking(self, region: Mask | None = None) -> float | None:
        return None

    def advance(self, time_s: float) -> None:
        """Tell it the time, in seconds. Time never goes back."""
        self.time_s = max(self.time_s, time_s)

    def set_clock(self, now_s: float) -> None:
        """Tell it what its holder's clock reads, in seconds. A record dated after that cannot move its time on."""

    def walking_at(self, time_s: float) -> Floats:
        return np.zeros(self.mission.grid.size, np.float32)

    @property
    def as_if_still(self) -> "Belief":
        """The belief if every target kept still. It leaves out the detections of what more likely walks."""
        return self

    def track_cells(self) -> dict[str, int]:
        """By a track's name, its cell in `found` or `leads`, if it has one."""
        return {}

    def clue_factors(self, cells: Cells) -> Floats:
        """How many times likelier the clues have made each cell."""
        return np.exp(np.minimum(self._from_clues[cells] / EVIDENCE_UNIT, 20))

    def detection_chance_by_cell(self) -> Floats:
        """How far each cell's chance of an unreported target has fallen, from 0 to 1. NaN outside the area."""
        with np.errstate(divide="ignore", invalid="ignore"):
            return np.maximum(1 - self.unreported() / self._prior_probability(), 0.0)

    def unreported(self, cells: Cells | Mask | slice = slice(None)) -> Floats:
        """`probability`, with the cells that are reported at zero."""
        probability = self.probability[cells]
        return np.where(probability < self.evidence.report_at, probability, 0)

    def add(self, observation: Observation) -> None:
        if isinstance(observation.content, Said):
            self.extend([observation])
        else:
            self._update(self._weigh(observation))

    def extend(self, observations: Iterable[Observation]) -> None:
        """`add` for many observations, and much quicker than one at a time."""
        touched, anything_said = np.zeros(self.mission.grid.size, bool), False
        for observation in observations:
            if isinstance(observation.content, Said):
                self.statements.add(observation)
                anything_said = True
            else:
                touched[self._weigh(observation)] = True
        for cells in self._apply_statements() if anything_said else ():
            touched[cells] = True
        self._update(np.flatnonzero(touched))

    def set_aside(self, numbers: Cells, aside: Mask) -> None:
        """Leave out some of the pictures' detections, or count them again. They are numbered as they were added."""
        cells = np.concatenate([layer.set_aside(numbers, aside) for layer in self._layers.values()])
        self._replay(cells[[cell in self.sighted for cell in cells.tolist()]])
        self._update(cells)

    def _chance_apart_from(self, late: Lingering, region: Mask | None) -> tuple[float, float]:
        """The chance of detection if those leads hold no target, and the targets that were expected there."""
        raised = np.array(sorted(self.sighted | self.leads), np.int64)
        per_lead = min(_MOST_LEAD_WEIGHT, _MOST_LEAD_SHARE * self.expected_at_start)
        most, held = per_lead * ~np.isin(raised, list(self.sighted)), self.unreported(raised)
        counted = np.minimum(held, np.maximum(self._prior_probability(raised), most))
        counted[raised.searchsorted(late.cells)] *= 1 - late.overdue
        if region is None:
            before, left = self.expected_at_start + self._clue_mass / MASS_UNIT, self.remaining - (held - counted).sum()
        else:
            inside = region.ravel()
            before = self._prior_probability(inside).sum()
            left = self.unreported(inside).sum(dtype=float) - (held - counted)[inside[raised]].sum()
        chance = max(float(1 - left / before), 0.0) if before else 0.0
        if self._clues:
            added_before, added_left = self._added_by_clues(region, raised)
            chance = min(chance, max(float(1 - (left - added_left) / max(before - added_before, 1e-300)), 0.0))
        return chance, before

    def _weigh(self, observation: Observation) -> Cells:
        """Add what a sensor gave to the sums, and give the cells that it touched."""
        if isinstance(record := observation.content, Directive):
            return np.empty(0, np.int64)
        if not isinstance(record, Measurement):
            raise ValueError(f"a belief cannot weigh a {type(record).__name__}")
        self.time_s = max(self.time_s, observation.time_s)
        cells, detected, window = self._layer_for(record).add(observation.time_s, record)
        for cell in detected.tolist():
            times_s = *self.detections.get(cell, ()), observation.time_s
            self.detections[cell] = min(times_s), max(times_s)
            self.times_seen[cell] += 1
        if window:
            self._history.add(observation, window)
        if self._last_sighting and observation.order < self._last_sighting:
            self._replay(cells[[cell in self.sighted for cell in cells.tolist()]])
        return cells

    def _layer_for(self, record: Measurement) -> Layer:
        if record.sensor not in self.mission.sensors:
            raise unknown_name("sensor", record.sensor, self.mission.sensors)
        return self._layers[self.mission.sensors[record.sensor].weighed_by]

    def _apply_statements(self) -> list[Cells]:
        """Bring the sums into line with what now stands, and give the cells where that has changed."""
        grid = self.mission.grid
        self.cases = gather_cases(self.statements)
        clues = {s.observation: s.content for s in self.statements.standing() if isinstance(s.content, Clue)}
        changed = [self._add_clue(self._clues[o], -1) for o in self._clues.keys() - clues]
        changed += [self._add_clue(clues[o], 1) for o in clues.keys() - self._clues]

        open_ones = (s for case in self.cases if case.status == "open" for s in case.sightings)
        sightings = {s.observation: s.content for s in open_ones if grid.contains(*s.place)}
        redone = [sighting_cells(grid, self.open_sightings[o]) for o in self.open_sightings.keys() - sightings]
        for observation in sightings.keys() - self.open_sightings:
            redone.append(sighting_cells(grid, sightings[observation]))
            self._history.add(observation, Rectangle.around(grid, redone[-1]))
        self.sighted = {cell for s in sightings.values() for cell in sighting_cells(grid, s).tolist()}
        self._sighting_centers = {grid.cell_at(s.x_m, s.y_m) for s in sightings.values()}
        self._last_sighting = max((observation.order for observation in sightings), default=None)

        verdicts = {cell: -1 for case in self.cases if case.status == "rejected" for cell in case.cells(grid)}
        verdicts |= {cell: 1 for case in self.cases if case.status == "confirmed" for cell in case.cells(grid)}
        redone += [np.array([cell]) for cell in {cell for cell, _ in verdicts.items() ^ self._verdicts.items()}]
        redone += [cells[np.isin(cells, list(self.sighted))] for cells in changed]
        self._clues, self.open_sightings, self._verdicts = clues, sightings, verdicts
        for cells in redone:
            self._replay(cells)
        return changed + redone

    def _replay(self, cells: Cells) -> None:
        """Work out some cells afresh in order of time, since a sighting overrides the looks that came before it."""
        if not len(cells):
            return
        grid, evidence = self.mission.grid, self.evidence
        for sums in evidence.by_sector, evidence.for_target, evidence.for_lookalike:
            sums[cells] = 0
        evidence.verdict[cells] = [self._verdicts.get(cell, 0) for cell in cells.tolist()]
        for layer in self._layers.values():
            layer.clear(cells)
        for observation in self._history.over(Rectangle.around(grid, cells)):
            if isinstance(record := observation.content, Measurement):
                self._layer_for(record).add(observation.time_s, record, cells)
            elif sighting := self.open_sightings.get(observation):
                around = sighting_cells(grid, sighting)
                chances, wanted = sighting_chances(grid, sighting, around), np.isin(around, cells)
                for layer in self._layers.values():
                    layer.settle(around[wanted], observation.time_s)
                raised = add_sighting(evidence, around[wanted], chances[wanted], sighting.sure)
                for layer in self._layers.values():
                    layer.clear(raised, observation.time_s)

    def _add_clue(self, clue: Clue, sign: int) -> Cells:
        grid = self.mission.grid
        cells = grid.cells_within(clue.x_m, clue.y_m, clue.radius_m)
        x_m, y_m = grid.center_of(cells)
        nearness = 1 - ((x_m - clue.x_m) ** 2 + (y_m - clue.y_m) ** 2) / (clue.radius_m + grid.cell_m) ** 2
        nats = np.log1p((clue.weight - 1) * nearness.clip(0))
        before = self._prior_probability(cells)
        for sums in self.evidence.for_target_alone, self._from_clues:
            sums[cells] += sign * np.rint(EVIDENCE_UNIT * nats).astype(np.int32)
        masses = (np.array([before, self._prior_probability(cells)]) * MASS_UNIT).astype(np.int64).sum(axis=1)
        self._clue_mass += int(masses[1] - masses[0])
        return cells

    def _update(self, cells: Cells) -> None:
        for layer in self._layers.values():
            layer.settle(cells)
        self._refresh(cells)
        # Hints depend on what is reported, and that never depends on them.
        if hints := [nats for layer in self._layers.values() if (nats := layer.hints(self.found)) is not None]:
            nats = self.evidence.hint_nats
            before, nats[:] = nats.copy(), sum(hints)
            self._refresh((nats != before).nonzero()[0])
            raised = nats > 0
            raised[list(self.leads)] = False
            self._suspected = float((self.unreported(raised) - self._prior_probability(raised)).clip(0).sum())

    def _refresh(self, cells: Cells) -> None:
        evidence = self.evidence
        for cell in refresh(evidence, cells).tolist():
            probability = float(evidence.probability[cell])
            self.leads.discard(cell)
            self.found.discard(cell)
            if probability >= evidence.report_at:
                self.found.add(cell)
            elif probability >= LEAD_PROBABILITY and (
                evidence.for_target[cell] >= LEAD_EVIDENCE
                or cell in self._sighting_centers
                or evidence.hint_nats[cell] * EVIDENCE_UNIT >= LEAD_EVIDENCE
            ):
                self.leads.add(cell)

    def _added_by_clues(self, region: Mask | None, leads: Cells) -> tuple[float, float]:
        """To the expected number of targets in a region: before any look, and now, apart from those in `leads`."""
        is_clued = self._from_clues != 0
        cells = np.flatnonzero(is_clued if region is None else is_clued & region.ravel())
        odds, clued = self.evidence.prior_odds[cells], self._prior_probability(cells)
        added = clued - odds / (1 + odds + odds * self.evidence.lookalike_ratio)
        left = self.unreported(cells) * ~np.isin(cells, leads) * added / np.maximum(clued, 1e-300)
        return float(added.sum()), float(left.sum())

    def _prior_probability(self, cells: Cells | Mask | slice = slice(None)) -> Floats:
        """Before any look. A clue changes the prior, so it is in this."""
        odds, from_clues = self.evidence.prior_odds[cells], self._from_clues[cells]
        target = odds * np.exp(np.minimum(from_clues / EVIDENCE_UNIT, 100)) if from_clues.any() else odds
        return target / (1 + target + odds * self.evidence.lookalike_ratio)


def new_belief(mission: Mission, observations: Iterable[Observation] = ()) -> Belief:
    """The belief that the mission's kind of target calls for."""
    return pkgutil.resolve_name(mission.target.believed_by)(mission, observations)


def sighting_cells(grid: Grid, sighting: Sighting) -> Cells:
    return grid.cells_within(sighting.x_m, sighting.y_m, sighting.radius_m)


def sighting_chances(grid: Grid, sighting: Sighting, cells: Cells) -> Floats:
    """Each cell's chance of holding the target seen. However vague the sighting, its centre is a lead."""
    x_m, y_m = grid.center_of(cells)
    sigma_m = max(sighting.radius_m, grid.cell_m) / 2
    weights = np.exp(-((x_m - sighting.x_m) ** 2 + (y_m - sighting.y_m) ** 2) / (2 * sigma_m**2))
    least = np.where(cells == grid.cell_at(sighting.x_m, sighting.y_m), 2 * LEAD_PROBABILITY, 0.0)
    return np.maximum(sighting.sure * weights / weights.sum(), least)
