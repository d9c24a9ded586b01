"""When a product will next be checked, and why then."""

from typing import NamedTuple

from lowtide.products.product import Product
from lowtide.scheduling.lanes import Lane, due_after, promised_interval, rest
from lowtide.scheduling.pacing import SchedulePlan
from lowtide.scheduling.shop_state import ShopState
from lowtide.settings import Shop
from lowtide.times import in_words


class Outlook(NamedTuple):
    at: int | None  # an estimate
    reason: str


def next_check(
    product: Product, shop: Shop, state: ShopState, plan: SchedulePlan, now: int
) -> Outlook:
    if product.visited_only:
        return Outlook(None, "It is private, and updates only when you visit its page.")
    if shop.paused:
        return Outlook(None, "An admin has paused this shop.")
    wait, reason = _next_check(product, shop, plan)
    lane, since = product.schedule.lane, product.schedule.since
    at = now if lane is Lane.NEW else max(since + wait, now)
    if product.schedule.wake_at is not None:
        reason += " Reports from browsers, or the shop's lists, are standing in for some checks."
    if state.backoff.until > at:
        return Outlook(state.backoff.until, "The shop has asked Lowtide to slow down.")
    return Outlook(at, reason)


def _next_check(product: Product, shop: Shop, plan: SchedulePlan) -> tuple[int, str]:
    """How long after the product's `since`, and why."""
    lane = product.schedule.lane
    if product.problem and lane in (Lane.RETRY, Lane.PRIORITY):
        return 0, "The last check gave no price that could be accepted, so it is tried again."
    match lane:
        case Lane.PRIORITY:
            return 0, "A fresh price has been asked for, and it is fetched next."
        case Lane.NEW:
            return 0, "It waits its turn among newly added products."
        case Lane.RETRY:
            return 0, "The shop's feed gives its price, and the page is read if that falls silent."
        case Lane.UNTRACKED:
            return due_after(lane, shop), "Nobody watches it, so it is checked every 90 days."
    asked = product.watch.interval(shop.min_alert_interval)
    usual = rest(lane, shop) if plan.plenty else due_after(lane, shop)
    if asked and asked == product.schedule.pace and asked < usual and plan.stretch == 1:
        return asked, f"An alert asks for a check every {in_words(asked)}."
    if plan.plenty:
        every = rest(lane, shop)
        return every, f"The shop's limit has room to check it every {in_words(every)}."
    if pace := product.schedule.pace:
        return pace, (
            f"It is checked about every {in_words(pace)}, going by the alerts on it, how"
            " near their targets are and how often its price moves."
        )
    every = int(promised_interval(lane, shop) * plan.stretch)
    if plan.stretch > 1:
        return every, f"The shop's limit allows a check only every {in_words(every)}."
    why = "It is much tracked or near a target" if lane is Lane.HOT else "It is tracked"
    return due_after(lane, shop), f"{why}, so it is checked at least every {in_words(every)}."
