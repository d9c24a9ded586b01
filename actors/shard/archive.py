"""Writes closed segments and takes them back, keeping the all-time low in step."""

from collections.abc import Sequence
from functools import reduce
from itertools import takewhile

from actors.core.turn import Turn
from lowtide.history import Segment, lowest
from lowtide.products import Product
from storage import blocks
from storage.blocks import Block
from storage.ports import Span
from storage.tables.history import BLOCKS, blocks_from, open_key


async def archive(turn: Turn, segment: Segment) -> None:
    """For a subject's latest segment."""
    open = await turn.get(BLOCKS, open_key(segment.subject))
    if open and segment.first_seen <= open.latest:
        await revise(turn, new=[segment])  # a split closes a quote's segment at any moment
        return
    if open and open.count >= blocks.SMALL:
        await _seal(turn, open)
        open = None
    turn.put(BLOCKS, blocks.extended(open, segment))


async def _seal(turn: Turn, open: Block) -> None:
    limit = blocks.LARGE // blocks.SMALL
    recent = await turn.scan(BLOCKS, Span.under(open.subject), limit=limit, reverse=True)
    small = list(takewhile(lambda block: not blocks.is_large(block.count), recent))
    enough = sum(block.count for block in small) > blocks.LARGE - blocks.SMALL
    repack(turn, small[::-1] if enough else [open])


def repack(turn: Turn, old: Sequence[Block]) -> None:
    """Seals consecutive blocks of one subject into as few as may be."""
    _replace(turn, old, blocks.pack([segment for block in old for segment in block.segments()]))


async def revise(turn: Turn, *, old: Sequence[Segment] = (), new: Sequence[Segment] = ()) -> None:
    """Takes segments of one subject out, and puts others in. A segment is known by its start."""
    if not (changed := [*old, *new]):
        return
    starts = [segment.first_seen for segment in changed]
    since, until = min(starts), max(starts)
    touched: list[Block] = []
    async for block in blocks_from(turn, changed[0].subject, since, per_read=8):
        if block.first_seen > until:
            break
        if block.latest >= since or block.open:
            touched.append(block)
    by_start = {each.first_seen: each for block in touched for each in block.segments()}
    for segment in old:
        by_start.pop(segment.first_seen, None)
    by_start |= {segment.first_seen: segment for segment in new}
    packed = blocks.pack([by_start[start] for start in sorted(by_start)])
    if packed and touched and touched[-1].open and packed[-1].count <= blocks.SMALL:
        first, *others = packed[-1].segments()
        packed[-1] = reduce(blocks.extended, others, blocks.extended(None, first))
    _replace(turn, touched, packed)


async def remove(turn: Turn, product: Product, segments: Sequence[Segment]) -> None:
    await revise(turn, old=segments)
    if any(each.buyable == product.price.past_low for each in segments):
        left = blocks_from(turn, product.id, 0)
        product.price.past_low = lowest([lowest(day.low for day in b.days()) async for b in left])


def _replace(turn: Turn, old: Sequence[Block], new: Sequence[Block]) -> None:
    for block in old:
        turn.delete(BLOCKS, BLOCKS.key(block))
    for block in new:
        turn.put(BLOCKS, block)
