import pytest
from pymavlink.mavutil import px4_map

from manyseek.robot.hold import HoldSwitch


@pytest.mark.parametrize(
    ("heartbeats", "is_handover"),
    [
        ("LOITER", True),
        ("LOITER POSCTL POSCTL LOITER LOITER", True),
        ("LOITER ALTCTL STABILIZED MANUAL ACRO POSCTL LOITER", True),
        ("POSCTL LOITER", False),
        ("LOITER" + " POSCTL" * 8 + " LOITER", False),
        ("LOITER RTL LOITER", False),
        ("LOITER POSCTL LAND LOITER", False),
        ("LOITER OFFBOARD POSCTL LOITER", False),
        ("unarmed LOITER", False),
        ("unarmed TAKEOFF LOITER LOITER", False),
        ("unarmed TAKEOFF LOITER POSCTL LOITER", True),
    ],
)
def test_only_a_short_turn_by_hand_from_hold_and_back_hands_over(heartbeats, is_handover):
    """A heartbeat a second, with pymavlink's names and numbers for the modes. LOITER is Hold."""
    switch = HoldSwitch()
    for time_s, name in enumerate(heartbeats.split()):
        _, main, sub = px4_map.get(name, px4_map["LOITER"])
        switch.hear(time_s, main << 16 | sub << 24, name != "unarmed")
    assert switch.is_handover == is_handover
