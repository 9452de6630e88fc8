"""Policies by name."""

import inspect
import pkgutil
from functools import partial

import msgspec

from manyseek.errors import InputError, unknown_name
from manyseek.extras import users_object
from manyseek.policies.policy import Policy, PolicyMaker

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
    """`name`, `module:Class` or `file.py:Class`, with any settings after it: `sweep,height_agl_m=100`."""
    name, *settings = (part.strip() for part in spec.split(","))
    if ":" in name:
        maker = _users_policy(name)
    elif name.lower() in POLICIES:
        maker = pkgutil.resolve_name(POLICIES[name.lower()])
    elif name.endswith(".py"):
        raise InputError(f"Name the policy's class too, as in {name}:MyPolicy.")
    else:
        raise unknown_name("policy", name, POLICIES)
    known = list(inspect.signature(maker).parameters)[3:]
    values = {}
    for setting in settings:
        key, _, text = (part.strip() for part in setting.partition("="))
        if key not in known:
            raise unknown_name(f"setting of {name}", key, known) if known else InputError(f"{name} has no settings.")
        try:
            values[key] = msgspec.json.decode(text.lower(), type=bool | int | float)
        except msgspec.DecodeError as error:
            raise InputError(f"Write the setting {key} of {name} as a number (0.5), true or false.") from error
    return partial(maker, **values)


def _users_policy(name: str) -> PolicyMaker:
    maker = users_object("policy", name)
    if not (isinstance(maker, type) and issubclass(maker, Policy)):
        raise InputError(f"{name!r} is not a subclass of manyseek.Policy.")
    return maker
