"""Flawed versions of Lowtide's parts, for the mutations that take more than a line."""

from collections.abc import Callable, Coroutine
from typing import Any

from msgspec.structs import replace

from actors.notifier.scheduler import DeliveryScheduler
from lowtide.alerts import transitions
from lowtide.alerts.alert import Alert
from lowtide.catalog.prices.item_prices import LinkPrice
from lowtide.changes import PRICE
from lowtide.observations import Observation
from lowtide.products import identity, price, verification
from lowtide.products.events import Events
from lowtide.products.offers import Offer
from lowtide.products.product import Conditions, Product, Row
from lowtide.verification import quarantine
from lowtide.verification.quarantine import Hold, Known, Verdict
from storage.ports import Commit, Database
from storage.tables.owners import HAND_OFFS, OWNERS


class _Wrapper:
    def __init__(self, db: Database) -> None:
        self._db = db

    def __getattr__(self, name: str) -> Any:
        return getattr(self._db, name)


class NoEpochCheck(_Wrapper):
    """An owner's epoch record is written whatever it held."""

    async def commit(self, commit: Commit) -> None:
        for swap in [swap for swap in commit.swaps if swap.table is OWNERS]:
            commit.swaps.remove(swap)
            commit.put(swap.table, swap.record)
        await self._db.commit(commit)


class PositionApart(_Wrapper):
    """The input is consumed in one commit and its effects follow in another. Both are fenced."""

    async def commit(self, commit: Commit) -> None:
        fence: Any = next((swap for swap in commit.swaps if swap.table is OWNERS), None)
        if fence is not None and commit.writes:
            halfway = replace(fence.record, version=-fence.record.version)
            position = Commit().swap(OWNERS, fence.key, fence.version, halfway)
            posts = commit.writes.get(HAND_OFFS, {})
            for key in [key for key, record in posts.items() if record is None]:
                del posts[key]
                position.delete(HAND_OFFS, key)
            await self._db.commit(position)
            commit.swaps[commit.swaps.index(fence)] = fence._replace(version=halfway.version)
        await self._db.commit(commit)


def reload_without_results(
    scheduler: DeliveryScheduler,
    reload: Callable[[DeliveryScheduler], Coroutine[Any, Any, None]] = DeliveryScheduler.reload,
) -> Coroutine[Any, Any, None]:
    """Delivery results count as stored even if their commit failed."""
    scheduler.committed(len(scheduler.results), 0)
    return reload(scheduler)


def name_without_branch(url: str) -> str:
    return identity.url_name(url.replace("/at/", "/").removesuffix("?store=2"))


def confirm_row(product: Product, row: Row, at: int, conditions: Conditions) -> Events:
    """A price in a sibling's list of variants is believed as if from the variant's own page."""
    if not product.fetched or product.confirmed is None or at <= product.confirmed.at:
        return []
    return price.confirm(product, row.cents, row.availability, at, conditions)


def review_by_template(
    known: Known, hold: Hold | None, seen: Observation, now: int, **options: bool
) -> Hold | None:
    """A reading in another template starts another hold."""
    same = hold if hold and hold.basis == seen.basis else None
    return quarantine.review(known, same, seen, now, **options)


def release_whatever_is_held(
    product: Product,
    verdict: Verdict,
    cents: int | None,
    conditions: Conditions,
    decide: Callable[..., None] = verification.decide,
    *,
    was_new: bool,
) -> None:
    if product.hold and verdict is Verdict.RELEASED:
        cents = product.hold.cents
    decide(product, verdict, cents, conditions, was_new=was_new)


def wake_under_present_price(
    alert: Alert,
    latest: transitions.Latest,
    now: int,
    wake: Callable[..., transitions.Step] = transitions.wake,
) -> transitions.Step:
    """A fall during a cooldown lowers the target for a further drop, and is never notified."""
    if alert.fired_price and PRICE in latest.change.values:
        alert = replace(alert, fired_price=min(alert.fired_price, latest.change.values[PRICE]))
    return wake(alert, latest, now)


def show_any_offer(link: LinkPrice, offer: Offer) -> None:
    if offer.cents:
        link.offer = offer
