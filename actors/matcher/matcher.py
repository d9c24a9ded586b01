"""The matcher's loop: changes and commands in; alerts and notifications out."""

from actors.core import messages as m
from actors.core.context import Context
from actors.core.owner import Owner
from actors.core.turn import Turn
from actors.matcher import commands, news
from actors.matcher.backlog import Backlog, Resume
from actors.matcher.batch import AlertBatch
from actors.matcher.subjects import Subjects
from lowtide.changes import Watch
from storage.ports import Commit
from storage.queries import DueKeys
from storage.tables.alerts import ALERTS, ALERTS_BY_WAKE, INTERESTS

_WAKES_PER_TURN = 1000
_WAKE_TICK = 1000


class Wake(m.ToMatcher, frozen=True):
    """A chore: an alert's wake-up time has come."""

    alert_id: str


Work = m.MatcherMessage | Resume | Wake


class Matcher(Owner[Work]):
    accepts = m.MatcherMessage
    reads_shops = True

    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name, context)
        self._keys = context.roster.keys(name)
        self._wakes = DueKeys(ALERTS_BY_WAKE, self._keys)
        self._backlog = Backlog(self.turn_size)
        self._watches: dict[str, Watch] = {}
        self._woken_at = 0

    async def reload(self) -> None:
        self._watches.clear()
        await self._backlog.reload(self.context.db, self._keys)

    async def chores(self, now: int) -> list[Work]:
        chores: list[Work] = [*self._backlog.chores(self.context.clock.monotonic_s())]
        if abs(now - self._woken_at) >= _WAKE_TICK:
            db = self.context.db
            ids = await self._wakes.read(db, now, _WAKES_PER_TURN)
            found = await db.get(ALERTS, ids) if ids else {}
            alerts = [found[id] for id in ids if id in found]
            chores += [Wake(alert.subject, alert.id) for alert in alerts]
            if len(alerts) < _WAKES_PER_TURN:
                self._woken_at = now
        return chores

    def will_commit(self, commit: Commit) -> None:
        self._wakes.will_commit(commit)

    async def update_replayed(self, turn: Turn, message: Work) -> Work | None:
        """A change that a later one has overtaken would fire alerts on a price that has gone."""
        if not isinstance(message, m.Changed) or message.change.concerns_every_alert:
            return message
        handler = Subjects(turn, self.context).handler(message.subject)
        latest = await handler.latest(message.subject, None)
        return None if latest.change.number > message.change.number else message

    async def apply(self, turn: Turn, messages: list[Work]) -> None:
        batch = AlertBatch(turn, self.context, self._watches)
        others = [message for message in messages if type(message) is not m.Changed]
        changes = [each.change for each in messages if type(each) is m.Changed]
        summarised = dict.fromkeys(each.subject for each in others if isinstance(each, m.Summarise))
        unknown = [change.subject for change in changes if change.subject not in self._watches]
        await turn.load(INTERESTS, [*unknown, *(each.subject for each in others)])
        await batch.subjects.load(each.subject for each in others if type(each) is not m.Summarise)
        await turn.load(ALERTS, (each.alert.id for each in others if isinstance(each, m.Create)))
        for subject in summarised:
            await batch.summarise(subject)
        for message in others:
            await self._apply(batch, message)
        await self._backlog.admit(batch, changes)
        batch.close()

    async def _apply(self, batch: AlertBatch, message: Work) -> None:
        match message:
            case m.Create():
                await commands.create(batch, message)
            case m.Rearm() | m.Edit() | m.Delete() | m.Transfer():
                await commands.change(batch, message)
            case m.NotRead():
                await news.give_up(batch, message)
            case m.Merged():
                await news.follow_merge(batch, message)
            case m.Separated():
                await news.undo_merge(batch, message)
            case m.Copied():
                await news.follow_copy(batch, message)
            case m.InDoubt():
                await news.ask_watchers(batch, message)
            case m.Unreadable():
                await news.tell_watchers(batch, message)
            case m.Agreed():
                await news.tell_unconfirmed(batch, message)
            case Resume():
                await self._backlog.resume(batch, message)
            case Wake():
                await commands.wake(batch, message.alert_id)

    async def after_turn(self) -> float:
        return 0 if self._backlog else await super().after_turn()
