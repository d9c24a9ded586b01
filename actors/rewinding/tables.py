"""Which records each role corrects, and how.

Deliveries, back-offs and robots.txt files are not here. Their owners hold them in memory, so their
own rules refuse a time that is too far ahead.
"""

from collections.abc import Awaitable, Callable
from copy import deepcopy
from typing import Any, NamedTuple

from msgspec.structs import replace

from actors.core.context import Context
from actors.core.messages import Edit
from actors.core.turn import Turn
from actors.rewinding.history import rewind_history
from lowtide.alerts import transitions
from lowtide.alerts.alert import Alert, State
from lowtide.alerts.notification import Notification
from lowtide.catalog.item_prices import ItemPrices
from lowtide.catalog.model import catalog_of
from lowtide.catalog.runs import Run, next_deadline
from lowtide.crowd.trust import Trust
from lowtide.products import Product, commands
from lowtide.quotes import ticks
from lowtide.quotes.indicators import Past
from lowtide.quotes.symbol import Quote
from lowtide.rewinding import Rewind, is_ahead
from lowtide.sources import polls
from lowtide.times import HOUR
from lowtide.verification.breaker import Breaker
from storage.ports import R, Table
from storage.tables.alerts import ALERTS, NOTIFICATIONS
from storage.tables.catalogs import CATALOG_STATES, CATALOGS, ITEM_PRICES, RUNS, CatalogState
from storage.tables.products import PRODUCTS, TRUST
from storage.tables.shops import BREAKERS, POLLS
from storage.tables.symbols import BARS, QUOTES, SYMBOLS, bar_key, read_bars


class Step(NamedTuple):
    table: Table[Any]
    rewind: Callable[[Turn, Context, Any, Rewind], Awaitable[None]]
    page: int = 200


def _keep(turn: Turn, table: Table[R], old: R, new: R) -> None:
    if new != old:
        turn.put(table, new)


async def _product(turn: Turn, context: Context, stored: Product, clock: Rewind) -> None:
    product, shop = deepcopy(stored), context.shops.at(stored.host)
    commands.rewind(product, clock, shop)
    if (shown := product.shown) is not None and is_ahead(shown.last_seen, clock.now):
        end = clock.aged(shown.last_seen, shop.min_interval)
        product.price.shown = await rewind_history(turn, shown, end)
    _keep(turn, PRODUCTS, stored, product)


async def _quote(turn: Turn, _: Context, stored: Quote, clock: Rewind) -> None:
    quote = replace(stored)
    if ticks.rewind(quote, clock):
        if stored.shown is not None:
            shown = await rewind_history(turn, stored.shown, quote.at)
            quote.since, quote.at = shown.first_seen, shown.last_seen
        await _drop_future_bars(turn, quote)
    _keep(turn, QUOTES, stored, quote)


async def _drop_future_bars(turn: Turn, quote: Quote) -> None:
    symbol = await turn.get(SYMBOLS, quote.id)
    assert symbol is not None
    hours = symbol.profile.hours
    if quote.bar is None or quote.start <= turn.now:
        return
    closed = await read_bars(turn.db, quote.id)
    kept = [bar for bar in closed if hours.session_of(bar.day).start <= turn.now]
    quote.bar, quote.start, quote.until = kept.pop() if kept else None, 0, 0
    if quote.bar is not None:
        _, quote.start, quote.until = hours.session_of(quote.bar.day)
    for bar in closed[len(kept) :]:
        turn.delete(BARS, bar_key(quote.id, bar.day))
    quote.edition += 1
    past = Past.build(symbol.past.series, [bar.close for bar in kept])
    turn.put(SYMBOLS, replace(symbol, past=past, edition=quote.edition))


async def _item_prices(turn: Turn, _: Context, stored: ItemPrices, clock: Rewind) -> None:
    catalog, prices = await turn.get(CATALOGS, catalog_of(stored.item)), deepcopy(stored)
    prices.at = clock.stamp(prices.at)
    for listing in prices.listings.values():
        listing.since = clock.stamp(listing.since)
        if catalog and (offer := listing.offer) and is_ahead(offer.at, clock.now):
            listing.offer = replace(offer, at=clock.aged(offer.at, catalog.comparison.max_age))
        if offer := listing.waiting:
            listing.waiting = replace(offer, at=clock.stamp(offer.at))
    _keep(turn, ITEM_PRICES, stored, prices)


async def _run(turn: Turn, _: Context, run: Run, clock: Rewind) -> None:
    began = run.started_at or run.scheduled_at
    if run.stage != "over" and is_ahead(began, clock.now):
        step = began - clock.now
        moved = replace(run, scheduled_at=run.scheduled_at - step, deadline=run.deadline - step)
        turn.put(RUNS, replace(moved, started_at=run.started_at and clock.now))


async def _catalog_state(turn: Turn, _: Context, stored: CatalogState, clock: Rewind) -> None:
    catalog, state = await turn.get(CATALOGS, stored.catalog), replace(stored)
    if catalog is not None and catalog.schedule is not None:
        coming = next_deadline(catalog.schedule, catalog.time_zone, clock.now)
        if state.last_deadline > coming:
            state.last_deadline = clock.now
    if state.wake_at is not None:
        state.wake_at = clock.due(state.wake_at, HOUR)
    _keep(turn, CATALOG_STATES, stored, state)


async def _trust(turn: Turn, _: Context, trust: Trust, clock: Rewind) -> None:
    _keep(turn, TRUST, trust, replace(trust, blamed_at=clock.stamp(trust.blamed_at)))


async def _alert(turn: Turn, _: Context, alert: Alert, clock: Rewind) -> None:
    _keep(turn, ALERTS, alert, transitions.rewind(alert, clock))
    if alert.state is State.EXPIRED and is_ahead(alert.options.expires_at, clock.now):
        turn.send(Edit(alert.subject, alert.id, {}))  # which starts it again


async def _notification(turn: Turn, _: Context, told: Notification, clock: Rewind) -> None:
    """Or it would stay at the top of its inbox, above all that is newer."""
    _keep(turn, NOTIFICATIONS, told, replace(told, created_at=clock.stamp(told.created_at)))


async def _poll(turn: Turn, _: Context, state: polls.PollState, clock: Rewind) -> None:
    _keep(turn, POLLS, state, polls.rewind(state, clock))


async def _breaker(turn: Turn, _: Context, breaker: Breaker, clock: Rewind) -> None:
    _keep(turn, BREAKERS, breaker, replace(breaker, since=clock.stamp(breaker.since)))


STEPS = {
    "shard": (
        Step(QUOTES, _quote, page=20),  # each may have a segment for every minute
        Step(PRODUCTS, _product),
        Step(ITEM_PRICES, _item_prices),
        Step(RUNS, _run),
        Step(CATALOG_STATES, _catalog_state),
        Step(TRUST, _trust),
    ),
    "matcher": (Step(ALERTS, _alert), Step(NOTIFICATIONS, _notification)),
    "budget": (Step(BREAKERS, _breaker),),
    "poller": (Step(POLLS, _poll),),
}
