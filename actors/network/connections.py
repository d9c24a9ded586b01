"""Kept HTTP/1.1 connections to one server, which answer each request with its status."""

import asyncio
import socket
import ssl
from collections import deque
from functools import cache
from typing import Any, NamedTuple, cast

import aiohappyeyeballs
import httptools

from actors.core.web import Busy, Dropped, Forbidden, WebError
from actors.network.guard import Guard, PrivateAddress

DEADLINE_S = 10

_IDLE_S = 3  # less than servers wait, so that few close a connection just as it is used
_ANSWER_BYTES_MAX = 64 * 1024
_DIALS_AT_ONCE = 16  # more can overflow the server's queue, which costs a second each


class Origin(NamedTuple):
    host: str
    port: int
    secure: bool


class _Request(NamedTuple):
    data: bytes
    answer: asyncio.Future[int]
    deadline_s: float

    def settle(self, outcome: int | Exception) -> None:
        if self.answer.done():
            return  # its caller was cancelled
        if isinstance(outcome, int):
            self.answer.set_result(outcome)
        else:
            self.answer.set_exception(outcome)


class Pool:
    """A request takes whichever comes first: a connection that falls free, or a new one."""

    def __init__(self, origin: Origin, guard: Guard) -> None:
        self._origin, self._guard = origin, guard
        self._loop = asyncio.get_running_loop()
        self._waiting: deque[_Request] = deque()
        self._dials: set[asyncio.Task[None]] = set()
        self._idle: dict[_Connection, None] = {}
        self._open: dict[_Connection, float] = {}  # when each is to be given up

    @property
    def in_use(self) -> bool:
        return bool(self._open or self._waiting or self._dials)

    def ask(self, data: bytes) -> asyncio.Future[int]:
        request = _Request(data, self._loop.create_future(), self._loop.time() + DEADLINE_S)
        self._waiting.append(request)
        if self._idle:
            self.offer(self._idle.popitem()[0])
        else:
            self._dial_more()
        return request.answer

    def offer(self, connection: "_Connection") -> None:
        while self._waiting:
            if not (request := self._waiting.popleft()).answer.done():
                self._open[connection] = request.deadline_s
                connection.send(request)
                return
        self._open[connection] = self._loop.time() + _IDLE_S
        self._idle[connection] = None

    def forget(self, connection: "_Connection") -> None:
        self._idle.pop(connection, None)
        self._open.pop(connection, None)

    def expire(self, now_s: float) -> None:
        while self._waiting and self._waiting[0].deadline_s <= now_s:
            self._waiting.popleft().settle(_too_late())
        for connection in [each for each, end_s in self._open.items() if end_s <= now_s]:
            connection.end(_too_late())
        if not self._waiting:
            for dial in self._dials:
                dial.cancel()

    def _dial_more(self) -> None:
        while len(self._dials) < min(len(self._waiting), _DIALS_AT_ONCE):
            dial = self._loop.create_task(self._dial())
            self._dials.add(dial)
            dial.add_done_callback(self._dialled)

    def _dialled(self, dial: asyncio.Task[None]) -> None:
        self._dials.discard(dial)
        if not dial.cancelled() and (error := dial.exception()) and self._waiting:
            host = self._origin.host
            # With several addresses for one name, the errors are merged into one text.
            self._waiting.popleft().settle(
                Forbidden(f"{host} {PrivateAddress.REASON}")
                if PrivateAddress.REASON in str(error)
                else Dropped(f"could not connect to {host}: {str(error) or 'it took too long'}")
            )
        self._dial_more()

    async def _dial(self) -> None:
        host, port, secure = self._origin
        async with asyncio.timeout(DEADLINE_S):
            addresses = await self._loop.getaddrinfo(host, port, type=socket.SOCK_STREAM)
            opened = await aiohappyeyeballs.start_connection(
                addresses, happy_eyeballs_delay=0.25, socket_factory=self._guard.open_socket
            )
            transport, connection = await self._loop.create_connection(
                lambda: _Connection(self),
                sock=opened,
                ssl=_tls() if secure else None,
                server_hostname=host.removesuffix(".") if secure else None,
            )
        if transport.is_closing():
            raise ConnectionResetError("it closed the connection, or does not speak HTTP")
        self.offer(connection)


class _Connection(asyncio.Protocol):
    """Also takes the parser's callbacks."""

    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._parser = httptools.HttpResponseParser(cast(Any, self))
        self._request: _Request | None = None
        self._status = self._received = 0
        self._retry_after = b""
        self._reusable = False

    def send(self, request: _Request) -> None:
        self._request, self._reusable = request, False
        self._status = self._received = 0
        self._transport.write(request.data)

    def end(self, error: WebError) -> None:
        """A status that has come is the answer, whatever becomes of the body behind it."""
        self._pool.forget(self)
        self._transport.abort()
        request, self._request, self._reusable = self._request, None, False
        if request:
            request.settle(self._answer() if self._status else error)

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        self.end(Dropped(f"the connection failed: {exc or 'it was closed with no answer'}"))

    def eof_received(self) -> None:
        self.connection_lost(None)

    def data_received(self, data: bytes) -> None:
        self._received += len(data)
        if self._request is None:
            self.end(WebError("the receiver spoke unasked"))
            return
        try:
            self._parser.feed_data(data)
        except (httptools.HttpParserError, httptools.HttpParserUpgrade) as error:
            self.end(WebError(f"the answer could not be read: {error}"))
        # Only once all of the data is read, so that none is taken for the next request's answer.
        if self._reusable:
            self._pool.offer(self)
        elif self._request is None or self._received > _ANSWER_BYTES_MAX:
            self.end(WebError("the answer is too long"))

    def _answer(self) -> int | Busy:
        if self._retry_after and self._status in (429, 503):
            return Busy(self._status, self._retry_after.decode("latin-1"))
        return self._status

    def on_message_begin(self) -> None:
        self._reusable, self._retry_after = False, b""

    def on_header(self, name: bytes, value: bytes) -> None:
        if name.lower() == b"retry-after":
            self._retry_after = value

    def on_headers_complete(self) -> None:
        if (status := self._parser.get_status_code()) >= 200:
            self._status = status

    def on_message_complete(self) -> None:
        if self._status and self._request:  # and not a "100 Continue" or the like
            self._request.settle(self._answer())
            self._request = None
            unsent = self._transport.get_write_buffer_size()
            self._reusable = self._parser.should_keep_alive() and not unsent


def _too_late() -> WebError:
    return WebError(f"no complete answer came within {DEADLINE_S} seconds")


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()
