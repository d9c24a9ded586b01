"""What products tell the poller of lists, and their shop's counts of how its tiles did."""

from actors.core.messages import ListAsked, ListNamed
from actors.shard.products.batch import ProductBatch
from lowtide.products import Product
from lowtide.products.events import ListsNamed, ListWanted, TileJudged
from lowtide.scheduling.list_counts import DOUBT, doubt_after
from storage.tables.products import SHOP_COUNTS, shop_counts_key


async def carry_out(
    batch: ProductBatch, product: Product, event: ListsNamed | ListWanted | TileJudged
) -> None:
    turn = batch.turn
    match event:
        case ListsNamed():
            for url in event.urls:
                turn.send(ListNamed(product.id, url, event.asked))
        case ListWanted() if event.page not in batch.lists_asked:
            batch.lists_asked.add(event.page)
            turn.send(ListAsked(product.id, event.page))
        case TileJudged():
            stored = await turn.get(SHOP_COUNTS, shop_counts_key(product.host, batch.memory.shard))
            added = batch.shop_counts[product.host]
            doubt = added[DOUBT] + (stored.counts.get(DOUBT, 0) if stored else 0)
            added[DOUBT] += doubt_after(doubt, missed=event.missed) - doubt
