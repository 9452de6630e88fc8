"""TOML into settings, with errors that name the key."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from manyseek.errors import InputError, unknown_name
from manyseek.tables import read_text

Model = TypeVar("Model", bound=BaseModel)

MAX_DOCUMENT_MB = 1
_EXPECTED = {"model_type": "a table", "dict_type": "a table", "tuple_type": "a list", "path_type": "a file's name"}


def read_document(path: Path) -> dict[str, Any]:
    return parse_document(read_text(path, MAX_DOCUMENT_MB), path)


def parse_document(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except RecursionError:
        raise InputError(f"{path}: the file is nested too deeply.") from None
    except ValueError as error:
        raise InputError(f"{path}: this is not valid TOML: {error}.{_advice(text, str(error))}") from None


def _advice(text: str, error: str) -> str:
    number = error.partition("at line ")[2].partition(",")[0]
    line = (text.split("\n")[int(number) - 1] if number else text.rstrip().rpartition("\n")[2])[:200]
    if set(line) & set("“”‘’"):
        advice = 'Use straight quotes (").'
    elif "\u00a0" in line:
        advice = "It has a non-breaking space. Type the spaces again."
    elif "\\" in line:
        advice = "Write paths with / in place of \\."
    elif "overwrite" in error or "twice" in error:
        advice = "It repeats a key or a table."
    else:
        advice = 'Write key = value, with text in "quotes", and numbers with a decimal point and no unit.'
    return f" The line is: {line}\n{advice}"


@contextmanager
def naming(path: Path) -> Iterator[None]:
    """Puts the mission file's name before any error."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def validate(model: type[Model], table: Any, folder: Path, where: str = "", other_keys: Sequence[str] = ()) -> Model:
    """`table` as a `model`, whose paths start from `folder`. `where` is the table's own key.

    `other_keys` are those that the caller has already taken out, which an error should still offer.
    """
    try:
        return model.model_validate(table, context={"folder": folder})
    except ValidationError as error:
        # A misspelt key also leaves one missing, and is the better thing to report.
        first = min(error.errors(), key=lambda details: details["type"] != "extra_forbidden")
        raise InputError(_explain(model, first, where, other_keys)) from None


def _explain(model: type[BaseModel], error: ErrorDetails, where: str, other_keys: Sequence[str]) -> str:
    location = error["loc"]
    if error["type"] == "extra_forbidden":
        table, keys = _key(where, location[:-1]), _keys_at(model, location[:-1])
        keys.update(other_keys if len(location) == 1 else ())
        homes = [name for name in model.model_fields if location[-1] in _keys_at(model, (name,))]
        if len(homes) == 1 and location[-1] not in model.model_fields and not where:
            return f"The key {location[-1]!r} belongs in [{homes[0]}], not {f'in {table}' if table else 'at the top'}."
        return (f"In {table}: " if table else "") + str(unknown_name("key", str(location[-1]), keys))
    key = _key(where, location)
    if error["type"] == "missing":
        return f"The key {key} is missing."
    if error["type"] == "value_error":
        cause = str(error["ctx"]["error"]).removesuffix(".")
        return f"In {key}: {cause}." if key else f"{cause}."
    cause = error["msg"].partition(", unable")[0]
    cause = f"Input should be {_EXPECTED[error['type']]}" if error["type"] in _EXPECTED else cause
    return f"{key} = {repr(error['input'])[:80]}: {re.sub(r'^[A-Za-z]+ should', 'it should', cause)}."


def _key(where: str, location: tuple[int | str, ...]) -> str:
    parts = (f"[{part + 1}]" if isinstance(part, int) else f".{part}" for part in location)
    return (where + "".join(parts)).lstrip(".")


def _keys_at(model: type[BaseModel], location: tuple[int | str, ...]) -> set[str]:
    models = [model]
    for part in location:
        fields = [each.model_fields[part] for each in models if part in each.model_fields]
        if fields:  # and not a place in a list, or the kind of a union's member
            models = [inner for field in fields for inner in _models_in(field.annotation)]
        else:
            models = [
                each for each in models if getattr(each.model_fields.get("kind"), "default", part) == part
            ] or models
    return {key for each in models for key in each.model_fields}


def _models_in(annotation: Any) -> list[type[BaseModel]]:
    inner = [model for argument in get_args(annotation) for model in _models_in(argument)]
    return inner or ([annotation] if isinstance(annotation, type) and issubclass(annotation, BaseModel) else [])
