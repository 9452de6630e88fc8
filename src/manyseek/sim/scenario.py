"""The truth that a simulation adds to a mission: the `[scenario]` table."""

from typing import Annotated

from pydantic import Field

from manyseek.settings import Limit, NonNegative, Settings, Share

Amount = Annotated[int, Field(ge=0, le=10_000)]


class Partition(Settings):
    """For a while, these robots hear only each other."""

    robots: tuple[str, ...]
    from_min: NonNegative = 0.0
    until_min: Limit = float("inf")


class Links(Settings):
    loss: Share = 0.0  # for each message and each listener
    delay_s: NonNegative = 0.0
    range_m: Annotated[float, Field(ge=0, allow_inf_nan=True)] = float("inf")
    bandwidth_kbps: Limit = float("inf")  # for each sender
    partitions: tuple[Partition, ...] = ()


class Failure(Settings):
    """The robot stops for good: it neither moves, looks nor talks."""

    robot: str
    at_min: NonNegative


class Scenario(Settings):
    targets: Amount = 3  # drawn from the prior
    stray_share: Share = 0.0  # chance that a target lies anywhere in the area instead
    target_cells: tuple[int, ...] | None = None  # in place of drawing them
    lookalikes: Amount = 0  # drawn from the prior; they score as targets from beyond the detector's close range
    noise_scale: Annotated[float, Field(ge=0.01, le=100)] = 1.0  # true noise over believed noise
    links: Links = Links()
    failures: tuple[Failure, ...] = ()
