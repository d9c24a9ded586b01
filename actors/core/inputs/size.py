"""Keeps an owner's commits small enough for any database, however much each input causes.

Input is bounded by a count of messages, but one page can list 200 variants and one catalog item
can take megabytes. So a turn that grows too large is dropped, and the next takes a smaller share.
"""

from math import ceil

RECORDS_MAX = 40_000  # MongoDB ends a transaction after 60 seconds
BYTES_MAX = 64 << 20
MONGODB_BYTES_MAX = 8 << 20  # with its smallest cache, 256 MB, it refuses 15 MB

_SHARE_MIN = 1 / 2000
_GROWTH = 1.25
_FEW_MESSAGES = 100


class TooLarge(Exception):
    def __init__(self, fullness: float) -> None:
        super().__init__(f"the turn is {fullness:.1f} times as large as it may be")
        self.fullness = fullness


class TurnSize:
    def __init__(self, bytes_max: int = BYTES_MAX) -> None:
        self._bytes_max = bytes_max
        self.share = 1.0  # of the usual amount of work
        self._fullness = 0.0  # of the turn that was checked last

    def of(self, usual: int) -> int:
        return ceil(usual * self.share)

    def check(self, records: int, size: int) -> None:
        """Raises TooLarge, unless no turn could be smaller."""
        self._fullness = max(records / RECORDS_MAX, size / self._bytes_max)
        if self._fullness > 1 and self.share > _SHARE_MIN:
            raise TooLarge(self._fullness)

    def shrink(self, fullness: float) -> None:
        self.share = max(self.share / (2 * fullness), _SHARE_MIN)

    def failed(self, messages: int) -> None:
        """A slow database may have run out of time, and would do so again at each retry."""
        if messages > _FEW_MESSAGES:
            self.shrink(1)

    def committed(self) -> None:
        if self._fullness * _GROWTH < 1:
            self.share = min(self.share * _GROWTH, 1)
