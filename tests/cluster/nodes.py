"""Ray nodes on loopback, each of which can be killed outright."""

import asyncio
import os
import subprocess
import sys
from contextlib import suppress
from ipaddress import ip_address
from pathlib import Path

import psutil

from sim.harness.processes import ACTORS, ProcessTree
from sim.harness.servers import free_port
from tests.support.fixtures import until


class Node:
    def __init__(self, output, *arguments, **environment):
        self.processes = ProcessTree()
        self._output, self._arguments, self._environment = output, arguments, environment

    @classmethod
    def head(cls, folder, port):
        options = [
            *("--head", "--block", f"--port={port}", "--include-dashboard=false", "--no-monitor"),
            *("--num-cpus=1", "--num-gpus=0", f"--object-store-memory={80 * 1024 * 1024}"),
            f"--ray-client-server-port={free_port()}",
            *("--min-worker-port=0", "--max-worker-port=0", "--dashboard-agent-listen-port=0"),
        ]
        return cls(folder / "head.log", "-m", "gateway", "ray", "--loopback", "start", *options)

    @classmethod
    def worker(cls, folder, port, token):
        script = Path(__file__).with_name("worker_node.py")
        arguments = (script, f"127.0.0.1:{port}", folder / "worker")
        return cls(folder / "worker.log", *arguments, RAY_AUTH_TOKEN=token)

    async def start(self):
        with self._output.open("wb") as output:
            self._process = subprocess.Popen(
                [sys.executable, "-u", *self._arguments],
                env=os.environ | self._environment,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        self.processes.follow(self._process.pid)

        def started():
            assert self._process.poll() is None, self._output.read_text()
            return "Ray runtime started" in self._output.read_text()

        await until(started, 90)

    async def kill(self):
        await self.processes.sweep(0)

    def actors(self):
        return [process for role in ACTORS for process in self.processes.living(role)]


def outer_sockets(processes):
    """Those that listen on, or are connected to, anything but loopback."""
    found = []
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            for socket in process.net_connections():
                address = ip_address((socket.raddr or socket.laddr).ip)
                if not (getattr(address, "ipv4_mapped", None) or address).is_loopback:
                    found.append((process.name(), socket))
    return found


async def becomes(server, *, healthy, timeout=90):
    async def check():
        await asyncio.sleep(0.2)
        return await server.healthy() == healthy

    try:
        await until(check, timeout)
    except TimeoutError:
        raise server.fault(f"did not become {'healthy' if healthy else 'unhealthy'}") from None
