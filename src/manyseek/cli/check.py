"""`manyseek check`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from manyseek.cli.output import JsonFlag, show
from manyseek.cli.plan import MissionArgument


def check(
    mission: MissionArgument,
    files: Annotated[list[Path], typer.Argument(help=".plan or .waypoints files, from any program.")],
    aircraft: Annotated[
        str | None, typer.Option(metavar="NAME", help="Whose limits apply. Default: the name in the file's path.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Check plan files against the terrain, no-go zones, battery and waypoint limit. Exits with 1 if one fails."""
    from manyseek.mission.file import load_mission
    from manyseek.report.style import clock
    from manyseek.sorties.check import check_plan
    from manyseek.sorties.fleet import aircraft_for

    search, rows, lines = load_mission(mission), list[dict[str, Any]](), []
    for path in files:
        found = check_plan(search, aircraft_for(search, path, aircraft), path)
        rows.append({"file": str(path), "aircraft": found.aircraft.name, "problems": found.problems})
        if found.problems or not found.sortie:
            lines += [f"{path}: DO NOT FLY with {found.aircraft.name}", *(f"  {problem}" for problem in found.problems)]
        else:
            rows[-1] |= {"duration_s": round(found.sortie.duration_s, 1), "failsafe_height_m": found.failsafe_height_m}
            lines.append(
                f"{path}: passed for {found.aircraft.name}. {clock(found.sortie.duration_s)}, {found.items} items, "
                f"clearance {found.clearance_m:.0f} m, failsafe height {found.failsafe_height_m} m above take-off."
            )
    show(rows, "\n".join(lines), as_json)
    if any(row["problems"] for row in rows):
        raise typer.Exit(1)
