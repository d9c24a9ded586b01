"""Real Redis and MongoDB servers, to run against and to kill.

Each is a context manager, with `with` or `async with`. It keeps its port and its folder when it
is killed and started again.
"""

import asyncio
import shutil
import socket
import subprocess
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

import psutil

from lowtide.errors import UserError
from sim.harness.machine import LOCAL, Machine

_START_S = 120


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


class StoreServer(ABC):
    program: str

    def __init__(self, folder: Path, machine: Machine = LOCAL) -> None:
        self.folder, self.machine = folder, machine
        self.port = free_port()
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def host(self) -> str:
        return f"{self.machine.address}:{self.port}"

    @property
    @abstractmethod
    def url(self) -> str:
        """What the settings name it by."""

    @abstractmethod
    def _arguments(self) -> list[str]: ...

    @abstractmethod
    def _takes_writes(self) -> bool: ...

    @property
    def pid(self) -> int:
        assert self._process, f"{self.program} is not running"
        return self._process.pid

    async def start(self) -> None:
        """Returns once it takes writes. Does nothing if it is running."""
        starting = asyncio.ensure_future(asyncio.to_thread(self._start))
        try:
            await asyncio.shield(starting)
        except asyncio.CancelledError:
            # A thread cannot be cancelled, and must not leave a server that nobody will stop.
            await asyncio.wait([starting])
            self._kill()
            raise

    async def kill(self) -> None:
        """SIGKILL, so that only what had reached its files survives."""
        await asyncio.to_thread(self._kill)

    def _start(self) -> None:
        if self._process:
            return
        if not shutil.which(self.program):
            raise UserError(f"{self.program} is not on PATH")
        self.folder.mkdir(parents=True, exist_ok=True)
        output = self.folder / f"{self.program}.log"
        with output.open("ab") as file:
            self._process = process = subprocess.Popen(
                [*self.machine.launcher, self.program, *self._arguments()],
                stdin=subprocess.DEVNULL,
                stdout=file,
                stderr=subprocess.STDOUT,
            )
        deadline = time.monotonic() + _START_S
        try:
            while not self._takes_writes():
                if process.poll() is not None or time.monotonic() > deadline:
                    raise UserError(f"{self.program} did not start: see {output}")
                time.sleep(0.05)
        except BaseException:
            self._kill()
            raise

    def _kill(self) -> None:
        if process := self._process:
            if self.machine.launcher:
                with suppress(psutil.NoSuchProcess):
                    for child in psutil.Process(process.pid).children():
                        child.kill()
            process.kill()
            process.wait()
            self._process = None

    def __enter__(self) -> Self:
        self._start()
        return self

    def __exit__(self, *_: object) -> None:
        self._kill()

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.kill()


class RedisServer(StoreServer):
    program = "redis-server"

    @property
    def url(self) -> str:
        return f"redis://{self.host}/0"

    def _arguments(self) -> list[str]:
        return [
            *("--bind", self.machine.address, "--port", str(self.port), "--protected-mode", "no"),
            *("--dir", str(self.folder)),
            *("--appendonly", "yes", "--appendfsync", "always", "--save", ""),
        ]

    def _takes_writes(self) -> bool:
        import redis

        try:
            with redis.Redis.from_url(self.url) as client:
                return bool(client.ping())
        except redis.RedisError:
            return False

    async def wipe(self) -> None:
        """Lose everything, while clients stay connected."""
        from redis.asyncio import Redis

        async with Redis.from_url(self.url) as client:
            await client.flushall()


class MongoServer(StoreServer):
    """A replica set of one node, which is the least that has transactions."""

    program = "mongod"

    def __init__(self, folder: Path, machine: Machine = LOCAL, *, standalone: bool = False) -> None:
        super().__init__(folder, machine)
        self._standalone = standalone

    @property
    def url(self) -> str:
        return self.url_of("lowtide")

    def url_of(self, database: str) -> str:
        return f"mongodb://{self.host}/{database}"

    def _arguments(self) -> list[str]:
        return [
            *("--bind_ip", self.machine.address, "--port", str(self.port)),
            *("--dbpath", str(self.folder)),
            *("--nounixsocket", "--quiet", "--wiredTigerCacheSizeGB", "0.25"),
            *("--setParameter", "diagnosticDataCollectionEnabled=false"),
            *(() if self._standalone else ("--replSet", "lowtide")),
        ]

    def _takes_writes(self) -> bool:
        hello = self.ask("hello")
        if hello and not self._standalone and "setName" not in hello:
            self.found_set([self.host])
        return bool(hello.get("isWritablePrimary"))

    def found_set(self, hosts: list[str]) -> None:
        members = [{"_id": number, "host": host} for number, host in enumerate(hosts)]
        settings = {  # as the manual advises
            "electionTimeoutMillis": 5000,
            "heartbeatTimeoutSecs": 3,
            "heartbeatIntervalMillis": 500,
        }
        self.ask("replSetInitiate", {"_id": "lowtide", "members": members, "settings": settings})

    def ask(self, command: str, value: object = 1) -> dict[str, Any]:
        """This server's own answer, or nothing if it gives none or refuses. It blocks."""
        from pymongo import MongoClient
        from pymongo.errors import PyMongoError

        client: MongoClient[Any] = MongoClient(
            self.url, directConnection=True, serverSelectionTimeoutMS=500
        )
        with suppress(PyMongoError), client:
            return client.admin.command(command, value)
        return {}
