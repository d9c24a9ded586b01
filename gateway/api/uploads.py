"""Takes uploaded files and has them read, so that no file delays anybody else."""

import asyncio
import os
import pickle
import sys
import time
import zipfile
from collections.abc import AsyncGenerator, AsyncIterator, Callable, Iterator
from contextlib import ExitStack, asynccontextmanager, suppress
from tempfile import TemporaryFile
from typing import IO, Any, TypeVar
from weakref import WeakValueDictionary

from aiohttp import web

from gateway.api.operation import STOPPING, Call, Problem
from lowtide.errors import UserError, explain
from lowtide.importing import worker

T = TypeVar("T")

_BRIEF_BYTES = 16 << 10  # text of this size is read sooner than a process starts
_REST_MAX_S = 0.1
_LOOK_EVERY_S = 0.2

_readers = asyncio.Semaphore(8)
_turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()  # by user


@asynccontextmanager
async def uploaded(request: web.Request, bytes_max: int) -> AsyncIterator[IO[bytes]]:
    """The request is cancelled if its client leaves or the server stops."""
    # aiohttp would unpack it, and would not notice if it were cut short.
    if request.headers.get("Content-Encoding", "identity").lower() != "identity":
        raise Problem(415, "send the file as it is, without `Content-Encoding`")
    too_large = Problem(413, f"the file is over {bytes_max >> 20} MB")
    if (request.content_length or 0) > bytes_max:
        raise too_large
    watcher = asyncio.create_task(_cancel_if_unwanted(request, asyncio.current_task()))
    try:
        with await _stored(request, bytes_max, too_large) as file:
            yield file
    finally:
        watcher.cancel()


async def _stored(request: web.Request, bytes_max: int, too_large: Problem) -> IO[bytes]:
    try:
        with ExitStack() as on_failure:
            file = on_failure.enter_context(TemporaryFile())
            async for chunk in request.content.iter_any():
                if file.tell() + len(chunk) > bytes_max:
                    raise too_large
                file.write(chunk)
            file.flush()
            on_failure.pop_all()
            return file
    except ConnectionError:
        raise
    except OSError as error:
        raise Problem(503, f"the server cannot store the file now: {explain(error)}") from None


async def _cancel_if_unwanted(request: web.Request, handler: "asyncio.Task[Any] | None") -> None:
    while request.transport is not None and not request.app[STOPPING].is_set():
        await asyncio.sleep(_LOOK_EVERY_S)
    if handler is not None:
        handler.cancel()


async def read_apart(
    call: Call, file: IO[bytes], read: Callable[..., Iterator[T]], *arguments: object
) -> AsyncGenerator[T, None]:
    """Runs `read(file, *arguments)` in a process, since a thread cannot be stopped."""
    if file.seek(0, os.SEEK_END) <= _BRIEF_BYTES and not zipfile.is_zipfile(file):
        for batch in read(file, *arguments):
            yield batch
        return
    async with _turns.setdefault(call.user.id, asyncio.Lock()), _readers:
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", worker.__name__, str(file.fileno())),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            pass_fds=[file.fileno()],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
        assert process.stdin and process.stdout
        try:
            process.stdin.write(pickle.dumps((read, arguments)))
            while size := int.from_bytes(await process.stdout.readexactly(worker.SIZE_BYTES)):
                found = pickle.loads(await process.stdout.readexactly(size))
                if isinstance(found, Exception):
                    raise found
                began = time.monotonic()
                yield found
                # Together they leave the loop idle for some of the time, however many there are.
                await asyncio.sleep(min(time.monotonic() - began, _REST_MAX_S) * (len(_turns) - 1))
        except asyncio.IncompleteReadError:
            raise UserError("the file takes too much time or memory to read; split it") from None
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.communicate()
