"""Slowing down at once when a shop pushes back, and speeding up again by degrees."""

from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime

from msgspec import Struct
from msgspec.structs import replace

from lowtide.rewinding import is_ahead
from lowtide.times import DAY, HOUR, SECOND, from_datetime

_SHARE_MIN = 1 / 64
_PAUSE_MAX = HOUR
_RETRY_AFTER_MAX = 30 * DAY
_RECOVERY_STEP = SECOND


class Backoff(Struct, frozen=True, omit_defaults=True):
    until: int = 0  # nothing is sent before this time
    strikes: int = 0  # push-backs with no good answer between them
    permille: int = 1000  # of the shop's usual rate
    changed_at: int = 0

    def as_of(self, now: int) -> "Backoff":
        """If the clock has gone back since it began, the whole wait is served from now."""
        if not is_ahead(self.changed_at, now):
            return self
        return replace(
            self, until=self.until and self.until - self.changed_at + now, changed_at=now
        )

    def pushed_back(self, now: int, rate: float, retry_after: int | None) -> "Backoff":
        asked = now + min(retry_after or 0, _RETRY_AFTER_MAX)
        if now < self.until:
            # Requests that were already on their way are part of the same refusal.
            return replace(self, until=max(self.until, asked))
        pause = min(int(SECOND * max(1, 2 / rate)) << min(self.strikes, 20), _PAUSE_MAX)
        permille = max(self.permille // 2, int(1000 * _SHARE_MIN))
        return Backoff(max(now + pause, asked), self.strikes + 1, permille, now)

    def answered(self, now: int) -> "Backoff":
        if self.permille == 1000 or now < max(self.until, self.changed_at + _RECOVERY_STEP):
            return self
        permille = self.permille + self.permille // 8
        return Backoff() if permille >= 1000 else Backoff(permille=permille, changed_at=now)


def retry_after(header: str | None, now: int) -> int | None:
    """How long a Retry-After header asks to wait: it gives seconds or a date."""
    if header is None:
        return None
    with suppress(ValueError):
        return max(int(header), 0) * SECOND
    with suppress(ValueError, OverflowError):
        date = parsedate_to_datetime(header)
        return max(from_datetime(date.replace(tzinfo=date.tzinfo or UTC)) - now, 0)
    return None
