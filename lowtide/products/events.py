"""What must follow from a product's transition, outside its own record."""

from collections.abc import Mapping
from enum import Enum, auto

from msgspec import Struct

from lowtide.changes import Change
from lowtide.crowd.trust import Finding
from lowtide.history import Segment
from lowtide.observations import Failure, Observation, Quoted
from lowtide.products.offers import Listed, Offer
from lowtide.reading import Candidate
from lowtide.scheduling.lanes import Lane
from lowtide.verification.breaker import Tally


class Event(Struct, frozen=True, gc=False):
    pass


Events = list[Event]


# History and alerts.
class SegmentClosed(Event, frozen=True):
    segment: Segment


class SegmentReopened(Event, frozen=True):
    """A stored segment is the open one again."""

    segment: Segment


class PriceConfirmed(Event, frozen=True):
    """A change is to be emitted."""

    moved: bool
    misread_since: int | None = None  # it corrects the prices from then on


class PricesMisread(Event, frozen=True):
    """The stored segments that were read from the page in this period leave the history."""

    since: int
    until: int


class NeverRead(Event, frozen=True):
    failure: Failure


class LongUnread(Event, frozen=True):
    since: int


# Verification.
class EvidenceSeen(Event, frozen=True):
    at: int
    candidates: tuple[Candidate, ...]


class ReadingTallied(Event, frozen=True):
    tally: Tally


class RedesignSuspected(Event, frozen=True):
    """Others of the shop's products may show whether the new layout is read rightly."""


class DecisionNeeded(Event, frozen=True):
    """Repeating will not end the hold, so the admins are told."""


class LongHeld(Event, frozen=True):
    """The hold has lasted, so the watchers are asked to look."""

    since: int


# Identity.
class NameClaimed(Event, frozen=True):
    name: str
    product: str


class NameWasFree(Event, frozen=True):
    """The judgement must be made again if another shard claims this name first."""

    name: str


class NameReleased(Event, frozen=True):
    name: str


class LinkMerged(Event, frozen=True):
    pass


class LinkSeparated(Event, frozen=True):
    former: str  # the product that it had been merged into
    url: str


class SiblingsListed(Event, frozen=True):
    seen: Observation
    at: int


class SiblingsUnchanged(Event, frozen=True):
    rows: tuple[Quoted, ...]
    at: int


# Lists.
class ListsNamed(Event, frozen=True):
    urls: tuple[str, ...]
    asked: bool  # a run waits for the product


class ListWanted(Event, frozen=True):
    page: str


class TileJudged(Event, frozen=True):
    """It has foretold a move, or missed one."""

    missed: bool


# The crowd.
class Want(Enum):
    """Why a fetch is wanted. Each reason has its own share, so that strangers starve no other."""

    VOUCHED = auto()  # a trusted install has news
    ALERTING = auto()  # a stranger has news that an alert depends on
    RUMOUR = auto()
    AUDIT = auto()


class CheckWanted(Event, frozen=True):
    want: Want


class PriceAgreed(Event, frozen=True):
    """Alerts that take the crowd's word are to hear of it."""

    change: Change


class InstallJudged(Event, frozen=True):
    install: str
    finding: Finding


# Catalogs.
class OfferMade(Event, frozen=True):
    listed: Listed
    offer: Offer


class ListingMoved(Event, frozen=True):
    listed: Listed
    to: str
    at: int


# Figures.
class Counted(Event, frozen=True):
    """One more of a metric, whose first label is the shop."""

    metric: str
    labels: tuple[str, ...] = ()


class MovesLearned(Event, frozen=True):
    counts: Mapping[str, int]


class WaitMeasured(Event, frozen=True):
    """How long a product in this tier waited for a fetch, with no lead standing in."""

    tier: Lane
    waited: int


class StandInEnded(Event, frozen=True):
    lasted: int
