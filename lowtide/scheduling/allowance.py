from lowtide.times import SECOND


class Allowance:
    """So many a second on average, and at most `burst` at once."""

    def __init__(self) -> None:
        self._repaid_at = 0.0

    def take(self, now: int, per_second: float, burst: int) -> bool:
        cost = SECOND / per_second
        # It is further off than this only if the clock has gone back.
        self._repaid_at = min(self._repaid_at, now + burst * cost * 1.001)
        repaid_at = max(self._repaid_at, now) + cost
        if repaid_at - now > burst * cost * 1.001:
            return False
        self._repaid_at = repaid_at
        return True
