import asyncio
import ssl
from contextlib import asynccontextmanager, closing

import pytest

from actors.core.web import Dropped, Forbidden, WebError
from actors.network import client as module
from actors.notifier.senders.http import post
from lowtide.settings import Network
from tests.channels.parts import certified
from tests.support.site import hang

OK = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"


@pytest.fixture
async def poster():
    async with module.open_web(Network(allow_private=("127.0.0.0/8",))) as made:
        yield made


@asynccontextmanager
async def answering(answer, *, hang_up=False, tls=None):
    """Yields its URL, and a list that gains a list of requests for each connection."""
    connections = []

    async def serve(reader, writer):
        connections.append(requests := [])
        with closing(writer):
            while request := await reader.read(65536):
                requests.append(request)
                writer.write(answer)
                if hang_up:
                    return

    with closing(await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls)) as server:
        port = server.sockets[0].getsockname()[1]
        yield f"{'https' if tls else 'http'}://127.0.0.1:{port}", connections


@pytest.mark.parametrize(
    ("answer", "status", "connections"),
    [
        (OK, 200, 1),
        (b"HTTP/1.1 204 No Content\r\n\r\n", 204, 1),
        (b"HTTP/1.1 100 Continue\r\n\r\n" + OK, 200, 1),
        (b"HTTP/1.1 503 No\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\n\r\n", 503, 1),
        (b"HTTP/1.1 302 Found\r\nLocation: /other\r\nContent-Length: 0\r\n\r\n", 302, 1),
        (b"HTTP/1.1 200 OK\r\nConnection: close\r\nContent-Length: 0\r\n\r\n", 200, 2),
        (b"HTTP/1.1 200 OK\r\nContent-Length: 900000\r\n\r\n" + b"x" * 100_000, 200, 2),
        (OK + b"HTTP/1.1 410 Gone\r\nContent-Length: 0\r\n\r\n", 200, 2),
    ],
    ids=["plain", "empty", "continue", "chunked", "redirect", "close", "long", "twice"],
)
async def test_answers(poster, answer, status, connections):
    async with answering(answer) as (url, seen):
        for _ in range(2):
            assert (await poster.post(f"{url}/é x?a=b#c", {"X": "y"}, b"{}")).status == status
    assert len(seen) == connections
    assert sum(map(len, seen)) == 2
    assert seen[0][0].startswith(b"POST /%C3%A9%20x?a=b HTTP/1.1\r\nHost: 127.0.0.1:")
    assert b"\r\nX: y\r\n" in seen[0][0] and seen[0][0].endswith(b"\r\n\r\n{}")


async def test_failures_say_why(poster, monkeypatch):
    monkeypatch.setattr(module, "POST_DEADLINE_S", 0.3)
    async with answering(b"") as (url, _):
        with pytest.raises(WebError, match="no complete answer"):
            await poster.post(url, {}, b"")
        with pytest.raises(WebError, match=r"(?i)newline|control character"):
            await poster.post(url, {"X": "a\r\nY: b"}, b"")
    monkeypatch.undo()
    async with answering(b"", hang_up=True) as (url, seen):
        with pytest.raises(Dropped):
            await poster.post(url, {}, b"")
        assert len(seen) == 1
    async with answering(b"220 mail ready\r\n") as (url, _):
        with pytest.raises(WebError, match="could not be read"):
            await poster.post(url, {}, b"")
    async with answering(b"HTTP/1.0 200 OK\r\n\r\nuntil the end", hang_up=True) as (url, _):
        assert (await poster.post(url, {}, b"")).status == 200


async def test_a_refusal_quotes_the_start_of_the_reply_as_plain_text(poster):
    body = b"no such\r\n\x1b[2Jchat \xff" + b"x" * 5000
    answer = b"HTTP/1.1 400 No\r\nContent-Length: %d\r\n\r\n%s" % (len(body), body)
    async with answering(answer) as (url, _):
        problem = (await post(poster, url, {}, b"", {})).problem
    assert problem.startswith('the receiver answered HTTP 400 (it said "no such [2Jchat \ufffdxx')
    assert len(problem) < 250


async def test_the_status_stands_if_the_body_never_ends(poster, monkeypatch):
    monkeypatch.setattr(module, "POST_DEADLINE_S", 1)
    async with answering(OK[:-1]) as (url, _):
        assert await post(poster, url, {}, b"", {}) is None


async def test_a_problem_never_holds_the_secret_part_of_the_url(poster):
    async with answering(b"220 mail ready\r\n") as (url, _):
        assert "hush" not in (await post(poster, f"{url}/hush", {}, b"", {})).problem


async def test_the_guard_judges_names_by_their_addresses():
    async with answering(OK) as (url, seen), module.open_web(Network()) as guarded:
        for spelling in (url, url.replace("127.0.0.1", "localhost")):
            with pytest.raises(Forbidden):
                await guarded.post(spelling, {}, b"")
    assert not seen


async def test_certificates_are_checked(poster, tmp_path, monkeypatch):
    tls = certified(path := tmp_path / "server.pem")
    async with answering(OK, tls=tls) as (url, _):
        with pytest.raises(Dropped, match="certificate"):
            await poster.post(url, {}, b"")
        trusting = ssl.create_default_context(cafile=path)
        monkeypatch.setattr("aiohttp.connector._SSL_CONTEXT_VERIFIED", trusting)
        assert (await poster.post(url, {}, b"")).status == 200


async def test_requests_that_hang_hold_up_no_other_to_the_same_server(poster, receiver):
    receiver.routes["/hang"] = hang
    stuck = [asyncio.create_task(poster.post(f"{receiver.url}/hang", {}, b"")) for _ in range(40)]
    quick = [poster.post(f"{receiver.url}/hook", {}, b"%d" % n) for n in range(200)]
    assert [reply.status for reply in await asyncio.gather(*quick)] == [204] * 200
    assert sorted(int(seen.body) for seen in receiver.hits("/hook")) == list(range(200))
    assert all(task.cancel() for task in stuck)
