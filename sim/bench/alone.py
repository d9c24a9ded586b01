"""The parts that need no shared server: the library, an idle server, quotes and fan-out."""

import asyncio
import time
from dataclasses import replace
from random import Random

from lowtide.reading import extract, fingerprint, unchanged
from sim.bench.plan import Plan
from sim.bench.results import Figure, latencies, require
from sim.bench.saved_pages import saved_pages
from sim.bench.stage import open_stage
from sim.harness.figures import cores_by_role, total_mb
from sim.harness.server import Progress
from sim.scenarios import fanout
from sim.scenarios.quotes import load
from sim.shop import Catalog, Shop, splice
from sim.shop.pages import Pages
from sim.shop.restless import EVERY_VISIT, stirred

_URL = "https://shop.example/p/0"
_IDLE_PRODUCTS = 50
_RULES_A_SYMBOL = 200
_ALERTS_A_USER = 200


async def reading(plan: Plan, progress: Progress) -> list[Figure]:
    """In CPU time."""
    if plan.pages:
        bodies = saved_pages(plan.pages)
    else:
        catalog, pages = Catalog(plan.size.repeats), Pages()
        made = (pages.render(each, _URL, catalog.related(each, 6)) for each in catalog.products)
        bodies = list(map(splice.plain, made))
    extract(bodies[0], _URL)  # the first reading compiles the vocabulary
    full_s, skipped_s, priced, random = [], [], 0, Random(0)
    for body in bodies:
        began = time.process_time()
        found = extract(body, _URL)
        full_s.append(time.process_time() - began)
        priced += found.price is not None
        first, later = (stirred(body, EVERY_VISIT, random) for _ in range(2))
        if known := fingerprint(first, extract(first, _URL), _URL):
            began = time.process_time()
            if unchanged(later, known, _URL):
                skipped_s.append(time.process_time() - began)
    require(priced, "no price was read")
    return [
        Figure("pages", len(bodies)),
        Figure("mean size", sum(map(len, bodies)) / len(bodies) / 1000, "KB"),
        Figure("with a price", priced),
        Figure("skipped at a second, restless visit", len(skipped_s)),
        Figure("lowtide.extract, mean", 1000 * sum(full_s) / len(full_s), "ms"),
        *latencies("lowtide.extract", full_s),
        *(latencies("seeing that a page is unchanged", skipped_s) if skipped_s else ()),
    ]


async def idle(plan: Plan, progress: Progress) -> list[Figure]:
    """Always in one process, as at home."""
    shop, plan = Shop(Catalog(_IDLE_PRODUCTS)), replace(plan, in_process=True)
    async with open_stage(plan, shop, progress, min_interval="30m") as stage:
        progress("Idling")
        await asyncio.sleep(plan.size.seconds / 2)
        before = stage.server.processes.usage()
        await asyncio.sleep(plan.size.seconds)
        after = stage.server.processes.usage()
    share = 100 * sum(cores_by_role(before, after).values())
    return [
        Figure("start-up in one process", stage.server.ready_s, "s"),
        Figure(f"CPU with {_IDLE_PRODUCTS} products", share, "% of a core", at_most=1),
        Figure("memory", total_mb(after), "MB"),
    ]


async def quotes(plan: Plan, progress: Progress) -> list[Figure]:
    size = plan.size
    symbols = -(-size.rules // _RULES_A_SYMBOL)
    wanted = load.Plan(size.rules, symbols, size.quotes, size.seconds, plan.in_process, seed=0)
    report = await load.run(wanted, progress)
    require(report.passed, report.text())
    name = f"of {size.quotes:,} offered, against {size.rules:,} rules"
    return [
        Figure(name, report.quotes_a_second, "quotes/s"),
        Figure("notifications", report.notifications),
        Figure("quote to webhook, median", 1000 * (report.p50_s or 0), "ms"),
        Figure("quote to webhook, p99", 1000 * (report.p99_s or 0), "ms"),
    ]


async def fan_out(plan: Plan, progress: Progress) -> list[Figure]:
    count = plan.size.fanned_out
    wanted = fanout.Plan(count, -(-count // _ALERTS_A_USER), plan.in_process)
    report = await fanout.run(wanted, progress)
    require(report.passed, report.text())
    return [
        Figure(f"one drop to {count:,} inboxes", report.inboxes_s, "s"),
        Figure(f"one drop to {count:,} webhooks", report.delivered_s, "s"),
        Figure("longest wait for another product's alert meanwhile", max(report.others_s), "s"),
    ]
