"""A suite's scenario with a few things changed, written `base,robots=8,loss=0.25`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

from manyseek.bench.suite import Suite
from manyseek.errors import InputError, unknown_name
from manyseek.mission.mission import Mission
from manyseek.mission.team import MAX_ROBOTS
from manyseek.sim.scenario import Scenario


@dataclass(frozen=True)
class Setting:
    title: str
    low: float
    high: float
    whole: bool = False


SETTINGS = {
    "robots": Setting("Robots", 1, MAX_ROBOTS, whole=True),
    "targets": Setting("Targets", 0, 10_000, whole=True),
    "expected_targets": Setting("Targets that the team expects", 0.01, 10_000),
    "loss": Setting("Share of messages lost", 0, 1),
    "noise_scale": Setting("True noise over believed noise", 0.01, 100),
}


@dataclass(frozen=True)
class Variant:
    scenario: str
    changes: tuple[tuple[str, float], ...] = ()

    @classmethod
    def parse(cls, suite: Suite, text: str) -> "Variant":
        name, *settings = (part.strip() for part in text.split(","))
        names = {known.lower(): known for known in suite.scenarios}
        if name.lower() not in names:
            raise unknown_name("scenario", name, suite.scenarios)
        changes = dict(_change(*setting.partition("=")[::2]) for setting in settings)
        return cls(names[name.lower()], tuple(sorted(changes.items())))

    def __str__(self) -> str:
        return ",".join([self.scenario, *(f"{key}={value:.12g}" for key, value in self.changes)])

    def without(self, key: str) -> "Variant":
        return Variant(self.scenario, tuple(change for change in self.changes if change[0] != key))

    def world(self, suite: Suite, seed: int) -> tuple[Mission, Scenario]:
        mission, scenario = suite.world(self.scenario, seed)
        return _changed(mission, scenario, self.changes) if self.changes else (mission, scenario)


def variants(suite: Suite, scenarios: Sequence[str], vary: Sequence[str] = ()) -> list[Variant]:
    """Each scenario, or all of the suite's; and with `vary`, such as `robots=1,2,4`, each at each of the values."""
    texts = list(scenarios or suite.scenarios)
    if vary:
        sweeps = [sweep.partition("=") for sweep in vary]
        texts = [f"{text},{key}={value}" for text in texts for key, _, values in sweeps for value in values.split(",")]
    return list(dict.fromkeys(Variant.parse(suite, text) for text in texts))


def _change(key: str, text: str) -> tuple[str, float]:
    key = key.strip().lower()
    if key not in SETTINGS:
        raise unknown_name("setting of a scenario", key, SETTINGS)
    setting = SETTINGS[key]
    try:
        value = float(text)
    except ValueError:
        value = math.nan
    if not setting.low <= value <= setting.high or (setting.whole and not value.is_integer()):
        kind = "a whole number" if setting.whole else "a number"
        raise InputError(f"{key} must be {kind} from {setting.low:g} to {setting.high:g}, but is {text.strip()!r}.")
    return key, value


@lru_cache(maxsize=16)  # trials that share a mission also share what is derived from it
def _changed(mission: Mission, scenario: Scenario, changes: tuple[tuple[str, float], ...]) -> tuple[Mission, Scenario]:
    values, team, search, links = dict(changes), list(mission.team), mission.search, scenario.links
    if "robots" in values:
        count, kinds = int(values["robots"]), len(team)
        team = team[:count] + [
            team[n % kinds].model_copy(update={"name": f"extra-{n + 1}"}) for n in range(kinds, count)
        ]
        names = {robot.name for robot in team}
        partitions = [
            partition.model_copy(update={"robots": tuple(name for name in partition.robots if name in names)})
            for partition in links.partitions
        ]
        links = links.model_copy(update={"partitions": tuple(partitions)})
        scenario = scenario.model_copy(update={"failures": tuple(f for f in scenario.failures if f.robot in names)})
    if "targets" in values:
        scenario = scenario.model_copy(update={"targets": int(values["targets"]), "target_cells": None})
    if expected := values.get("expected_targets", values.get("targets")):
        search = search.model_copy(update={"expected_targets": expected})
    links = links.model_copy(update={"loss": values.get("loss", links.loss)})
    truth = {"links": links, "noise_scale": values.get("noise_scale", scenario.noise_scale)}
    return replace(mission, team=team, search=search), scenario.model_copy(update=truth)
