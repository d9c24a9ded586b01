import asyncio
import gc

import pytest

from gateway.server.batching import Batcher
from storage.adapters.mongo.sharing import SharedGets
from storage.adapters.outliving import outliving
from storage.ports import Unavailable

WAYS = {
    "alone": lambda work: asyncio.shield(outliving(work([]))),
    "batch": lambda work: Batcher(work).join([1]),
    "shared get": lambda work: SharedGets(work).get(["a"]),
}


@pytest.mark.parametrize("way", WAYS)
async def test_a_failure_reaches_those_who_wait_and_nobody_else(way):
    reported, tries = [], []
    asyncio.get_running_loop().set_exception_handler(lambda _, context: reported.append(context))

    async def work(_):
        await asyncio.sleep(0.02)
        tries.append(None)
        raise Unavailable("down")

    with pytest.raises(TimeoutError):
        await asyncio.wait_for(WAYS[way](work), 0.001)
    with pytest.raises(Unavailable):
        await WAYS[way](work)
    await asyncio.sleep(0.05)
    gc.collect()
    assert (len(tries), reported) == (2, [])
