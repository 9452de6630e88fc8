"""A robot's time."""

import time


class Clock:
    """Unix time as it was at the start, run on steadily: setting the computer's clock in flight moves no deadline."""

    def __init__(self) -> None:
        self._offset_s = time.time() - time.monotonic()

    def now_s(self) -> float:
        return time.monotonic() + self._offset_s

    def from_unix_s(self, unix_s: float) -> float:
        """A recent reading of `time.time()`, on this clock."""
        return self.now_s() - (time.time() - unix_s)


class SteppedClock(Clock):
    """Stands still until it is set."""

    def __init__(self, time_s: float = 0.0) -> None:
        self.time_s = time_s

    def now_s(self) -> float:
        return self.time_s

    def from_unix_s(self, unix_s: float) -> float:
        return unix_s
