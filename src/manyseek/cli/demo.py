"""`manyseek demo`."""

from manyseek.cli.output import JsonFlag, SeedOption
from manyseek.cli.simulate import OutOption, PolicyOption, output_folder, run_and_report


def demo(out: OutOption = None, policy: PolicyOption = None, seed: SeedOption = 0, as_json: JsonFlag = False) -> None:
    """Watch a simulated team search real terrain. Needs no files and no network."""
    from manyseek.sim.demo import demo as demo_world
    from manyseek.sim.simulator import Simulation

    run_and_report(Simulation(*demo_world(), policy, seed), output_folder(out, "demo"), as_json)
