"""A small client of Lowtide's HTTP API, acting under one key."""

import asyncio
import io
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import aiohttp
import msgspec

T = TypeVar("T")

_AT_ONCE = 32


async def for_each(things: Iterable[T], act: Callable[[T], Awaitable[None]]) -> None:
    remaining = iter(things)

    async def work() -> None:
        for thing in remaining:
            await act(thing)

    workers = [asyncio.create_task(work()) for _ in range(_AT_ONCE)]
    try:
        await asyncio.gather(*workers)
    finally:
        for worker in workers:
            worker.cancel()


class Refused(Exception):
    """An answer of 400 or above."""

    def __init__(self, call: str, status: int, problem: str) -> None:
        super().__init__(f"{call} answered {status}: {problem}")
        self.status = status


@dataclass(frozen=True)
class Client:
    session: aiohttp.ClientSession
    url: str
    key: str

    async def call(self, method: str, path: str, body: object = None) -> tuple[int, Any]:
        """The status and the body, decoded if it is JSON, whatever the status."""
        headers = {"Authorization": f"Bearer {self.key}"}
        async with self.session.request(
            method, self.url + path, json=body, headers=headers
        ) as answer:
            text = await answer.text()
        is_json = text and answer.content_type.endswith("json")
        return answer.status, msgspec.json.decode(text) if is_json else text

    async def get(self, path: str) -> Any:
        return await self._accepted("GET", path)

    async def post(self, path: str, body: object = None) -> Any:
        return await self._accepted("POST", path, {} if body is None else body)

    async def delete(self, path: str) -> Any:
        return await self._accepted("DELETE", path)

    async def lines(self, method: str, path: str, file: bytes | None = None) -> list[Any]:
        """An answer in JSON Lines. It may take any time, as long as lines keep coming."""
        async with self.session.request(
            method,
            self.url + path,
            data=file and io.BytesIO(file),
            headers={"Authorization": f"Bearer {self.key}"},
            timeout=aiohttp.ClientTimeout(sock_read=60),
        ) as answer:
            body = await answer.read()
        if answer.status >= 400:
            raise Refused(f"{method} {path}", answer.status, body.decode())
        return msgspec.json.Decoder().decode_lines(body)

    async def all(self, name: str) -> list[Any]:
        """Every page of a list, such as "alerts"."""
        path = f"/{name}?limit=1000"
        page = await self.get(path)
        found = list(page[name])
        while page["next"]:
            page = await self.get(f"{path}&cursor={page['next']}")
            found += page[name]
        return found

    async def new_user(self, name: str) -> "Client":
        """Makes a user, which only an admin may do."""
        return replace(self, key=(await self.post("/keys", {"user": name}))["key"])

    async def _accepted(self, method: str, path: str, body: object = None) -> Any:
        status, answer = await self.call(method, path, body)
        if status >= 400:
            raise Refused(f"{method} {path}", status, str(answer))
        return answer
