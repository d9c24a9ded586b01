"""Fetches a poll, and puts what it says in the log no faster than the shards take it."""

import asyncio
import logging
from collections.abc import Iterator
from contextlib import nullcontext
from urllib.parse import quote

from tenacity import retry, retry_if_exception_type, wait_fixed

from actors.budget.protocol import Purpose
from actors.core.appending import append, backlogs
from actors.core.context import Context
from actors.core.messages import ToShard
from actors.fetcher.tiles import TileReader
from actors.fetcher.visit import Visit
from actors.poller.answer import Answer
from actors.poller.kinds import KINDS, Found, Kind
from lowtide.observations import Cause, Failure
from lowtide.sources.bodies import whole_rows
from lowtide.sources.polls import KEY, LEFTOVER, LIST, Poll, Polled, TryLaterError
from lowtide.sources.streams import is_zipped
from lowtide.urls import host_of
from storage.ports import Unavailable
from storage.tables.shops import read_shop

logger = logging.getLogger(__name__)

_BATCH = 500
_BACKLOG_MAX = 8  # entries; a fetched price never waits behind more than this many batches
_REASONS_MAX = 10
_LEFTOVER_AT_ONCE = 4  # each holds a body of up to 50 MB
_THREAD_FROM_BYTES = 50_000
_patiently = retry(retry=retry_if_exception_type(Unavailable), wait=wait_fixed(0.5))


class PollReader:
    def __init__(self, context: Context, tiles: TileReader) -> None:
        self._context, self._tiles = context, tiles
        self._leftover = asyncio.Semaphore(_LEFTOVER_AT_ONCE)

    async def poll(self, visit: Visit, poll: Poll) -> Polled:
        polled, key = Polled(), ""
        try:
            if poll.kind == LIST:
                return await self._list(visit, poll)
            kind = KINDS[poll.kind]
            key = kind.key(self._context.settings, poll) or ""
            async with self._leftover if poll.lane is LEFTOVER else nullcontext():
                await self._poll(visit, poll, kind, key, polled)
        except Exception as error:
            # No traceback, which could show the key.
            logger.error("could not process %s: %s", poll.shown_url, _scrubbed(repr(error), key))
            polled.problem, polled.lasting = "it could not be processed", True
        polled.reasons = [_scrubbed(reason, key) for reason in polled.reasons]
        if polled.problem:
            polled.problem = _scrubbed(polled.problem, key)
            logger.warning("%s %s: %s", poll.kind, poll.shown_url, polled.problem)
        return polled

    async def _list(self, visit: Visit, poll: Poll) -> Polled:
        context = self._context
        await self._wait_for_log()
        page = await visit.page(poll.url, {})
        if isinstance(page, Failure):
            return Polled(problem=page.reason, lasting=page.cause.lasting)
        visit.answered(page)
        body, content_type = page.response.body, page.response.headers.get("content-type")
        if host_of(page.url) != host_of(poll.url):
            return Polled(problem="it redirects to another host", lasting=True)
        at = context.clock.now()
        shop, _ = await _patiently(read_shop)(context.db, context.settings, poll.shop)
        read = _patiently(self._tiles.on_list)
        try:
            leads, worth = await read(poll.id, page.url, body, content_type, shop, at)
        except ValueError as error:
            return Polled(problem=str(error), lasting=True)
        if leads:
            await _patiently(append)(context.log, context.roster, context.peers, leads)
        return Polled(worth.held, worth=worth)

    async def _poll(self, visit: Visit, poll: Poll, kind: Kind, key: str, polled: Polled) -> None:
        await self._wait_for_log()
        page = await visit.page(
            poll.url.replace(KEY, quote(key, safe="")),
            {name: value.replace(KEY, key) for name, value in poll.headers.items()},
            purpose=Purpose.of(poll),
            bytes_max=kind.bytes_max,
        )
        if isinstance(page, Failure):
            if not (kind.may_be_absent and page.cause in (Cause.GONE, Cause.SIGN_IN)):
                polled.problem, polled.lasting = page.reason, page.cause.lasting
                return
            body, content_type = b"", None
        else:
            visit.answered(page)
            body, content_type = page.response.body, page.response.headers.get("content-type")
            if page.response.open_ended and poll.kind == "feed":
                body = whole_rows(body)
                if body != page.response.body:
                    polled.skipped += 1
                    polled.reasons.append("the last row may be cut short: no line break ends it")
        context, at = self._context, self._context.clock.now()
        live = await _patiently(read_shop)(context.db, context.settings, poll.shop)
        found = kind.read(Answer(poll, body, content_type, at, live.shop, context.settings))
        slow = len(body) > _THREAD_FROM_BYTES or is_zipped(body)
        while batch := (
            await asyncio.to_thread(_batch, found, polled) if slow else _batch(found, polled)
        ):
            await self._wait_for_log()
            await _patiently(append)(context.log, context.roster, context.peers, batch)
            polled.records += len(batch)

    @_patiently
    async def _wait_for_log(self) -> None:
        context = self._context
        while max(await backlogs(context.db, context.log, context.roster)) >= _BACKLOG_MAX:
            await asyncio.sleep(0.05)


def _batch(found: Iterator[Found], polled: Polled) -> list[ToShard]:
    batch: list[ToShard] = []
    try:
        for each in found:
            if isinstance(each, str):
                polled.skipped += 1
                polled.reasons += [each][: _REASONS_MAX - len(polled.reasons)]
            elif isinstance(each, Poll):
                polled.records += 1
                polled.more.append(each)
            else:
                batch.append(each)
                if len(batch) == _BATCH:
                    break
    except ValueError as error:
        polled.problem, polled.lasting = str(error), not isinstance(error, TryLaterError)
    return batch


def _scrubbed(text: str, key: str) -> str:
    return (text.replace(key, KEY).replace(quote(key, safe=""), KEY) if key else text)[:300]
