"""The shard's handler for products: it finds each message's transition, and reads what it needs."""

from functools import partial

from msgspec.structs import replace

from actors.core import messages as m
from actors.core.context import Context
from actors.core.turn import Turn
from actors.shard.dispatcher import Dispatcher
from actors.shard.products import copies, corrections, importing
from actors.shard.products.batch import ProductBatch
from actors.shard.products.effects import carry_out
from actors.shard.products.memory import Memory
from actors.shard.products.messages import Enlist, Unlist, Withdraw
from actors.shard.products.reading_ahead import read_ahead
from lowtide.crowd.claims import Claim
from lowtide.crowd.trust import Trust
from lowtide.observations import Observation
from lowtide.products import (
    commands,
    leads,
    listings,
    merging,
    outcomes,
    reports,
    schedule,
    verification,
)
from lowtide.products.events import Counted, Events
from lowtide.products.feeds import on_feed_row
from lowtide.products.identity import url_name
from lowtide.products.product import Conditions, Product
from lowtide.scheduling.lanes import UNTRACKED_INTERVAL, Lane
from lowtide.times import SECOND
from storage.queries import DueKeys
from storage.tables.accounts import ALIASES
from storage.tables.history import last_segments
from storage.tables.products import PRODUCTS_BY_WAKE, TRUST


class Wake(m.ToShard, frozen=True):
    """A chore: leads have stood in for this product's fetches long enough."""


_WAKES_PER_TURN = 1000
_FOLLOW_A_MERGE = (
    m.Fed,
    m.Reported,
    m.Choose,
    m.Copy,
    Enlist,
    Unlist,
    Withdraw,
    importing.Imported,
)


class Products:
    def __init__(self, shard: str, context: Context, dispatcher: Dispatcher) -> None:
        self._db, self.wakes = context.db, DueKeys(PRODUCTS_BY_WAKE, context.roster.keys(shard))
        self._memory, self._dispatcher = Memory(shard, context), dispatcher
        self._woken_at = 0

    async def chores(self, now: int) -> list[Wake]:
        if abs(now - self._woken_at) < SECOND:
            return []
        ids = await self.wakes.read(self._db, now, _WAKES_PER_TURN)
        if len(ids) < _WAKES_PER_TURN:
            self._woken_at = now
        return [Wake(id) for id in ids]

    async def apply(self, turn: Turn, messages: list[m.ToShard]) -> None:
        batch = ProductBatch(turn, self._memory, self._dispatcher.next_order)
        await read_ahead(batch, messages)
        await turn.load(TRUST, (each.install for each in messages if isinstance(each, m.Reported)))
        for message in messages:
            await _apply(batch, message)
        await batch.close()
        turn.then(partial(self._dispatcher.committed, batch.written.values()))


async def _apply(batch: ProductBatch, message: m.ToShard) -> None:
    product = await batch.get(message.subject) or await _create(batch, message)
    if product is None:
        return
    if isinstance(message, Enlist):
        product = await copies.for_listing(batch, product, message.listed)
    if product.merged_into and isinstance(message, _FOLLOW_A_MERGE):
        forwarded = replace(message, subject=product.merged_into)
        batch.turn.send(forwarded, bulk=isinstance(message, Enlist | Withdraw))
    elif isinstance(message, corrections.Erase):
        await corrections.erase(batch, product)
    elif isinstance(message, m.Copy):
        await copies.make(batch, product, message)
    elif (events := await _transition(batch, product, message)) is not None:
        await carry_out(batch, product, events)


async def _create(batch: ProductBatch, message: m.ToShard) -> Product | None:
    id, now = message.subject, batch.turn.now
    match message:
        case m.Add():
            return commands.create(id, message.url, Lane.NEW, message.rank)
        case Enlist() if message.listed.run or message.listed.tracked:
            return commands.create(id, message.listed.url, Lane.NEW, message.rank)
        case m.Visited():
            return commands.create(id, message.url, Lane.UNTRACKED, min(message.at, now))
        case m.Discovered() if await batch.turn.get(ALIASES, url_name(message.url)) is None:
            return commands.create(id, message.url, Lane.UNTRACKED, now - UNTRACKED_INTERVAL)
    return None


async def _transition(batch: ProductBatch, product: Product, message: m.ToShard) -> Events | None:
    """None if the message changes nothing. A sender's clock may run ahead, so times are capped."""
    conditions = await batch.conditions(product)
    now = conditions.now
    match message:
        case m.Outcome():
            if not outcomes.is_new(product, message.order):
                return None
            named = leads.on_lists(product, message.lists)
            return named + outcomes.on_outcome(
                product, await _fetch(batch, product, message), conditions
            )
        case m.Reported():
            return await _report(batch, product, message, conditions)
        case m.Tiled():
            tile = replace(message.sighting, at=min(message.sighting.at, now))
            proof = (await batch.memory.plan(product.host, now)).proof
            return leads.on_tile(product, tile, proof, conditions)
        case m.Fed():
            return on_feed_row(product, message.observation, min(message.at, now), conditions)
        case m.Visited():
            seen, at = message.observation, min(message.at, now)
            return commands.visit(product, message.owner, seen, at, conditions) or None
        case m.Discovered():
            is_news = leads.on_date(product, min(message.modified_at or 0, now), conditions)
            if not (commands.discover(product, message.url) or is_news):
                return None
        case Enlist():
            return listings.enlist(product, message.listed, message.rank, conditions.shop)
        case m.HandBack():
            return listings.hand_over(product, message.to, now, message.url)
        case Wake():
            return schedule.wake(product, now)
        case m.Relink():
            merging.take_link(product, message.url)
            batch.turn.send(m.Merged(message.merged))
        case Withdraw():
            listings.withdraw(product, message.item, message.url, message.run, now)
        case Unlist():
            listings.unlist(product, message.item, message.url)
        case m.Add():
            commands.add_again(product, message.rank)
        case m.Check():
            commands.check(product, conditions, urgent=message.urgent)
        case m.Watched():
            product.watch = message.watch
        case m.Decide():
            hold = product.hold
            cents = hold.cents if hold and hold.at == message.held_at else message.cents
            verification.decide(
                product, message.verdict, cents, conditions, was_new=message.was_new
            )
        case m.Strike():
            await corrections.strike(batch.turn, product, message.first_seen, conditions)
        case m.Choose():
            return commands.choose(product, message.choice, conditions)
        case corrections.Forget():
            await corrections.forget(batch.turn, product, message.since, message.until)
        case importing.Imported():
            await importing.take_import(batch.turn, product, message)
    return []


async def _fetch(batch: ProductBatch, product: Product, outcome: m.Outcome) -> outcomes.Fetch:
    turn, result = batch.turn, outcome.result
    namesakes = {}
    if isinstance(result, Observation) and (names := merging.names_to_look_up(product, result)):
        await turn.load(ALIASES, names)
        for name in names:
            alias = await turn.get(ALIASES, name)
            if alias and (other := await batch.get(alias.id)):
                namesakes[name] = other
    earlier = []
    if reports.may_be_withdrawn(product):
        earlier = await last_segments(turn, product.id, reports.WITHDRAWN_MAX)
    at = min(outcome.at, turn.now)
    return outcomes.Fetch(outcome.order, outcome.fetch_generation, at, result, namesakes, earlier)


async def _report(
    batch: ProductBatch, product: Product, report: m.Reported, conditions: Conditions
) -> Events | None:
    turn, at = batch.turn, min(report.at, conditions.now)
    usable = reports.is_usable(product, report.currency, report.seen_at)
    if product.owner is not None:
        if not usable or report.user != product.owner or product.fetched:
            return None
        return commands.report_own(product, report.cents, report.availability, at, conditions)
    trust = await turn.get(TRUST, report.install) or Trust(report.install)
    if not usable or trust.ignored(turn.now):
        turn.counts["reports", conditions.shop.name, "dropped"] += 1
        return None
    order = conditions.next_order
    claim = Claim(report.install, report.network, report.cents, at, trust.trusted, order)
    audit = batch.context.random.random() < reports.AUDIT_SHARE
    events = reports.on_report(product, claim, report.availability, conditions.shop, audit=audit)
    return [Counted("reports", ("taken",)), *events]
