"""Answers that are too long to hold in memory."""

from collections.abc import AsyncIterator, Mapping

import msgspec
from aiohttp import web


async def json_lines(
    request: web.Request, lines: AsyncIterator[object], headers: Mapping[str, str] | None = None
) -> web.StreamResponse:
    response = web.StreamResponse(
        headers={"Content-Type": "application/x-ndjson", **(headers or {})}
    )
    await response.prepare(request)
    async for line in lines:
        await response.write(msgspec.json.encode(line) + b"\n")
    return response
