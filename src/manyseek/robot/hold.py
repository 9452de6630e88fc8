"""Whether a pilot put PX4 in Hold to hand it over. A take-off, a mission's end and "pause" all select Hold too."""

import math

HOLD = 4 << 16 | 3 << 24  # as a heartbeat's custom mode
AWAY_S = 5.0
HOW_TO_HAND_OVER = f"To hand over, switch to Position, count to two, and be back in Hold within {AWAY_S:g} s"
_HEARTBEATS_S = 2.0  # leaving and coming back are each heard up to a second late
_HAND_FLOWN = {1, 2, 3, 5, 7}  # PX4's main modes: Manual, Altitude, Position, Acro and Stabilized


class HoldSwitch:
    """A handover is a short turn in a hand-flown mode, from Hold and back."""

    def __init__(self) -> None:
        self.is_handover = True  # a robot that restarts in Hold carries on
        self._has_left, self._held_s = False, -math.inf

    def hear(self, time_s: float, mode: int, is_armed: bool) -> None:
        if is_armed and mode == HOLD:
            if self._has_left:
                self.is_handover = time_s - self._held_s <= AWAY_S + _HEARTBEATS_S
            self._has_left, self._held_s = False, time_s
        else:
            self._has_left = True
            if not is_armed or mode >> 16 & 0xFF not in _HAND_FLOWN:
                self._held_s = -math.inf
