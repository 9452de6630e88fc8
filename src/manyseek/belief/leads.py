"""Open leads, each under the name that it has at every peer."""

import math
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from manyseek.belief.belief import Belief, sighting_cells, sighting_chances
from manyseek.belief.cases import NEAR_M, Case
from manyseek.belief.evidence import LEAD_PROBABILITY
from manyseek.belief.explanations import SAME_THING_M
from manyseek.belief.extent import Extent
from manyseek.belief.lingering import LINGERS_AFTER_S
from manyseek.belief.names import cell_name
from manyseek.belief.reach import is_beyond_close_looks
from manyseek.belief.track import Track
from manyseek.mission.mission import Mission
from manyseek.sensing.detector import EVIDENCE_UNIT
from manyseek.terrain.paths import Point

_SIGHTING_STAYS_OPEN_AT = 0.05  # even when looks have cleared its likeliest cells
_ROUNDING = math.exp(-2 / EVIDENCE_UNIT)  # odds that fell by less were only rounded


@dataclass(frozen=True)
class Place:
    """A lead or a report."""

    name: str
    key: str  # what a verdict on it is `about`
    cell: int  # the nearest one, if it is off the map
    x_m: float
    y_m: float
    lat: float
    lon: float
    probability: float
    outside: bool  # of the search area, where no robot or plan goes
    notes: tuple[str, ...]
    extent: Extent | None = None  # of a source
    track: Track | None = None  # of something that has moved; the place above is then where it may be now
    seen_s: float = 0.0  # when detectors last showed something in its cell
    needs_a_person: bool = False  # of a lead that the robots cannot settle

    @classmethod
    def of(cls, belief: Belief, point: Point, probability: float, case: Case | str) -> "Place":
        """`case` is what people have said of it, or the name of a place that only detectors have seen."""
        grid, cell = belief.mission.grid, belief.mission.grid.cell_at(*point)
        outside = is_outside(belief.mission, point)
        name, key, notes = (case, case, []) if isinstance(case, str) else (case.name, case.key, case.notes)
        seen_s = belief.detections.get(cell, (belief.time_s,))[-1]
        notes = [str(extent), *notes] if (extent := belief.extent_in(cell)) else notes
        return cls(
            name, key, cell, *point, *grid.to_lat_lon(*point), probability, outside, tuple(notes), extent, None, seen_s
        )

    @classmethod
    def on_track(cls, belief: Belief, track: Track) -> "Place":
        now = track.at(belief.time_s)
        case = next((case for case in belief.cases if case.name == track.name), track.name)
        place = cls.of(belief, now.place, track.probability, case)
        return replace(place, notes=(_whereabouts(track, belief.time_s, now.radius_m), *place.notes), track=track)

    @property
    def sighting(self) -> tuple[float, Point]:
        """When it says that the target was where: for one that has moved, when it was last seen."""
        return (self.track.seen_s, self.track.seen_place) if self.track else (self.seen_s, (self.x_m, self.y_m))


def _whereabouts(track: Track, time_s: float, radius_m: float) -> str:
    minutes = round((time_s - track.seen_s) / 60)
    when = "at the time of the newest record" if not minutes else f"{minutes:,} min before the newest record"
    how = "" if track.heading_deg is None else f", heading {track.heading_deg:.0f}° at {track.speed_mps:.1f} m/s"
    where = (
        "It has most likely left."
        if track.has_left
        else f"At that record's time, within {round(radius_m, -1):,.0f} m of here with 95% chance."
    )
    return f"Moving. Last seen {when}{how}. {where}"


def is_outside(mission: Mission, point: Point) -> bool:
    return not (mission.grid.contains(*point) and mission.terrain.area.flat[mission.grid.cell_at(*point)])


def open_leads(belief: Belief) -> list[Place]:
    """People's sightings and detectors' leads, likeliest first."""
    leads = [Place.on_track(belief, t) for t in belief.tracks if t.has_moved and not (t.is_find or t.has_left)]
    moving, belief = {track.name for track in belief.tracks if track.has_moved}, belief.as_if_still
    claims = claimed_cells(belief)
    reported = {claims[cell] for cell in belief.found & claims.keys()}
    for case in belief.cases:
        if case.status == "open" and case not in reported and case.name not in moving:
            chance = _sighting_chance(belief, case, {cell for cell, owner in claims.items() if owner is case})
            if chance is not None:
                leads.append(Place.of(belief, case.place, chance, case))
    only_sighted = belief.sighted - belief.detections.keys()
    chances = _detected_chances(belief, belief.leads - claims.keys() - only_sighted)
    for cell, name in detected_names(belief, chances, moving).items():
        leads.append(_handed_over_if_stuck(belief, Place.of(belief, belief.place_in(cell), chances[cell], name)))
    return sorted(leads, key=lambda lead: (-lead.probability, lead.name))


def _handed_over_if_stuck(belief: Belief, lead: Place) -> Place:
    """Trees or a cliff may hide it from every place that is close enough, so failing for long counts too."""
    cells = _cells_of_one_thing(belief, lead.cell)
    if is_beyond_close_looks(belief.mission, (lead.x_m, lead.y_m)):
        why = "No robot can get close enough to tell what it is"
    elif any(belief.time_s - belief.detections[cell][0] >= LINGERS_AFTER_S for cell in cells):
        why = "No close look has settled what it is"
    else:
        return lead
    times = sum(belief.times_seen[cell] for cell in cells)
    note = f"Seen {'once' if times == 1 else f'{times:,} times'}. {why}, so a person must check it."
    return replace(lead, notes=(note, *lead.notes), needs_a_person=True)


def claimed_cells(belief: Belief) -> dict[int, Case]:
    """The cells where detectors, following up an open sighting, have seen something. It keeps the sighting's name."""
    claims: dict[int, Case] = {}
    for case in belief.cases if belief.detections else ():
        if case.status == "open" and belief.mission.grid.contains(*case.place):
            sighting = case.sightings[0]
            near = belief.mission.grid.cells_within(*case.place, min(sighting.content.radius_m, NEAR_M))
            for cell in near.tolist():
                if belief.detections.get(cell, (-math.inf,))[0] > sighting.observation.time_s:
                    claims.setdefault(cell, case)
    return claims


def detected_names(belief: Belief, cells: Iterable[int], in_use: Iterable[str] = ()) -> dict[int, str]:
    """By where each was first detected, so that it keeps its name if later looks move it to the next cell."""
    grid, names = belief.mission.grid, dict[int, str]()
    taken = {case.key for case in belief.cases if case.verdicts}.union(in_use)
    for cell in cells:
        firsts = sorted((belief.detections[near][0], near) for near in _cells_of_one_thing(belief, cell))
        choices = [cell_name(grid, near) for _, near in firsts if not belief.evidence.verdict[near]]
        choices += [cell_name(grid, cell), *(f"{cell_name(grid, cell)}-{n}" for n in range(2, len(taken) + 2))]
        names[cell] = next(name for name in choices if name not in taken)
        taken.add(names[cell])
    return names


def _cells_of_one_thing(belief: Belief, cell: int) -> list[int]:
    """Those whose detections may be of the thing in `cell`: near its place if that is known, and else next door."""
    grid, place = belief.mission.grid, belief.place_in(cell)
    if place == grid.center_of(cell):
        return [near for near in grid.around(cell) if near in belief.detections]
    cells = (
        near for near in grid.cells_within(*place, SAME_THING_M + grid.cell_m).tolist() if near in belief.detections
    )
    return [near for near in cells if math.dist(belief.place_in(near), place) <= SAME_THING_M]


def peaks(belief: Belief, cells: Iterable[int], covered: set[int]) -> list[int]:
    """Likeliest first, none of them `covered` or beside a likelier one."""
    result = []
    for cell in sorted(cells, key=lambda cell: (-belief.probability[cell], cell)):
        if cell not in covered:
            result.append(cell)
            covered |= belief.mission.grid.around(cell)
    return result


def _detected_chances(belief: Belief, cells: set[int]) -> dict[int, float]:
    """By each lead's likeliest cell, the chance of a target there or in the adjoining cells that looks have raised."""
    grid, raised_by = belief.mission.grid, belief.evidence.for_target
    reported = {near for cell in belief.found for near in grid.around(cell)}
    empty_chances = dict.fromkeys(peaks(belief, cells, set(reported)), 1.0)
    waiting, taken = deque((lead, lead) for lead in empty_chances), reported | belief.sighted | empty_chances.keys()
    while waiting:  # outwards from all leads at once, so that a cell counts once, for the nearest
        lead, cell = waiting.popleft()
        empty_chances[lead] *= 1 - float(belief.probability[cell])
        adjoining = [near for near in grid.around(cell) - taken if raised_by[near] > 0]
        taken.update(adjoining)
        waiting.extend((lead, near) for near in adjoining)
    return {lead: 1 - empty for lead, empty in empty_chances.items()}


def _sighting_chance(belief: Belief, case: Case, detected: set[int]) -> float | None:
    """As sure as it was given, changed only by later looks at its ground. None once those have ruled it out."""
    grid, sighting = belief.mission.grid, case.sightings[0].content
    if not grid.contains(*case.place):
        return sighting.sure
    cells = sighting_cells(grid, sighting)
    given, now = sighting_chances(grid, sighting, cells), belief.probability[cells].clip(max=0.999).astype(float)
    factors = now / (1 - now) * (1 - given) / given
    # A neighbour's sighting, a clue or a find may have raised a cell too, and that says nothing of this sighting.
    is_own = np.isin(cells, list(detected))
    factors[~is_own & (factors > _ROUNDING) | (belief.mission.expected_targets[cells] == 0)] = 1
    if (factors == 1).all():
        return sighting.sure
    odds = sighting.sure / (1 - sighting.sure) * float(factors @ given / given.sum())
    chance = odds / (1 + odds)
    return chance if chance >= _SIGHTING_STAYS_OPEN_AT or (factors * given).max() >= LEAD_PROBABILITY else None
