"""A real server under load: its backups, and what it keeps when its stores fail."""

import asyncio
import gzip
import json
import resource
import secrets
import subprocess
import sys
from collections import defaultdict
from contextlib import asynccontextmanager

import pytest

from sim.harness.processes import ACTORS, GATEWAY
from sim.harness.receiver import Receiver
from sim.harness.server import Server
from sim.shop import Catalog, Shop

WATCHED = 8
ADMIN_KEY = secrets.token_urlsafe(32)


async def until(condition):
    async with asyncio.timeout(45):
        while not await condition():
            await asyncio.sleep(0.1)


async def lowtide(*arguments, refused=False):
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "gateway", *map(str, arguments)),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
    )
    out, errors = (text.decode() for text in await process.communicate())
    assert bool(process.returncode) == refused, out + errors
    if refused:
        assert len(errors.splitlines()) == 1, errors
    return errors if refused else out


def stores_of(server):
    return "--data", server.folder / "data", "--config", server.folder / "settings.toml"


def tables_in(file):
    tables = defaultdict(list)
    for name, record in map(json.loads, gzip.decompress(file.read_bytes()).splitlines()[1:-1]):
        tables[name].append(record)
    return tables


class Scene:
    """A shop whose prices keep firing and re-arming one person's alerts."""

    def __init__(self, shop, receiver, folder):
        self.shop, self.receiver, self.folder = shop, receiver, folder
        self.alerts = {}  # the answers that acknowledged them, by product number

    def server(self, name, *, in_process=True, **stores):
        settings = "".join(f'{key} = "{url}"\n' for key, url in stores.items()) + (
            '[network]\nallow_private = ["127.0.0.0/8"]\n'
            f'[shops.test]\nhosts = ["{self.shop.host}"]\n'
            'requests_per_second = 40\nmin_interval = "100ms"\n'
        )
        server = Server(settings, in_process=in_process, folder=self.folder / name)
        server.folder, server.admin_key = self.folder / name, ADMIN_KEY
        server.folder.mkdir(exist_ok=True)
        (server.folder / "settings.toml").write_text(settings)
        return server

    def target(self, number):
        return self.shop.catalog.products[number].usual_cents * 97 // 100

    async def ask(self, server, number):
        wish = {"product_url": self.shop.url(number), "target_cents": self.target(number)}
        wish["cooldown"] = "0s"  # or a price that keeps flapping would be told only twice
        status, answer = await server.admin.call("POST", "/alerts", wish)
        if status < 300:
            self.alerts[number] = answer
        return status

    async def begin(self, server):
        channel = {"type": "webhook", "url": self.receiver.url("me")}
        self.receiver.secrets["me"] = (await server.admin.post("/channels", channel))["secret"]
        for status in await asyncio.gather(*(self.ask(server, n) for n in range(WATCHED))):
            assert status in (201, 202)
        await self.churn()

    async def churn(self):
        self.shop.set_change_chance(0.5)
        wanted = len(self.receiver.deliveries) + WATCHED

        async def busy():
            return len(self.receiver.deliveries) >= wanted

        await until(busy)

    def hold_prices(self, share_of_target):
        self.shop.set_change_chance(0)
        for number in self.alerts:
            self.shop.set_price(number, round(self.target(number) * share_of_target))

    async def settle(self, server, share_of_target):
        """Moves every price, and waits until the server has seen that."""
        self.hold_prices(share_of_target)

        async def seen():
            return all(
                [
                    (await server.admin.get(f"/products/{alert['product_id']}"))["current_cents"]
                    == self.shop.catalog.products[number].cents
                    for number, alert in self.alerts.items()
                ]
            )

        await until(seen)

    async def states(self, server):
        return {alert["alert_id"]: alert["state"] for alert in await server.admin.all("alerts")}

    async def inbox(self, server):
        return {entry["notification_id"] for entry in await server.admin.all("notifications")}

    async def history(self, server):
        return {
            (id, segment["from"], segment["cents"])
            for id in (alert["product_id"] for alert in self.alerts.values())
            for segment in (await server.admin.get(f"/products/{id}/history?range=1d"))["segments"]
        }

    async def every_alert_fires(self, server):
        await self.settle(server, 0.95)

        async def delivered():
            heard = {delivery.notification.id for delivery in self.receiver.deliveries}
            states = await self.states(server)
            assert states.keys() >= {alert["alert_id"] for alert in self.alerts.values()}
            return set(states.values()) == {"fired"} and await self.inbox(server) <= heard

        await until(delivered)

    @asynccontextmanager
    async def loses_nothing(self, server):
        inbox, history = await self.inbox(server), await self.history(server)
        yield
        await self.every_alert_fires(server)
        assert inbox <= await self.inbox(server)
        assert history <= await self.history(server)
        assert not self.receiver.refusals


@pytest.fixture
async def scene(tmp_path):
    async with Shop(Catalog(WATCHED + 2)) as shop, Receiver() as receiver:
        yield Scene(shop, receiver, tmp_path)


@pytest.fixture
async def cluster(mongo_url, redis_server):
    await redis_server.wipe()
    return {"database": mongo_url, "log": redis_server.url}


async def back_up_under_load(scene, server, file):
    """Returns some of the history that the file must hold. The server goes on past the file."""
    history = await scene.history(server)
    await lowtide("backup", file, *stores_of(server))
    await scene.churn()
    return history


@asynccontextmanager
async def restored(scene, server, file, history, *options):
    await lowtide("restore", file, *stores_of(server), *options)
    saved = tables_in(file)
    answer = json.loads(
        await lowtide("backup", scene.folder / "again", *stores_of(server), "--json")
    )
    assert tables_in(scene.folder / "again") == saved
    assert answer["records"] == {name: len(records) for name, records in saved.items()}

    sent = {d["notification"] for d in saved["deliveries"] if d.get("progress") == "sent"}
    assert sent
    heard_before = len(scene.receiver.deliveries)
    scene.hold_prices(1.02)  # neither fires nor re-arms
    async with server:
        await scene.settle(server, 1.02)
        states = await scene.states(server)
        # A change that was on its way to the matcher is in the backup too, and is applied now.
        moving = "".join(hand_off["messages"] for hand_off in saved["hand_offs"])
        assert states.keys() == {alert["id"] for alert in saved["alerts"]}
        for alert in saved["alerts"]:
            assert states[alert["id"]] == alert["state"] or alert["subject"] in moving
        assert history <= await scene.history(server)
        assert {notification["id"] for notification in saved["notifications"]} <= await scene.inbox(
            server
        )
        await scene.every_alert_fires(server)
        yield
    assert not sent & {d.notification.id for d in scene.receiver.deliveries[heard_before:]}


async def test_a_backup_under_load_moves_to_mongodb_and_back(scene, cluster, tmp_path):
    file = tmp_path / "backup.gz"
    async with scene.server("laptop") as laptop:
        await scene.begin(laptop)
        history = await back_up_under_load(scene, laptop, file)
        await lowtide("restore", file, *stores_of(laptop), "--replace", refused=True)

    async with restored(scene, moved := scene.server("cluster", **cluster), file, history):
        elsewhere = stores_of(scene.server("elsewhere", **cluster))
        assert "stop it" in await lowtide("restore", file, *elsewhere, "--replace", refused=True)
        await scene.churn()
        history = await back_up_under_load(scene, moved, file)

    assert "--replace" in await lowtide("restore", file, *stores_of(laptop), refused=True)
    async with restored(scene, scene.server("laptop"), file, history, "--replace"):
        pass


@pytest.mark.slow
async def test_going_back_in_time_leaves_no_product_stuck_behind_the_log(scene, tmp_path):
    async with scene.server("laptop") as server:
        await scene.begin(server)
        history = await back_up_under_load(scene, server, tmp_path / "backup.gz")
        # The log is left with results from epochs that the restored shard has yet to reach.
        await server.restart()
        await server.restart()
        await scene.churn()
        await server.kill()
    async with restored(
        scene, scene.server("laptop"), tmp_path / "backup.gz", history, "--replace"
    ):
        pass


async def writes_get_503(scene, server):
    channel = {"type": "webhook", "url": scene.receiver.url("nobody")}
    status, (other_status, _) = await asyncio.gather(
        scene.ask(server, WATCHED), server.admin.call("POST", "/channels", channel)
    )
    assert (status, other_status) == (503, 503)

    async def unhealthy():
        return not await server.healthy()

    await until(unhealthy)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
@pytest.mark.parametrize("in_process", [True, False], ids=["in-process", "ray"])
@pytest.mark.slow
async def test_a_full_disk(scene, in_process):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)

    def limit_writers(limits):
        for role in (GATEWAY, *ACTORS):
            for process in server.processes.living(role):
                resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limits)

    async with scene.server("laptop", in_process=in_process) as server:
        await scene.begin(server)
        async with scene.loses_nothing(server):
            limit_writers((0, limits[1]))
            await writes_get_503(scene, server)
            assert len(await scene.states(server)) == WATCHED
            limit_writers(limits)
            assert await scene.ask(server, WATCHED) in (201, 202)


async def test_mongodb_killed_and_redis_wiped(scene, cluster, mongo_server, redis_server):
    async with scene.server("cluster", **cluster) as server:
        await scene.begin(server)
        async with scene.loses_nothing(server):
            await mongo_server.kill()
            try:
                await writes_get_503(scene, server)
            finally:
                await mongo_server.start()
            await until(server.healthy)

        await scene.churn()
        async with scene.loses_nothing(server):
            await redis_server.wipe()
            assert await scene.ask(server, WATCHED + 1) == 201  # a fetch, through the new log
            await server.restart()  # orders whose results were lost need not wait for a deadline


async def test_mistakes_are_one_line_and_leave_nothing_behind(tmp_path):
    data = ("--data", tmp_path / "data")
    assert "no database" in await lowtide("backup", tmp_path / "x", *data, refused=True)
    assert "no such file" in await lowtide("restore", tmp_path / "x", *data, refused=True)
    assert not list(tmp_path.iterdir())
