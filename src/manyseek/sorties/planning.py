"""The next sorties, given what has been seen so far."""

import dataclasses
import math
from collections.abc import Callable, Collection, Iterable, Sequence
from string import ascii_lowercase

import numpy as np

from manyseek.errors import InputError, unknown_name
from manyseek.mission.mission import Mission
from manyseek.policies.policy import PolicyMaker
from manyseek.policies.registry import find_policy
from manyseek.sensing.observations import Observation
from manyseek.sorties.empty_looks import checked_look
from manyseek.sorties.fleet import aircraft_of, camera_of
from manyseek.sorties.heights import bands
from manyseek.sorties.polish import polish
from manyseek.sorties.rollout import roll_out, unguided
from manyseek.sorties.shaping import shape
from manyseek.sorties.sortie import Sortie


def plan_sorties(
    mission: Mission,
    observations: Sequence[Observation] = (),
    *,
    aircraft: Collection[str] = (),
    batteries: int = 1,
    after: Sequence[Sortie] = (),
    policy: str | PolicyMaker | None = None,
    seed: int = 0,
    progress: Callable[[float], None] = lambda share: None,
) -> list[Sortie]:
    """A sortie for each of `aircraft` (all the drones, if none is named) and each of its next `batteries`.

    `after` are sorties in the air or awaiting review: the plan takes it that they will find nothing.
    What `seek` drafts is then polished; any other policy's tracks are kept as they are.
    """
    drones = aircraft_of(mission)
    for name in aircraft:
        if name not in drones:
            raise unknown_name("aircraft", name, drones)
    if endless := [drone.name for drone in drones.values() if math.isinf(drone.endurance_min)]:
        raise InputError(f"A sortie lasts one battery, so {endless[0]} needs an endurance_min.")
    flying = {name: band for name, band in bands(mission).items() if name in (aircraft or drones)}
    team = unguided(mission, flying)
    policy = policy or mission.search.policy
    make_policy = find_policy(policy) if isinstance(policy, str) else policy
    sorties: list[Sortie] = []
    for battery in range(batteries):
        expected = if_nothing_is_found(mission, observations, [*after, *sorties])
        tours, belief, ends_early = roll_out(
            team,
            flying,
            expected,
            make_policy,
            mission.search.finish_at,
            seed + battery,
            lambda share, done=battery: progress((done + 0.7 * share) / batteries),  # type: ignore[misc]
        )
        if policy == "seek" and tours and not ends_early:
            usable_s = {name: drone.usable_s for name, drone in drones.items()}
            tours = polish(belief, tours, flying, usable_s, np.random.default_rng([seed, battery]))
        for name, tour in tours.items():
            parts = shape(mission, drones[name], flying[name], team.motions[name], tour)
            for letter, part in zip(ascii_lowercase, parts, strict=False):
                label = name + f"-battery-{battery + 1}" * (batteries > 1) + f"-part-{letter}" * (len(parts) > 1)
                sorties.append(dataclasses.replace(part, name=label))
    if not sorties:
        raise InputError(
            f"There is nothing to plan: the ground in range has reached finish_at ({mission.search.finish_at:g}), "
            "and no lead can be reached. Raise finish_at, or move the start."
        )
    return sorties


def if_nothing_is_found(
    mission: Mission, observations: Sequence[Observation], sorties: Iterable[Sortie]
) -> list[Observation]:
    """The log as it would stand with `sorties` flown as written, their footage checked, and nothing in it."""
    time_s = max((observation.time_s for observation in observations), default=0.0) + 1
    looks = []
    for sortie in sorties:
        camera = camera_of(mission, sortie.aircraft)
        poses = map(camera.aim, sortie.poses(camera.period_s))
        looks += [look for pose in poses if (look := checked_look(mission, sortie.aircraft.sensor, camera, pose))]
    return [*observations, *(Observation("planner", 0, index, time_s, look) for index, look in enumerate(looks))]
