"""Just enough HTTP/1.1 to answer GETs cheaply and to know exactly when each one arrived.

A busy machine can leave this process waiting, and requests sent evenly would then seem to come
in a burst. So arrival times are the kernel's, which asyncio's transports cannot pass on.
"""

import asyncio
import socket
import ssl
import struct
import sys
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from http.client import responses

from actors.core.web import Response

KERNEL_TIMES = sys.platform == "linux"
REQUEST_BYTES_MAX = 65536

_SO_TIMESTAMPNS = 35  # The socket module has no name for it.
_TIMESPEC = struct.Struct("ll")


Answerer = Callable[[str, Mapping[str, str], int], Response]
"""Is given a request's target, its headers by lower-case name, and its arrival in nanoseconds."""


def _parse(head: bytes) -> tuple[str, dict[str, str]]:
    first, *lines = head.decode("latin-1").split("\r\n")
    headers = {}
    for line in lines:
        name, _, value = line.partition(":")
        headers[name.lower()] = value.strip()
    return first.partition(" ")[2].partition(" ")[0], headers


def _encode(response: Response) -> bytes:
    status, headers, body = response.status, response.headers, response.body
    lines = "".join([f"{name}: {value}\r\n" for name, value in headers.items()])
    head = f"HTTP/1.1 {status} {responses.get(status, '')}\r\n{lines}Content-Length: {len(body)}"
    return f"{head}\r\n\r\n".encode() + body


class Listener:
    """Listens on loopback in the running loop until closed."""

    def __init__(
        self,
        answer: Answerer,
        port: int = 0,
        address: str = "127.0.0.1",
        tls: ssl.SSLContext | None = None,
    ) -> None:
        self.answer, self.tls = answer, tls
        self.loop = asyncio.get_running_loop()
        self.connections: set[_Connection] = set()
        self._socket = socket.create_server((address, port), backlog=4096)
        self._socket.setblocking(False)
        # Connections inherit both options.
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if KERNEL_TIMES:
            self._socket.setsockopt(socket.SOL_SOCKET, _SO_TIMESTAMPNS, 1)
        self.port: int = self._socket.getsockname()[1]
        self.loop.add_reader(self._socket, self._accept)

    def close(self) -> None:
        self.loop.remove_reader(self._socket)
        self._socket.close()
        for connection in list(self.connections):
            connection.close()

    def _accept(self) -> None:
        try:
            peer, _ = self._socket.accept()
        except (BlockingIOError, ConnectionError):
            return
        self.connections.add(_Connection(self, peer))


class _Tls:
    """TLS over bytes that the caller moves, so that it still sees when they arrived."""

    def __init__(self, context: ssl.SSLContext) -> None:
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._session = context.wrap_bio(self._incoming, self._outgoing, server_side=True)

    def opened(self, data: bytes) -> bytes:
        """Reading also takes the handshake forward."""
        self._incoming.write(data)
        plain = b""
        with suppress(ssl.SSLWantReadError):
            while part := self._session.read(REQUEST_BYTES_MAX):
                plain += part
            raise ssl.SSLZeroReturnError
        return plain

    def sealed(self, plain: bytes) -> bytes:
        """With whatever the handshake has to send."""
        if plain:
            self._session.write(plain)
        return self._outgoing.read()


class _Connection:
    def __init__(self, listener: Listener, peer: socket.socket) -> None:
        self._listener = listener
        self._loop = listener.loop
        self._socket = peer
        self._tls = _Tls(listener.tls) if listener.tls else None
        self._received = b""
        self._unsent = b""
        self._waiting_to_write = False
        peer.setblocking(False)
        self._loop.add_reader(peer, self._read)

    def close(self) -> None:
        self._loop.remove_reader(self._socket)
        self._loop.remove_writer(self._socket)
        self._socket.close()
        self._listener.connections.discard(self)

    def _read(self) -> None:
        try:
            data, notes, _, _ = self._socket.recvmsg(8192, socket.CMSG_SPACE(_TIMESPEC.size))
        except BlockingIOError:
            return
        except ConnectionError:
            data = b""
        if not data or len(self._received) > REQUEST_BYTES_MAX:
            self.close()
            return
        seconds, nanoseconds = _TIMESPEC.unpack(notes[0][2]) if notes else (0, time.time_ns())
        try:
            data = self._tls.opened(data) if self._tls else data
        except ssl.SSLError:
            self.close()
            return
        *heads, self._received = (self._received + data).split(b"\r\n\r\n")
        at_ns = seconds * 10**9 + nanoseconds
        answers = b"".join([_encode(self._listener.answer(*_parse(h), at_ns)) for h in heads])
        self._unsent += self._tls.sealed(answers) if self._tls else answers
        if self._unsent:
            self._write()

    def _write(self) -> None:
        try:
            self._unsent = self._unsent[self._socket.send(self._unsent) :]
        except BlockingIOError:
            pass
        except ConnectionError:
            self.close()
            return
        if self._unsent and not self._waiting_to_write:
            self._loop.add_writer(self._socket, self._write)
        elif self._waiting_to_write and not self._unsent:
            self._loop.remove_writer(self._socket)
        self._waiting_to_write = bool(self._unsent)
