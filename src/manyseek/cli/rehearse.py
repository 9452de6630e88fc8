"""`manyseek rehearse`."""

import math
import shlex
import signal
import sys
from pathlib import Path
from typing import Annotated

import typer

from manyseek.cli.output import JsonFlag, progress_bar, show
from manyseek.cli.runs import OutOption, PolicyOption, describe, output_folder


def rehearse(
    mission: Annotated[Path, typer.Argument(help="A mission file.")],
    loss: Annotated[
        float | None, typer.Option(min=0, max=1, help="The share of messages that are lost. Default: the scenario's.")
    ] = None,
    kill: Annotated[int, typer.Option(min=0, help="How many robots are killed early on, and started again.")] = 0,
    speed: Annotated[
        float | None, typer.Option(min=0.1, help="At most this many times real time, so that it can be watched.")
    ] = None,
    policy: PolicyOption = None,
    seed: Annotated[int, typer.Option(min=0, help="Places the targets, as it does for `simulate`.")] = 0,
    out: OutOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Run the whole team as real processes on this computer, with simulated vehicles that speak MAVLink."""
    from manyseek.mission.file import load_mission
    from manyseek.report import write_report
    from manyseek.report.style import clock
    from manyseek.robot.rehearsal.director import Rehearsal
    from manyseek.runs.folder import save_run
    from manyseek.sim.scenario import load_scenario

    plan = load_mission(mission)
    scenario = load_scenario(mission, plan)
    if loss is not None:
        scenario = scenario.model_copy(update={"links": scenario.links.model_copy(update={"loss": loss})})
    Rehearsal.check(plan, policy, kill)
    folder = output_folder(out, "rehearsal")
    rehearsal = Rehearsal(plan, scenario, folder / "logs", policy, seed, kill)
    peers = " ".join(f"--peer {address}" for address in rehearsal.addresses)
    print(f"To watch it: manyseek watch {shlex.quote(str(mission))} {peers}", file=sys.stderr)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with progress_bar() as bar:
        task = bar.add_task("Starting the robots", total=1)

        def advance(rehearsal: Rehearsal) -> None:
            done = min(rehearsal.detection_chance / plan.search.finish_at, 0.99)
            bar.update(task, completed=done, description=f"Searching, {clock(rehearsal.time_s)}")

        run, lost, agree, restarts = rehearsal.run(speed or math.inf, advance)
        bar.update(task, description="Writing the report")
        save_run(run, folder)
        write_report(run, folder)
    figures = {"observations_lost": lost, "beliefs_agree": agree, "restarts": restarts, "folder": str(folder)}
    text = (
        f"Restarts: {restarts}. Observations lost: {lost} of {len(run.observations):,}. "
        f"The robots' beliefs {'agree' if agree else 'differ'}.\n{describe(run, folder)}"
    )
    show(run.summary() | figures, text, as_json)
