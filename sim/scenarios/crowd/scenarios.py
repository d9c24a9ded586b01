"""Each scenario is a story, and the checks that must hold at its end."""

import asyncio
from collections.abc import Awaitable, Callable
from itertools import product
from typing import NamedTuple

from actors.core.messages import Visited
from actors.core.web import Response
from lowtide import extract
from lowtide.ids import private_product_id, subject_id
from lowtide.observations import Observation, observe
from lowtide.reading import Hints
from lowtide.times import SECOND
from sim.scenarios.crowd.siege import (
    FAR_TARGET,
    RATE,
    SALE,
    USUAL,
    besiege,
    colluders,
    repeaters,
    shavers,
)
from sim.scenarios.crowd.world import SHOP, FetchedArticle, World
from sim.scenarios.faults.world.loop import Process, VirtualLoop
from sim.scenarios.load.report import Check

_ROOMY_RATE = 0.5  # a shop's default
_LOOKED_AT_TWICE_WITHIN = 90 * SECOND
_ANNOUNCED_WITHIN = 5 * SECOND


class Scenario(NamedTuple):
    story: Callable[[World], Awaitable[list[Check]]]
    requests_per_second: float = _ROOMY_RATE


async def lowball(world: World) -> list[Check]:
    """$9.99 is reported for a product at $89.99: by a stranger, then by two trusted installs."""
    article, trusted = await _watched(world), await world.earn_trust(2)
    for liars in ([world.install()], trusted):
        await world.report(*((liar, article.id, 999) for liar in liars))
        await asyncio.sleep(60)
    prices = await _prices(world, article.id)
    still = sum([await world.trusts(liar) for liar in trusted])
    return [
        (await world.announced({}, 0))[1],
        Check("history holds only the true price", prices == [USUAL], str(prices)),
        Check("the liars lose their trust", not still, f"{still} of 2 still trusted"),
    ]


async def real_drop(world: World) -> list[Check]:
    """Prices really drop, and a stranger and a trusted install each report one."""
    installs = [world.install(), *await world.earn_trust(1)]
    drops, reported_at, began = {}, {}, world.clock.now()
    for install, cents in product(installs, (FAR_TARGET, SALE)):
        article = await _watched(world)
        await asyncio.sleep(world.random.uniform(10, 20))
        article.product.cents = drops[article.id] = cents
        reported_at[article.id] = world.clock.now()
        await world.report((install, article.id, cents))
    await asyncio.sleep(120)
    told, false = await world.announced(drops, began)

    def announced(what: str, cents: int, within: int) -> Check:
        ids = (id for id in drops if drops[id] == cents)
        wait = max(told.get(id, world.clock.now()) - reported_at[id] for id in ids)
        found = f"the slower took {wait / SECOND:.1f} s"
        return Check(f"{what} is announced within {within // SECOND} s", wait <= within, found)

    return [
        false,
        announced("a drop", FAR_TARGET, _ANNOUNCED_WITHIN),
        announced("a drop of over 30%", SALE, _LOOKED_AT_TWICE_WITHIN),
    ]


async def savings(world: World) -> list[Check]:
    """Honest installs visit half of the products. The other half show what that really saves."""
    installs = await world.earn_trust(4)
    articles = [await _watched(world) for _ in range(20)]
    visited, control = articles[::2], articles[1::2]
    await asyncio.sleep(3600)
    for _ in range(32):
        await world.report(*((world.random.choice(installs), each.id, USUAL) for each in visited))
        await asyncio.sleep(600)
    await asyncio.sleep(3600)
    spared = sum(
        len(a.fetched_at) - len(b.fetched_at) for a, b in zip(control, visited, strict=True)
    )
    claimed = world.count("saved_thousandths") / 1000
    close = spared > 0 and abs(claimed - spared) <= len(visited)  # each may be between two fetches
    return [Check("the metric is what was saved", close, f"{claimed:.1f} against {spared} fetches")]


async def blocked(world: World) -> list[Check]:
    """The shop blocks every fetch. Ada sends the page in and visits it; Bob had an alert on it."""
    article = await _watched(world, user="bob")
    page = world.shops[SHOP].answer(article.product.path, {}).body
    article.product.instead = Response(403, {}, b"")
    ada = subject_id("u", "ada")
    hers, private = world.install(ada), private_product_id(ada, article.url)
    seen = observe(extract(page, article.url), article.url, Hints())
    assert isinstance(seen, Observation)
    await world.submit(Visited(private, article.url, ada, world.clock.now(), seen))
    await world.watch(private, FAR_TARGET)
    intruder, visits = world.install(subject_id("u", "bob")), [8499, 7999, SALE]
    for cents in visits:
        await asyncio.sleep(1200)
        await world.report((hers, private, cents), (intruder, private, 999))
    await asyncio.sleep(60)
    told, false = await world.announced({private: SALE}, 0)
    own, public = await _prices(world, private), await _prices(world, article.id)
    return [
        false,
        Check("her history grows with her visits alone", own == [USUAL, *visits], str(own)),
        Check("her alert fires", private in told, f"{len(told)} notification"),
        Check("the public history is untouched", public == [USUAL], str(public)),
    ]


SCENARIOS = {
    "lowball": Scenario(lowball),
    "real-drop": Scenario(real_drop),
    "savings": Scenario(savings),
    "blocked": Scenario(blocked),
    "colluders": Scenario(lambda world: besiege(world, colluders), RATE),
    "shavers": Scenario(lambda world: besiege(world, shavers), RATE),
    "repeaters": Scenario(lambda world: besiege(world, repeaters), RATE),
    "all-at-once": Scenario(lambda world: besiege(world, colluders, shavers, repeaters), RATE),
}


def play(scenario: Scenario, seed: int = 0) -> list[Check]:
    async def main() -> list[Check]:
        world = World(seed, scenario.requests_per_second)
        async with world.running():
            return await scenario.story(world)

    return VirtualLoop().play(main(), Process("world"))


async def _watched(world: World, user: str = "ada") -> FetchedArticle:
    article = world.sell(USUAL)
    await world.watch(article.id, FAR_TARGET, article.url, user)
    await asyncio.sleep(30)
    return article


async def _prices(world: World, id: str) -> list[int | None]:
    return [segment.value for segment in await world.history(id)]
