"""Finds or adds the other sizes and colours that a product's page lists. Their rows are leads."""

from actors.shard.products.batch import ProductBatch
from lowtide.ids import variant_id
from lowtide.observations import Observation, Quoted, Sibling
from lowtide.products import Product, commands, identity, leads, verification
from lowtide.products.events import Events, SiblingsListed, SiblingsUnchanged
from lowtide.products.identity import Family, url_name
from lowtide.products.product import Row
from lowtide.urls import host_of
from storage.tables.accounts import ALIASES, Alias
from storage.tables.products import FAMILIES


async def follow_rows(
    batch: ProductBatch, product: Product, news: SiblingsListed | SiblingsUnchanged
) -> list[tuple[Product, Events]]:
    if isinstance(news, SiblingsListed):
        rows = await _read_list(batch, product, news.seen, news.at)
        verification.note_siblings(product, rows)
    else:
        rows = news.rows
    await batch.load(each.product for each in rows)
    followed = []
    for each in rows:
        member = await batch.get(each.product)
        if member is not None and batch.owns(member.id):
            row, conditions = Row(each.cents, each.availability), await batch.conditions(member)
            followed.append((member, leads.on_row(member, row, news.at, conditions)))
    return followed


async def _read_list(
    batch: ProductBatch, product: Product, seen: Observation, at: int
) -> tuple[Quoted, ...]:
    turn, own = batch.turn, identity.own_sibling(product, seen)
    if own is not None:
        product.variant = own.name
    # A shop's page must not be able to speak for another shop.
    listed = [
        each for each in seen.siblings if each is not own and host_of(each.url) == product.host
    ]
    await turn.load(ALIASES, (url_name(each.url) for each in listed))
    aliases = [await turn.get(ALIASES, url_name(each.url)) for each in listed]
    await batch.load(alias.id for alias in aliases if alias)

    members, rows = {product.id: product}, []
    for sibling, alias in zip(listed, aliases, strict=True):
        member = await batch.get(alias.id) if alias else _add(batch, product, sibling, at)
        if member is not None and member.id not in members:
            members[member.id] = member
            if batch.owns(member.id) and commands.describe_sibling(member, seen, sibling):
                rows.append(Quoted(member.id, sibling.cents, sibling.availability))

    mine = [member for member in members.values() if batch.owns(member.id)]
    parent = next((member.parent for member in mine if member.parent), product.id)
    for member in mine:
        member.parent = parent
        batch.write(member)
    names = {
        id: member.variant or member.details.sku or "" for id, member in sorted(members.items())
    }
    family = Family(parent, names, seen.siblings_incomplete)
    if family != await turn.get(FAMILIES, parent):
        turn.put(FAMILIES, family)
    return tuple(rows)


def _add(batch: ProductBatch, first: Product, sibling: Sibling, at: int) -> Product:
    id = variant_id(sibling.url, first.id)
    batch.turn.insert(ALIASES, Alias(url_name(sibling.url), id))
    return commands.create_sibling(id, first, sibling, at)
