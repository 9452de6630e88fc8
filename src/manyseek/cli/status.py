"""`manyseek status`."""

from pathlib import Path
from typing import Annotated

import typer

from manyseek.cli.output import JsonFlag, show
from manyseek.cli.plan import LogOption, MissionArgument, open_logbook


def status(
    mission: MissionArgument,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A new or empty folder for the report and the files for CalTopo.")
    ] = None,
    log: LogOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Say how a search flown in sorties stands: chance of detection, leads, segments and gaps."""
    from manyseek.sorties.status import status_of, status_text, write_status

    book = open_logbook(mission, log)
    result = status_of(book)
    text = status_text(result)
    if out:
        text += f"\nOpen {write_status(book, out)}, or import {out / 'search.geojson'} into CalTopo."
        result["folder"] = str(out)
    show(result, text, as_json)
