"""Takes quotes from a Kafka topic. An offset is committed only once its ticks are in the log."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING

from actors.core.context import Clock
from actors.core.messages import Ticked
from actors.poller.quotes import as_messages
from lowtide.errors import UserError
from lowtide.quotes.feeds import read_ticks
from lowtide.settings.quotes import Kafka
from storage.ports import Unavailable

if TYPE_CHECKING:
    from confluent_kafka import Consumer, Message

logger = logging.getLogger(__name__)

_RECORDS_PER_BATCH = 1000
_WAIT_S = 0.1
_RETRY_S = 0.5
_COMPLAINT_SPACING_S = 60

Take = Callable[[Sequence[Ticked]], Awaitable[bool]]  # False while the log is too far behind


@asynccontextmanager
async def consuming(settings: Kafka | None, clock: Clock, take: Take) -> AsyncIterator[None]:
    if settings is None:
        yield
        return
    reader = _Reader(settings, clock, take)
    task = asyncio.create_task(reader.run())
    try:
        yield
    finally:
        task.cancel()
        await asyncio.wait([task])
        await reader.close()


class _Reader:
    def __init__(self, settings: Kafka, clock: Clock, take: Take) -> None:
        self._settings, self._clock, self._take = settings, clock, take
        self._consumer = _subscribe(settings)
        # One thread, so that closing waits for a call that is still under way.
        self._call = partial(asyncio.get_running_loop().run_in_executor, ThreadPoolExecutor(1))
        self._quiet_until_s = float("-inf")

    async def run(self) -> None:
        from confluent_kafka import KafkaException

        while True:
            try:
                records = await self._call(self._consumer.consume, _RECORDS_PER_BATCH, _WAIT_S)
                ticks = [tick for record in records for tick in self._ticks(record)]
                while ticks and not await self._offer(ticks):
                    await asyncio.sleep(_RETRY_S)
                for last in {r.partition(): r for r in records if not r.error()}.values():
                    self._consumer.store_offsets(last)
            except KafkaException as error:
                # After a rebalance the new owner reads those records again, which is harmless.
                self._complain(error)
                await asyncio.sleep(_RETRY_S)

    async def close(self) -> None:
        await self._call(self._consumer.close)

    async def _offer(self, ticks: list[Ticked]) -> bool:
        with suppress(Unavailable):
            return await self._take(ticks)
        return False

    def _ticks(self, record: "Message") -> list[Ticked]:
        if error := record.error():
            self._complain(error.str())
            return []
        key, body = (record.key() or b"").decode(errors="replace"), record.value() or b""
        try:
            found = list(
                as_messages(read_ticks(body, self._settings.fields, self._clock.now(), key))
            )
        except (ValueError, RecursionError) as problem:
            found = [str(problem)]
        for each in found:
            if isinstance(each, str):
                self._complain(f"left out {record.partition()}:{record.offset()}: {each}")
        return [each for each in found if isinstance(each, Ticked)]

    def _complain(self, problem: object) -> None:
        if (now_s := self._clock.monotonic_s()) >= self._quiet_until_s:
            self._quiet_until_s = now_s + _COMPLAINT_SPACING_S
            logger.warning("Kafka topic %s: %s", self._settings.topic, problem)


def _subscribe(settings: Kafka) -> "Consumer":
    try:
        from confluent_kafka import Consumer, KafkaException
    except ModuleNotFoundError:
        raise UserError(
            "Kafka needs Lowtide's `kafka` extra (in a checkout, pip install '.[kafka]')"
        ) from None
    # A new group starts at the end, since old quotes would fire alerts for prices long gone.
    usual = {"auto.offset.reset": "latest", "auto.commit.interval.ms": 1000}
    fixed = {
        "bootstrap.servers": settings.servers,
        "group.id": settings.group,
        "enable.auto.commit": True,  # of the offsets that `run` stores, and no others
        "enable.auto.offset.store": False,
    }
    try:
        consumer = Consumer({**usual, **settings.options, **fixed}, logger=logger)
        consumer.subscribe([settings.topic])
    except KafkaException as error:
        raise UserError(f"quotes.kafka: {error.args[0].str()}") from None
    return consumer
