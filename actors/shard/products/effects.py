"""Writes a product, and carries out the events of its transition."""

from msgspec.structs import replace

from actors.core import messages as m
from actors.core.notices import tell_admins
from actors.shard import archive
from actors.shard.products import corrections, families, importing, lists, rationing
from actors.shard.products.batch import ProductBatch
from actors.shard.products.lows import derive_lows
from actors.shard.products.messages import Enlist, Misread, Offered
from lowtide.alerts.notification import Notice
from lowtide.history import lowest
from lowtide.products import Product, listings
from lowtide.products import events as e
from lowtide.times import DAY
from storage.tables.accounts import ALIASES, Alias
from storage.tables.products import EVIDENCE, Evidence


async def carry_out(batch: ProductBatch, product: Product, events: e.Events) -> None:
    batch.write(product)
    shop = batch.shop(product).name
    for event in events:
        await _carry_out(batch, product, shop, event)
    if product.price.imports_wait:
        await importing.release_imports(batch.turn, product)


async def _carry_out(batch: ProductBatch, product: Product, shop: str, event: e.Event) -> None:
    turn = batch.turn
    match event:
        # Figures come first, since every fetch has them.
        case e.Counted():
            turn.counts[event.metric, shop, *event.labels] += 1
        case e.ReadingTallied():
            batch.tallies[shop].add(event.tally)
        case e.WaitMeasured():
            batch.memory.note_wait(product.host, event.tier, event.waited)
        case e.MovesLearned():
            batch.shop_counts[product.host].update(event.counts)
        case e.StandInEnded():
            rationing.count_saved(batch, product, event.lasted)

        case e.SegmentClosed():
            await archive.archive(turn, event.segment)
            product.price.past_low = lowest((product.price.past_low, event.segment.buyable))
        case e.SegmentReopened():
            await archive.remove(turn, product, [event.segment])
        case e.PriceConfirmed():
            if event.moved and event.misread_since is None:
                product.price.derived = await derive_lows(turn, product)
            if change := product.latest_change():
                change = replace(change, misread_since=event.misread_since)
                turn.send(m.Changed(product.id, replace(change, repeated=not event.moved)))
        case e.PricesMisread():
            await corrections.forget(turn, product, event.since, event.until)
            _tell_catalogs(batch, product, event)
        case e.NeverRead():
            turn.send(m.NotRead(product.id, event.failure))
        case e.LongUnread():
            turn.send(m.Unreadable(product.id, event.since))

        case e.EvidenceSeen():
            turn.put(EVIDENCE, Evidence(product.id, event.at, event.candidates))
        case e.RedesignSuspected():
            await rationing.call_witnesses(batch, product)
        case e.DecisionNeeded():
            text = f"{product.name} at {shop}: {product.problem}. Its last good price stands."
            notice = Notice(
                f"Readings at {shop} need a decision", f"{text} Decide under Admin, Quarantine."
            )
            await tell_admins(turn, f"quarantine {shop} {turn.now // DAY}", notice)
        case e.LongHeld():
            turn.send(m.InDoubt(product.id, event.since))

        case e.NameClaimed():
            write = turn.put if await turn.get(ALIASES, event.name) else turn.insert
            write(ALIASES, Alias(event.name, event.product))
        case e.NameWasFree():
            turn.require_absent(ALIASES, Alias(event.name, product.id))
        case e.NameReleased():
            turn.delete(ALIASES, event.name)
        case e.LinkMerged() if product.merged_into and product.merged_as:
            turn.send(m.Relink(product.merged_into, product.merged_as, product.id))
        case e.LinkMerged():
            turn.send(m.Merged(product.id))
        case e.LinkSeparated():
            turn.send(m.Separated(event.former, product.id))
            turn.send(m.HandBack(event.former, product.id, event.url))
        case e.SiblingsListed() | e.SiblingsUnchanged():
            for member, events in await families.follow_rows(batch, product, event):
                await carry_out(batch, member, events)

        case e.ListsNamed() | e.ListWanted() | e.TileJudged():
            await lists.carry_out(batch, product, event)

        case e.CheckWanted():
            await rationing.check_report(batch, product, event.want)
        case e.PriceAgreed():
            turn.send(m.Agreed(product.id, event.change))
        case e.InstallJudged():
            turn.send(m.Judged(event.install, event.finding, shop))
            turn.counts["findings", shop, event.finding] += 1

        case e.OfferMade():
            turn.send(Offered(event.listed.item, event.listed.url, event.offer, event.listed.run))
        case e.ListingMoved():
            turn.send(Enlist(event.to, event.listed, event.at))


def _tell_catalogs(batch: ProductBatch, product: Product, event: e.PricesMisread) -> None:
    true = listings.confirmed_offer(product, None, batch.shop(product))
    for link in product.listings.links:
        batch.turn.send(Misread(link.item, link.url, product.id, event.since, event.until, true))
