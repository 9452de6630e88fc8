"""The libraries of the `robot` extra."""

from collections.abc import Iterator
from contextlib import contextmanager

from manyseek.errors import InputError


@contextmanager
def robot_extra() -> Iterator[None]:
    """Import under this, and a missing library becomes an instruction."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(
            f'This needs {error.name}. Install it from manyseek\'s folder with: pip install ".[robot]"'
        ) from error
