"""A user's own corrected copy of a shared product. Their alerts and their catalogs follow it."""

from actors.core import messages as m
from actors.shard.products.batch import ProductBatch
from actors.shard.products.effects import carry_out
from lowtide.ids import copy_id
from lowtide.products import Product, commands, listings
from lowtide.products.offers import Listed


async def make(batch: ProductBatch, shared: Product, message: m.Copy) -> None:
    id, user, now = copy_id(message.user, shared.id), message.user, batch.turn.now
    copy = await batch.get(id) or commands.create_copy(id, shared, user, message.url, now)
    events = commands.choose(copy, message.choice, await batch.conditions(copy))
    await carry_out(batch, copy, events)
    own = [each for each in shared.listings.links if each.owner == user]
    await carry_out(batch, shared, listings.move(shared, own, id, now))
    batch.turn.send(m.Copied(shared.id, user))


async def for_listing(batch: ProductBatch, product: Product, listed: Listed) -> Product:
    """The product that is to answer a link: its owner's copy, if there is one."""
    if not (product.copied and listed.owner):
        return product
    if copy := await batch.get(copy_id(listed.owner, product.id)):
        listings.unlist(product, listed.item, listed.url)
        batch.write(product)
    return copy or product
