"""Fetches the ECB's rates, and gives them to every catalog, where the shards can see them."""

import asyncio
import logging
from contextlib import nullcontext

from msgspec.structs import replace

from actors.core.web import WebError
from actors.network.client import open_web
from actors.shard.catalogs.messages import Revised
from gateway.api.catalogs.editing import save
from gateway.server.service import Service
from lowtide.catalog.ecb import DayRates, read_rates
from lowtide.times import to_datetime
from storage.ports import Commit, Conflict, Span, Unavailable
from storage.queries import find, pages
from storage.tables.catalogs import CATALOGS, ECB_RATES

logger = logging.getLogger(__name__)

_ROUND_S = 3600
_RETRY_S = 300
_BYTES_MAX = 256 * 1024


async def ecb_rates(service: Service) -> DayRates | None:
    return await find(service.db, ECB_RATES, "latest") if service.settings.rates.ecb else None


async def follow_ecb(service: Service) -> None:
    """Switched off, it makes one round, to take back the rates of an earlier start."""
    while True:
        try:
            if service.settings.rates.ecb:
                await _fetch(service)
            await _hand_out(service, await ecb_rates(service))
        except (WebError, ValueError, Conflict, Unavailable) as error:
            logger.warning("The ECB's rates were not updated: %s", error)
            await asyncio.sleep(_RETRY_S)
            continue
        if not service.settings.rates.ecb:
            return
        await asyncio.sleep(_ROUND_S)


async def _fetch(service: Service) -> None:
    known, today = await ecb_rates(service), to_datetime(service.clock.now()).date()
    if known and known.date == today:
        return
    async with open_web(service.settings.network) as web:
        answer = await web.get(service.settings.rates.url, {}, nullcontext, bytes_max=_BYTES_MAX)
    if answer.status != 200:
        raise ValueError(f"the bank answered HTTP {answer.status}")
    rates = read_rates(answer.body, today)
    if known is None or rates.date > known.date:
        await service.db.commit(Commit().put(ECB_RATES, rates))


async def _hand_out(service: Service, rates: DayRates | None) -> None:
    async for page in pages(service.db, CATALOGS, Span(), size=50):
        for catalog in page:
            if catalog.ecb != rates and not catalog.deleted:
                await save(service, Commit(), replace(catalog, ecb=rates), Revised(catalog.id))
