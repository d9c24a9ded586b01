"""Derives the series that compare a product's new price with its earlier lows."""

from actors.core.turn import Turn
from lowtide.changes import ALL_TIME_LOW, Values, low_days, percent_units
from lowtide.history import extremes, lowest
from lowtide.products import Product
from lowtide.times import DAY
from storage.tables.history import last_segments, read_history


async def derive_lows(turn: Turn, product: Product) -> Values:
    """How far the buyable price is above each low, in percent; below zero it is a new one."""
    price, shown = product.buyable, product.shown
    if price is None or shown is None:
        return {}
    lows = {ALL_TIME_LOW: product.price.past_low}
    periods = {series: days for series in product.watch.series if (days := low_days(series))}
    if periods and (earlier := await last_segments(turn, product.id, 1, until=shown.first_seen)):
        for series, days in periods.items():
            history = await read_history(turn, earlier[0], shown.last_seen - days * DAY)
            lows[series] = lowest(extremes(row)[0] for row in history.rows)
    return {series: percent_units(price - low, low) for series, low in lows.items() if low}
