"""Gathers the figures that `lowtide status` and /metrics both show."""

import asyncio
from collections import Counter
from collections.abc import Iterable
from datetime import datetime

from msgspec import Struct

from actors.core import actor
from actors.core.metrics import DELAY_BOUNDS_MS, Counts, by_labels, delays_within
from actors.core.roster import number_of
from gateway.server.service import Service
from lowtide.scheduling.lanes import TIERS, Lane
from lowtide.scheduling.list_counts import DOUBT, PAGES, SAVED, fetched_singly
from lowtide.scheduling.shop_counts import demand_per_second
from lowtide.times import SECOND, in_words, to_datetime
from storage.ports import Span
from storage.tables.owners import HAND_OFFS, OWNERS, SET_ASIDE
from storage.tables.products import LaneRange, counted_hosts, counts_by_host, in_lanes
from storage.tables.shops import BREAKERS, LiveShop, poll_notes, read_shops

STAGES = ("fetch", "render", "read", "validation")

_COUNTED_MAX = 10_000
_SHOPS_PER_READ = 1000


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
    next: str | None = None  # the `cursor` for further shops


def total_counts(actors: list[actor.Health]) -> Counts:
    total = Counts()
    for health in actors:
        total.update(health.counts)
    return total


def _shown(health: actor.Health) -> Health:
    counts = {"|".join(key): count for key, count in health.counts.items()}
    name, problem, quiet_s = health.name, health.problem, health.quiet_s
    return Health(name, problem, quiet_s, counts, health.lag_s, health.failing_chores)


async def gather_status(
    service: Service, actors: list[actor.Health], after: str = "", limit: int | None = None
) -> Status:
    counts = total_counts(actors)
    shops, next = await _shops(service, counts, after, limit)
    return Status(
        not any(health.problem for health in actors),
        [_shown(health) for health in actors],
        await _lags(service, actors),
        {"p50": _delay_s(counts, 0.5), "p99": _delay_s(counts, 0.99)},
        len(await service.db.entries(SET_ASIDE, Span(), limit=_COUNTED_MAX)),
        shops,
        service.peers.dashboard_url,
        next,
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


async def shop_counts(service: Service, names: Iterable[str]) -> dict[str, Counter[str]]:
    hosts = {host: name for name in names for host in service.settings.hosts_of(name)}
    census = {name: Counter[str]() for name in hosts.values()}
    for host, counts in (await counts_by_host(service.db, hosts)).items():
        census[hosts[host]].update(counts)
    return census


async def _shops(
    service: Service, counts: Counts, after: str, limit: int | None
) -> tuple[list[ShopStatus], str | None]:
    """In order of name, and the last name if more follow."""
    poll_problems = await poll_notes(service.db)
    known = {*map(service.settings.shop_name_at, await counted_hosts(service.db)), *poll_problems}
    following = sorted(name for name in known if name > after)
    names = following[:limit]
    failures = Counts()
    for (name, stage, _), count in by_labels(counts, "failures").items():
        failures[name, stage] += count
    statuses = []
    for start in range(0, len(names), _SHOPS_PER_READ):
        part = names[start : start + _SHOPS_PER_READ]
        statuses += await _statuses(service, part, counts, failures, poll_problems)
        await asyncio.sleep(0)  # SQLite's reads never yield to other requests
    return statuses, names[-1] if len(names) < len(following) else None


async def _statuses(
    service: Service,
    names: list[str],
    counts: Counts,
    failures: Counts,
    poll_problems: dict[str, list[str]],
) -> list[ShopStatus]:
    census = await shop_counts(service, names)
    now = service.clock.now()
    tripped = {name: each.reason for name, each in (await service.db.get(BREAKERS, names)).items()}
    oldest = await _oldest_prices_s(service, census, now)
    statuses = []
    for name, live in (await read_shops(service.db, service.settings, names)).items():
        shop, state = live
        rate = state.rate(shop)
        singly = fetched_singly(census[name])
        needed = demand_per_second(singly[Lane.HOT], singly[Lane.TRACKED], shop)
        stretch = max(needed / rate, 1.0)
        status = ShopStatus(
            name,
            shop.paused,
            {tier: census[name][tier] for tier in TIERS},
            census[name]["failing"],
            census[name]["quarantined"],
            tripped.get(name),
            oldest[name],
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


async def _oldest_prices_s(
    service: Service, census: dict[str, Counter[str]], now: int
) -> dict[str, dict[Lane, float]]:
    hosts = {host: name for name in census for host in service.settings.hosts_of(name)}
    heads = {(host, tier): LaneRange(1) for host in hosts for tier in TIERS}
    oldest: dict[str, dict[Lane, float]] = {name: {} for name in census}
    in_use = {key: head for key, head in heads.items() if census[hosts[key[0]]][key[1]]}
    for (host, tier), places in (await in_lanes(service.db, in_use)).items():
        for _, since in places:
            ages = oldest[hosts[host]]
            ages[tier] = max(ages.get(tier, 0), (now - since) / SECOND)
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
    if census[PAGES] and census[DOUBT] > 0:
        notes.append("its lists missed a change, and stand in for no checks until they prove right")
    if census[SAVED] > 0:
        notes.append(f"lists have saved {census[SAVED]:,} requests; {census[PAGES]:,} pages in use")
    if census["shells"]:
        notes.append(
            f"{census['shells']:,} products' pages are drawn by scripts and hold no price:"
            " set `render = true` or an `endpoint` for this shop"
        )
    if layouts := len(state.suspended_layouts(now)):
        notes.append(
            f"pages in {layouts} of its layouts are read in full,"
            " since the shortcut missed a change there within the last week"
        )
    return notes
