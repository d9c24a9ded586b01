"""Reaches shops in memory. Bodies are packed as on a socket, and Lowtide's code unpacks them."""

import asyncio
from collections.abc import Mapping

from actors.core.web import Gate, Response, Turn
from actors.network.unpacking import OFFERED, unpack
from sim.shop.storefront import Storefront


def split(url: str) -> tuple[str, str]:
    """A link's host, and the target that a request names."""
    host, _, rest = url.partition("://")[2].partition("/")
    return host, f"/{rest}"


def as_sent(headers: Mapping[str, str]) -> dict[str, str]:
    return {"accept-encoding": OFFERED} | {name.lower(): value for name, value in headers.items()}


def as_received(answer: Response, bytes_max: int) -> Response:
    body = unpack(answer.body, answer.headers.get("content-encoding", ""), bytes_max)
    return Response(answer.status, answer.headers, body, len(body) > bytes_max)


class MemoryWeb:
    """The Web port. Every channel takes what it is sent."""

    def __init__(self, shops: Mapping[str, Storefront], delay_s: float = 0) -> None:
        """`shops` is keyed by host."""
        self._shops, self._delay_s = shops, delay_s

    async def get(
        self,
        url: str,
        headers: Mapping[str, str],
        gate: Gate,
        *,
        bytes_max: int,
        turn: Turn | None = None,
    ) -> Response:
        host, target = split(url)
        async with gate():
            answer = self._shops[host].answer(target, as_sent(headers))
        await asyncio.sleep(self._delay_s)
        if turn and answer.status == 200:
            await turn()
        return as_received(answer, bytes_max)

    async def post(self, url: str, headers: Mapping[str, str], body: bytes) -> Response:
        return Response(204, {}, b"")
