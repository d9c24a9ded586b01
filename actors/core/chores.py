"""Spaces out the retries of chores that fail. Their owner makes them anew, so none is stored."""

from typing import NamedTuple, TypeVar

M = TypeVar("M")

RETRY_MAX_S = 60.0

_FIRST_RETRY_S = 1.0
_REMEMBERED_MAX = 1000


class _Failure(NamedTuple):
    reason: str
    wait_s: float
    retry_s: float


class FailedChores:
    def __init__(self) -> None:
        self._failures: dict[str, _Failure] = {}  # by the chore's repr, since some cannot be hashed

    @property
    def reasons(self) -> list[str]:
        return [failure.reason for failure in self._failures.values()]

    def ready(self, chores: list[M], now_s: float) -> list[M]:
        if not self._failures:
            return chores
        # One that is long past its retry is no longer wanted.
        self._failures = {
            key: each for key, each in self._failures.items() if now_s < each.retry_s + RETRY_MAX_S
        }
        waiting = {key for key, each in self._failures.items() if now_s < each.retry_s}
        return [chore for chore in chores if repr(chore) not in waiting]

    def failed(self, chore: object, reason: str, now_s: float) -> None:
        last = self._failures.pop(repr(chore), None)
        wait_s = min(2 * last.wait_s, RETRY_MAX_S) if last else _FIRST_RETRY_S
        reason = f"{type(chore).__name__}: {reason}"
        self._failures[repr(chore)] = _Failure(reason, wait_s, now_s + wait_s)
        if len(self._failures) > _REMEMBERED_MAX:
            del self._failures[next(iter(self._failures))]

    def done(self, chores: list[M]) -> None:
        for chore in chores if self._failures else ():
            self._failures.pop(repr(chore), None)
