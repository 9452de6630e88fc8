"""The libraries of the `robot` extra."""

from collections.abc import Iterator
from contextlib import contextmanager

from manyseek.extras import require


@contextmanager
def robot_extra() -> Iterator[None]:
    """Import under this, and a missing library becomes an instruction."""
    try:
        yield
    except ModuleNotFoundError as error:
        require("This", str(error.name).partition(".")[0], extra="robot")
        raise
