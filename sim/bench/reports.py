"""How many crowd reports a second the gateway accepts, each in a request of its own."""

import asyncio
import itertools
import random
import re
import time
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any

import msgspec

from sim.bench.results import Figure, require
from sim.bench.stage import Stage
from sim.harness.client import for_each
from sim.harness.figures import cores_by_role

_CONNECTIONS = 500
_DIFFERENT_REPORTS = 50_000
_ANSWER_WAIT_S = 60
_HEAD = re.compile(rb"HTTP/1\.1 (\d+) .*?\r\nContent-Length: (\d+).*?\r\n\r\n", re.S)


class _Install(asyncio.Protocol):
    """Sends ready-made requests in turn. A full client would cost more than the server."""

    def __init__(self, requests: Iterator[bytes], statuses: Counter[int]) -> None:
        self.ended = asyncio.get_running_loop().create_future()
        self._requests, self._statuses = requests, statuses
        self._answer = b""

    def connection_made(self, transport: Any) -> None:
        self.transport: asyncio.Transport = transport

    def send(self) -> None:
        if request := next(self._requests, None):
            self.transport.write(request)
        else:
            self.transport.close()

    def data_received(self, data: bytes) -> None:
        self._answer += data
        if (head := _HEAD.match(self._answer)) and len(self._answer) >= head.end() + int(head[2]):
            self._statuses[int(head[1])] += 1
            self._answer = b""
            self.send()

    def connection_lost(self, exc: Exception | None) -> None:
        self.ended.set_result(None)


async def reports(stage: Stage) -> list[Figure]:
    server, seconds = stage.server, stage.plan.size.seconds
    made = await _requests(stage)
    earlier = await stage.counted("reports")
    before = await asyncio.to_thread(server.processes.usage)
    stage.progress("Reporting")
    began, cpu_s = time.monotonic(), time.process_time()
    requests = itertools.takewhile(
        lambda _: time.monotonic() < began + seconds, itertools.cycle(made)
    )
    statuses = await _send(server.port, requests, seconds)
    ended, cpu_s = time.monotonic(), time.process_time() - cpu_s
    after = await asyncio.to_thread(server.processes.usage)

    require(set(statuses) == {202}, f"not every report was accepted: {dict(statuses)}")
    await stage.until_counted("reports", earlier.total() + statuses[202])
    behind_s = time.monotonic() - ended
    fates = await stage.counted("reports") - earlier
    require(set(fates) == {"taken"}, f"not every report was taken: {dict(fates)}")
    rate, cores = statuses[202] / (ended - began), cores_by_role(before, after)
    used_us = {role: 1e6 * n * (after.at - before.at) / statuses[202] for role, n in cores.items()}
    return [
        Figure("accepted", rate, "reports/s", at_least=5000),
        Figure("all applied, after the last was accepted", behind_s, "s"),
        *(Figure(f"CPU a report, {role}", us, "µs") for role, us in used_us.items()),
        Figure("CPU a report of the load generator, besides", 1e6 * cpu_s / statuses[202], "µs"),
    ]


async def _send(port: int, requests: Iterator[bytes], seconds: int) -> Counter[int]:
    statuses: Counter[int] = Counter()
    installs = []
    try:
        async with asyncio.timeout(seconds + _ANSWER_WAIT_S):
            for _ in range(_CONNECTIONS):
                _, install = await asyncio.get_running_loop().create_connection(
                    lambda: _Install(requests, statuses), "127.0.0.1", port
                )
                installs.append(install)
            for install in installs:
                install.send()
            await asyncio.wait([install.ended for install in installs])
    finally:
        for install in installs:
            install.transport.abort()
    return statuses


async def _requests(stage: Stage) -> list[bytes]:
    """True reports, from every install on every product."""
    admin, tokens, dice = stage.server.admin, [], random.Random(0)

    async def enrol(_: int) -> None:
        tokens.append((await admin.post("/installs"))["token"])

    await for_each(range(stage.plan.size.installs), enrol)
    prices = {
        a["product_id"]: (a["current_cents"], a["currency"]) for a in await admin.all("alerts")
    }
    now = datetime.now(UTC)
    bodies = [
        msgspec.json.encode({"product_id": id, "cents": cents, "currency": code, "seen_at": now})
        for id, (cents, code) in prices.items()
        if cents
    ]
    return [
        (
            f"POST /observations HTTP/1.1\r\nHost: 127.0.0.1:{stage.server.port}\r\n"
            f"Authorization: Bearer {dice.choice(tokens)}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n"
        ).encode()
        + body
        for body in dice.choices(bodies, k=_DIFFERENT_REPORTS)
    ]
