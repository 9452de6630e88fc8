"""A plan's folder. No file is handed over until every one has been read back and checked."""

import dataclasses
import re
import tempfile
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from manyseek.belief.belief import Belief
from manyseek.errors import InputError
from manyseek.mission.mission import Mission
from manyseek.runs.folder import claim_folder
from manyseek.sensing.observations import Observation
from manyseek.sorties.briefing import Briefing, brief, briefing_page
from manyseek.sorties.check import check_plan
from manyseek.sorties.fleet import aircraft_for
from manyseek.sorties.map_files import write_search_maps, write_sortie_maps
from manyseek.sorties.plan_files import plan_text, waypoints_text
from manyseek.sorties.planning import if_nothing_is_found
from manyseek.sorties.sortie import Sortie

BRIEFING_FILE = "briefing.html"


class Handover(NamedTuple):
    files: list[Path]
    briefing: Briefing


def write_plan(
    mission: Mission,
    sorties: Sequence[Sortie],
    folder: Path | str,
    observations: Sequence[Observation] = (),
    after: Sequence[Sortie] = (),
) -> Handover:
    """Into a new or empty folder: each sortie as .plan and .waypoints, maps to look at, and a page to print."""
    folder = claim_folder(folder)
    with tempfile.TemporaryDirectory(prefix=".unchecked-", dir=folder) as name:
        staging, files, inspections = Path(name), list[Path](), []
        for sortie in sorties:
            stem = re.sub(r"[^\w-]", "_", sortie.name)
            while any(file.stem.lower() == stem.lower() for file in files):
                stem += "_"
            for suffix, text_of in (".plan", plan_text), (".waypoints", waypoints_text):
                files.append(path := staging / (stem + suffix))
                path.write_text(text_of(mission, sortie), encoding="utf-8")
                inspection = check_plan(mission, sortie.aircraft, path)
                if inspection.problems:
                    raise InputError(f"{path.name} failed its check, so no file was written. {inspection.problems[0]}")
            inspections.append(dataclasses.replace(inspection, path=folder / f"{stem}.plan"))
        belief = Belief(mission, observations)
        briefing = brief(belief, if_nothing_is_found(mission, observations, after), inspections)
        (staging / BRIEFING_FILE).write_text(briefing_page(briefing), encoding="utf-8")
        files += [*write_sortie_maps(staging, mission, sorties), *write_search_maps(staging, belief)]
        return Handover([file.rename(folder / file.name) for file in (*files, staging / BRIEFING_FILE)], briefing)


def sorties_in(mission: Mission, path: Path) -> list[Sortie]:
    """The flight in a plan file, or those of all the .plan files in a folder."""
    files = sorted(path.glob("*.plan")) if path.is_dir() else [path]
    if not files:
        raise InputError(f"{path}: this folder holds no .plan files.")
    inspections = [check_plan(mission, aircraft_for(mission, file), file) for file in files]
    for inspection in inspections:
        if inspection.sortie is None:
            raise InputError(f"{inspection.path}: {inspection.problems[-1]}")
    return [inspection.sortie for inspection in inspections if inspection.sortie]
