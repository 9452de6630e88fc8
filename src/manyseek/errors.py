"""The one error that users are meant to see."""

from collections.abc import Iterable
from difflib import get_close_matches


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the file, if any, and the cause."""


def unknown_name(kind: str, name: str, choices: Iterable[str]) -> InputError:
    """An error that gives the nearest valid name and lists the rest."""
    valid = sorted(choices)
    by_lower_case = {choice.lower(): choice for choice in valid}
    nearest = get_close_matches(name.lower(), by_lower_case, n=1)
    hint = f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(valid)}.")
