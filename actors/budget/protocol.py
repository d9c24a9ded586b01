"""What shards and fetchers say to the budget. Losing any of it costs time, never a fact.

Times in seconds are on the budget's monotonic clock. A fetcher knows that clock only within bounds,
and always takes the bound that errs on the side of sending less.
"""

from enum import IntEnum

from msgspec import Struct, field

from lowtide.catalog.finding.survey import Kind, Survey
from lowtide.observations import Failure, Validators
from lowtide.reading import Hints, Reading
from lowtide.scheduling.conditional import Finding, Terms
from lowtide.scheduling.lanes import Lane
from lowtide.sources.polls import LIST, Poll, Polled
from lowtide.verification.corrections import Choice

QUEUE_MIN = 16  # orders that a shard may always offer to an empty lane

HostLane = tuple[str, Lane]


class Purpose(IntEnum):
    """Which rules a request is under, besides the limit and the address guard."""

    PAGE = 0  # robots.txt, and the operator's allowed shops and paths
    SUPPORT = 1  # only robots.txt: the operator named it, or an allowed page needs it
    EXEMPT = 2  # neither: robots.txt itself, or an API used with the operator's own account

    @classmethod
    def of(cls, poll: Poll) -> "Purpose":
        if poll.kind == LIST:
            return cls.PAGE
        return cls.EXEMPT if poll.own_api else cls.SUPPORT

    @classmethod
    def of_survey(cls, kind: Kind) -> "Purpose":
        return cls.SUPPORT if kind in ("robots", "sitemap") else cls.PAGE


class Order(Struct, frozen=True):
    product: str  # or the id of a poll or a check
    number: int
    url: str
    since: int
    validators: Validators | None = None
    poll: Poll | None = None
    unconditional: bool = False  # someone waits on this fetch, so no cache may answer it
    worked: bool = False  # the page has given a price, and has not been refused since
    check: Hints | None = None  # only read the page, with these laid over the shop's hints
    choice: Choice | None = None
    # What has been learned of the product and at its shop; see `Hints`.
    last_place: str = ""
    won_places: tuple[str, ...] = ()
    corrected_places: tuple[str, ...] = ()
    seek_lists: bool = False  # look on the page for the lists that show the product
    survey: Kind | None = None  # only give the links on the page, which is of this kind
    after: int = 0  # the last order whose outcome the shard had taken


class DueOrders(Struct):
    shard: str
    orders: dict[HostLane, list[Order]]  # an empty list only asks for room


class Room(Struct):
    epoch: int  # when it changes, earlier orders were lost
    free: dict[HostLane, int]
    full_for_s: dict[HostLane, float]


class Token(Struct, frozen=True):
    shop: str
    number: int
    not_before_s: float
    expiry_s: float
    # The shop's market travels with its tokens, so that it reaches no other shop.
    headers: dict[str, str]


class Job(Struct, frozen=True):
    """A page to fetch. With no order, it is a robots.txt for the budget itself."""

    id: int
    shop: str
    url: str
    order: Order | None
    token: Token | Failure  # a refusal is passed on to the log like any outcome
    hints: Hints
    shortcut: bool
    endpoint: str = ""  # to read in the page's place
    render: bool = False
    fetch_generation: int = 0  # two fetches of a product in one generation never overlap
    terms: Terms = Terms()  # for a conditional request
    suspended_layouts: tuple[str, ...] = ()  # where the shortcut is checked, but not believed
    # An earlier outcome is on its way. "Unchanged" could name a reading that it has replaced.
    in_full: bool = False


class Ask(Struct, frozen=True):
    """A further token for a job under way: for a redirect, a retry, or one that expired."""

    id: int
    url: str
    purpose: Purpose


class Report(Struct):
    fetcher: str  # a new name after every failed call, so that what was lost is given out again
    receipt: int = 0  # from the last reply that came under this name
    room: int = 0
    wait_s: float = 0
    used: list[tuple[str, int, float]] = field(default_factory=list)  # shop, token, when
    answered_s: dict[int, float] = field(default_factory=dict)  # by token, of some of those
    finished: list[int] = field(default_factory=list)
    asks: list[Ask] = field(default_factory=list)
    robots: dict[str, str | Failure] = field(default_factory=dict)  # by URL
    polled: dict[str, Polled] = field(default_factory=dict)  # by id
    checked: dict[str, Reading | Survey | Failure] = field(default_factory=dict)  # by id
    answered: set[str] = field(default_factory=set)  # shops that served a page
    pushed_back: dict[str, int] = field(default_factory=dict)  # shop: Retry-After
    shortcut_failed: set[tuple[str, str]] = field(default_factory=set)  # shop, layout
    findings: list[tuple[str, Finding]] = field(default_factory=list)  # of a shop's validators


class Grants(Struct):
    jobs: list[Job]
    answers: dict[int, Token | Failure]  # by ask
    halted: list[str]  # shops whose earlier tokens must not be used
    receipt: int
    epoch: int
    called_s: float
    replied_s: float
    boot: str | None  # of the clock that gave those
