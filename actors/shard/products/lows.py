"""Derives the series that compare a product's new price with its earlier lows."""

from actors.core.turn import Turn
from actors.shard.archive import neighbour, with_staged
from lowtide.changes import ALL_TIME_LOW, Values, low_days, percent_units
from lowtide.history import clip, extremes, lowest
from lowtide.products import Product
from lowtide.times import DAY
from storage.ports import Span
from storage.tables.history import read_history, segment_key


async def derive_lows(turn: Turn, product: Product) -> Values:
    """How far the buyable price is above each low, in percent; below zero it is a new one."""
    price, shown = product.buyable, product.shown
    if price is None or shown is None:
        return {}
    lows = {ALL_TIME_LOW: product.price.past_low}
    periods = {series: days for series in product.watch.series if (days := low_days(series))}
    if periods:
        earlier = Span.under(product.id).before(segment_key(product.id, shown.first_seen))
        last = await neighbour(turn, earlier, last=True)
        for series, days in periods.items():
            since = shown.last_seen - days * DAY
            stored = (await read_history(turn.db, last, since)).rows
            rows = with_staged(turn, stored, earlier)
            lows[series] = lowest(extremes(row)[0] for row in clip(rows, since))
    return {series: percent_units(price - low, low) for series, low in lows.items() if low}
