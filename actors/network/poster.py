"""Posts to channels, behind the address guard.

A general client would cost more than all the rest of a delivery. This one does just what a
delivery needs: one write, a status back, and a connection kept for the next. It never sends
anything twice and follows no redirect.
"""

import asyncio
import re
from collections.abc import Mapping
from functools import lru_cache

from yarl import URL

from actors.core.web import WebError
from actors.network.connections import Origin, Pool
from actors.network.guard import Guard

_SWEEP_S = 0.5
# Most URLs have a path that needs no quoting, and share the rest with many others.
_PLAIN = re.compile(r"(https?://[^/?#]+)((?:/[A-Za-z0-9_:-]+)+)")


class Poster:
    def __init__(self, guard: Guard, user_agent: str) -> None:
        self._guard, self._agent = guard, user_agent
        self._pools: dict[Origin, Pool] = {}
        self._loop = asyncio.get_running_loop()
        self._sweeping: asyncio.TimerHandle | None = None

    async def post(self, url: str, headers: Mapping[str, str], body: bytes) -> int:
        plain = _PLAIN.fullmatch(url)
        origin, host, path = _parse(plain[1] if plain else url)
        lines = "".join([f"{name}: {value}\r\n" for name, value in headers.items()])
        if not lines.count("\n") == lines.count("\r") == len(headers):
            raise WebError("a header contains a line break")
        head = (
            f"POST {plain[2] if plain else path} HTTP/1.1\r\nHost: {host}\r\n"
            f"User-Agent: {self._agent}\r\n{lines}Content-Length: {len(body)}\r\n\r\n"
        )
        if (pool := self._pools.get(origin)) is None:
            pool = self._pools[origin] = Pool(origin, self._guard)
            self._sweeping = self._sweeping or self._loop.call_later(_SWEEP_S, self._sweep)
        return await pool.ask(head.encode() + body)

    def close(self) -> None:
        if self._sweeping:
            self._sweeping.cancel()
        for pool in self._pools.values():
            pool.expire(float("inf"))

    def _sweep(self) -> None:
        """One timer for all, since one for each request would cost as much as the request."""
        for origin, pool in list(self._pools.items()):
            pool.expire(self._loop.time())
            if not pool.in_use:
                del self._pools[origin]
        self._sweeping = self._loop.call_later(_SWEEP_S, self._sweep) if self._pools else None


@lru_cache(maxsize=4096)
def _parse(text: str) -> tuple[Origin, str | None, str]:
    """Where to connect, the Host header, and the path with its query."""
    try:
        url = URL(text)
        if url.scheme not in ("http", "https") or not url.raw_host or not url.port:
            raise ValueError("it is not an http or https address")
    except ValueError as error:
        raise WebError(f"the URL cannot be used: {error}") from None
    origin = Origin(url.raw_host, url.port, url.scheme == "https")
    return origin, url.host_port_subcomponent, url.raw_path_qs
