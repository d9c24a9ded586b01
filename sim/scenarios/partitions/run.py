"""The load test and its checks, on a cluster whose network is cut."""

import os
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import aiohttp

from lowtide.errors import UserError
from sim.harness.client import Refused
from sim.harness.receiver import Receiver
from sim.harness.server import Progress, ServerFault
from sim.scenarios.load import report as load
from sim.scenarios.load import untidiness
from sim.scenarios.load.model import Fault
from sim.scenarios.load.plan import Plan
from sim.scenarios.load.report import Check
from sim.scenarios.load.run import LoadTest
from sim.scenarios.partitions import isolation
from sim.scenarios.partitions.cluster import SETTINGS, Cluster
from sim.scenarios.partitions.cuts import Cut, Cuts
from sim.scenarios.partitions.kinds import Kind
from sim.scenarios.partitions.network import OUTSIDE, SUBNET
from sim.shop import Shop, ShopProcess
from sim.shop.hosting import Hosting

STALL_S_MAX = 30

_PRODUCTS_PER_REQUEST = 2  # of the limit, so that each is fetched every two seconds
_ALERTS_PER_PRODUCT = 3
_CHANGE_CHANCE = 0.3  # a stall is timed by webhooks, so they must come often


@dataclass(frozen=True)
class Report:
    load: load.Report
    cuts: list[Cut]

    def promises(self) -> list[Check]:
        """What must hold on any machine, however slow."""
        wanted, mended = self.load.plan.kills, sum(cut.whole_s is not None for cut in self.cuts)
        found = f"after {mended} of {wanted} cuts"
        without_kills = replace(self.load, plan=replace(self.load.plan, kills=0))
        return [
            *without_kills.promises(),
            Check("work resumes, and the cluster becomes whole", mended == wanted, found),
        ]

    def checks(self) -> list[Check]:
        longest_s = max(max(cut.stall_after_cut_s, cut.stall_after_heal_s) for cut in self.cuts)
        name = f"work resumes within {STALL_S_MAX} s of a cut or a heal"
        return [*self.promises(), Check(name, longest_s <= STALL_S_MAX, f"{longest_s:.1f} s")]

    @property
    def passed(self) -> bool:
        return all(check.passed for check in self.checks())

    def text(self) -> str:
        plan = self.load.plan
        heading = (
            f"{plan.products} products and {self.load.alerts} alerts for {self.load.seconds:.0f} s,"
            f" at {self.load.fetches_a_second:.1f} fetches a second under a limit of {plan.limit}"
        )
        checks = [line for check in self.checks() for line in check.lines()]
        return "\n".join([heading, "", *map(str, self.cuts), "", *checks])


def obstacle() -> str | None:
    """Why it cannot run here, if so."""
    missing = [program for program in ("mongod", "redis-server") if not shutil.which(program)]
    return isolation.obstacle() or (f"`{missing[0]}` is not on PATH" if missing else None)


async def run(
    count: int,
    kinds: Sequence[Kind],
    *,
    limit: int,
    hold_s: float,
    members: int,
    seed: int = 0,
    keep: Path | None = None,
    progress: Progress = lambda _: None,
) -> Report:
    """`keep` is a new folder, in which every host's logs and data are left."""
    if Kind.PRIMARY in kinds and members < 3:
        raise UserError("cutting off the primary needs three members: name other kinds of cut")
    products = _PRODUCTS_PER_REQUEST * limit
    plan = Plan(
        limit=limit,
        seconds=0,
        products=products,
        alerts=_ALERTS_PER_PRODUCT * products,
        kills=count,
        more_settings=SETTINGS,
        seed=seed,
        untidiness=0,  # a held price or a back-off would pass for a stall
        https=False,
        network=str(SUBNET),
    )
    with ExitStack() as stack:
        folder = keep or Path(stack.enter_context(TemporaryDirectory(prefix="lowtide-")))
        if folder.exists() and any(folder.iterdir()):
            raise UserError(f"{folder} is not empty")
        scenario = partial(_inside, plan, kinds, hold_s, members, folder.absolute())
        return await isolation.isolated(scenario, progress)


async def _inside(
    plan: Plan, kinds: Sequence[Kind], hold_s: float, members: int, folder: Path, progress: Progress
) -> Report:
    cluster = Cluster(folder, members)
    os.environ["TMPDIR"] = str(folder)  # so that nothing is left elsewhere
    address = cluster.network.address(OUTSIDE)
    catalog = untidiness.catalog_for(plan.products, plan.untidiness, plan.seed)
    shop = ShopProcess(catalog, hosting=Hosting(first_address=address))
    async with shop, Receiver(address=address) as receiver:
        progress("Starting Ray, MongoDB, Redis and the gateways")
        await cluster.start(plan.settings(shop.origins, cluster.store_urls))
        first, second = cluster.gateways
        cuts = Cuts(cluster, receiver, kinds, hold_s, plan.seed, progress)
        try:
            test = LoadTest(plan, first, shop, receiver, cuts, progress)
            report = await test.run(lambda _: shop.call(Shop.set_change_chance, _CHANGE_CHANCE))
        except (Refused, aiohttp.ClientError, TimeoutError) as error:
            raise first.fault(f"did not serve a call: {str(error) or 'no answer'}") from None
        try:
            await second.stop()
        except ServerFault as fault:
            report.faults[Fault.UNCLEAN_STOP].append(str(fault))
        return Report(report, cuts.made)
