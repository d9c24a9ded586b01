"""Whether a number of pages can be fetched by a deadline, under a shop's limit."""

from msgspec import Struct

from lowtide.times import SECOND


class Plan(Struct, frozen=True):
    pages: int
    requests_per_second: float  # the limit
    spare_per_second: float  # what promised checks leave of it
    takes_s: float | None  # None if nothing is spare
    deadline_s: float | None = None
    feasible: bool | None = None  # this and the rest need a deadline
    pages_by_deadline: int | None = None
    needed_per_second: float | None = None  # the limit that would just meet it


def plan(pages: int, rate: float, *, promised: float = 0, deadline: int | None = None) -> Plan:
    """Rates are requests a second. One request a page and no back-off make this the best case."""
    spare = max(rate - promised, 0)
    takes_s = round(pages / spare, 3) if spare else None if pages else 0
    if deadline is None:
        return Plan(pages, rate, spare, takes_s)
    deadline_s = deadline / SECOND
    # Rounded first, or a rate such as 1/3 would miss an exact fit by one page.
    reached = min(int(round(spare * deadline_s, 6)), pages)
    needed = pages / deadline_s + promised
    return Plan(pages, rate, spare, takes_s, deadline_s, reached == pages, reached, needed)
