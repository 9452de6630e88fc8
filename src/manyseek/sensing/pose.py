"""Where a robot or its camera is."""

from typing import Annotated

import msgspec

# Bounds that any real value meets. The wire decoder enforces them, which also keeps NaN out.
Metres = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]
Degrees = Annotated[float, msgspec.Meta(ge=-360, le=360)]


class Pose(msgspec.Struct, frozen=True, array_like=True):
    """Yaw is clockwise from north. Pitch is 0 at the horizon and -90 straight down."""

    x_m: Metres
    y_m: Metres
    altitude_amsl_m: Metres
    yaw_deg: Degrees = 0.0
    pitch_deg: Degrees = 0.0
