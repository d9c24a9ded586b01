"""Reads in a few trips what a turn's messages would otherwise ask for one at a time."""

from actors.core import messages as m
from actors.shard.products.batch import ProductBatch
from actors.shard.products.messages import Enlist
from lowtide.observations import Observation
from lowtide.products import merging
from storage.tables.accounts import ALIASES
from storage.tables.history import BLOCKS, open_key
from storage.tables.shops import BREAKERS


async def read_ahead(batch: ProductBatch, messages: list[m.ToShard]) -> None:
    await batch.load(each.subject for each in messages)
    links: list[str] = []
    names: list[str] = []
    moved: list[str] = []
    for message in messages:
        match message, await batch.get(message.subject):
            case (m.Add(url=url) | m.Visited(url=url) | m.Discovered(url=url), None):
                links.append(url)
            case (Enlist(listed=listed), None):
                links.append(listed.url)
            case (m.Outcome(result=Observation() as seen), product) if product is not None:
                names += merging.names_to_look_up(product, seen)
                shown = product.shown
                if shown and (shown.value, shown.availability) != (seen.cents, seen.availability):
                    moved.append(open_key(product.id))
    turn, settings = batch.turn, batch.context.settings
    await turn.load(BREAKERS, (settings.shop_for(url).name for url in links))
    await turn.load(BLOCKS, moved)
    await turn.load(ALIASES, names)
    aliases = [await turn.get(ALIASES, name) for name in names]
    await batch.load(alias.id for alias in aliases if alias)
