"""Gathers the figures that `lowtide status` and /metrics both show."""

from collections import Counter
from datetime import datetime

from msgspec import Struct

from actors.core import actor
from actors.core.metrics import DELAY_BOUNDS_MS, Counts, by_labels, delays_within
from actors.core.roster import number_of
from gateway.server.service import Service
from lowtide.scheduling.lanes import TIERS, Lane
from lowtide.scheduling.shop_counts import demand_per_second
from lowtide.times import SECOND, in_words, to_datetime
from storage.ports import Span
from storage.queries import pages
from storage.tables.owners import HAND_OFFS, OWNERS, SET_ASIDE
from storage.tables.products import SHOP_COUNTS, in_lane
from storage.tables.shops import BREAKERS, LiveShop, poll_notes, read_shops

STAGES = ("fetch", "render", "read", "validation")

_COUNTED_MAX = 10_000


class ShopStatus(Struct):
    shop: str
    paused: bool
    products: dict[Lane, int]  # by tier
    failing: int  # products whose last fetch gave no price
    quarantined: int
    breaker: str | None  # why it has tripped
    oldest_price_s: dict[Lane, float]  # by tier, leaving out the failing
    requests_per_second: float  # allowed now
    needed_per_second: float  # to keep the promised intervals
    stretch: float  # how many times longer than promised the intervals are
    backoff_until: datetime | None
    backoff_share: float  # of the usual rate
    # These two count from the start of the actors that keep them.
    tokens_used: int
    failures: dict[str, int]  # by stage
    notes: list[str]


class Health(Struct):
    name: str
    problem: str | None
    quiet_s: float
    counts: dict[str, int]  # a key in JSON is one string: "name|label|label"
    lag_s: float = 0
    failing_chores: list[str] = []


class Lag(Struct):
    actor: str
    seconds: float
    log_entries: int
    hand_offs: int


class Status(Struct):
    healthy: bool
    actors: list[Health]
    lag: list[Lag]
    delivery_delay_s: dict[str, float | None]  # from change to delivery: bounds on p50 and p99
    set_aside: int
    shops: list[ShopStatus]
    dashboard_url: str | None


def total_counts(actors: list[actor.Health]) -> Counts:
    total = Counts()
    for health in actors:
        total.update(health.counts)
    return total


def _shown(health: actor.Health) -> Health:
    counts = {"|".join(key): count for key, count in health.counts.items()}
    name, problem, quiet_s = health.name, health.problem, health.quiet_s
    return Health(name, problem, quiet_s, counts, health.lag_s, health.failing_chores)


async def gather_status(service: Service, actors: list[actor.Health] | None = None) -> Status:
    actors = actors or await service.health()
    counts = total_counts(actors)
    return Status(
        not any(health.problem for health in actors),
        [_shown(health) for health in actors],
        await _lags(service, actors),
        {"p50": _delay_s(counts, 0.5), "p99": _delay_s(counts, 0.99)},
        len(await service.db.entries(SET_ASIDE, Span(), limit=_COUNTED_MAX)),
        await _shops(service, counts),
        service.peers.dashboard_url,
    )


async def _lags(service: Service, actors: list[actor.Health]) -> list[Lag]:
    shards = await service.db.get(OWNERS, service.roster.names("shard"))
    lag_s = {health.name: health.lag_s for health in actors}
    lags = []
    for name in service.roster.names("shard", "matcher", "notifier"):
        waiting = await service.db.entries(HAND_OFFS, Span.under(name), limit=_COUNTED_MAX)
        entries = 0
        if name in shards:
            entries = await service.log.backlog(number_of(name), shards[name].position)
        lags.append(Lag(name, lag_s[name], entries, len(waiting)))
    return lags


def _delay_s(counts: Counts, share: float) -> float | None:
    *within, total = delays_within(counts)
    for bound, count in zip(DELAY_BOUNDS_MS, within, strict=True):
        if 0 < share * total <= count:
            return bound / SECOND
    return None


async def _shops(service: Service, counts: Counts) -> list[ShopStatus]:
    hosts: dict[str, set[str]] = {}
    census: dict[str, Counter[str]] = {}
    async for page in pages(service.db, SHOP_COUNTS, Span()):
        for each in page:
            name = service.settings.shop_at(each.host).name
            hosts.setdefault(name, set()).add(each.host)
            census.setdefault(name, Counter()).update(each.counts)
    poll_problems = await poll_notes(service.db)
    for name in poll_problems:
        hosts.setdefault(name, set())
        census.setdefault(name, Counter())
    failures = Counts()
    for (name, stage, _), count in by_labels(counts, "failures").items():
        failures[name, stage] += count

    now = service.clock.now()
    tripped = {name: each.reason for name, each in (await service.db.get(BREAKERS, hosts)).items()}
    statuses = []
    for name, live in sorted((await read_shops(service.db, service.settings, hosts)).items()):
        shop, state = live
        rate = state.rate(shop)
        needed = demand_per_second(census[name][Lane.HOT], census[name][Lane.TRACKED], shop)
        stretch = max(needed / rate, 1.0)
        status = ShopStatus(
            name,
            shop.paused,
            {tier: census[name][tier] for tier in TIERS},
            census[name]["failing"],
            census[name]["quarantined"],
            tripped.get(name),
            await _oldest_prices_s(service, hosts[name], now),
            rate,
            needed,
            stretch,
            to_datetime(state.backoff.until) if state.backoff.until > now else None,
            state.backoff.permille / 1000,
            counts["tokens", name],
            {stage: failures[name, stage] for stage in STAGES},
            _notes(live, census[name], stretch, tripped.get(name), now)
            + poll_problems.get(name, []),
        )
        statuses.append(status)
    return statuses


async def _oldest_prices_s(service: Service, hosts: set[str], now: int) -> dict[Lane, float]:
    oldest: dict[Lane, float] = {}
    for tier in TIERS:
        for host in hosts:
            for _, since in await in_lane(service.db, host, tier, limit=1):
                oldest[tier] = max(oldest.get(tier, 0), (now - since) / SECOND)
    return oldest


def _notes(
    live: LiveShop, census: Counter[str], stretch: float, tripped: str | None, now: int
) -> list[str]:
    shop, state = live
    notes = []
    if shop.paused:
        notes.append("paused by an admin")
    if tripped:
        notes.append(f"the breaker has stopped price changes: {tripped}")
    if census["quarantined"]:
        notes.append(f"readings in quarantine: {census['quarantined']:,}")
    if stretch > 1:
        notes.append(
            f"the limit cannot meet the promised intervals, so they are stretched {stretch:.1f}"
            f" times: hot products every {in_words(int(shop.hot_interval * stretch))},"
            f" tracked ones every {in_words(int(shop.tracked_interval * stretch))}"
        )
    if state.backoff.until > now:
        notes.append(f"the shop pushed back; waiting {in_words(state.backoff.until - now)}")
    if state.usual_rate(shop) < shop.requests_per_second:
        notes.append(f"robots.txt asks for {state.crawl_delay / SECOND:g} seconds between requests")
    if census["shells"]:
        notes.append(
            f"{census['shells']:,} products' pages are drawn by scripts and hold no price:"
            " set `render = true` or an `endpoint` for this shop"
        )
    if not state.shortcut:
        notes.append("every page is read in full, since the shortcut once disagreed")
    return notes
