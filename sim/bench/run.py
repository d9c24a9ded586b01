"""Runs the chosen parts in turn, with never more than one server running."""

import os
import platform
import time
from collections.abc import Awaitable, Callable, Collection, Mapping

from lowtide.errors import UserError
from sim.bench import alone, everyday
from sim.bench.fetching import ALWAYS_DUE, fetching
from sim.bench.many_shops import many_shops
from sim.bench.plan import Plan
from sim.bench.reports import reports
from sim.bench.results import Figure, NotDone, Report, Result
from sim.bench.saved_pages import SavedShop
from sim.bench.scale import scale
from sim.bench.soak import soak
from sim.bench.stage import Stage, open_stage
from sim.harness.server import Progress
from sim.shop import Catalog, Shop
from sim.shop.hosting import Hosting
from sim.shop.restless import EVERY_VISIT, KINDS
from sim.shop.restless.held_out import HELD_OUT

_RESTLESS = {"words": EVERY_VISIT, "markup": tuple(KINDS), "held-out": tuple(HELD_OUT)}

Staged = Callable[[Stage], Awaitable[list[Figure]]]


async def _start_up(stage: Stage) -> list[Figure]:
    return [Figure("lowtide serve on a new folder, until healthy", stage.server.ready_s, "s")]


_ALONE = {
    "reading": alone.reading,
    "idle": alone.idle,
    "soak": soak,
    "quotes": alone.quotes,
    "fan-out": alone.fan_out,
    "shops": many_shops,
}
# On a server that has read every product once, and has no fetch due.
_AT_REST: dict[str, Staged] = {
    "start-up": _start_up,
    "import": everyday.importing,
    "charts": everyday.charts,
    "lists": everyday.lists,
    "export": everyday.export,
    "backup": everyday.backup,
    "alerts": everyday.alerts,
    "commands": everyday.commands,
    "reports": reports,
}
_AFTER_IMPORT = {"charts", "lists", "export", "backup"}
# On a server that always has a fetch due, as long as a round of the products takes over a second.
_FETCHING: dict[str, Staged] = {"fetching": fetching, "scale": scale}

PARTS = (*_ALONE, *_AT_REST, *_FETCHING)


async def run(names: Collection[str], plan: Plan, progress: Progress = lambda _: None) -> Report:
    """No names means every part."""
    if unknown := [name for name in names if name not in PARTS]:
        raise UserError(f"there is no part named {unknown[0]!r}; choose from {', '.join(PARTS)}")
    chosen = set(names or PARTS)
    chosen |= {"import"} if chosen & _AFTER_IMPORT else set()
    machine = f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}"
    report = Report(machine, plan.in_process, {})

    async def note(name: str, part: Awaitable[list[Figure]]) -> None:
        progress(f"Timing {name}")
        began = time.monotonic()
        try:
            figures, problem = await part, None
        except NotDone as error:
            figures, problem = [], str(error)
        report.parts[name] = Result(time.monotonic() - began, figures, problem)

    async def share(parts: Mapping[str, Staged], shop: Shop, min_interval: str) -> None:
        wanted = [name for name in parts if name in chosen]
        try:
            async with open_stage(plan, shop, progress, min_interval=min_interval) as stage:
                for name in wanted:
                    await note(name, parts[name](stage))
        except NotDone as error:
            report.parts |= {name: Result(0, [], str(error)) for name in wanted}

    if chosen & _FETCHING.keys():
        catalog = Catalog(plan.size.products)
        catalog.products[0].names_its_link = False  # so that its fingerprint fits `scale`'s copies
        hosting = Hosting(plan.shops, plan.https)
        shop = (
            SavedShop(catalog, plan.pages, hosting)
            if plan.pages
            else Shop(catalog, hosting=hosting)
        )
        shop.set_restless(_RESTLESS[plan.restless])
        await share(_FETCHING, shop, ALWAYS_DUE)
    if chosen & _AT_REST.keys():
        shop = Shop(Catalog(plan.size.products), hosting=Hosting(https=plan.https))
        await share(_AT_REST, shop, "12h")
    for name, part in _ALONE.items():
        if name in chosen:
            await note(name, part(plan, progress))
    return report
