"""What a shop may do once the run has settled. Each needs a stretch with no faults."""

import asyncio
from collections.abc import Awaitable, Callable

from sim.scenarios.faults.world.shops import Site
from sim.shop import Misbehaviour

Settle = Callable[[], Awaitable[None]]

_STEADY_S = 6  # long enough for each page to be fetched twice


async def abuse_belief(site: Site, settle: Settle) -> None:
    """Its validators prove right about one drop, and hide the next."""
    await asyncio.sleep(_STEADY_S)
    site.cut_prices(3)
    await settle()
    await asyncio.sleep(_STEADY_S)
    site.stick()
    site.cut_prices(3)
    await settle()


async def redesign_then_sell(site: Site, settle: Settle) -> None:
    """Instalments on every page trip the breaker, and then a real sale comes in new markup."""
    for kind in (Misbehaviour.INSTALMENTS, Misbehaviour.SALE_MARKUP):
        site.cut_prices(0)
        for article in site.articles:
            site.begin(kind, article, for_s=0)
        await settle()


SEQUELS = {"belief abused": abuse_belief, "redesign, then sale": redesign_then_sell}
