"""Whether a number of pages can be fetched by a deadline, under a shop's limit."""

from msgspec import Struct

from lowtide.scheduling.list_counts import Reach
from lowtide.times import SECOND


class Plan(Struct, frozen=True):
    pages: int
    requests: int  # fewer than the pages, where lists give many prices at once
    requests_per_second: float  # the limit
    spare_per_second: float  # what promised checks leave of it
    takes_s: float | None  # None if nothing is spare
    deadline_s: float | None = None
    feasible: bool | None = None  # this and the rest need a deadline
    pages_by_deadline: int | None = None
    needed_per_second: float | None = None  # the limit that would just meet it


def plan(
    pages: int,
    rate: float,
    *,
    promised: float = 0,
    deadline: int | None = None,
    lists: Reach | None = None,
) -> Plan:
    """Rates are requests a second. No retries and no back-off make this the best case."""
    spare, requests = max(rate - promised, 0), lists.requests(pages) if lists else pages
    takes_s = round(requests / spare, 3) if spare else None if pages else 0
    if deadline is None:
        return Plan(pages, requests, rate, spare, takes_s)
    deadline_s = deadline / SECOND
    # Rounded first, or a rate such as 1/3 would miss an exact fit by one page.
    reached = min(int(round(spare * deadline_s, 6)) * pages // max(requests, 1), pages)
    needed = requests / deadline_s + promised
    return Plan(
        pages, requests, rate, spare, takes_s, deadline_s, reached == pages, reached, needed
    )
