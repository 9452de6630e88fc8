"""The optional packages behind the vision commands."""

from importlib.util import find_spec

from manyseek.errors import InputError


def require(purpose: str, *modules: str, extra: str = "vision") -> None:
    """Say what to install, before any work starts."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise InputError(
            f"{purpose} needs the {extra} extra (missing: {', '.join(missing)}). "
            f'Install it from manyseek\'s folder with: pip install ".[{extra}]"'
        )
