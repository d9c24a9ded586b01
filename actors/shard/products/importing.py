"""Puts imported prices in front of a product's history. They fire nothing and replace nothing."""

from msgspec.structs import replace

from actors.core.messages import ToShard
from actors.core.notices import tell
from actors.core.turn import Turn
from actors.shard.archive import revise
from lowtide.alerts.notification import Notice
from lowtide.history import Segment, extend, lowest
from lowtide.importing.entries import PastPrice
from lowtide.money import currency_clash, to_cents
from lowtide.products import Product
from lowtide.times import DAY
from storage.ports import Span
from storage.tables.history import first_segment
from storage.tables.products import WAITING_IMPORTS, WaitingImport

# Other trackers record only changes, so a silence must be long before it counts as a gap.
_SILENCE = 45 * DAY


class Imported(ToShard, frozen=True):
    user: str
    prices: tuple[PastPrice, ...]


async def take_import(turn: Turn, product: Product, message: Imported) -> None:
    """One message's prices are in order of time, and earlier messages bring later prices."""
    if product.shown is None or product.currency is None:
        # Only a first reading says what the currency is, and whether this is another product.
        product.price.imports_wait = True
        turn.put(WAITING_IMPORTS, WaitingImport(product.id, message.user, message.prices))
        return
    clashes = [currency_clash("a price", p.currencies, product.currency) for p in message.prices]
    if clash := next(filter(None, clashes), None):
        notice = Notice("Some prices were not imported", f"{product.name}: {clash}.")
        await tell(turn, message.user, f"import {product.id} {clash}", notice)
    prices = [price for price, clash in zip(message.prices, clashes, strict=True) if not clash]

    stored = await first_segment(turn, product.id)
    first = stored or product.shown
    segments = _segments(product, prices, before=first.first_seen)
    if not segments:
        return
    joined = replace(first, after_gap=first.first_seen - segments[-1].last_seen > _SILENCE)
    if stored is None:
        product.price.shown = joined
    await revise(turn, new=[*segments, joined] if stored else segments)
    lows = (segment.buyable for segment in segments)
    product.price.past_low = lowest([product.price.past_low, *lows])


def _segments(product: Product, prices: list[PastPrice], before: int) -> list[Segment]:
    assert product.currency is not None
    segments: list[Segment] = []
    for price in prices:
        cents = None if price.amount is None else to_cents(price.amount, product.currency)
        later = not segments or price.at > segments[-1].last_seen
        if later and price.at < before and cents != 0:
            seen = Segment(product.id, price.at, price.at, cents, price.availability, "import")
            open, closed = extend(segments.pop() if segments else None, seen, _SILENCE)
            segments += [closed, open] if closed else [open]
    return segments


async def release_imports(turn: Turn, product: Product) -> None:
    """Sends the waiting imports again, once the product has been read or merged."""
    if product.merged_into is None and (product.shown is None or product.currency is None):
        return
    product.price.imports_wait = False
    while page := await turn.scan(WAITING_IMPORTS, Span.under(product.id), limit=100, reverse=True):
        for waiting in page:
            turn.delete(WAITING_IMPORTS, WAITING_IMPORTS.key(waiting))
            turn.send(Imported(product.id, waiting.user, waiting.prices))
