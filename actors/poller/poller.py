"""Schedules polls. The schedule is in the database; memory holds only those under way."""

from collections.abc import Callable
from functools import partial

from actors.budget.protocol import QUEUE_MIN, Order
from actors.budget.shop_budget import ShopBudget
from actors.core.context import Context
from actors.core.messages import ListAsked, ListNamed, Message, PollOnce, ShopChanged
from actors.core.owner import Owner
from actors.core.shops import read_overridden
from actors.core.turn import Turn
from actors.core.waiting import Agenda
from actors.poller.lists import Lists
from lowtide.lists.pages import page_id
from lowtide.quotes.feeds import quote_polls
from lowtide.settings import Shop
from lowtide.sources import polls
from lowtide.sources.polls import LEFTOVER, Poll, Polled, PollState
from storage.ports import Span
from storage.queries import first_parts, pages
from storage.tables.shops import POLLS, POLLS_BY_DUE, RECURRING_POLLS

_SENDER = "polls"  # where a shop's other queues have a shard's name
_NEW_PER_TURN = 1000
_BUSY_REST_S = 0.02


class Reconcile(Message, frozen=True):
    """A chore: make the stored recurring polls those that the settings call for."""


class Settle(Message, frozen=True):
    """A chore: store what came of the poll whose id is the subject."""


class Forget(Message, frozen=True):
    """A chore: delete the poll whose id is the subject."""


class Postpone(Message, frozen=True):
    """A chore: the list whose id is the subject is of no use for now."""


Input = PollOnce | ShopChanged | ListNamed | ListAsked | Reconcile | Settle | Forget | Postpone


class Poller(Owner[Input]):
    accepts = PollOnce | ShopChanged | ListNamed | ListAsked
    inherits_records = True
    tick_s = 1.0

    def __init__(
        self, name: str, context: Context, budget_for: Callable[[Shop], ShopBudget]
    ) -> None:
        super().__init__(name, context)
        self._budget_for = budget_for
        self._wanted: dict[str, Poll] | None = None  # the recurring ones; None when out of date
        self._agenda: Agenda[str] = Agenda()  # of queues
        self._under_way: dict[str, str] = {}  # queues, by poll
        self._results: dict[str, Polled] = {}
        self._lists = Lists(context, self._store)

    async def reload(self) -> None:
        self._wanted = None
        async for queue in first_parts(self.context.db, POLLS_BY_DUE):
            self._agenda.add(queue, 0)

    def receive(self, results: dict[str, Polled]) -> None:
        if results:
            self._results = results | self._results
            self.wakeup.set()

    async def after_turn(self) -> float:
        if self._results or self._wanted is None:
            return _BUSY_REST_S
        return max(self._agenda.first() - self.context.clock.now(), 0) / 1000

    async def chores(self, now: int) -> list[Input]:
        if self._wanted is None:
            return [Reconcile("")]
        chores: list[Input] = [Settle(id) for id in list(self._results)[:100]]
        for queue in self._agenda.take(now, limit=100):
            chores += await self._issue(queue, now)
        return chores

    async def _issue(self, queue: str, now: int) -> list[Input]:
        assert self._wanted is not None
        span = Span.under(queue)
        states = await self.context.db.scan(POLLS_BY_DUE, span, limit=QUEUE_MIN)
        room = 2 if queue.endswith(LEFTOVER) else QUEUE_MIN
        room -= sum(each == queue for each in self._under_way.values())
        stale: list[Input] = []
        for state in states:
            poll, id = state.poll, state.poll.id
            if state.due_at > now:
                self._agenda.add(queue, state.due_at)
                break
            if id in self._under_way:
                continue
            if state.ended or (state.root and state.root not in self._wanted):
                stale.append(Forget(id))
                self._agenda.add(queue, now)
            elif state.place and not await self._lists.is_wanted(state, now):
                stale.append(Postpone(id))
                self._agenda.add(queue, now)
            elif room > 0:
                room -= 1
                self._under_way[id] = queue
                budget = self._budget_for(self.context.settings.shop_for(poll.url))
                order = Order(id, 0, poll.url, state.since(budget.shop), poll=poll)
                budget.enqueue((poll.lane, _SENDER), [order])
        return stale

    async def apply(self, turn: Turn, messages: list[Input]) -> None:
        await turn.load(POLLS, {page_id(m.url) for m in messages if isinstance(m, ListNamed)})
        for message in messages:
            match message:
                case PollOnce():
                    await self._ask(turn, [message.poll], root="")
                case ShopChanged():
                    turn.then(partial(setattr, self, "_wanted", None))
                case Reconcile():
                    await self._reconcile(turn)
                case Settle():
                    await self._settle(turn, message.subject)
                case Forget():
                    turn.delete(POLLS, message.subject)
                case ListNamed():
                    await self._lists.named(turn, message)
                case ListAsked():
                    await self._lists.ask(turn, message)
                case Postpone():
                    await self._lists.postpone(turn, message.subject)

    def _store(self, turn: Turn, state: PollState) -> None:
        turn.put(POLLS, state)
        turn.then(partial(self._agenda.add, state.poll.queue, state.due_at))

    async def _ask(self, turn: Turn, asked: list[Poll], root: str) -> None:
        await turn.load(POLLS, [poll.id for poll in asked])
        for poll in asked:
            if state := polls.asked(await turn.get(POLLS, poll.id), poll, root, turn.now):
                self._store(turn, state)

    async def _reconcile(self, turn: Turn) -> None:
        db, settings = turn.db, self.context.settings
        shops = {name: settings.shop_named(name) for name in settings.shops}
        shops |= await read_overridden(db, settings)
        recurring = (*quote_polls(settings.quotes), *polls.shop_polls(shops.values()))
        wanted = {poll.id: poll for poll in recurring}
        async for page in pages(db, RECURRING_POLLS, Span()):
            for id in {state.poll.id for state in page} - wanted.keys():
                turn.delete(POLLS, id)
        await turn.load(POLLS, wanted)
        for id, poll in wanted.items():
            known = await turn.get(POLLS, id)
            if (state := polls.wanted(known, poll, turn.now)) != known:
                self._store(turn, state)
        for shop in shops.values():
            await self._lists.give(turn, shop)
        turn.then(partial(setattr, self, "_wanted", wanted))

    async def _settle(self, turn: Turn, id: str) -> None:
        polled, state = self._results[id], await turn.get(POLLS, id)
        # A result can be reported twice, or outlive its poll.
        is_due = state is not None and not state.ended and state.due_at <= turn.now
        if state and is_due and state.place:
            await self._lists.settle(turn, state, polled)
        elif state and is_due:
            await self._ask(turn, polled.more[-_NEW_PER_TURN:], state.root)
            if len(polled.more) > _NEW_PER_TURN:
                # It stays due until all that it leads to is stored.
                turn.then(partial(polled.more.__delitem__, slice(-_NEW_PER_TURN, None)))
                return
            if following := polls.after(state, polled, turn.now):
                self._store(turn, following)
            else:
                turn.delete(POLLS, id)
        turn.then(partial(self._settled, id))

    def _settled(self, id: str) -> None:
        del self._results[id]
        if queue := self._under_way.pop(id, None):
            self._agenda.add(queue, 0)
