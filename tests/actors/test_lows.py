from actors.core.turn import Turn
from actors.shard.archive import archive
from actors.shard.products.lows import derive_lows
from lowtide.changes import Watch, percent_units
from lowtide.history import Segment
from lowtide.products import commands
from lowtide.products.product import Confirmed
from lowtide.scheduling.lanes import Lane
from lowtide.times import DAY, HOUR
from storage.adapters.memory import MemoryDatabase

NOW = 100 * DAY


def seen(cents, ago):
    return Segment("p", NOW - ago, NOW - ago, cents, "in_stock", "fetch")


async def test_a_low_that_ended_before_the_period_stays_out_when_one_turn_closes_two_segments():
    db = MemoryDatabase()
    await archive(earlier := Turn(db, NOW - 5 * DAY), seen(1300, 8 * DAY))
    await db.commit(earlier.commit)
    product = commands.create("p", "https://shop.example/p", Lane.TRACKED, 0)
    product.watch = Watch(1, series={"over_low:1": 1})
    product.price.shown, product.price.confirmed = seen(1900, 0), Confirmed(1900, "in_stock", NOW)

    turn = Turn(db, NOW)
    for segment in (seen(1650, 5 * DAY), seen(1500, HOUR)):
        await archive(turn, segment)

    assert await derive_lows(turn, product) == {"over_low:1": percent_units(400, 1500)}
