"""The Ray that `serve` starts for itself."""

import asyncio
import os
import re
import signal
from contextlib import suppress

import psutil
import pytest

from sim.harness.processes import GATEWAY
from sim.harness.server import Server, ServerFault
from tests.cluster.nodes import becomes, outer_sockets
from tests.support.fixtures import inbox_of, lowtide, until


async def actors_on_dashboard(server):
    url, token_file = re.findall(r"Ray dashboard: (\S+) .* in (\S+)\)", server.output)[-1]
    async with server.session.get(f"{url}/api/v0/actors") as refused:
        assert refused.status == 401
    signed = {"Authorization": f"Bearer {(server.data / token_file).read_text()}"}
    async with server.session.get(f"{url}/api/v0/actors", headers=signed) as answer:
        actors = (await answer.json())["data"]["result"]["result"]
    return {a["name"]: a["class_name"] for a in actors if a["state"] == "ALIVE"}


@pytest.mark.timeout(400)
@pytest.mark.slow
async def test_it_keeps_to_itself_and_recovers_from_a_stopped_actor_and_its_own_death(start, shop):
    server = await start(in_process=False, top="[actors]\nfetchers = 1")
    roles = ("budget", "shard", "matcher", "fetcher", "notifier")
    assert await actors_on_dashboard(server) == {f"{role}-0": role.title() for role in roles}
    wish = {"product_url": shop.sell("/kettle", "80.00"), "target_cents": 6500}
    await server.admin.post("/alerts", wish)
    assert not outer_sockets(server.processes.living())

    (shard,) = server.processes.living("shard")
    shard.suspend()
    await becomes(server, healthy=False)
    assert "another `lowtide serve`" in (await lowtide("serve", "--data", server.data)).err
    await becomes(server, healthy=True)
    await until(lambda: shard not in server.processes.living())

    (gateway,) = server.processes.living(GATEWAY)
    next(p for p in server.processes.living() if p.name() == "raylet").kill()
    await until(lambda: server.output.count("Lowtide is ready") == 2, 90)
    shop.sell("/kettle", "64.00")
    await until(lambda: server.admin.all("notifications"), 45)  # a lost order would take a minute
    assert [n["cents"] for n in await inbox_of(server.admin, 1)] == [6400]

    scratch = (server.data / "ray" / "scratch").readlink()
    server.processes.living()
    os.killpg(gateway.pid, signal.SIGINT)  # as a terminal sends it
    await until(lambda: not server.running)
    await server.stop()  # which insists on status 0, and on nothing left behind
    assert not scratch.exists() and "Traceback" not in server.output


@pytest.mark.parametrize(
    ("number", "once_running"),
    [
        (signal.SIGTERM, "gcs_server"),
        (signal.SIGKILL, "gcs_server"),
        (signal.SIGTERM, "ray::Shard"),
        (signal.SIGKILL, "ray::Shard"),
    ],
)
@pytest.mark.slow
async def test_a_signal_leaves_nothing_behind(tmp_path, number, once_running):
    def running():
        with suppress(psutil.NoSuchProcess):
            return any(once_running in process.name() for process in server.processes.living())

    server = Server(folder=tmp_path)
    starting = asyncio.create_task(server.__aenter__())
    await until(running, 90)
    scratch = (server.data / "ray" / "scratch").readlink()
    (gateway,) = server.processes.living(GATEWAY)
    gateway.send_signal(number)
    assert not await server.processes.sweep(20)
    with suppress(ServerFault):  # unless it had just become ready
        await starting
        await server.__aexit__()
    assert not scratch.exists()
    assert not re.search("Traceback|SIGTERM received", server.output)
