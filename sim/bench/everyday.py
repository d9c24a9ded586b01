"""What people do from day to day: import, set alerts, look at charts and lists, run commands."""

import asyncio
import statistics
import time
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from sim.bench.results import Figure, latencies, require
from sim.bench.stage import Stage
from sim.harness.client import for_each
from sim.harness.figures import MB

_COMMAND_MS_MAX = 300
_REPEATS_A_COMMAND = 4  # a command takes as long as this many calls, or longer
_APPLIED_WAIT_S = 120


async def importing(stage: Stage) -> list[Figure]:
    """Also stocks the server for the parts that read. Each time runs until the rows can be read."""
    admin, shop, size = stage.server.admin, stage.shop, stage.plan.size
    rows = [f"{shop.url(n % size.products)},{1 + n // size.products}" for n in range(size.alerts)]
    began = time.monotonic()
    added = (await stage.take_in("url,target", rows))["alerts"]
    alerts_s = time.monotonic() - began
    require(added == size.alerts, f"{added:,} of {size.alerts:,} alerts were imported")

    first = datetime.now(UTC) - timedelta(hours=size.hours + 1)
    usual, history = shop.catalog.products[0].usual_cents, await _history_path(stage, "all")
    # The last is the lowest, which shows when all have been applied.
    cents = [*(usual + n % 97 for n in range(size.hours - 1)), usual - 1]
    rows = [
        f"{shop.url(0)},{(first + timedelta(hours=n)).isoformat()},{each / 100:.2f}"
        for n, each in enumerate(cents)
    ]
    began = time.monotonic()
    added = (await stage.take_in("url,date,price", rows))["prices"]
    async with asyncio.timeout(_APPLIED_WAIT_S):
        while (await admin.get(history))["low_cents"] != cents[-1]:
            await asyncio.sleep(0.05)
    prices_s = time.monotonic() - began
    require(added == size.hours, f"{added:,} of {size.hours:,} past prices were imported")
    return [
        Figure(f"{size.alerts:,} alerts", size.alerts / alerts_s, "rows/s"),
        Figure(f"{size.hours:,} past prices", size.hours / prices_s, "rows/s"),
    ]


async def alerts(stage: Stage) -> list[Figure]:
    """On products with a fresh price, so that no fetch is timed."""
    size, taken_s = stage.plan.size, []

    async def create(number: int) -> None:
        body = {"product_url": stage.shop.url(number % size.products), "target_cents": 1 + number}
        began = time.perf_counter()
        alert = await stage.server.admin.post("/alerts", body)
        taken_s.append(time.perf_counter() - began)
        require(alert["state"] in ("armed", "fired"), f"a new alert is {alert['state']}")

    for number in range(size.repeats):
        await create(number)
    alone = latencies("POST /alerts by itself", taken_s)
    began, count = time.monotonic(), 10 * size.repeats
    await for_each(range(count), create)
    return [*alone, Figure("many at once", count / (time.monotonic() - began), "alerts/s")]


async def charts(stage: Stage) -> list[Figure]:
    figures = []
    for period in ("1m", "1y", "all"):
        taken_s, history = await _time(stage, await _history_path(stage, period))
        require(len(history["segments"]) > 1, f"the history for {period} is empty")
        figures += latencies(f"{period} of {stage.plan.size.hours:,} hourly changes", taken_s)
    return figures


async def lists(stage: Stage) -> list[Figure]:
    began = time.monotonic()
    count, size = len(await stage.server.admin.all("alerts")), stage.plan.size
    figures = [Figure(f"all {count:,} alerts", time.monotonic() - began, "s")]
    require(count >= size.products + size.alerts, f"only {count:,} alerts are listed")
    for path in ("/alerts", "/overview", "/overview?sort=closest", "/overview?search=steel"):
        figures += latencies(path, (await _time(stage, path))[0])
    return figures


async def export(stage: Stage) -> list[Figure]:
    taken_s, output = await stage.command("export")
    lines = output.count(b"\n")
    require(lines > stage.plan.size.alerts, f"the export has only {lines:,} lines")
    return [Figure(f"lowtide export, {lines:,} lines, {len(output) / MB:.1f} MB", taken_s, "s")]


async def backup(stage: Stage) -> list[Figure]:
    folder, figures, records = stage.server.folder, [], []
    for verb, data in (("backup", stage.server.data), ("restore", folder / "restored")):
        options = (str(folder / "backup"), "--data", str(data), "--json")
        taken_s, output = await stage.command(verb, *options)
        records.append(sum(msgspec.json.decode(output)["records"].values()))
        figures.append(Figure(f"lowtide {verb}, {records[-1]:,} records", taken_s, "s"))
    require(records[0] == records[1] > stage.plan.size.alerts, f"records were lost: {records}")
    return figures


async def commands(stage: Stage) -> list[Figure]:
    url, figures = stage.shop.url(1), []
    for words in (
        ["--help"],
        ["status"],
        ["history", url],
        ["track", url, "--below", "1"],
        ["inbox"],
        ["keys"],
    ):
        repeats = range(-(-stage.plan.size.repeats // _REPEATS_A_COMMAND))
        median_s = statistics.median([(await stage.command(*words))[0] for _ in repeats])
        figures.append(
            Figure(f"lowtide {words[0]}, median", 1000 * median_s, "ms", at_most=_COMMAND_MS_MAX)
        )
    return figures


async def _history_path(stage: Stage, period: str) -> str:
    product = await stage.server.admin.get(f"/products/lookup?url={stage.shop.url(0)}")
    return f"/products/{product['product_id']}/history?range={period}"


async def _time(stage: Stage, path: str) -> tuple[list[float], Any]:
    taken_s = []
    for _ in range(stage.plan.size.repeats):
        began = time.perf_counter()
        answer = await stage.server.admin.get(path)
        taken_s.append(time.perf_counter() - began)
    return taken_s, answer
