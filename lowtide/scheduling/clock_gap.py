"""How far another machine's monotonic clock is ahead of ours, as bounds that are always true."""

# Far more than two quartz clocks differ in speed.
_DRIFT = 0.001


class ClockGap:
    """Each call bounds the gap from both sides, and the quickest recent calls bound it best."""

    def __init__(self) -> None:
        self.least_s = float("-inf")
        self.most_s = float("inf")
        self._measured_s = 0.0

    def measure(self, sent_s: float, arrived_s: float, replied_s: float, back_s: float) -> None:
        """A call's four moments: ours, theirs, theirs and ours."""
        least_s, most_s = replied_s - back_s, arrived_s - sent_s
        drift_s = _DRIFT * abs(back_s - self._measured_s)
        self._measured_s = back_s
        self.least_s = max(self.least_s - drift_s, least_s)
        self.most_s = min(self.most_s + drift_s, most_s)
        if self.least_s > self.most_s:  # one of the machines slept
            self.least_s, self.most_s = least_s, most_s

    def close(self) -> None:
        """Both clocks are one machine's. A container may still have an offset of its own."""
        if self.least_s <= 0 <= self.most_s:
            self.least_s = self.most_s = 0
