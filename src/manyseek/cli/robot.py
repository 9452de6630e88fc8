"""`manyseek robot`, and the options of the link, which `watch` shares."""

from pathlib import Path
from typing import Annotated

import typer

ListenOption = Annotated[
    str | None,
    typer.Option(metavar="HOST[:PORT]", help="Where peers can reach this one. The port is 7447 if not given."),
]
PeerOption = Annotated[
    list[str] | None, typer.Option("--peer", metavar="HOST[:PORT]", help="A peer to reach. Repeat it for each one.")
]
KeysOption = Annotated[
    Path | None,
    typer.Option(metavar="FOLDER", help="This member's folder from `manyseek keys`. Needed beyond loopback."),
]
