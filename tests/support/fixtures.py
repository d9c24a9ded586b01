import asyncio
import inspect
import os
import sys
from contextlib import AsyncExitStack
from pathlib import Path
from typing import NamedTuple

import pytest

from sim.harness.server import Server
from tests.support.site import Site

SHARED = Path(__file__).parents[2].parent / "shared"

QUICK = 'requests_per_second = 100\nmin_interval = "300ms"'


async def until(check, timeout=20):
    """The first true result of `check`, which may be async."""
    async with asyncio.timeout(timeout):
        while True:
            result = check()
            if inspect.isawaitable(result):
                result = await result
            if result:
                return result
            await asyncio.sleep(0.03)


async def track(client, url, target_cents, **options):
    body = {"product_url": url, "target_cents": target_cents, **options}
    status, alert = await client.call("POST", "/alerts", body)
    assert status == 201, alert
    return alert


async def shown(client, product, cents):
    """Waits until the product shows this price."""

    async def check():
        _, found = await client.call("GET", f"/products/{product}")
        return found.get("current_cents") == cents

    await until(check)


async def inbox_of(client, count):
    """Waits for this many notifications, and returns all, oldest first."""

    async def check():
        found = await client.all("notifications")
        return found[::-1] if len(found) >= count else None

    return await until(check)


async def fetched_again(site, path, times=2):
    """Waits long enough for what the page now says to have taken effect."""
    wanted = len(site.hits(path)) + times
    await until(lambda: len(site.hits(path)) >= wanted)


def settings_for(shop, *, rules=QUICK, top=""):
    return (
        f'{top}\n[network]\nallow_private = ["127.0.0.0/8"]\n'
        f'[shops.example]\nhosts = ["{shop.host}"]\n{rules}\n'
    )


class Ran(NamedTuple):
    status: int
    out: str
    err: str


async def lowtide(*arguments, server=None, **environment):
    """Runs a command as a person would."""
    if server is not None:
        environment["LOWTIDE_DATA"] = str(server.data)
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "gateway", *map(str, arguments)),
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        env=os.environ | environment,
    )
    out, err = await process.communicate()
    return Ran(process.returncode, out.decode(), err.decode())


@pytest.fixture(autouse=True, scope="session")
def private_state_folder(tmp_path_factory):
    """Keeps test servers out of sight of the developer's own client commands."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))
    os.environ["XDG_DATA_HOME"] = str(tmp_path_factory.mktemp("data"))


@pytest.fixture
async def shop():
    async with Site() as site:
        yield site


@pytest.fixture
async def receiver():
    async with Site() as site:
        site.routes["/hook"] = 204
        yield site


@pytest.fixture
async def start(shop):
    """Starts a real `serve` that may fetch from the shop."""
    async with AsyncExitStack() as stack:

        async def start(settings=None, *, in_process=True, **parts):
            text = settings_for(shop, **parts) if settings is None else settings
            return await stack.enter_async_context(Server(text, in_process=in_process))

        yield start


@pytest.fixture
async def server(start):
    return await start()


@pytest.fixture
def shared_pages():
    if not SHARED.is_dir():
        pytest.skip("the shared test data is absent")
    return SHARED / "data" / "pages"
