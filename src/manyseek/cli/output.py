"""What the commands share: results go to standard output, and progress to standard error."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from rich.progress import Progress


def flag(name: str, meaning: str) -> Any:
    return typer.Option(name, help=meaning, metavar="")  # or the help shows <bool>, as if it took a value


JsonFlag = Annotated[bool, flag("--json", "Print the result as JSON, and nothing else.")]
SeedOption = Annotated[int, typer.Option(min=0, help="The same seed gives the same result.")]


def show(result: Any, text: str, as_json: bool) -> None:
    print(json.dumps(result, allow_nan=False) if as_json else text)


def progress_bar() -> "Progress":
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    return Progress(console=console, transient=True, disable=not console.is_terminal)
