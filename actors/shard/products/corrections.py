"""Takes things out of history: a false segment, misread prices, or all of a private product."""

from msgspec.structs import replace

from actors.core.messages import ToShard
from actors.core.turn import Turn
from actors.shard.archive import remove, revise
from actors.shard.products.batch import ProductBatch
from lowtide.products import Product, price
from lowtide.products.product import Conditions
from storage.ports import Span
from storage.tables.history import BLOCKS, first_segment, last_segments, segment_at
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
    latest = await last_segments(turn, product.id, _ERASED_PER_TURN, since=since, until=until)
    await remove(turn, product, [s for s in latest if s.source not in ("import", "feed")])
    if len(latest) == _ERASED_PER_TURN:
        turn.send(Forget(product.id, since, latest[0].first_seen))


async def erase(batch: ProductBatch, product: Product) -> None:
    if product.owner is None:
        return
    keys = await batch.turn.entries(BLOCKS, Span.under(product.id), limit=_ERASED_PER_TURN)
    for key in keys:
        batch.turn.delete(BLOCKS, key)
    if len(keys) == _ERASED_PER_TURN:
        batch.turn.send(Erase(product.id))
    else:
        batch.turn.delete(EVIDENCE, product.id)
        batch.delete(product)


async def strike(turn: Turn, product: Product, first_seen: int, conditions: Conditions) -> None:
    if product.shown is None:
        return
    if product.shown.first_seen == first_seen:
        earlier = await last_segments(turn, product.id, 1)
        price.strike_open(product, next(iter(earlier), None), conditions)
        await remove(turn, product, earlier)
    elif segment := await segment_at(turn, product.id, first_seen):
        following = await first_segment(turn, product.id, first_seen + 1)
        if following is not None:
            await revise(turn, new=[replace(following, after_gap=True)])
        price.strike_closed(product, segment, is_last=following is None)
        await remove(turn, product, [segment])
