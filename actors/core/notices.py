"""Lets any owner tell a user, or the admins, something about Lowtide itself."""

from actors.core.messages import Deliver
from actors.core.turn import Turn
from lowtide.alerts.notification import Notice, Notification, Statement
from lowtide.ids import digest
from storage.ports import Span
from storage.tables.accounts import ADMINS
from storage.tables.alerts import NOTIFICATIONS

_ADMINS_MAX = 100


async def tell(
    turn: Turn, user: str, event: str, notice: Notice | Statement, channel: str | None = None
) -> None:
    """`event` names the occasion. A user hears of each occasion once."""
    id = f"{user}-{digest(event)}"
    if await turn.get(NOTIFICATIONS, id) is None:
        turn.put(NOTIFICATIONS, Notification(id, user, turn.now, notice))
        turn.send(Deliver(user, id, about=channel))


async def tell_admins(turn: Turn, event: str, notice: Notice) -> None:
    for admin in await turn.db.entries(ADMINS, Span(), limit=_ADMINS_MAX):
        await tell(turn, admin, event, notice)
