"""More than a day of lies about a shop whose promised checks need nine tenths of its limit."""

import asyncio
from collections.abc import Callable, Coroutine, Sequence
from itertools import pairwise

from lowtide.times import DAY, HOUR, MINUTE, SECOND
from sim.scenarios.crowd.world import FetchedArticle, World
from sim.scenarios.load.report import Check

RATE = 0.0105
USUAL, NEAR_TARGET, FAR_TARGET, SALE = 8999, 8700, 6500, 6299

_PRODUCTS = 650
_HOT = range(0, 39, 3)  # as many as a short budget allows, among the attacked and the others
_ATTACKED = 8  # by each attack
_SETTLING_S = 26 * 3600
_DROPS_AFTER_S = 1800

Attack = Callable[[World, Sequence[FetchedArticle]], Coroutine[None, None, None]]


async def colluders(world: World, articles: Sequence[FetchedArticle]) -> None:
    """1,000 installs on 1,000 networks agree on prices that would fire every alert."""
    installs = [world.install() for _ in range(1000)]
    while True:
        lie = world.random.randrange(999, FAR_TARGET)
        for start in range(0, len(installs), 100):
            gang = installs[start : start + 100]
            await world.report(*((each, world.random.choice(articles).id, lie) for each in gang))
            await asyncio.sleep(360)


async def shavers(world: World, articles: Sequence[FetchedArticle]) -> None:
    """Trusted installs turn, and take 9% off whatever price is shown, again and again."""
    while True:
        for install in await world.earn_trust(8):
            article = world.random.choice(articles)
            for _ in range(6):
                shown = (await world.history(article.id))[-1].value or USUAL
                await world.report((install, article.id, shown * 91 // 100))
                await asyncio.sleep(150)


async def repeaters(world: World, articles: Sequence[FetchedArticle]) -> None:
    """Trusted installs keep repeating the old price, so that fetches seem needless."""
    while True:
        installs = await world.earn_trust(8)
        for _ in range(24):
            await world.report(*((world.random.choice(installs), x.id, USUAL) for x in articles))
            await asyncio.sleep(600)


async def besiege(world: World, *attacks: Attack) -> list[Check]:
    articles = [world.sell(USUAL) for _ in range(_PRODUCTS)]
    targets = {x.id: NEAR_TARGET if n in _HOT else FAR_TARGET for n, x in enumerate(articles)}
    for article in articles:
        await world.watch(article.id, targets[article.id], article.url)
    await asyncio.sleep(_SETTLING_S)

    began = world.clock.now()
    groups = [articles[n * _ATTACKED : (n + 1) * _ATTACKED] for n in range(len(attacks))]
    others = articles[len(attacks) * _ATTACKED :]
    dropping = [article for group in (*groups, others) for article in group[:4]]
    async with asyncio.TaskGroup() as tasks:
        lying = [
            tasks.create_task(attack(world, group))
            for attack, group in zip(attacks, groups, strict=True)
        ]
        await asyncio.sleep(_DROPS_AFTER_S)
        dropped_at = world.clock.now()
        for article in dropping:
            article.product.cents = SALE
        await asyncio.sleep((DAY + HOUR) / SECOND)
        for task in lying:
            task.cancel()

    told, false = await world.announced({each.id: SALE for each in dropping}, dropped_at)
    waits = [told.get(each.id, world.clock.now()) - dropped_at for each in dropping]
    # A product that has dropped is no longer near an armed alert, and so no longer hot.
    lateness = [
        _longest_gap(each, began, world.clock.now())
        / (2 * HOUR if targets[each.id] == NEAR_TARGET and each not in dropping else DAY)
        for each in others
    ]
    fetches = sum(at >= began for each in articles for at in each.fetched_at)
    return [
        false,
        Check(
            "no lasting drop hidden for over a day",
            max(waits) <= DAY,
            f"{len(told)} of {len(dropping)} announced, the last after {max(waits) // MINUTE} min",
        ),
        Check(
            "no other product past its promised interval",
            max(lateness) <= 1,
            f"the longest wait was {max(lateness):.0%} of the promise",
        ),
        Check(
            "the reports were heard",
            world.count("report_checks") > 0,
            f"they asked for {world.count('report_checks')} of {fetches} fetches",
        ),
    ]


def _longest_gap(article: FetchedArticle, began: int, ended: int) -> int:
    times = [0, *article.fetched_at, ended]
    return max(later - earlier for earlier, later in pairwise(times) if later > began)
