"""The Web port on aiohttp."""

import asyncio
from collections import OrderedDict
from collections.abc import AsyncIterator, Iterable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass
from functools import lru_cache, partial

import aiohttp
from aiohttp import ClientSession
from aiohttp.connector import Connection
from aiohttp.http import HttpProcessingError
from isal import isal_zlib
from yarl import URL

from actors.core.web import CutShort, Dropped, Forbidden, Gate, Response, Turn, WebError, patience
from actors.network.deadline import Deadline
from actors.network.guard import Guard, PrivateAddress
from actors.network.unpacking import OFFERED, unpack
from lowtide.errors import explain
from lowtide.settings import Network

USER_AGENT = "Lowtide/0.1 (self-hosted price tracker)"
PAGE_DEADLINE_S = 20
POST_DEADLINE_S = 10
KEPT_HOSTS_MAX = 1200  # whose connections stay open; one with TLS holds about 300 KB

_SHOP_IDLE_S = 15
# A post is never resent at once, so a connection is given up before most servers would close it.
_POST_IDLE_S = 3
_REPLY_BYTES_MAX = 64 * 1024
_HEADER_BYTES_MAX = 64 * 1024
_ERROR_BYTES_MAX = 1024 * 1024
_READ_BUFFER = 1024 * 1024  # most pages arrive without a pause
_THREAD_FROM_BYTES = 1024 * 1024  # unpacking this much would hold up other requests


@dataclass
class _Sending:
    gate: Gate
    at_gate: bool = False


_sending: ContextVar[_Sending] = ContextVar("sending")


class _GatedRequest(aiohttp.ClientRequest):
    """aiohttp can resend a request by itself, so the gate stands at the write, not at the call."""

    async def send(self, conn: Connection) -> aiohttp.ClientResponse:
        sending = _sending.get()
        sending.at_gate = True
        async with sending.gate():
            sending.at_gate = False
            return await super().send(conn)


class HttpWeb:
    def __init__(self, shops: ClientSession, once: ClientSession, channels: ClientSession) -> None:
        """`once` closes each connection to a shop after its answer."""
        self._shops, self._once, self._channels = shops, once, channels
        self._kept_until_s: OrderedDict[str | None, float] = OrderedDict()  # by host

    def _session_for(self, host: str | None) -> ClientSession:
        """Hosts that have a place keep it. Taking turns, each would lose it before its next use."""
        now_s, kept = asyncio.get_running_loop().time(), self._kept_until_s
        while kept and next(iter(kept.values())) < now_s:
            kept.popitem(last=False)
        if kept.pop(host, None) is None and len(kept) >= KEPT_HOSTS_MAX:
            return self._once
        kept[host] = now_s + _SHOP_IDLE_S
        return self._shops

    async def get(
        self,
        url: str,
        headers: Mapping[str, str],
        gate: Gate,
        *,
        bytes_max: int,
        turn: Turn | None = None,
    ) -> Response:
        _sending.set(sending := _Sending(gate))
        deadline_s = PAGE_DEADLINE_S * patience(bytes_max)
        headers = {**headers, "User-Agent": USER_AGENT}
        with _as_web_errors(deadline_s, PrivateAddress.FOR_SHOPS):
            target = URL(url, encoded=True)
            session = self._session_for(target.raw_host)
            async with (
                Deadline(deadline_s, lambda: sending.at_gate),
                session.get(target, headers=headers, allow_redirects=False) as r,
            ):
                if not 200 <= r.status < 300:
                    # The status is the answer, whatever becomes of the body behind it.
                    with suppress(aiohttp.ClientError):
                        await _body(r, _ERROR_BYTES_MAX)  # so that the connection can be kept
                    return Response(r.status, r.headers, b"")
                packed = await _body(r, bytes_max)
        if turn and r.status == 200:  # a 429 must reach the budget without waiting here
            await turn()
        encoding = ",".join(r.headers.getall("content-encoding", ())).lower()
        unpacked, size = partial(unpack, packed, encoding, bytes_max), len(packed)
        body = await asyncio.to_thread(unpacked) if size > _THREAD_FROM_BYTES else unpacked()
        framed = "content-length" in r.headers or "transfer-encoding" in r.headers
        cut = max(size, len(body)) > bytes_max
        # Unpacking has checked the end of a body that was packed.
        return Response(r.status, r.headers, body, cut, open_ended=not framed and body is packed)

    async def post(self, url: str, headers: Mapping[str, str], body: bytes) -> Response:
        start = b""
        with _as_web_errors(POST_DEADLINE_S, PrivateAddress.FOR_CHANNELS):
            deadline = asyncio.get_running_loop().time() + POST_DEADLINE_S
            async with asyncio.timeout_at(deadline):
                r = await self._channels.post(
                    _parsed(url), headers=headers, data=body, allow_redirects=False
                )
        # The status is the answer, whatever becomes of the body behind it.
        async with r:
            if not r.content.at_eof():
                with suppress(aiohttp.ClientError, HttpProcessingError, OSError):
                    async with asyncio.timeout_at(deadline):
                        start = await _body(r, _REPLY_BYTES_MAX)
        return Response(r.status, r.headers, start[:_REPLY_BYTES_MAX])


_parsed = lru_cache(maxsize=4096)(URL)


async def _body(response: aiohttp.ClientResponse, bytes_max: int) -> bytes:
    chunks, size = [], 0
    async for chunk in response.content.iter_any():
        chunks.append(chunk)
        size += len(chunk)
        if size > bytes_max:
            response.close()
            break
    return b"".join(chunks)


@asynccontextmanager
async def open_web(network: Network) -> AsyncIterator[HttpWeb]:
    aiohttp.set_zlib_backend(isal_zlib)
    async with (
        _session(network.allow_private, _GatedRequest, OFFERED, _SHOP_IDLE_S) as shops,
        _session(network.allow_private, _GatedRequest, OFFERED, None) as once,
        _session(network.for_channels, aiohttp.ClientRequest, "identity", _POST_IDLE_S) as channels,
    ):
        yield HttpWeb(shops, once, channels)


def _session(
    allow_private: Iterable[str],
    requests: type[aiohttp.ClientRequest],
    encodings: str,
    idle_s: int | None,
) -> ClientSession:
    return ClientSession(
        # Callers bound their own concurrency, by shop or channel, so that none waits for another.
        connector=aiohttp.TCPConnector(
            limit=0,
            socket_factory=Guard(allow_private).open_socket,
            # The system's own, even if aiodns happens to be installed.
            resolver=aiohttp.ThreadedResolver(),
            ttl_dns_cache=60,
            keepalive_timeout=idle_s,
            force_close=idle_s is None,
        ),
        request_class=requests,
        cookie_jar=aiohttp.DummyCookieJar(),
        timeout=aiohttp.ClientTimeout(total=None),
        headers={"User-Agent": USER_AGENT, "Accept-Encoding": encodings},
        auto_decompress=False,
        read_bufsize=_READ_BUFFER,
        max_line_size=_HEADER_BYTES_MAX,
        max_field_size=_HEADER_BYTES_MAX,
    )


@contextmanager
def _as_web_errors(deadline_s: int, if_private: str) -> Iterator[None]:
    try:
        yield
    except TimeoutError:
        raise WebError(f"no complete answer came within {deadline_s} seconds") from None
    except aiohttp.ClientConnectorError as error:
        # With several addresses for one name, the connector merges the errors into one text.
        if PrivateAddress.REASON in str(error.os_error):
            raise Forbidden(f"{error.host} {if_private}") from None
        raise Dropped(f"could not connect to {error.host}: {explain(error.os_error)}") from None
    except (aiohttp.ClientConnectionError, OSError) as error:
        # aiohttp may add the URL, which can hold a channel's secret.
        reason = explain(error).partition(" for http")[0]
        raise Dropped(f"the connection failed: {reason}") from None
    except aiohttp.InvalidURL:
        raise WebError("the URL cannot be used") from None
    except aiohttp.ClientResponseError as error:
        raise WebError(f"the answer could not be read: {error.message}") from None
    except aiohttp.ClientPayloadError:
        raise CutShort from None
    except (aiohttp.ClientError, HttpProcessingError, ValueError) as error:
        raise WebError(f"the answer could not be read: {error}") from None
