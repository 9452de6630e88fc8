"""Code that may not be there: the optional packages, and the user's own modules."""

import pkgutil
import sys
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from manyseek.errors import InputError


def require(purpose: str, *modules: str, extra: str = "vision") -> None:
    """Say what to install, before any work starts."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise InputError(
            f"{purpose} needs the {extra} extra (missing: {', '.join(missing)}). "
            f'Install it from manyseek\'s folder with: pip install ".[{extra}]"'
        )


def users_object(kind: str, name: str) -> Any:
    """`file.py:name`, or `module:name` from an installed module or one in the working folder."""
    module, _, attribute = name.rpartition(":")
    is_file = module.endswith(".py")
    folder = Path(module).resolve().parent if is_file else Path.cwd()
    if str(folder) not in sys.path:
        sys.path.append(str(folder))  # last, so that the user's files never shadow a library
    try:
        return pkgutil.resolve_name(f"{Path(module).stem if is_file else module}:{attribute}")
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"Cannot load the {kind} {name!r}: {error}.") from error
