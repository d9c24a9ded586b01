"""Where quotes come from."""

from functools import cached_property
from typing import Annotated, Literal

from msgspec import field

from lowtide.errors import matching
from lowtide.money import minor_digits
from lowtide.quotes.hours import Hours
from lowtide.quotes.pacing import daily_interval, interval_within
from lowtide.quotes.symbol import SymbolProfile
from lowtide.quotes.values import symbol_name
from lowtide.settings.section import Count, Section
from lowtide.times import HOUR, MINUTE, SECOND, Duration

Url = Annotated[str, matching(r"^https?://[^/?#]+", "an http(s) address")]

_SYMBOLS_A_REQUEST = 100


class Fields(Section, frozen=True):
    """Where things are in a JSON reply, as keys with dots between them."""

    rows: str = "quotes"  # a list, or an object by symbol; empty for the reply itself
    symbol: str = "symbol"
    price: str = "price"
    at: str = "at"  # RFC 3339, or seconds or milliseconds since 1970


class Allowance(Section, frozen=True):
    """What a plan allows: requests, or with Twelve Data credits, of which a symbol costs one."""

    minute: Count | None = None
    hour: Count | None = None
    day: Count | None = None


class Feed(Section, frozen=True, dict=True):
    provider: Literal["tiingo", "twelvedata"] | None = None
    url: Url | None = None  # with a provider, another address for its API
    key: str = ""
    symbols: tuple[str, ...] = ()
    interval: Duration = Duration(30 * SECOND)
    allowance: Allowance = Allowance()
    headers: dict[str, str] = field(default_factory=dict)
    fields: Fields = Fields()
    # For those of its symbols that nobody has added.
    currency: str | None = None
    time_zone: str | None = None
    hours: str | None = None

    def __post_init__(self) -> None:
        if not (self.provider or self.url):
            raise ValueError("a feed needs a `provider` or a `url`")
        if self.provider and not (self.key and self.symbols):
            raise ValueError("a provider needs your `key` and a list of `symbols`")
        if "{symbol" in (self.url or "") and not self.symbols:
            raise ValueError("the `url` needs a list of `symbols` to fill in")
        if self.interval < 100:
            raise ValueError("`interval` must be 100ms or more")
        if self.currency:
            minor_digits(self.currency)
        self.profile, self.names, self.pace  # noqa: B018 - mistakes in them are refused at start-up

    @property
    def names(self) -> list[str]:
        return [symbol_name(symbol) for symbol in self.symbols]

    @cached_property
    def profile(self) -> SymbolProfile:
        currency, zone, hours = (
            ("USD", "America/New_York", "09:30-16:00") if self.provider else (None, "UTC", "always")
        )
        calendar = " NYSE" if self._is_american else ""
        opening = Hours.parse(self.time_zone or zone, self.hours or hours + calendar)
        return SymbolProfile("", self.currency or currency, opening)

    @property
    def _is_american(self) -> bool:
        """Pairs such as EUR/USD, and symbols that name an exchange, may trade at any time."""
        plain = not any(mark in symbol for symbol in self.symbols for mark in "/:")
        return bool(self.provider) and plain and self.time_zone in (None, "America/New_York")

    @cached_property
    def polled_hours(self) -> Hours:
        """It never rests on a guess."""
        return self.profile.hours if self.hours or self._is_american else Hours()

    @property
    def batches(self) -> list[list[str]]:
        """The symbols of each request."""
        names, size = self.names, _SYMBOLS_A_REQUEST
        if self.provider == "twelvedata":
            size = min(size, self.allowance.minute or size)
        elif not self.provider and "{symbol}" in (self.url or ""):
            size = 1
        elif not self.provider and "{symbols}" not in (self.url or ""):
            return [[]]
        return [names[start : start + size] for start in range(0, len(names), size)]

    @cached_property
    def pace(self) -> int:
        """`interval`, lengthened to fit the allowance."""
        cost = len(self.symbols if self.provider == "twelvedata" else self.batches)
        limits = (MINUTE, self.allowance.minute), (HOUR, self.allowance.hour)
        least = [interval_within(period, allowed, cost) for period, allowed in limits if allowed]
        if self.allowance.day:
            least.append(daily_interval(self.polled_hours, self.allowance.day, cost))
        return max([int(self.interval), *least])


class Kafka(Section, frozen=True):
    servers: str
    topic: str
    group: str = "lowtide"
    fields: Fields = Fields(rows="")
    options: dict[str, str | int | bool] = field(default_factory=dict)  # librdkafka's own


class Quotes(Section, frozen=True, dict=True):
    feeds: dict[str, Feed] = field(default_factory=dict)
    kafka: Kafka | None = None
    silence: Duration = Duration(5 * MINUTE)  # this long with no tick in trading hours is reported

    @cached_property
    def feed_names(self) -> dict[str, str]:
        """By symbol."""
        return {symbol: name for name, feed in self.feeds.items() for symbol in feed.names}

    def feed_of(self, symbol: str) -> Feed | None:
        return self.feeds.get(self.feed_names.get(symbol, ""))

    def profile_of(self, symbol: str) -> SymbolProfile:
        feed = self.feed_of(symbol)
        return feed.profile if feed else SymbolProfile()

    def silence_for(self, feed: Feed | None) -> int:
        return max(self.silence, 3 * feed.pace if feed else 0)
