"""What a gateway asks of whatever hosts its actors."""

import asyncio
import logging
from abc import abstractmethod

from actors.core.context import Peers
from actors.layout import arrange
from lowtide.settings import Actors
from storage.ports import Unavailable
from storage.stores import Stores

logger = logging.getLogger(__name__)

_RETRY_S = 2


class Runtime(Peers):
    @abstractmethod
    async def run(self, stores: Stores, stop: asyncio.Event) -> None:
        """Arranges the layout, and keeps the actors running until `stop` is set."""


async def arrange_patiently(stores: Stores, actors: Actors) -> None:
    while True:
        try:
            return await arrange(stores.db, stores.log, actors)
        except Unavailable as error:
            logger.warning("The actors are waiting for storage: %s", error)
            await asyncio.sleep(_RETRY_S)
