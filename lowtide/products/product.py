"""The record of a product, in parts. Each part is written by the module that it is named after."""

from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from lowtide import history
from lowtide.changes import PRICE, STOCK, TIME, Change, Trigger, Values, Watch
from lowtide.crowd.claims import Claims
from lowtide.history import Segment
from lowtide.observations import Cause, Details, Failure, Validators
from lowtide.products.offers import Listed, Offer, Public
from lowtide.reading.model import Availability
from lowtide.rewinding import CLOCKS_DIFFER_BY
from lowtide.scheduling import list_counts
from lowtide.scheduling.lanes import Lane
from lowtide.scheduling.pacing import firing_rate_key
from lowtide.scheduling.shop_counts import Popularity, count_keys, popularity_of
from lowtide.scheduling.volatility import Moves
from lowtide.settings import Shop
from lowtide.verification.breaker import Breaker
from lowtide.verification.corrections import Choice
from lowtide.verification.quarantine import REASONS, Hold, Look, Verdict


class Confirmed(Struct, frozen=True, omit_defaults=True):
    cents: int | None
    availability: Availability | None
    at: int
    previous: int | None = None  # the price before this one


class Row(Struct, frozen=True, array_like=True):
    """What another page's list says of a product."""

    cents: int | None
    availability: Availability | None


class Sighting(Struct, omit_defaults=True):
    """A product's tile, in one reading of a page."""

    row: Row
    currency: str
    at: int
    is_from: bool = False
    title: str | None = None  # only for a product that has none yet
    page: str = ""  # the list's page, if the product counts towards it
    among: int = 0  # tracked products on that page
    until: int = 0  # by when the page should have shown it again
    paced: bool = False  # the page is read often enough to stand in for checks


class Tile(Struct, omit_defaults=True):
    """A product's tile on the page that it counts towards."""

    row: Row
    at: int = 0
    page: str = ""
    among: int = 0
    until: int = 0
    right: bool | None = None  # when last compared with the product's own page
    differs: bool = False  # it has moved, and no fetch has looked since
    missed: bool = False  # it was right and then wrong, and has foretold no move since
    covers: bool = False  # it is standing in for checks


class Alarms(Struct, frozen=True, array_like=True):
    """Of the fetches that one kind of lead has ordered."""

    false: int = 0  # in a row, that found nothing moved
    open: bool = False


class Schedule(Struct, omit_defaults=True):
    lane: Lane
    since: int
    tier: Lane = Lane.UNTRACKED
    order: int = 0  # the last fetch order whose outcome was taken
    wanted: int = 0  # the first order that can answer a request for a priority fetch
    moves: Moves = Moves()
    firing_rate: int = field(default=0, name="keenness")
    pace: int | None = None  # the time from its last check to an extra one
    wake_at: int | None = None  # leads stand in for fetches until then

    def place_in(self, lane: Lane) -> int | None:
        """Its `since` in that lane, if it waits there."""
        if lane is Lane.EXTRA:
            return self.since + self.pace if self.pace and self.lane is self.tier else None
        return self.since if lane is self.lane else None


class Price(Struct, omit_defaults=True):
    currency: str | None = None
    confirmed: Confirmed | None = None
    later: int = 0  # orders from this number on were issued after the price was confirmed
    fetch_generation: int = 0  # of the confirming fetch; one generation's fetches never overlap
    change: int = 0  # the number of the last change
    announce: bool = False  # an alert waits for the next confirmation, even if nothing moves
    derived: Values = field(default_factory=dict)  # series that depend on its history
    shown: Segment | None = None  # the open segment
    promised: int = 0  # the interval that was promised at the last observation
    past_low: int | None = None  # over closed segments
    imports_wait: bool = False  # past prices are stored until it has been read


class Verification(Struct, omit_defaults=True):
    # How the last accepted reading was made.
    place: str = ""
    basis: str = ""
    hints: str = ""
    reader: str = ""
    learned: str = ""
    place_since: int | None = None  # the history from then on was read there
    choice: Choice | None = None
    validators: Validators | None = None
    # What has kept later ones from being accepted.
    hold: Hold | None = None
    passed: Look | None = None  # the last price that was held and then went away
    rejected: tuple[int, ...] = ()  # prices that an admin has refused
    failure: Failure | None = None
    failures: int = 0
    lost: bool = False  # read as before, the page has been unreadable or in doubt
    told: bool = False  # its watchers have heard that it cannot be read


class Leads(Struct, omit_defaults=True):
    claims: Claims = ()
    refuted: int | None = None  # a reported price that the last fetch disproved
    row: Row | None = None  # the latest in a sibling's list
    row_differs: bool = False  # from the confirmed price, and no fetch has looked since
    rows_proven: bool = False  # a row has foretold a move, and none has been wrong since
    lists_named: bool = False  # its page has been searched for the lists that show it
    tile: Tile | None = None
    stray: Row | None = None  # the last checked, of its tiles on any other page
    tile_alarms: Alarms = Alarms()
    date_alarms: Alarms = Alarms()

    @property
    def differ(self) -> bool:
        return self.row_differs or self.tile_alarms.open or bool(self.tile and self.tile.differs)


class Listings(Struct, omit_defaults=True):
    links: tuple[Listed, ...] = ()
    offer: Offer | None = None  # the last one sent to their catalogs


class Product(Struct, omit_defaults=True):
    id: str
    url: str
    host: str
    schedule: Schedule
    price: Price = field(default_factory=Price)
    verification: Verification = field(default_factory=Verification)
    leads: Leads = field(default_factory=Leads)
    listings: Listings = field(default_factory=Listings)
    watch: Watch = field(default_factory=Watch)
    details: Details = Details()
    public: Public = Public()
    merged_into: str | None = None
    merged_as: str | None = None  # the link that the survivor must take, if its own is one user's
    merge_in_doubt: bool = False  # its link is fetched once more, to see if the shop says so
    names_in_doubt: bool = False  # a link that is not its own may lead to it
    discovered: bool = False  # the shop's sitemap has its link
    parent: str | None = None
    variant: str | None = None  # its name among its siblings
    owner: str | None = None  # a private product: seen by this user alone
    copy_of: str | None = None  # the shared product that its owner has corrected for themselves
    copied: bool = False  # some user has such a copy of this one

    @property
    def visited_only(self) -> bool:
        """It is never fetched, and updates only from the pages that its owner sends in."""
        return self.owner is not None and self.copy_of is None

    @property
    def currency(self) -> str | None:
        return self.price.currency

    @property
    def confirmed(self) -> Confirmed | None:
        return self.price.confirmed

    @property
    def shown(self) -> Segment | None:
        return self.price.shown

    @property
    def hold(self) -> Hold | None:
        return self.verification.hold

    @property
    def failure(self) -> Failure | None:
        return self.verification.failure

    @property
    def fetched(self) -> bool:
        return not self.visited_only and (self.merged_into is None or self.merge_in_doubt)

    @property
    def watchers(self) -> int:
        """Its alerts or, failing those, a catalog that keeps it tracked."""
        links = self.listings.links
        return self.watch.watchers or int(bool(links) and any(link.tracked for link in links))

    @property
    def covered(self) -> bool:
        """A proven list checks it, so it needs no extra fetches."""
        tile = self.leads.tile
        return bool(tile and tile.covers and (self.schedule.wake_at or not self.watchers))

    @property
    def aims(self) -> Watch:
        """The levels of its own alerts, with those of alerts on the items that list it."""
        more = tuple(Trigger(PRICE, "<=", each.level) for each in self.listings.links if each.level)
        if not more:
            return self.watch
        watch = replace(self.watch, falls=dict(self.watch.falls), targets=dict(self.watch.targets))
        watch.aim(more, 1)
        for trigger in more:
            watch.include(trigger)
        return watch

    @property
    def name(self) -> str:
        title = self.details.title or self.url
        return f"{title} ({self.variant})" if self.variant and self.variant not in title else title

    @property
    def problem(self) -> str | None:
        if self.failure is None and self.hold is not None:
            return f"a reading is in quarantine: {REASONS[self.hold.doubt]}"
        return self.failure.reason if self.failure else None

    @property
    def last_price(self) -> int | None:
        """The last confirmed price, even if the page has since sold out and shows none."""
        confirmed = self.price.confirmed
        return (confirmed.cents or confirmed.previous) if confirmed else None

    @property
    def buyable(self) -> int | None:
        confirmed = self.price.confirmed
        return confirmed.cents if confirmed and confirmed.availability != "out_of_stock" else None

    @property
    def all_time_low(self) -> int | None:
        return history.lowest((self.price.past_low, self.shown.buyable if self.shown else None))

    @property
    def popularity(self) -> Popularity:
        level = self.aims.falls.get(PRICE)
        return popularity_of(self.watchers, self.buyable, level, self.schedule.firing_rate)

    def count_keys(self) -> list[str]:
        if self.merged_into or self.visited_only:
            return []
        schedule, hold, failure = self.schedule, self.verification.hold, self.verification.failure
        keys = count_keys(schedule.tier, self.popularity)
        if (tile := self.leads.tile) is not None:
            keys += list_counts.tile_keys(tile.right)
        if self.covered:
            keys.append(list_counts.covered_key(schedule.tier))
        elif schedule.firing_rate:
            keys.append(firing_rate_key(schedule.tier, schedule.firing_rate))
        if hold is not None and hold.verdict is Verdict.OPEN:
            keys.append("quarantined")
        if failure is not None and self.watchers:
            keys += ["failing", "shells"] if failure.cause is Cause.SHELL else ["failing"]
        return keys

    def latest_change(self) -> Change | None:
        price, confirmed = self.price, self.price.confirmed
        if confirmed is None:
            return None
        values = series_values(confirmed.cents, confirmed.availability) | price.derived
        values[TIME] = confirmed.at
        return Change(
            self.id,
            price.change,
            confirmed.at,
            values,
            price.currency,
            confirmed.cents,
            confirmed.previous,
        )

    def is_fresh(self, shop: Shop, now: int) -> bool:
        """The price was confirmed lately, and nothing seen since suggests that it has gone."""
        confirmed, shown, failure = self.confirmed, self.shown, self.failure
        known = self.verification.validators
        return (
            confirmed is not None
            and not (known and known.stamps.skipped)
            and -CLOCKS_DIFFER_BY <= now - confirmed.at <= shop.min_interval
            and (shown is None or shown.value == confirmed.cents)
            and not (self.hold or self.leads.differ or (failure and failure.cause.lasting))
        )

    def would_move_an_alert(self, cents: int | None, availability: Availability | None) -> bool:
        watch = self.aims
        return bool(watch.series or watch.reached(series_values(cents, availability)))


class Conditions(NamedTuple):
    """What a transition needs to know besides the product and its input."""

    shop: Shop
    breaker: Breaker
    now: int
    next_order: int  # the number that the shard's next fetch order will have


def series_values(cents: int | None, availability: Availability | None) -> Values:
    if availability == "out_of_stock" or cents is None:
        return {STOCK: 0}
    return {STOCK: 1, PRICE: cents}
