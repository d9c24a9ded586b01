"""The shard's handler for installs: it keeps how far each one is trusted."""

from actors.core.messages import Judged, ToShard
from actors.core.turn import Turn
from lowtide.crowd.trust import Trust
from storage.tables.products import TRUST


class Installs:
    async def chores(self, now: int) -> list[ToShard]:
        return []

    async def apply(self, turn: Turn, messages: list[Judged]) -> None:
        for judged in messages:
            trust = await turn.get(TRUST, judged.subject) or Trust(judged.subject)
            after = trust.after(judged.finding, judged.shop, turn.now)
            if after != trust:
                turn.put(TRUST, after)
