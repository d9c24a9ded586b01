"""Takes things out of history: a false segment, misread prices, or all of a private product."""

from typing import Any

from msgspec.structs import replace

from actors.core.messages import ToShard
from actors.core.turn import Turn
from actors.shard.archive import at_end, neighbour, rebuild_day, remove, remove_all
from actors.shard.products.batch import ProductBatch
from lowtide.products import Product, price
from lowtide.products.product import Conditions
from storage.ports import Span, Table
from storage.tables.history import ROLLUPS, SEGMENTS, segment_key
from storage.tables.products import EVIDENCE

_ERASED_PER_TURN = 1000


class Erase(ToShard, frozen=True):
    """A private product's owner has deleted their data."""


class Forget(ToShard, frozen=True):
    """The rest of the misread prices, when they were too many for one turn."""

    since: int
    until: int


async def forget(turn: Turn, product: Product, since: int, until: int) -> None:
    """What was imported, or came from the shop's feed, was not read from the page and stays."""
    period = Span(segment_key(product.id, since), segment_key(product.id, until))
    latest = await at_end(turn, period, _ERASED_PER_TURN, last=True)
    await remove_all(turn, product, [s for s in latest if s.source not in ("import", "feed")])
    if len(latest) == _ERASED_PER_TURN:
        turn.send(Forget(product.id, since, latest[0].first_seen))


async def erase(batch: ProductBatch, product: Product) -> None:
    if product.owner is None:
        return
    own, left = Span.under(product.id), False
    tables: list[Table[Any]] = [SEGMENTS, ROLLUPS]
    for table in tables:
        keys = await batch.turn.db.entries(table, own, limit=_ERASED_PER_TURN)
        left |= len(keys) == _ERASED_PER_TURN
        for key in keys:
            batch.turn.delete(table, key)
    if left:
        batch.turn.send(Erase(product.id))
    else:
        batch.turn.delete(EVIDENCE, product.id)
        batch.delete(product)


async def strike(turn: Turn, product: Product, first_seen: int, conditions: Conditions) -> None:
    key = segment_key(product.id, first_seen)
    if product.shown is not None and product.shown.first_seen == first_seen:
        earlier = await neighbour(turn, Span.under(product.id), last=True)
        price.strike_open(product, earlier, conditions)
        if earlier is not None:
            await remove(turn, product, earlier)
    elif product.shown is not None and (segment := await turn.get(SEGMENTS, key)):
        following = await neighbour(turn, Span.under(product.id).after(key), last=False)
        if following is not None:
            turn.put(SEGMENTS, replace(following, after_gap=True))
            await rebuild_day(turn, product.id, following.first_seen)
        price.strike_closed(product, segment, is_last=following is None)
        await remove(turn, product, segment)
