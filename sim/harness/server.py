"""A real `lowtide serve`, run as a process on a scratch data folder."""

import asyncio
import os
import secrets
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, suppress
from math import inf
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import aiohttp
import psutil

from sim.harness.client import Client
from sim.harness.machine import LOCAL, Machine
from sim.harness.processes import ProcessTree
from sim.harness.servers import free_port

READY_TIMEOUT_S = 120
STOP_TIMEOUT_S = 40
LINGER_S = 5
ORPHAN_TIMEOUT_S = 90
"""After a kill, Ray's agents try for a minute to tell a cluster that is gone before they end."""

LOOPBACK = '[network]\nallow_private = ["127.0.0.0/8"]\n'

Progress = Callable[[str], None]


def shop_settings(name: str, host: str, rate: float, min_interval: str) -> str:
    return (
        f'[shops."{name}"]\nhosts = ["{host}"]\n'
        f'requests_per_second = {rate}\nmin_interval = "{min_interval}"\n'
    )


def simulated_shops(origins: list[str], rate: float, min_interval: str, more: str = "") -> str:
    """Settings for a shop at each origin, with `more` added to each."""
    names = ["simulated", *(f"simulated-{n}" for n in range(1, len(origins)))]
    shops = zip(names, origins, strict=True)
    return "".join(shop_settings(name, origin, rate, min_interval) + more for name, origin in shops)


class ServerFault(Exception):
    """The server did not start, did not stop cleanly, or left a process behind."""


class Server:
    """Ready on entry and stopped on exit. Restarts keep the port, the data and the admin key."""

    def __init__(
        self,
        settings: str = "",
        *,
        in_process: bool = False,
        folder: Path | None = None,
        environment: dict[str, str] | None = None,
        machine: Machine = LOCAL,
    ) -> None:
        self._environment = environment or {}
        self._machine = machine
        self.settings = settings
        self.in_process = in_process
        self.port = free_port()
        self.url = f"http://{machine.address}:{self.port}"
        self.admin_key = secrets.token_urlsafe(32)
        self.processes = ProcessTree()
        self.ready_s = 0.0
        self._killed_at = -inf
        self._given_folder = folder
        self._process: subprocess.Popen[bytes] | None = None

    async def __aenter__(self) -> Self:
        async with AsyncExitStack() as stack:
            self.folder = self._given_folder or Path(
                stack.enter_context(TemporaryDirectory(prefix="lowtide-"))
            )
            self.data = self.folder / "data"
            self.session = await stack.enter_async_context(
                aiohttp.ClientSession(
                    connector=aiohttp.TCPConnector(limit=0), timeout=aiohttp.ClientTimeout(60)
                )
            )
            self.admin = Client(self.session, self.url, self.admin_key)
            stack.push_async_callback(self.stop)
            await self.start()
            self._stack = stack.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._stack.aclose()

    @property
    def output(self) -> str:
        """All that it has printed, across restarts."""
        return (self.folder / "serve.log").read_text(errors="replace")

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    async def healthy(self) -> bool:
        with suppress(aiohttp.ClientError, TimeoutError):
            async with self.session.get(f"{self.url}/healthz") as answer:
                return answer.status == 200
        return False

    async def start(self) -> None:
        config = self.folder / "settings.toml"
        config.write_text(self.settings, encoding="utf-8")
        options = ["--data", str(self.data), "--config", str(config), "--port", str(self.port)]
        options += ["--in-process"] if self.in_process else []
        options += ["--host", self._machine.address]
        began = time.monotonic()
        with (self.folder / "serve.log").open("ab") as log:
            self._process = subprocess.Popen(
                [*self._machine.launcher, sys.executable, "-m", "gateway", "serve", *options],
                env=os.environ
                | self._environment
                | {"LOWTIDE_ADMIN_KEY": self.admin_key, "PYTHONUNBUFFERED": "1"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                # Ctrl-C then reaches only the caller, who stops the server once.
                start_new_session=True,
            )
        self.processes.follow(self._process.pid)
        while not await self.healthy():
            if not self.running or time.monotonic() - began > READY_TIMEOUT_S:
                await self.kill()
                raise self.fault("did not become ready")
            await asyncio.sleep(0.02)
        self.ready_s = time.monotonic() - began

    async def stop(self) -> None:
        """Sends SIGTERM, and insists on a clean exit with no process left from any start."""
        process = await self._signal(signal.SIGTERM)
        orphans_s = self._killed_at + ORPHAN_TIMEOUT_S - time.monotonic()
        if left := await self.processes.sweep(max(LINGER_S, orphans_s)):
            raise self.fault(f"left processes behind: {', '.join(left)}")
        if process and (status := process.wait()):
            raise self.fault(f"ended with status {status}")

    async def kill(self) -> None:
        """Sends SIGKILL to the gateway alone. Its orphans have until `stop` to follow it."""
        await self._signal(signal.SIGKILL)
        self._killed_at = time.monotonic()

    async def restart(self) -> None:
        await self.stop()
        await self.start()

    async def command(self, *arguments: str, **streams: Any) -> asyncio.subprocess.Process:
        """Starts `lowtide` as this server's admin."""
        env = os.environ | {"LOWTIDE_URL": self.url, "LOWTIDE_KEY": self.admin_key}
        program = (sys.executable, "-m", "gateway", *arguments)
        return await asyncio.create_subprocess_exec(*program, env=env, **streams)

    async def _signal(self, number: signal.Signals) -> subprocess.Popen[bytes] | None:
        process, self._process = self._process, None
        if process:
            # The last chance to learn who its descendants are.
            self.processes.living()
            if not self._machine.launcher:
                process.send_signal(number)
            elif process.poll() is None:
                for child in psutil.Process(process.pid).children():
                    child.send_signal(number)
            with suppress(subprocess.TimeoutExpired):
                await asyncio.to_thread(process.wait, STOP_TIMEOUT_S)
        return process

    def fault(self, what: str) -> ServerFault:
        fault = ServerFault(f"lowtide serve {what}")
        fault.add_note(f"The server's last output:\n{self.output[-4000:]}")
        return fault
