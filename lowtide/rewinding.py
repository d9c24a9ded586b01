"""How to judge stored times after a clock that ran ahead has been corrected.

How long ago a time in the future really was is not known, since Lowtide may have been off
meanwhile. So each rule takes the safe side: a price counts as stale, a check as due, and a cooldown
or a hold as just begun.
"""

from typing import NamedTuple

from lowtide.times import MINUTE

CLOCKS_DIFFER_BY = MINUTE


def is_ahead(time: int | None, now: int) -> bool:
    return time is not None and time > now + CLOCKS_DIFFER_BY


class Rewind(NamedTuple):
    now: int
    certain: bool  # the clock was seen to go back; if not, only impossible times are wrong

    def stamp(self, time: int) -> int:
        """For when something happened."""
        return self.now if is_ahead(time, self.now) else time

    def due(self, time: int, longest_wait: int) -> int:
        """For when something is to happen, if doing it early does no harm."""
        is_wrong = is_ahead(time - (0 if self.certain else longest_wait), self.now)
        return self.now if is_wrong else time

    def aged(self, time: int, fresh_for: int) -> int:
        """For when a price was seen. The true time may have caught up with a wrong one."""
        stale = self.now - fresh_for - 1
        return min(time, stale) if self.certain or is_ahead(time, self.now) else time
