"""Policies by name."""

import ast
import inspect
import pkgutil
from functools import partial

from manyseek.errors import InputError, unknown_name
from manyseek.policies.policy import PolicyMaker

POLICIES = {
    "bints": "manyseek.policies.bints:BinTS",
    "greedy": "manyseek.policies.greedy:Greedy",
    "guts": "manyseek.policies.guts:GUTS",
    "ig": "manyseek.policies.ig:InformationGreedy",
    "laplace-ts": "manyseek.policies.laplace_ts:LaplaceTS",
    "latsi": "manyseek.policies.latsi:LATSI",
    "nats": "manyseek.policies.nats:NATS",
    "point": "manyseek.policies.point:Point",
    "rnd": "manyseek.policies.rnd:RandomLooks",
    "rsi": "manyseek.policies.rsi:rsi",
    "seek": "manyseek.policies.seek:seek",
    "spats": "manyseek.policies.spats:SPATS",
    "spiral": "manyseek.policies.spiral:Spiral",
    "sweep": "manyseek.policies.sweep:Sweep",
}


def find_policy(spec: str) -> PolicyMaker:
    """`name` or `module:Class`, with any settings after it: `sweep,height_agl_m=100`."""
    name, *settings = (part.strip() for part in spec.split(","))
    if ":" not in name and name.lower() not in POLICIES:
        raise unknown_name("policy", name, POLICIES)
    try:
        maker = pkgutil.resolve_name(POLICIES.get(name.lower(), name))
    except (ImportError, AttributeError, ValueError) as error:
        raise InputError(f"Cannot load the policy {name!r}: {error}.") from error
    if not callable(maker):
        raise InputError(f"{name!r} is not a policy class.")
    parameters = list(inspect.signature(maker).parameters.values())[3:]
    known = [parameter.name for parameter in parameters]
    takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters)
    values = {}
    for setting in settings:
        key, _, text = (part.strip() for part in setting.partition("="))
        if key not in known and not takes_any:
            raise unknown_name(f"setting of {name}", key, known or ["(it has none)"])
        try:
            values[key] = ast.literal_eval(text.capitalize() if text in ("true", "false") else text)
        except (ValueError, SyntaxError) as error:
            raise InputError(f"Write the setting {key} of {name} as {key}=NUMBER, true or false.") from error
    return partial(maker, **values)
