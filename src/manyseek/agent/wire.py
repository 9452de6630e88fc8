"""The messages that cross the radio: MessagePack, each one whole in itself and safe to repeat."""

from typing import Annotated, Literal

import msgspec

from manyseek.agent.log import Holding
from manyseek.mission.route import Waypoint
from manyseek.sensing.observations import Name, Observation, Record
from manyseek.sensing.pose import Pose

WIRE_VERSION = 1
MAX_MESSAGE_BYTES = 256_000
MAX_INTENT_WAYPOINTS = 32


class Observations(Record, frozen=True, tag=1):
    """The sender's own, or relayed for any author."""

    items: list[Observation]


class Status(Record, frozen=True, tag=2):
    """Where the sender is and means to go, and what it holds."""

    pose: Pose | None  # None from a station
    intent: Annotated[list[Waypoint], msgspec.Meta(max_length=MAX_INTENT_WAYPOINTS)]
    active: bool
    holdings: list[Holding]
    asks: Name | None  # the one peer that is to fill the sender's gaps, so that not all of them do


class Message(Record, frozen=True):
    version: int
    mission: bytes
    sender: Name
    body: Observations | Status


DropReason = Literal["oversized", "malformed", "other version", "other mission", "out of range"]


class Dropped(Exception):
    """A message that must not be used."""

    def __init__(self, reason: DropReason) -> None:
        self.reason = reason


encode = msgspec.msgpack.Encoder().encode
_decoder = msgspec.msgpack.Decoder(Message)


def decode(data: bytes, mission_identity: bytes) -> Message:
    if len(data) > MAX_MESSAGE_BYTES:
        raise Dropped("oversized")
    try:
        message = _decoder.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise Dropped("malformed") from error
    if message.version != WIRE_VERSION:
        raise Dropped("other version")
    if message.mission != mission_identity:
        raise Dropped("other mission")
    return message
