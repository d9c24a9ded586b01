"""Three Ray nodes, two gateways, Redis and a MongoDB replica set, on hosts of a network."""

import asyncio
import os
import random
import secrets
import subprocess
import sys
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import aiohttp
import psutil

from actors.runtime.cluster.node import HEAD_PORT
from sim.harness.client import Client
from sim.harness.processes import ACTORS, ProcessTree
from sim.harness.server import Server, ServerFault
from sim.harness.servers import MongoServer, RedisServer
from sim.scenarios.partitions.network import OWN_FOLDER, Network

HEAD, *WORKERS = NODES = ("head", "node1", "node2")
REDIS = "redis"

SETTINGS = '[ray]\naddress = "auto"\n[actors]\nshards = 1\nfetchers = 2\nnotifiers = 1\n'

_ACTOR_COUNT = 6
_START_S = 240
_TRIES = 5
_SAFE_TO_REPEAT = ("/alerts", "/products")
# Three nodes share one machine, so each is told that it is small.
_SMALL = ("--num-cpus=1", "--num-gpus=0", f"--object-store-memory={80 * 1024 * 1024}")


@dataclass(frozen=True)
class Balanced(Client):
    """Calls any gateway that can be reached, as a load balancer would, and tries again if safe."""

    urls: Callable[[], list[str]] = list

    async def call(self, method: str, path: str, body: object = None) -> tuple[int, Any]:
        for _ in range(_TRIES - 1 if method == "GET" or path in _SAFE_TO_REPEAT else 0):
            with suppress(aiohttp.ClientError, TimeoutError):
                if (answer := await self._any().call(method, path, body))[0] != 503:
                    return answer
            await asyncio.sleep(1)
        return await self._any().call(method, path, body)

    def _any(self) -> Client:
        return Client(self.session, random.choice(self.urls()), self.key)


class Member(MongoServer):
    def _takes_writes(self) -> bool:
        """It has started once it answers, since only one of a set takes writes."""
        return bool(self.ask("hello"))


class Cluster:
    """Only the gateways are ever stopped. The rest end with the scenario's namespaces."""

    def __init__(self, folder: Path, member_count: int) -> None:
        members = [f"mongo{number}" for number in range(1, member_count + 1)]
        self.network = Network([*NODES, *members, REDIS], folder)
        self.gateways: list[Server] = []
        self._folder, machines = folder, self.network.machines
        self._members = {name: Member(folder / name, machines[name]) for name in members}
        self._redis = RedisServer(folder / REDIS, machines[REDIS])
        self._nodes: dict[str, subprocess.Popen[bytes]] = {}
        self._processes = {name: ProcessTree() for name in NODES}
        self._environment = {
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_ADDRESS": "",
            "RAY_TMPDIR": OWN_FOLDER,
            "HOME": OWN_FOLDER,
            "XDG_STATE_HOME": OWN_FOLDER,
            "PYTHONPATH": os.pathsep.join(sys.path),  # some of which the real HOME may hold
        }

    @property
    def store_urls(self) -> dict[str, str]:
        hosts = ",".join(member.host for member in self._members.values())
        return {"database": f"mongodb://{hosts}/lowtide?replicaSet=lowtide", "log": self._redis.url}

    async def start(self, settings: str) -> None:
        await asyncio.gather(self._start_ray(), self._start_mongo(), self._redis.start())
        for name in WORKERS:
            (folder := self._folder / name / "gateway").mkdir()
            machine = self.network.machines[name]
            self.gateways.append(
                Server(settings, folder=folder, environment=self._environment, machine=machine)
            )
        first, second = self.gateways
        second.admin_key = first.admin_key
        await asyncio.gather(first.__aenter__(), second.__aenter__())
        first.admin = Balanced(first.session, first.url, first.admin_key, self._reachable_urls)
        await _until(self.is_whole, "the actors were not spread over the nodes")

    def actors(self, node: str, *roles: str) -> list[psutil.Process]:
        return [each for role in roles or ACTORS for each in self._processes[node].living(role)]

    async def primary(self) -> str | None:
        for name, member in self._members.items():
            if (await asyncio.to_thread(member.ask, "hello")).get("isWritablePrimary"):
                return name
        return None

    async def is_whole(self) -> bool:
        """Every actor runs once and where it belongs, and both gateways are healthy."""
        counts = [len(self.actors(node)) for node in NODES]
        if counts != [0, _ACTOR_COUNT // 2, _ACTOR_COUNT // 2]:
            return False
        return all([await gateway.healthy() for gateway in self.gateways])

    def _reachable_urls(self) -> list[str]:
        gateways = zip(WORKERS, self.gateways, strict=True)
        return [gateway.url for node, gateway in gateways if self.network.is_reachable(node)]

    async def _start_mongo(self) -> None:
        first, *_ = members = list(self._members.values())
        await asyncio.gather(*(member.start() for member in members))

        async def elect() -> bool:
            if "setName" in await asyncio.to_thread(first.ask, "hello"):
                await asyncio.to_thread(first.ask, "replSetStepUp")  # saves waiting for an election
            else:
                await asyncio.to_thread(first.found_set, [member.host for member in members])
            return await self.primary() is not None

        await _until(elect, "MongoDB elected no primary")

    async def _start_ray(self) -> None:
        await self._start_node(HEAD, "--head", "--include-dashboard=false")
        head = f"--address={self.network.address(HEAD)}:{HEAD_PORT}"
        await asyncio.gather(*(self._start_node(name, head) for name in WORKERS))

    async def _start_node(self, name: str, *options: str) -> None:
        machine, log = self.network.machines[name], self._folder / name / "ray.log"
        command = ["ray", "--restart", "start", f"--node-ip-address={machine.address}", *options]
        with log.open("wb") as output:
            self._nodes[name] = subprocess.Popen(
                [*machine.launcher, sys.executable, "-m", "gateway", *command, *_SMALL],
                env=os.environ | self._environment | {"PYTHONUNBUFFERED": "1"},
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self._processes[name].follow(self._nodes[name].pid)

        async def started() -> bool:
            if self._nodes[name].poll() is not None:
                raise ServerFault(f"Ray ended on {name}: {log.read_text()[-2000:]}")
            return "Ray runtime started" in log.read_text()

        await _until(started, f"Ray did not start on {name}")


async def _until(holds: Callable[[], Awaitable[bool]], otherwise: str) -> None:
    deadline = time.monotonic() + _START_S
    while not await holds():
        if time.monotonic() > deadline:
            raise ServerFault(otherwise)
        await asyncio.sleep(1)
