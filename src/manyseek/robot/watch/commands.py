"""What the operator can tell the team, from the form on the page."""

from typing import Literal

import msgspec

from manyseek.errors import InputError
from manyseek.mission.mission import Mission
from manyseek.sensing.observations import Clue, Note, Order, Radius, Verdict
from manyseek.terrain.coordinates import parse_position


class _Form(msgspec.Struct, forbid_unknown_fields=True):
    action: Literal["confirm", "reject", "clue", "recall", "resume"]
    position: str = ""  # as typed
    radius_m: Radius = 0.0
    weight: float = 10.0
    note: Note = ""


def read_command(mission: Mission, body: bytes) -> Verdict | Clue | Order:
    try:
        form = msgspec.json.decode(body, type=_Form, strict=False)  # a form's numbers come as text
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"The command cannot be read: {error}.") from error
    if form.action == "recall" or form.action == "resume":
        return Order(form.action)
    x_m, y_m = mission.grid.to_xy(*parse_position(form.position))
    if not mission.grid.contains(x_m, y_m):
        raise InputError(f"{form.position} is off the map.")
    if form.action != "clue":
        return Verdict(x_m, y_m, form.action == "confirm", form.radius_m, form.note)
    if not mission.terrain.area.flat[mission.grid.cells_within(x_m, y_m, form.radius_m)].any():
        raise InputError(f"This clue would change nothing: no part of the area is within {form.radius_m:g} m of it.")
    return Clue(x_m, y_m, form.radius_m, form.weight, form.note)
