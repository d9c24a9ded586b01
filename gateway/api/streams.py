"""Bodies that are too long to hold in memory."""

from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from tempfile import TemporaryFile
from typing import IO

import msgspec
from aiohttp import web

from gateway.api.operation import Problem


@asynccontextmanager
async def uploaded(request: web.Request, bytes_max: int) -> AsyncIterator[IO[bytes]]:
    # aiohttp would unpack it, and would not notice if it were cut short.
    if request.headers.get("Content-Encoding", "identity").lower() != "identity":
        raise Problem(415, "send the file as it is, without `Content-Encoding`")
    too_large = Problem(413, f"the file is over {bytes_max >> 20} MB")
    if (request.content_length or 0) > bytes_max:
        raise too_large
    with TemporaryFile() as file:
        async for chunk in request.content.iter_any():
            if file.tell() + len(chunk) > bytes_max:
                raise too_large
            file.write(chunk)
        yield file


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
