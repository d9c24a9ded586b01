"""Rations the fetches that check reports and new layouts, and counts those that leads save."""

from actors.shard.products.batch import ProductBatch
from lowtide.products import Product, commands, schedule
from lowtide.products.events import Want
from lowtide.scheduling.lanes import Lane, promised_interval
from lowtide.times import SECOND
from storage.tables.products import LaneRange, in_lanes

# Together they stay within the margin by which promised checks are made early.
_BUDGET_SHARES = {Want.VOUCHED: 0.02, Want.ALERTING: 0.01, Want.RUMOUR: 0.01, Want.AUDIT: 0.01}
_MAY_BORROW = {Want.VOUCHED: (Want.RUMOUR, Want.ALERTING), Want.ALERTING: (Want.RUMOUR,)}
_BURST = 10
_WITNESSES = 4
_WITNESS_ROUNDS_PER_SECOND = 1 / 600


async def check_report(batch: ProductBatch, product: Product, want: Want) -> None:
    conditions = await batch.conditions(product)
    shop, now = conditions.shop, conditions.now
    if schedule.is_awaited(product, now):
        return
    plan = await batch.memory.plan(product.host, now)
    for share in (want, *_MAY_BORROW.get(want, ())):
        rate = plan.rate * _BUDGET_SHARES[share]
        # On a tight budget a burst must fit that margin too.
        tight_burst = min(max(int(rate * shop.hot_interval / SECOND), 1), _BURST)
        if batch.memory.allows(
            shop.name, share.name, rate, _BURST if plan.plenty else tight_burst, now
        ):
            batch.turn.counts["report_checks", shop.name] += 1
            schedule.want_priority(product, conditions)
            return


async def call_witnesses(batch: ProductBatch, doubted: Product) -> None:
    shop, now = batch.shop(doubted).name, batch.turn.now
    if not batch.memory.allows(shop, "witnesses", _WITNESS_ROUNDS_PER_SECOND, 1, now):
        return
    keys = batch.context.roster.keys(batch.memory.shard)
    tiers = (Lane.TRACKED, Lane.HOT, Lane.UNTRACKED)
    ranges = {(doubted.host, tier): LaneRange(_WITNESSES + 1) for tier in tiers}
    # The most recently checked are the likeliest still to have their price.
    found = await in_lanes(batch.turn.db, ranges, reverse=True, keys=keys)
    ids = [id for places in found.values() for id, _ in places if id != doubted.id]
    for id in ids[:_WITNESSES]:
        if witness := await batch.get(id):
            commands.witness(witness, await batch.conditions(witness))
            batch.write(witness)


def count_saved(batch: ProductBatch, product: Product, stood_in_for: int) -> None:
    shop, tier = batch.shop(product), product.schedule.tier
    wait = batch.memory.waits.get((product.host, tier)) or promised_interval(tier, shop)
    saved = schedule.fetches_saved(stood_in_for, wait)
    batch.turn.counts["saved_thousandths", shop.name] += round(1000 * saved)
