"""`manyseek watch`."""

import secrets
import signal
from pathlib import Path
from typing import Annotated

import typer

from manyseek.cli.robot import KeysOption, ListenOption, PeerOption
from manyseek.errors import InputError


def watch(
    mission: Annotated[Path, typer.Argument(help="The mission file that the robots have.")],
    peer: PeerOption = None,
    listen: ListenOption = None,
    keys: KeysOption = None,
    log: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The station's log, to make or carry on. Default: a new one in runs/."),
    ] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="The page's port on this computer. 0: any free one.")] = 0,
) -> None:
    """Show a real or rehearsed search live in the browser, and send the team verdicts, clues and a recall."""
    if not peer and not listen:
        raise InputError("Name a robot to reach with --peer, or an address for robots to reach with --listen.")

    from manyseek.mission.file import load_mission
    from manyseek.robot.link import Link
    from manyseek.robot.station import STATION, Station
    from manyseek.robot.watch.server import LiveMap
    from manyseek.runs.folder import claim_numbered_folder
    from manyseek.runs.store import Store

    plan = load_mission(mission)
    name = f"{STATION}-{secrets.token_hex(2)}"  # several operators may watch one search
    if log and log.exists():
        with Store(log, plan.grid) as earlier:
            name = earlier.owner
        if not name.startswith(STATION):
            raise InputError(f"{log} is the log of {name!r}, not of a station. Choose another file.")
    with Link(listen, peer or [], keys) as link:
        log = log or claim_numbered_folder(Path("runs", "watch")) / f"{STATION}.sqlite"
        with Store(log, plan.grid, name) as store, LiveMap(Station(plan, link, store), port) as live_map:
            for number in signal.SIGINT, signal.SIGTERM:
                signal.signal(number, lambda *_: live_map.stop())
            print(f"Open {live_map.url}\nThe log is {log}. Ctrl+C stops the map, and not the robots.", flush=True)
            live_map.run()
