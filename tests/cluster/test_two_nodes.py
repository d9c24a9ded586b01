"""The main job on two Ray nodes, with MongoDB, Redis and two gateways."""

import asyncio
import secrets
import shutil
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest

from sim.harness.server import Server
from sim.harness.servers import free_port
from tests.cluster.nodes import Node, becomes, outer_sockets
from tests.support.fixtures import fetched_again, inbox_of, lowtide, settings_for, until

ROOT = Path(__file__).parents[2]


@pytest.fixture
def token(tmp_path, monkeypatch):
    """A machine of its own: a token in its HOME, and an install that no edit can change."""
    for package in ("lowtide", "storage", "actors", "sim", "gateway"):
        shutil.copytree(ROOT / package, tmp_path / "install" / package)
    monkeypatch.chdir(tmp_path / "install")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "install"))
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in ("RAY_ADDRESS", "RAY_AUTH_TOKEN", "RAY_AUTH_TOKEN_PATH", "PYTHONDONTWRITEBYTECODE"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / ".ray").mkdir()
    (tmp_path / ".ray" / "auth_token").write_text(token := secrets.token_hex(32))
    with TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as short:
        monkeypatch.setenv("RAY_TMPDIR", short)
        yield token


@pytest.mark.timeout(600)
async def test_the_main_job_outlives_a_node_and_then_the_whole_cluster(
    tmp_path, token, shop, receiver, mongo_server, redis_server
):
    port = free_port()
    head, worker = Node.head(tmp_path, port), Node.worker(tmp_path, port, token)
    stores = f'database = "{mongo_server.url_of("nodes")}"\nlog = "{redis_server.url}"'

    def settings(address=f"127.0.0.1:{port}", stores=stores, shards=1):
        top = f'{stores}\n[ray]\naddress = "{address}"\n[actors]\nshards = {shards}\nfetchers = 1'
        return settings_for(shop, top=top)

    async def refusal(text, **environment):
        folder = tmp_path / secrets.token_hex(4)
        (config := folder.with_suffix(".toml")).write_text(text)
        options = ("--data", folder, "--config", config, "--port", 0)
        ran = await lowtide("serve", *options, **environment)
        assert ran.status == 1 and "Traceback" not in ran.err, ran
        return ran.err

    async def drop_to(price, count):
        """Re-arms the alert with a high price, and fires it."""
        for shown in ("80.00", price):
            shop.sell("/kettle", shown)

            async def is_shown(cents=int(shown.replace(".", ""))):  # noqa: B008
                product = await second.admin.get(f"/products/{alert['product_id']}")
                return product["current_cents"] == cents

            await until(is_shown, 60)
        await until(lambda: len(delivered()) == count, 60)

    async def says_a_node_differs():
        return "its node has Lowtide" in str(await first.admin.get("/status"))

    def has_its_share():
        assert {process.pid for process in head.actors()} <= on_head
        return len(worker.actors()) == 2

    def delivered():
        return list(dict.fromkeys(hook.headers["webhook-id"] for hook in receiver.hits("/hook")))

    await redis_server.wipe()
    first, second = Server(settings()), Server(settings("auto"))
    second.admin_key = first.admin_key
    async with AsyncExitStack() as stack:
        for node in (head, worker):
            stack.push_async_callback(node.kill)
        await head.start()
        async with Server(settings(stores="")) as on_sqlite:
            await worker.start()
            head.actors()[0].kill()
            await becomes(on_sqlite, healthy=False)
            await becomes(on_sqlite, healthy=True)
            assert (len(head.actors()), len(worker.actors())) == (5, 0)
        await until(lambda: not head.actors())

        await asyncio.gather(*map(stack.enter_async_context, (first, second)))
        await until(lambda: sorted(len(node.actors()) for node in (head, worker)) == [2, 3])
        everything = [p for each in (head, worker, first, second) for p in each.processes.living()]
        assert not outer_sockets(everything)

        await first.admin.post("/channels", {"type": "webhook", "url": f"{receiver.url}/hook"})
        wish = {"product_url": shop.sell("/kettle", "80.00"), "target_cents": 6500}
        alert = await second.admin.post("/alerts", wish)
        await drop_to("64.00", 1)

        sqlite, other, stranger = await asyncio.gather(
            refusal(settings(stores="")),
            refusal(settings(shards=2)),
            refusal(settings(), RAY_AUTH_TOKEN="another"),
        )
        assert "2 nodes" in sqlite and "SQLite" in sqlite
        assert "`actors`" in other and "stop-actors" in other
        assert "token" in stranger

        # An upgrade under running actors: neither a new gateway nor a new actor may join them.
        (upgrade := tmp_path / "install" / "actors" / "newer.py").write_text("NEWER = True")
        worker.actors()[0].kill()
        assert "version of Lowtide" in await refusal(settings())
        await until(says_a_node_differs, 60)
        upgrade.unlink()
        for process in (*head.actors(), *worker.actors()):
            process.kill()
        await becomes(first, healthy=True)
        await until(lambda: len(worker.actors()) >= 1, 60)

        await worker.kill()
        await drop_to("63.00", 2)
        await until(lambda: len(head.actors()) == 5)

        await head.kill()
        await until(lambda: second.output.count("Looking for the Ray cluster") == 2, 40)
        assert not await second.healthy()
        assert len(await second.admin.all("alerts")) == 1  # reads need no actor
        await head.start()
        await becomes(first, healthy=True)
        await worker.start()
        await until(lambda: len(worker.actors()) == 2, 60)  # a late node is given its share
        await drop_to("62.00", 3)
        await fetched_again(shop, "/kettle")
        inbox = await inbox_of(first.admin, 3)
        assert [n["cents"] for n in inbox] == [6400, 6300, 6200]
        assert delivered() == [n["notification_id"] for n in inbox]

        # The actors outlive a gateway, and each one that is moved lands where it was sent.
        await first.stop()
        await worker.kill()
        await until(lambda: len(head.actors()) == 5, 60)
        await becomes(second, healthy=True)
        on_head = {process.pid for process in head.actors()}
        await worker.start()
        await until(has_its_share, 60)

        # No gateway outlives its actors.
        await becomes(second, healthy=True)
        stopped = await lowtide("stop-actors", "--config", second.folder / "settings.toml")
        assert stopped.status == 0 and "shard-0" in stopped.out, stopped
        await until(lambda: not (second.running or head.actors() or worker.actors()))
        assert "actors were stopped" in second.output
        await second.kill()
