"""Stalls in one event loop, the spreading of actors, and what gateways must agree on."""

import asyncio
import sys
from collections import Counter
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from actors.core.actor import STALL_S, Actor
from actors.core.context import Clock, Context
from actors.core.roster import Roster
from actors.runtime.cluster.placement import hosts_among, moves
from actors.runtime.edition import edition
from actors.runtime.in_process import InProcess
from lowtide.settings import Actors, Settings, parse
from tests.support.fixtures import lowtide

ROOT = Path(__file__).parents[2]


class SkippingLoop(asyncio.SelectorEventLoop):
    """Skips ahead whenever it would sleep."""

    def __init__(self):
        super().__init__()
        self.now_s = 0.0
        self._selector.select = self._skip

    def _skip(self, timeout):
        self.now_s += timeout
        return []

    def time(self):
        return self.now_s


class LoopClock(Clock):
    def monotonic_s(self):
        return asyncio.get_running_loop().time()


class Worker(Actor):
    hung = False

    async def run(self):
        while not self.stopping:
            if self.hung:
                await asyncio.Event().wait()
            self.beat()
            await asyncio.sleep(2)


def test_a_stalled_loop_is_unhealthy_and_then_replaced():
    async def run():
        peers = InProcess(clock := LoopClock())
        context = Context(Settings(), None, None, peers, None, clock)
        async with peers.hosting(["shard-0", "shard-1"], lambda name: Worker(name, context)):
            await asyncio.sleep(100)
            stuck, idle = peers.actors["shard-0"], peers.actors["shard-1"]
            stuck.hung = True
            await asyncio.sleep(STALL_S + 2)
            assert (await peers.call("shard-0", "health")).problem
            await asyncio.sleep(8)
            assert not (await peers.call("shard-0", "health")).problem
            assert peers.actors["shard-0"] is not stuck and peers.actors["shard-1"] is idle

    with asyncio.Runner(loop_factory=SkippingLoop) as runner:
        runner.run(run())


@given(st.data(), st.integers(1, 9), st.integers(1, 6))
def test_moves_leave_the_nodes_even_and_a_spare_head_empty(data, node_count, shards):
    nodes = [f"node-{number}" for number in range(node_count)]
    names = Roster(Actors(shards=shards)).names()
    where = {name: data.draw(st.sampled_from(nodes)) for name in names}
    hosts = hosts_among(nodes, head=nodes[0])
    assert hosts == set(nodes[1:] if node_count > 2 else nodes)
    wanted = moves(where, hosts)
    assert wanted == moves(dict(reversed(where.items())), sorted(hosts, reverse=True))
    assert "budget-0" not in wanted or where["budget-0"] not in hosts
    load = [Counter((where | wanted).values())[node] for node in hosts]
    assert max(load) - min(load) <= 1 and sum(load) == len(names)


def test_an_edition_ignores_the_way_to_the_cluster_and_hides_passwords():
    stores = 'database = "mongodb://me:secret@db/x"\nlog = "redis://log"\n'
    one = edition(parse(f'{stores}[ray]\naddress = "auto"\n[shops.a]\n[shops.b]'), Path("/a"))
    assert one == edition(parse(f"{stores}[shops.b]\n[shops.a]"), Path("/b"))
    assert one != edition(parse(f'{stores}[shops.a]\n[shops.b]\nmin_interval = "1m"'), Path("/a"))
    assert "secret" not in repr(one)
    assert edition(Settings(), Path("/a")) != edition(Settings(), Path("/b"))


@pytest.mark.parametrize(
    ("address", "token", "cause"),
    [
        ("auto", "", "needs its token"),
        ("auto", "t", "no Ray cluster is running on this machine"),
        ("ray://127.0.0.1:10001", "t", "HOST:PORT"),
    ],
)
async def test_a_cluster_that_cannot_be_joined_is_one_clear_line(tmp_path, address, token, cause):
    (config := tmp_path / "settings.toml").write_text(f'[ray]\naddress = "{address}"')
    machine = dict.fromkeys(("HOME", "RAY_TMPDIR"), str(tmp_path))
    machine |= {"RAY_ADDRESS": "", "RAY_AUTH_TOKEN_PATH": "", "RAY_AUTH_TOKEN": token}
    ran = await lowtide("serve", "--data", tmp_path, "--config", config, "--port", 0, **machine)
    assert ran.status == 1 and cause in ran.err and ran.err.count("\n") == 1


async def test_the_cluster_file_is_valid_and_starts_ray_only_safely(tmp_path):
    check = (
        "import sys, pathlib, yaml\n"
        "from actors.runtime.environment import confine_ray\n"
        "confine_ray(pathlib.Path(sys.argv[1]), one_machine=True)\n"
        "from ray.autoscaler._private.util import prepare_config, validate_config\n"
        "validate_config(prepare_config(yaml.safe_load(open('ray_cluster.yaml'))))"
    )
    process = await asyncio.create_subprocess_exec(sys.executable, "-c", check, tmp_path, cwd=ROOT)
    assert await process.wait() == 0
    cluster = yaml.safe_load((ROOT / "ray_cluster.yaml").read_text())
    assert cluster["auth_mode"] == "token"
    for commands in (cluster["head_start_ray_commands"], cluster["worker_start_ray_commands"]):
        assert any("ray start" in command for command in commands)
        assert all(
            command.count("ray st") == command.count("lowtide ray st") for command in commands
        )
