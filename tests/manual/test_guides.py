"""Each guide's commands, read from its Markdown, against a real server and stand-in shops."""

import secrets
from contextlib import AsyncExitStack
from tempfile import TemporaryDirectory

import pytest

from lowtide.settings import load
from sim.harness.server import Server
from sim.harness.servers import free_port
from tests.cluster.nodes import Node
from tests.manual.reader import Reader
from tests.support.fixtures import QUICK, settings_for, until
from tests.support.site import Site, answer

GRINDER = """<html lang="en-US"><title>Burr Grinder</title><body><main><h1>Burr Grinder</h1>
<p class="price">$12.00</p><button>Add to cart</button>
<p class="set">Complete set $129.00</p></main></body></html>"""
INSTALMENT = """<html lang="en-US"><title>Trail Kettle</title><body><main><h1>Trail Kettle</h1>
<div class="buy"><b class="amount">$6.67</b></div><button>Add to cart</button>
</main></body></html>"""


@pytest.fixture
async def other():
    async with Site() as site:
        yield site


@pytest.fixture
async def reader(start, shop, other, receiver, tmp_path):
    shop.sell("/kettle", "79.99")
    other.sell("/kettle", "72.50")
    server = await start(f'{settings_for(shop)}[shops.other]\nhosts = ["{other.host}"]\n{QUICK}')
    addresses = {
        "https://shop.example": shop.url,
        "https://other.example": other.url,
        "https://ntfy.example": receiver.url,
    }
    return Reader(tmp_path, addresses, LOWTIDE_URL=server.url, LOWTIDE_KEY=server.admin_key)


async def test_a_first_alert(reader, shop):
    await reader.follow(
        "first-alert.md", {"the price drops": lambda: shop.sell("/kettle", "61.99")}
    )


async def test_alerts_on_a_phone(reader, receiver):
    receiver.routes["/"] = receiver.routes["/my-secret-topic"] = 200
    await reader.follow("phone.md")
    assert len(receiver.seen) == 1
    assert load(reader.folder / "lowtide.toml").public_url


async def test_when_the_price_is_wrong(reader, shop, other):
    shop.routes["/grinder"] = GRINDER
    events = {"the page shows an instalment": lambda: other.routes.update({"/kettle": INSTALMENT})}
    await reader.follow("wrong-price.md", events)


async def test_when_a_shop_blocks(reader, shop):
    refusal = answer(429, Retry_After="3600")
    events = {"the shop refuses": lambda: shop.routes.update({"/kettle": refusal})}
    await reader.follow("blocked.md", events)


async def test_watch_rivals(reader):
    await reader.follow("rivals.md")
    assert "7250" in (reader.folder / "prices.csv").read_text()


async def test_stock_alerts(reader, shop):
    shop.sell("/tent", "85.00", title="Ridge Tent", in_stock=False)
    events = {"the tent is back": lambda: shop.sell("/tent", "85.00", title="Ridge Tent")}
    await reader.follow("stock-alerts.md", events)


@pytest.mark.slow
async def test_run_a_cluster(tmp_path, monkeypatch, shop, mongo_server, redis_server):
    """The head is started on loopback and on a free port, unlike the guide's."""
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("RAY_AUTH_TOKEN", secrets.token_hex(32))
    monkeypatch.delenv("RAY_ADDRESS", raising=False)
    await redis_server.wipe()
    shop.sell("/kettle", "79.99")
    addresses = {
        "https://shop.example": shop.url,
        "mongodb://db.internal/lowtide": mongo_server.url_of("guide"),
        "redis://log.internal/0": redis_server.url,
    }
    reader, head, gateway = Reader(tmp_path, addresses), Node.head(tmp_path, free_port()), Server()

    async def start_gateway():
        gateway.settings = settings_for(shop, top=(tmp_path / "cluster.toml").read_text())
        await stack.enter_async_context(gateway)
        reader.environment = {"LOWTIDE_URL": gateway.url, "LOWTIDE_KEY": gateway.admin_key}

    async with AsyncExitStack() as stack:
        short = stack.enter_context(TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True))
        monkeypatch.setenv("RAY_TMPDIR", short)
        stack.push_async_callback(head.kill)
        await head.start()
        await reader.follow("cluster.md", {"a gateway starts": start_gateway})
        await until(lambda: not gateway.running, 60)
        assert "this gateway stops too" in gateway.output
        await gateway.kill()  # It has ended with status 1, which `stop` would take for a fault.
