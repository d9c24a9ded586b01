"""Times the two heaviest reads of the web app: a long history, and a long list of alerts.

    python -m sim.pages           # on an idle server
    python -m sim.pages --busy    # during the load test at 500 fetches a second

The records are written straight to a new database, at a paused shop, before the server starts.
"""

import asyncio
import random
import statistics
import time
from collections.abc import Awaitable, Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

import click
from msgspec.structs import replace

from lowtide.accounts import ApiKey, User, key_digest
from lowtide.alerts.alert import Alert, Options, State, alert_id
from lowtide.alerts.rules import Below
from lowtide.changes import Watch
from lowtide.history import Segment
from lowtide.ids import digest, product_id, subject_id
from lowtide.observations import Details, Validators
from lowtide.products import Product
from lowtide.products.product import Confirmed, Price, Schedule
from lowtide.reading.model import Anchor, Fingerprint
from lowtide.scheduling.lanes import Lane
from lowtide.settings import Settings
from lowtide.times import DAY, HOUR
from sim.harness.browser import open_browser
from sim.harness.client import Client
from sim.harness.figures import percentile
from sim.harness.server import Server
from sim.scenarios.load.plan import Plan
from sim.scenarios.load.run import run
from storage.blocks import pack
from storage.ports import Commit
from storage.stores import open_stores
from storage.tables.accounts import KEYS, USERS
from storage.tables.alerts import ALERTS
from storage.tables.history import BLOCKS
from storage.tables.products import PRODUCTS

_HOST = "127.0.0.1:9"
_SETTINGS = f'[shops.stored]\nhosts = ["{_HOST}"]\npaused = true\n'
_KEY = "a key for the scratch server"
_HOURS = 5 * 365 * 24
_WORDS = ("steel", "oak", "compact", "wireless", "travel", "kettle", "lamp", "tent", "speaker")
_NOTE_FIRST_ROW = """
let [began, listed] = [0, false];
addEventListener("click", (event) => (began = event.timeStamp), true);
const note = () => console.log(performance.now() - began);
new MutationObserver(() => {
  const before = listed;
  listed = Boolean(document.querySelector("li.alert"));
  if (listed && !before) requestAnimationFrame(() => setTimeout(note));
}).observe(document, { childList: true, subtree: true });
"""


def _link(number: int) -> str:
    return f"http://{_HOST}/department/category/a-product-with-a-name-of-usual-length/{number}"


def _add_product(commit: Commit, number: int, times: Iterable[int], user: User, now: int) -> None:
    dice, url = random.Random(number), _link(number)
    id, usual, starts = product_id(url), dice.randrange(1000, 50_000), list(times)
    *closed, shown = (
        Segment(id, start, end - 1, usual + dice.randrange(200) * 2 + n % 2, "in_stock")
        for n, (start, end) in enumerate(zip(starts, [*starts[1:], now], strict=True))
    )
    for block in pack(closed):
        commit.put(BLOCKS, block)
    title = " ".join(dice.sample(_WORDS, 7)).title()
    window = (Anchor("an anchor of the usual length", 100_000, 200),) * 2
    product = Product(id, url, _HOST, Schedule(Lane.TRACKED, now, Lane.TRACKED))
    product.watch = Watch(1)  # or it would be stored compressed, as an untracked one is
    product.details = Details(title, None, "Brand", f"SKU-{number}", f"{number:013d}")
    product.price = Price("USD", Confirmed(shown.value, "in_stock", now), shown=shown)
    product.verification.validators = Validators(
        1, "1.0", id, Fingerprint(1, digest(id, 16), window)
    )
    rule, options = Below(dice.randrange(usual // 2, usual)), Options(tags=(dice.choice(_WORDS),))
    alert = Alert(alert_id(id, "0" * 12), id, user.id, rule, now - number, (), options, State.ARMED)
    commit.put(PRODUCTS, product).put(ALERTS, replace(alert, triggers=rule.fires({})))


async def _seed(data: Path, alerts: int) -> None:
    """Product 0 changed hourly for five years. The others changed every fortnight for 90 days."""
    now = time.time_ns() // 1_000_000
    user = User(subject_id("u", "collector"), "collector", now, admin=True)
    data.mkdir()
    async with open_stores(Settings(), data) as (db, _):
        commit = Commit().put(USERS, user).put(KEYS, ApiKey(key_digest(_KEY), "k", user.id, "", 0))
        _add_product(commit, 0, range(now - _HOURS * HOUR, now, HOUR), user, now)
        for number in range(1, alerts):
            _add_product(commit, number, range(now - 90 * DAY, now, 14 * DAY), user, now)
        await db.commit(commit)


async def _time(client: Client, path: str, times: int, pause_s: float = 0) -> list[float]:
    headers, taken_ms = {"Authorization": f"Bearer {client.key}"}, []
    for _ in range(times):
        began = time.perf_counter()
        async with client.session.get(client.url + path, headers=headers) as response:
            response.raise_for_status()
            await response.read()
        taken_ms.append(1000 * (time.perf_counter() - began))
        await asyncio.sleep(pause_s)
    return taken_ms


async def _time_opening(client: Client, times: int) -> tuple[list[float], list[float]]:
    """Until the rows are painted: from a new load with the files cached, and from a click."""
    async with open_browser() as browser:
        page = await browser.new_page()
        await page.goto((await client.post("/sign-in-links"))["url"])
        await page.wait_for_selector("li.alert")
        await page.add_init_script(_NOTE_FIRST_ROW)

        async def painted_ms(opening: Awaitable[object]) -> float:
            await asyncio.sleep(1)
            async with page.expect_console_message() as noted:
                await opening
            return float((await noted.value).text)

        loads, clicks = [], []
        for _ in range(times):
            loads.append(await painted_ms(page.goto(f"{client.url}/app/")))
            await page.click("nav [href='/app/inbox']")
            await page.wait_for_selector("li.alert", state="detached")
            clicks.append(await painted_ms(page.click("nav [href='/app/']")))
        return loads, clicks


def _say(what: str, taken_ms: list[float]) -> None:
    figures = (
        f"median {statistics.median(taken_ms):6.1f} ms, p99 {percentile(taken_ms, 99):6.1f} ms"
    )
    click.echo(f"{what:<34}{figures}, of {len(taken_ms)}")


_HISTORY = f"/products/{product_id(_link(0))}/history?range="


async def _idle(folder: Path, in_process: bool) -> None:
    async with Server(_SETTINGS, in_process=in_process, folder=folder) as server:
        client = Client(server.session, server.url, _KEY)
        for period in ("all", "1y", "1m"):
            _say(f"history, range={period}", await _time(client, _HISTORY + period, 200))
        for query in ("", "?sort=closest", "?sort=name", "?search=oak+lamp", "/counts"):
            _say(f"/overview{query}", await _time(client, f"/overview{query}", 20))
        loads, clicks = await _time_opening(client, 10)
        _say("list in Chromium, by its tab", clicks)
        _say("list in Chromium, loading the app", loads)


async def _busy(folder: Path, in_process: bool, seconds: int) -> None:
    async def time_history(server: Server) -> None:
        client = Client(server.session, server.url, _KEY)
        taken_ms = await _time(client, _HISTORY + "all", 8 * seconds, pause_s=0.1)
        _say("history, range=all, under load", taken_ms)

    plan = Plan(500, seconds, 5000, 5000, in_process=in_process, more_settings=_SETTINGS)
    await run(plan, lambda line: click.echo(line, err=True), folder, time_history)


@click.command(help=__doc__.partition("\n")[0])
@click.option("--busy", is_flag=True, help="Time the history during the load test.")
@click.option("--seconds", type=click.IntRange(1), default=60, help="Of that load test.")
@click.option("--alerts", type=click.IntRange(1), default=10_000)
@click.option("--in-process", is_flag=True, help="Run without Ray.")
def main(busy: bool, seconds: int, alerts: int, in_process: bool) -> None:
    with TemporaryDirectory(prefix="lowtide-") as name:
        folder = Path(name)
        click.echo(f"Writing {_HOURS:,} hourly changes and {alerts:,} alerts", err=True)
        asyncio.run(_seed(folder / "data", alerts))
        asyncio.run(_busy(folder, in_process, seconds) if busy else _idle(folder, in_process))


if __name__ == "__main__":
    main()
