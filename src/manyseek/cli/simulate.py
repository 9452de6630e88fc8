"""`manyseek simulate`, and the parts of it that other commands share."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from manyseek.cli.output import JsonFlag, progress_bar, show
from manyseek.errors import InputError

if TYPE_CHECKING:
    from manyseek.runs.run import Run
    from manyseek.sim.simulator import Simulation

OutOption = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="A new or empty folder for the run. Default: a numbered one in runs/."),
]
PolicyOption = Annotated[
    str | None, typer.Option(help="A policy's name, or module:Class from this folder. Default: the mission's.")
]


def simulate(
    mission: Annotated[Path, typer.Argument(help="A mission file, or a run folder to repeat.")],
    policy: PolicyOption = None,
    seed: Annotated[
        int | None, typer.Option(min=0, help="The same seed gives the same run. Default: 0, or the repeated run's.")
    ] = None,
    out: OutOption = None,
    render: Annotated[
        bool, typer.Option("--render", help="Take looks from a 3-D world through a real detector (vision extra).")
    ] = False,
    detector: Annotated[
        str | None, typer.Option(help="A Hugging Face model, its folder, or module:function. Implies --render.")
    ] = None,
    video: Annotated[bool, typer.Option("--video", help="Also write search.mp4. Implies --render.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Simulate a mission, and write its run folder and report."""
    from manyseek.mission.file import load_mission
    from manyseek.runs.folder import load_run
    from manyseek.sim.scenario import Scenario, load_scenario
    from manyseek.sim.simulator import Simulation

    render = render or video or detector is not None
    if mission.is_dir():
        earlier = load_run(mission)
        if earlier.scenario is None:
            raise InputError(f"{mission} is a real search, so it has no scenario to simulate.")
        if earlier.rendered and not render:
            raise InputError(f"{mission} ran in the rendered world. Repeat it with --render, or the same --detector.")
        plan, scenario = earlier.mission, Scenario.model_validate(earlier.scenario)
        policy, seed = policy or earlier.policy, earlier.seed if seed is None else seed
    else:
        plan = load_mission(mission)
        scenario = load_scenario(mission, plan)
    if render:
        from manyseek.vision.simulation import simulate_rendered

        folder = output_folder(out, mission.stem)
        film = folder / "search.mp4" if video else None
        search = partial(simulate_rendered, plan, scenario, policy, seed or 0, detector=detector, video=film)
        run_and_report(search, folder, as_json)
    else:
        run_and_report(Simulation(plan, scenario, policy, seed or 0).run, output_folder(out, mission.stem), as_json)


def output_folder(out: Path | None, name: str) -> Path:
    from manyseek.runs.folder import claim_folder, claim_numbered_folder

    return claim_folder(out) if out else claim_numbered_folder(Path("runs", name or "run"))


def run_and_report(search: Callable[..., "Run"], folder: Path, as_json: bool) -> None:
    """`search` takes `progress`, as `Simulation.run` does."""
    from manyseek.report import write_report
    from manyseek.report.style import clock
    from manyseek.runs.folder import save_run

    with progress_bar() as bar:
        task = bar.add_task("Starting (the first run compiles)", total=1)

        def advance(simulation: "Simulation") -> None:
            rules = simulation.mission.search
            chance = max(robot.agent.belief.detection_chance() for robot in simulation.robots.values())
            done = max(chance / rules.finish_at, simulation.time_s / (60 * rules.time_limit_min))
            bar.update(task, completed=min(done, 0.99), description=f"Searching, {clock(simulation.time_s)}")

        run = search(progress=advance)
        bar.update(task, description="Writing the report")
        save_run(run, folder)
        write_report(run, folder)
    show(run.summary() | {"folder": str(folder)}, describe(run, folder), as_json)


def describe(run: "Run", folder: Path) -> str:
    from manyseek.report import PAGE_FILE
    from manyseek.report.summary import summary_text

    return f"{summary_text(run)}\nOpen {folder / PAGE_FILE}"
