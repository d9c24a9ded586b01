"""The budget actor's side of a shop's breaker: it adds up the evidence that shards send."""

from actors.core.messages import Tallied
from actors.core.notices import tell_admins
from actors.core.turn import Turn
from lowtide.alerts.notification import Notice
from lowtide.verification.breaker import Breaker, weigh
from storage.tables.shops import BREAKERS


async def apply_tally(turn: Turn, message: Tallied) -> None:
    shop = message.shop
    before = await turn.get(BREAKERS, shop) or Breaker(shop)
    if message.tally is None:
        turn.put(BREAKERS, Breaker(shop, turn.now, vouched=before.vouched, places=before.places))
        return
    after = weigh(before, message.tally, turn.now)
    turn.put(BREAKERS, after)
    if after.reason and not before.reason:
        text = (
            f"Price changes at {shop} are on hold, because {after.reason}. No alert fires on them"
            " meanwhile. The readings are under Admin, Quarantine."
        )
        notice = Notice(f"The breaker for {shop} has tripped", text)
        await tell_admins(turn, f"breaker {shop} {after.since}", notice)
