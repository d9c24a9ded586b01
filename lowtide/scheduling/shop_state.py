"""What has been learned about a shop that bears on how it may be fetched."""

from msgspec import Struct, defstruct
from msgspec.structs import asdict, replace

from lowtide.errors import naming
from lowtide.observations import Failure
from lowtide.reading.hints import overlaid
from lowtide.scheduling.backoff import Backoff
from lowtide.scheduling.conditional import Kind, Record
from lowtide.settings import Settings, Shop
from lowtide.settings.shop import INTERVALS, override_fields
from lowtide.times import DAY, HOUR, SECOND, Duration

_SUSPENSION = 7 * DAY
_LAYOUTS_MAX = 64

_Overrides = defstruct("_Overrides", [("shop", str), *override_fields(None)], frozen=True)


class Controls(_Overrides, frozen=True, omit_defaults=True):  # type: ignore[call-arg,misc,valid-type]
    """What an admin has set while Lowtide runs. Each one overrides the settings file."""

    def resolve(self, settings: Settings) -> Shop:
        """The settings in force: these over the file's, and the file's over the defaults."""
        shop = settings.shop_named(self.shop)
        given = {name: value for name, value in asdict(self).items() if value is not None}
        del given["shop"]
        for name in given.keys() & INTERVALS:
            with naming(name):
                given[name] = Duration.parse(given[name])
        if self.hints is not None:
            given["hints"] = overlaid(shop.hints, self.hints)
        return replace(shop, **given)


class ShopState(Struct, frozen=True, omit_defaults=True):
    name: str
    backoff: Backoff = Backoff()
    retry_at: int = 0  # the end of a Retry-After, which binds the shop's whole domain
    crawl_delay: int = 0
    leased: bool = False  # tokens may be out, so a successor must wait for them
    misses: dict[str, int] = {}  # by layout, when the shortcut last disagreed with a full reading
    validators: dict[Kind, Record] = {}

    def as_of(self, now: int) -> "ShopState":
        """With its waits moved back, if the clock has gone back since they began."""
        backoff = self.backoff.as_of(now)
        if backoff is self.backoff:
            return self
        step = self.backoff.until - backoff.until
        return replace(self, backoff=backoff, retry_at=max(self.retry_at - step, 0))

    def after_miss(self, layout: str, now: int) -> "ShopState":
        misses = sorted((self.misses | {layout: now}).items(), key=lambda each: each[1])
        return replace(self, misses=dict(misses[-_LAYOUTS_MAX:]))

    def suspended_layouts(self, now: int) -> tuple[str, ...]:
        """Their pages are all read in full, so a week without a miss proves the shortcut again."""
        return tuple(layout for layout, at in self.misses.items() if now - at < _SUSPENSION)

    def usual_rate(self, shop: Shop) -> float:
        if self.crawl_delay:
            return min(shop.requests_per_second, SECOND / self.crawl_delay)
        return shop.requests_per_second

    def rate(self, shop: Shop) -> float:
        """The slowest that the setting, robots.txt and the back-off allow."""
        return self.usual_rate(shop) * (self.backoff.permille / 1000)


class RobotsFile(Struct, frozen=True, omit_defaults=True):
    shop: str
    origin: str
    expires_at: int
    text: str | None = None  # None forbids everything, for the reason in `failure`
    failure: Failure | None = None
    failures: int = 0


def robots_fetched(
    shop: str, origin: str, known: RobotsFile | None, result: str | Failure, now: int
) -> RobotsFile:
    """While robots.txt cannot be reached, the last copy stands (RFC 9309, 2.4)."""
    if isinstance(result, str):
        return RobotsFile(shop, origin, now + DAY, result)
    failures = known.failures if known else 0
    wait = min(2 * SECOND << min(failures, 20), HOUR)
    return RobotsFile(shop, origin, now + wait, known.text if known else None, result, failures + 1)
