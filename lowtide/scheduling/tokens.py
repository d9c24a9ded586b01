"""A shop's limit, as a pool of tokens. Times are seconds on the holder's own monotonic clock.

A limit is N sends in a window. There are N tokens; each is either out with a fetcher or cooling
for one window after its use. So no sliding window holds more than N sends, however late a fetcher
acts. A token that is never reported counts as used at the moment it expired.
"""

import heapq
from math import inf
from typing import NamedTuple

LOOK_AHEAD_S = 0.25
TOKEN_LIFE_S = 1.5

# Pacing only spreads sends out; the pool is the limit. Slightly fast pacing keeps the pool busy.
_PACE = 0.98
# Where sends are milliseconds apart, a late one brings many tokens back together.
_DENSE_PACE, _DENSE_FROM_SENDS = 0.7, 200
_SLACK_S = 0.05


class Limit(NamedTuple):
    sends: int
    window_s: float
    slack_s: float = 0  # the part of the window that allows for a late arrival

    @classmethod
    def of(cls, rate: float) -> "Limit":
        sends = max(int(rate), 1)
        return cls(sends, sends / rate)

    def with_slack(self) -> "Limit":
        """A shop counts arrivals, and where a window holds few, one late arrival breaks it."""
        slack_s = _SLACK_S / self.sends
        return Limit(self.sends, self.window_s + slack_s, slack_s)

    @property
    def cooling_s(self) -> float:
        return self.window_s - self.slack_s


class TokenPool:
    def __init__(self) -> None:
        self._out: dict[int, float] = {}  # token: expiry, in the order of granting
        self._cooling: list[float] = []  # a heap of the latest times at which requests arrived
        self._slack_s = 0.0
        self._held_until_s = self._granted_s = float("-inf")

    def hold_until(self, time_s: float) -> None:
        self._held_until_s = max(self._held_until_s, time_s)

    def next_send_s(self, limit: Limit, now_s: float) -> float:
        """The earliest time for which a token can be granted, as things stand."""
        self._settle(limit, now_s)
        time_s = max(now_s, self._paced_s(limit))
        excess = len(self._out) + len(self._cooling) - limit.sends
        if excess < 0:
            return time_s
        if excess >= len(self._cooling):
            return max(time_s, now_s + max(limit.cooling_s, 2 * LOOK_AHEAD_S))
        # More than one must cool only just after the limit was lowered.
        used_s = heapq.nsmallest(excess + 1, self._cooling)[-1] if excess else self._cooling[0]
        return max(time_s, used_s + limit.cooling_s)

    def grant(self, token: int, limit: Limit, time_s: float) -> float:
        """Give out a token for a time that `next_send_s` allowed. Returns its expiry."""
        self._settle_cooling(limit, time_s)
        self._granted_s, self._slack_s = time_s, limit.slack_s
        self._out[token] = time_s + TOKEN_LIFE_S
        return self._out[token]

    def used(self, token: int, time_s: float, answered_s: float = inf) -> None:
        """A request that has been answered had arrived by then, and needs no slack."""
        if self._out.pop(token, None) is not None:
            heapq.heappush(self._cooling, min(time_s + self._slack_s, answered_s))

    def at_rest(self, limit: Limit, now_s: float) -> bool:
        """No send of this pool can still count against the limit."""
        self._settle(limit, now_s)
        return not self._out and not self._cooling and self._paced_s(limit) <= now_s

    def _paced_s(self, limit: Limit) -> float:
        pace = _DENSE_PACE if limit.sends >= _DENSE_FROM_SENDS else _PACE
        # Under the limit as it is now, so that raising a very low one takes effect at once.
        return max(self._held_until_s, self._granted_s + pace * limit.window_s / limit.sends)

    def _settle(self, limit: Limit, now_s: float) -> None:
        while self._out:
            token, expiry_s = next(iter(self._out.items()))
            if expiry_s > now_s:
                break
            self.used(token, expiry_s)
        self._settle_cooling(limit, now_s)

    def _settle_cooling(self, limit: Limit, time_s: float) -> None:
        while self._cooling and self._cooling[0] + limit.cooling_s <= time_s:
            heapq.heappop(self._cooling)
