"""Three Ray nodes, two gateways, Redis and three MongoDB members, each on a host of a network."""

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
MEMBERS = ("mongo1", "mongo2", "mongo3")
REDIS = "redis"

SETTINGS = '[ray]\naddress = "auto"\n[actors]\nshards = 1\nfetchers = 2\nnotifiers = 1\n'

_ACTOR_COUNT = 6
_START_S = 240
_ANSWER_S = 15
_READ_TRIES = 5
# Three nodes share one machine, so each is told that it is small.
_SMALL = ("--num-cpus=1", "--num-gpus=0", f"--object-store-memory={80 * 1024 * 1024}")


@dataclass(frozen=True)
class EitherGateway(Client):
    """Calls a gateway at random, as a load balancer that checks nothing would."""

    urls: tuple[str, ...] = ()

    async def call(self, method: str, path: str, body: object = None) -> tuple[int, Any]:
        for _ in range(_READ_TRIES - 1 if method == "GET" else 0):
            with suppress(aiohttp.ClientError, TimeoutError):
                if (answer := await self._call_one(method, path, body))[0] != 503:
                    return answer
            await asyncio.sleep(1)
        return await self._call_one(method, path, body)

    async def _call_one(self, method: str, path: str, body: object) -> tuple[int, Any]:
        async with asyncio.timeout(_ANSWER_S):
            one = Client(self.session, random.choice(self.urls), self.key)
            return await one.call(method, path, body)


class Member(MongoServer):
    def _takes_writes(self) -> bool:
        """It has started once it answers, since only one of a set takes writes."""
        return bool(self.ask("hello"))


class Cluster:
    """Only the gateways are ever stopped. The rest end with the scenario's namespaces."""

    def __init__(self, folder: Path) -> None:
        self.network = Network([*NODES, *MEMBERS, REDIS], folder)
        self.gateways: list[Server] = []
        self._folder, machines = folder, self.network.machines
        self._members = {name: Member(folder / name, machines[name]) for name in MEMBERS}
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
        urls = (first.url, second.url)
        first.admin = EitherGateway(first.session, first.url, first.admin_key, urls)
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
