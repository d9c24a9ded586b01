"""The state of one notification's delivery to one channel.

How long something has been failing is added up from the waits between its attempts, so quiet
hours, a server that was off and a clock that jumped do not count against it.
"""

from enum import Enum, IntEnum, StrEnum, auto
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from lowtide.scheduling import backoff
from lowtide.times import MINUTE, SECOND

RETRY_WAIT_MAX = 10 * MINUTE

_DOUBLINGS = (RETRY_WAIT_MAX // SECOND).bit_length()


class Progress(StrEnum):
    WAITING = "waiting"
    SENT = "sent"
    FAILED = "failed"
    CANCELLED = "cancelled"


class Queue(IntEnum):
    """A channel's deliveries go out in this order."""

    FRESH = 0
    BULK = 1  # part of a drop that matched very many alerts
    LATER = 2


class Delivery(Struct, frozen=True, omit_defaults=True):
    notification: str
    channel: str
    created_at: int
    at: int  # when it is due, or when it ended
    queue: Queue = Queue.FRESH
    progress: Progress = Progress.WAITING
    attempts: int = 0
    problem: str | None = None
    passed_to: str | None = None  # the fallback that took over


class Fault(Enum):
    """What a refusal says about trying again."""

    PASSING = auto()  # a later attempt may succeed
    OURS = auto()  # this server's fault, so it is retried and never disables a channel
    MESSAGE = auto()  # this message will never be taken, though others may be
    GONE = auto()  # the channel will never take a message again


class Refusal(NamedTuple):
    problem: str
    fault: Fault = Fault.PASSING
    retry_after: str | None = None  # the header, if the receiver sent one
    reply: bytes = b""  # for the sender to look into

    def asked_wait(self, now: int) -> int:
        """No longer than any other wait, since `is_due` would take that for a clock's error."""
        return min(backoff.retry_after(self.retry_after, now) or 0, RETRY_WAIT_MAX)


def sent(delivery: Delivery, now: int) -> Delivery:
    attempts = delivery.attempts + 1
    return replace(delivery, progress=Progress.SENT, at=now, attempts=attempts, problem=None)


def cancelled(delivery: Delivery, now: int, reason: str) -> Delivery:
    return replace(delivery, progress=Progress.CANCELLED, at=now, problem=reason)


def failed(delivery: Delivery, now: int, problem: str) -> Delivery:
    return replace(delivery, progress=Progress.FAILED, at=now, problem=problem)


def refused(delivery: Delivery, now: int, refusal: Refusal, give_up_after: int) -> Delivery:
    tried = replace(delivery, attempts=delivery.attempts + 1, problem=refusal.problem)
    if refusal.fault in (Fault.MESSAGE, Fault.GONE) or tried_for(tried) >= give_up_after:
        return failed(tried, now, refusal.problem)
    wait = max(retry_wait(delivery.attempts), refusal.asked_wait(now))
    return replace(tried, queue=Queue.LATER, at=now + wait)


def retry_wait(failures: int) -> int:
    return min(SECOND << min(failures, _DOUBLINGS), RETRY_WAIT_MAX)


def tried_for(delivery: Delivery) -> int:
    """From its first attempt to its latest."""
    waits = max(delivery.attempts - 1, 0)
    return sum(map(retry_wait, range(min(waits, _DOUBLINGS)))) + RETRY_WAIT_MAX * max(
        waits - _DOUBLINGS, 0
    )


def is_due(at: int, now: int) -> bool:
    """A time further off than any wait was set before the clock stepped back."""
    return not now < at <= now + RETRY_WAIT_MAX
