"""`manyseek report`."""

from pathlib import Path
from typing import Annotated

import typer

from manyseek.cli.output import JsonFlag, show
from manyseek.cli.simulate import describe


def report(
    source: Annotated[Path, typer.Argument(help="A run folder.")],
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="A new or empty folder. Default: in place.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Draw a run's page, picture and map files again."""
    from manyseek.report import write_report
    from manyseek.runs.folder import claim_folder, load_run

    run = load_run(source)
    folder = claim_folder(out) if out else source
    write_report(run, folder)
    show(run.summary() | {"folder": str(folder)}, describe(run, folder), as_json)
