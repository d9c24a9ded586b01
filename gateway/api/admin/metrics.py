"""The status figures and the actors' counters, for Prometheus."""

import asyncio
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from aiohttp import web

from actors.core.metrics import DELAY_BOUNDS_MS, Counts, by_labels, delays_within
from gateway.api.operation import Access, Call, operation
from gateway.server.figures import Status, gather_status, total_counts
from lowtide.times import SECOND

if TYPE_CHECKING:
    from prometheus_client.core import Metric

# By the name that actors count them under: labels and meaning.
_COUNTERS = {
    "tokens": (["shop"], "Tokens used"),
    "outcomes": (["shop", "result"], "Outcomes of fetches"),
    "failures": (["shop", "stage", "cause"], "Fetches that gave no accepted price"),
    "reports": (["shop", "fate"], "Crowd reports on known products"),
    "report_checks": (["shop"], "Fetches that reports asked for"),
    "findings": (["shop", "finding"], "Reports that a fetch settled"),
    "saved_thousandths": (["shop"], "Thousandths of a fetch that reports made unnecessary"),
    "ticks": (["outcome"], "Quotes taken, late or doubted"),
    "deliveries": (["progress"], "Delivery attempts, by what came of them"),
}

Gauge = tuple[str, str, Sequence[str], Iterable[tuple[Sequence[str], float]]]


@operation("GET", "/metrics", access=Access.ADMIN, gives="text/plain")
async def get_metrics(call: Call) -> web.Response:
    """Prometheus text."""
    from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

    actors = await call.service.health()
    status = await gather_status(call.service, actors)
    text = await asyncio.to_thread(generate_latest, _Collector(status, total_counts(actors)))
    return web.Response(body=text, headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})


class _Collector:
    def __init__(self, status: Status, counts: Counts) -> None:
        self._status, self._counts = status, counts

    def collect(self) -> Iterator["Metric"]:
        from prometheus_client import core

        for name, meaning, labels, samples in _gauges(self._status):
            gauge = core.GaugeMetricFamily(f"lowtide_{name}", meaning, labels=labels)
            for values, value in samples:
                gauge.add_metric(values, value)
            yield gauge

        for name, (labels, meaning) in _COUNTERS.items():
            counter = core.CounterMetricFamily(f"lowtide_{name}", meaning, labels=labels)
            for values, count in by_labels(self._counts, name).items():
                counter.add_metric(values, count)
            yield counter

        bounds = [*(str(bound / SECOND) for bound in DELAY_BOUNDS_MS), "+Inf"]
        yield core.HistogramMetricFamily(
            "lowtide_change_to_delivery_seconds",
            "From seeing a price to a channel accepting its notification",
            buckets=list(zip(bounds, delays_within(self._counts), strict=True)),
            sum_value=self._counts["delay_ms",] / SECOND,
        )


def _gauges(status: Status) -> Iterator[Gauge]:
    up = (([health.name], float(not health.problem)) for health in status.actors)
    yield "actor_up", "Whether the actor is at work", ["actor"], up
    tripped = (([shop.shop], float(bool(shop.breaker))) for shop in status.shops)
    yield "breaker_tripped", "Whether the shop's price changes are stopped", ["shop"], tripped
    chores = (([health.name], len(health.failing_chores)) for health in status.actors)
    yield "failing_chores", "Timed work that failed and is being tried again", ["actor"], chores
    yield "set_aside_records", "Records that could not be processed", [], [([], status.set_aside)]
    for name, meaning, field in (
        ("lag_seconds", "Age of the oldest input in the last turn", "seconds"),
        ("log_entries_waiting", "Log entries not yet applied", "log_entries"),
        ("hand_offs_waiting", "Hand-offs not yet applied", "hand_offs"),
    ):
        yield name, meaning, ["actor"], (([lag.actor], getattr(lag, field)) for lag in status.lag)
    for name, meaning, field in (
        ("shop_paused", "Whether an admin has paused the shop", "paused"),
        ("failing_products", "Products whose last fetch gave no price", "failing"),
        ("quarantined_products", "Products whose latest reading is in doubt", "quarantined"),
        ("limit_per_second", "Requests allowed now", "requests_per_second"),
        ("needed_per_second", "Requests that the promised intervals need", "needed_per_second"),
        ("interval_stretch", "How many times longer than promised intervals are", "stretch"),
        ("backoff_share", "The share of the usual rate that back-off allows", "backoff_share"),
    ):
        yield name, meaning, ["shop"], (([s.shop], getattr(s, field)) for s in status.shops)
    for name, meaning, field in (
        ("products", "Products known", "products"),
        ("oldest_price_seconds", "Age of the oldest confirmed price", "oldest_price_s"),
    ):
        tiers = (([s.shop, t], n) for s in status.shops for t, n in getattr(s, field).items())
        yield name, meaning, ["shop", "tier"], tiers
