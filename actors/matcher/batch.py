"""The alerts that one turn works on, and all that must follow when one of them is written."""

from msgspec.structs import replace

from actors.core.context import Context
from actors.core.messages import Deliver, Derive, News, Summarise, Watched
from actors.core.turn import Turn
from actors.matcher.subjects import Subjects
from lowtide.alerts.alert import Alert
from lowtide.alerts.notification import notification_of
from lowtide.alerts.transitions import Step
from lowtide.changes import Change, Watch
from storage.ports import Span
from storage.tables.alerts import ALERTS, INTERESTS, NOTIFICATIONS, Interest, nearest_trigger

_WATCHES_MAX = 20_000
_WATCHERS_PER_TURN = 1000
_WATCHERS_LEAST = 4  # so that news of a product with few alerts never takes a second turn


class AlertBatch:
    def __init__(self, turn: Turn, context: Context, watches: dict[str, Watch]) -> None:
        self.turn = turn
        self.context = context
        # By subject. The index does not show these until the turn is committed.
        self.staged: dict[str, dict[str, Alert]] = {}
        self._watches = watches
        self._read: dict[str, Watch] = {}
        self.subjects = Subjects(turn, context)
        self._derived: dict[str, set[str]] = {}  # by symbol, before this turn
        self._room = _WATCHERS_PER_TURN

    async def interest(self, subject: str) -> Interest:
        return await self.turn.get(INTERESTS, subject) or Interest(subject)

    async def watch(self, subject: str) -> Watch:
        """Only to read. A symbol's is remembered, since every tick asks for it."""
        if subject in self._watches and subject not in self.staged:
            return self._watches[subject]
        watch = (await self.interest(subject)).watch
        if self.subjects.handler(subject).streams:
            self._read[subject] = watch
        return watch

    async def write(self, old: Alert | None, new: Alert) -> None:
        if new is old:
            return
        self.turn.put(ALERTS, new)
        interest, handler = await self.interest(new.subject), self.subjects.handler(new.subject)
        if new.subject not in self.staged:
            self.staged[new.subject] = {}
            self.turn.put(INTERESTS, interest)
            if handler.streams:
                self._derived[new.subject] = set(interest.watch.series)
            self.turn.send(Summarise(new.subject))
        self.staged[new.subject][new.id] = new

        if old is not None and old.watching:
            interest.watch.count(old.rule.derived, -1)
        if new.watching:
            interest.watch.count(new.rule.derived, 1)
        if handler.scheduled:
            interest.watch.aim(old.triggers if old else (), -1)
            interest.watch.aim(new.triggers, 1)
            if old is not None:
                interest.watch.wish(*old.wishes, -1)
            interest.watch.wish(*new.wishes, 1)
        for trigger in old.triggers if old else ():
            interest.loose.add((trigger.series, trigger.side))
        for trigger in new.triggers:
            interest.watch.include(trigger)

    async def step(
        self, old: Alert | None, step: Step, change: Change, *, bulk: bool = False
    ) -> None:
        """Write a transition and, if it fired, its notification: one commit holds both."""
        alert, fired = step
        await self.write(old, alert)
        if fired is not None:
            about = await self.subjects.describe(fired, change)
            notification = notification_of(fired, about, change.values, self.turn.now)
            self.turn.put(NOTIFICATIONS, notification)
            self.turn.send(Deliver(alert.user, notification.id, alert.channels, bulk), bulk=bulk)

    async def next_watchers(self, news: News) -> list[Alert]:
        """As many live alerts as this turn has room for. The news comes back for the rest."""
        limit, span = max(self._room, _WATCHERS_LEAST), Span.prefix(f"{news.subject}-")
        page = await self.turn.db.scan(ALERTS, span.after(news.after), limit=limit)
        self._room -= len(page)
        if len(page) == limit:
            self.turn.send(replace(news, after=page[-1].id), bulk=True)
        alerts = {alert.id: alert for alert in page} | self.staged.get(news.subject, {})
        return [alert for alert in alerts.values() if alert.watching]

    async def summarise(self, subject: str) -> None:
        """Make the subject's levels exact and tell its shard. Only before this turn writes any."""
        interest = await self.interest(subject)
        for series, side in sorted(interest.loose):
            interest.watch.levels(side).pop(series, None)
            if nearest := await nearest_trigger(self.turn.db, subject, series, side):
                interest.watch.include(nearest)
        interest.loose.clear()
        self.turn.put(INTERESTS, interest)
        if not self.subjects.handler(subject).streams:
            self.turn.send(Watched(subject, interest.watch))

    def close(self) -> None:
        self.turn.then(self._remember)
        for subject, before in self._derived.items():
            if self.turn.commit.writes[INTERESTS][subject].watch.series.keys() != before:
                self.turn.send(Derive(subject))

    def _remember(self) -> None:
        if len(self._watches) < _WATCHES_MAX:
            self._watches.update(self._read)
        for subject in self.turn.commit.writes.get(INTERESTS, ()):
            self._watches.pop(subject, None)
