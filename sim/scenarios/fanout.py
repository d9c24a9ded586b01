"""One price drop that matches very many alerts, and other products' alerts meanwhile."""

import asyncio
import time
from datetime import datetime

from msgspec import Struct

from actors.core.messages import Create
from lowtide import settings
from lowtide.alerts.alert import Alert, alert_id
from lowtide.alerts.rules import Below
from lowtide.times import from_datetime
from sim.harness.figures import cores_by_role
from sim.harness.receiver import Receiver
from sim.harness.rig import Rig
from sim.harness.seeding import stopped
from sim.harness.server import LOOPBACK, Progress, Server, shop_settings
from sim.shop import Catalog, Shop, ShopProcess
from storage.ports import Reader, Span
from storage.queries import pages
from storage.stores import open_stores
from storage.tables.alerts import NOTIFICATIONS, PARKED

_OTHERS = 5
_SEEDED_TOGETHER = 10_000
_DROP_TO = 0.9
_STALLED_S = 30


class Plan(Struct):
    alerts: int
    users: int
    in_process: bool
    notifiers: int = 1


class Report(Struct):
    plan: Plan
    in_inboxes: int
    inboxes_s: float  # from the fetch that saw the drop
    delivered: int
    repeated: int
    delivered_s: float
    deliveries_a_second: float  # from the first to the last
    others_s: list[float]  # from the fetch of each other product to its webhook
    cores: dict[str, float]

    @property
    def passed(self) -> bool:
        whole = self.in_inboxes == self.delivered == self.plan.alerts
        return whole and not self.repeated and len(self.others_s) == _OTHERS

    def text(self) -> str:
        others = ", ".join(f"{delay:.2f}" for delay in self.others_s)
        cores = ", ".join(f"{role} {used:.2f}" for role, used in self.cores.items())
        return (
            f"{self.plan.alerts:,} alerts of {self.plan.users:,} users, seeded through the matcher"
            " while the server was stopped. Times count from the fetch that saw the drop.\n"
            f"In inboxes: {self.in_inboxes:,} after {self.inboxes_s:.1f} s\n"
            f"At webhooks: {self.delivered:,} after {self.delivered_s:.1f} s,"
            f" {self.deliveries_a_second:,.0f} a second, {self.repeated} repeated\n"
            f"Alerts on {_OTHERS} other products, which dropped a second apart meanwhile:"
            f" {others} s\nCores: {cores}"
        )


async def run(plan: Plan, progress: Progress) -> Report:
    catalog = Catalog(1 + _OTHERS)
    prices = [product.cents for product in catalog.products]
    async with ShopProcess(catalog) as shop, Receiver() as receiver:
        text = LOOPBACK + shop_settings("sim", shop.host, 50, "500ms")
        text += f"[actors]\nnotifiers = {plan.notifiers}\n"
        async with Server(text, in_process=True) as server:
            progress("Making users")
            await receiver.enrol(server.admin, plan.users)
            found = [
                await server.admin.post("/alerts", {"product_url": shop.url(n), "target_cents": 1})
                for n in range(len(prices))
            ]
            ids = [alert["product_id"] for alert in found]
            # At that moment every price was fresh, so the alerts arm without another fetch.
            then = min(from_datetime(datetime.fromisoformat(a["last_checked"])) for a in found)
            async with stopped(server, then, then_in_process=plan.in_process) as (rig, users):
                for n, (id, cents) in enumerate(zip(ids, prices, strict=True)):
                    await _seed(rig, users, id, cents, 1 if n else plan.alerts, progress)
                progress("Starting the server")

            async with open_stores(settings.parse(text), server.data) as (db, _):
                before = await asyncio.to_thread(server.processes.usage)
                await shop.call(Shop.set_price, 0, int(prices[0] * _DROP_TO))
                async with asyncio.timeout(_STALLED_S):
                    while not await db.entries(NOTIFICATIONS, Span.prefix(ids[0]), limit=1):
                        await asyncio.sleep(0.02)
                matched = asyncio.create_task(_when_matched(db))
                for n in range(1, len(prices)):
                    await shop.call(Shop.set_price, n, int(prices[n] * _DROP_TO))
                    await asyncio.sleep(1)
                await _wait_for(receiver, plan.alerts + _OTHERS, progress)
                after = await asyncio.to_thread(server.processes.usage)
                matched_at = await matched
                in_inboxes = 0
                async for page in pages(db, NOTIFICATIONS, Span.prefix(ids[0])):
                    in_inboxes += sum(each.created_at <= matched_at * 1000 for each in page)

    drop = [d for d in receiver.deliveries if d.notification.alert_id.startswith(ids[0])]
    others = [d for d in receiver.deliveries if not d.notification.alert_id.startswith(ids[0])]
    if not drop:
        raise TimeoutError("no webhook was delivered")
    seen_at, distinct = drop[0].notification.seen_at, len({d.notification.id for d in drop})
    return Report(
        plan,
        in_inboxes,
        matched_at - seen_at,
        distinct,
        len(drop) - distinct,
        drop[-1].at - seen_at,
        distinct / max(drop[-1].at - drop[0].at, 0.001),
        [each.at - each.notification.seen_at for each in others],
        cores_by_role(before, after),
    )


async def _seed(
    rig: Rig, users: list[str], product: str, cents: int, count: int, progress: Progress
) -> None:
    for start in range(0, count, _SEEDED_TOGETHER):
        creations = []
        for n in range(start, min(start + _SEEDED_TOGETHER, count)):
            rule = Below(cents - 1 - n * 7919 % (cents // 12))  # scattered over the drop
            id, user = alert_id(product, f"{n:012x}"), users[n % len(users)]
            creations.append(Create(product, Alert(id, product, user, rule, rig.clock.time)))
        await rig.apply(creations)
        progress(f"Seeding: {start + len(creations):,} of {count:,} alerts")


async def _when_matched(db: Reader) -> float:
    """A change stays parked until the commit of its last notifications."""
    while await db.entries(PARKED, Span(), limit=1):
        await asyncio.sleep(0.05)
    return time.time()


async def _wait_for(receiver: Receiver, count: int, progress: Progress) -> None:
    began = time.time()
    while len(heard := receiver.deliveries) < count:
        if time.time() - (heard[-1].at if heard else began) > _STALLED_S:
            return
        progress(f"Delivering: {len(heard):,} of {count:,}")
        await asyncio.sleep(0.1)
