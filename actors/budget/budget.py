"""Shards offer orders, fetchers ask for work, and the loop stores what must outlive a restart.

The limit holds across a takeover because of a lease. Before any token of a shop goes out, a commit
marks that shop as leased, and no token outlives the last commit by more than `LEASE_S`. A successor
has fenced all later commits, so it only has to wait that long, and one window, at leased shops
and at their domains.
"""

import itertools
import sys
from collections import Counter
from collections.abc import Iterator
from functools import partial
from math import inf

from msgspec.structs import replace

from actors.budget.breaker import apply_tally
from actors.budget.checks import Checks
from actors.budget.domains import Domains, shops_under
from actors.budget.granting import FetcherState, Given, Round
from actors.budget.permission import origin_of
from actors.budget.protocol import QUEUE_MIN, DueOrders, Grants, Job, Report, Room
from actors.budget.shop_budget import ShopBudget
from actors.budget.turns import Turns
from actors.core.context import Context, Unreachable
from actors.core.messages import BudgetMessage, Control, Message, PollOnce, ShopChanged, Tallied
from actors.core.owner import Owner
from actors.core.turn import Turn
from actors.core.waiting import Agenda, Wakeup
from lowtide.carts import without_cart_action
from lowtide.catalog.finding.survey import Kind, Survey
from lowtide.observations import Failure
from lowtide.reading import Hints, Reading
from lowtide.scheduling.shop_state import Controls, RobotsFile, ShopState
from lowtide.scheduling.tokens import LOOK_AHEAD_S, TOKEN_LIFE_S
from lowtide.settings import Shop
from storage.ports import Span
from storage.queries import pages, scan_each
from storage.tables.shops import CONTROLS, ROBOTS, SHOPS, read_shops

LEASE_S = 3.0

_RENEW_MARGIN_S = 0.75
_RELEASE_AFTER_S = 5.0
_REVIEW_ACTIVE_S, _REVIEW_IDLE_S = 1.0, 30.0
_FORGET_AFTER_S = 600.0
_SILENT_FETCHER_S = 4.0
_QUEUE_S = 1.5
_QUEUE_MAX = 1000


class Save(Message, frozen=True):
    """A chore. The commit that it causes also renews the lease."""

    states: list[ShopState]
    robots: list[RobotsFile]


Input = Save | BudgetMessage | PollOnce


class Budget(Owner[Input]):
    accepts = BudgetMessage | PollOnce
    tick_s = 1.0

    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name, context)
        self._shops: dict[str, ShopBudget] = {}
        self._domains = Domains(context.settings)
        self._fetchers: dict[str, FetcherState] = {}
        self._given = Given()
        self._turns = Turns(self._shops)
        self._reviews: Agenda[str] = Agenda()  # when to see whether a shop's state needs saving
        self._knows_stored = False
        # Shops whose last commit is not known to have happened.
        self._unsure_states: list[str] = []
        self._unsure_controls: set[str] = set()
        self._work = Wakeup()
        self._started = False
        self._numbers: Iterator[int] = iter(())  # for tokens, jobs and receipts
        self._fetch_generation = 0
        self._started_s = 0.0
        self._lease_until_s = float("-inf")
        self._wants_lease: dict[str, ShopBudget] = {}
        self._checks = Checks(context, self.budget_for)

    async def offer(self, offer: DueOrders) -> Room:
        self._require_started()
        room = Room(self.epoch_record.epoch, {}, {})
        for (host, lane), orders in offer.orders.items():
            shop_budget = self.budget_for(self.context.settings.shop_at(host))
            # Links that an earlier version stored may still add to a cart.
            safe = (replace(order, url=without_cart_action(order.url)) for order in orders)
            shop_budget.enqueue((lane, offer.shard), safe)
            rate = shop_budget.state.rate(shop_budget.shop) / self.context.settings.actors.shards
            depth = int(min(max(rate * _QUEUE_S, QUEUE_MIN), _QUEUE_MAX))
            room.free[host, lane] = max(depth - shop_budget.queued((lane, offer.shard)), 0)
            room.full_for_s[host, lane] = min(depth / rate / 8, 5)
        return room

    async def exchange(self, report: Report) -> Grants:
        """Take a fetcher's report and give it work, waiting up to `report.wait_s` for some."""
        self._require_started()
        monotonic_s = self.context.clock.monotonic_s
        called_s = now_s = monotonic_s()
        fetcher_state = self._fetchers.setdefault(
            report.fetcher, FetcherState(report.fetcher, called_s)
        )
        # A repeated call, or a fetcher that fell silent: its last grants may never have arrived.
        if report.receipt != fetcher_state.receipt:
            raise Unreachable("the budget has lost track of this fetcher")
        fetcher_state.receipt = receipt = next(self._numbers)
        self.take_report(report, fetcher_state, called_s)
        until_s = called_s + report.wait_s
        fetcher_state.last_call_s = until_s
        while not (jobs := self._grant(fetcher_state, report.room, now_s)):
            if now_s >= until_s or self.stopping:
                break
            await self._work.wait(min(self._turns.next_s(now_s), until_s) - now_s)
            now_s = monotonic_s()
        fetcher_state.last_call_s = now_s
        halted, epoch = sorted(fetcher_state.halted), self.epoch_record.epoch
        grants = Grants(
            jobs,
            fetcher_state.answers,
            halted,
            receipt,
            epoch,
            called_s,
            now_s,
            self.context.clock.boot,
        )
        fetcher_state.answers, fetcher_state.halted = {}, set()
        return grants

    async def check(self, url: str, hints: Hints) -> Reading | Failure:
        """Read a page as soon as its shop's limit allows, and store nothing."""
        self._require_started()
        return await self._checks.read(url, hints)

    async def survey(self, url: str, kind: Kind) -> Survey | Failure | None:
        """The links on a page, or None if the shop's limit has left no room for it yet."""
        self._require_started()
        return await self._checks.survey(url, kind)

    async def stop(self) -> None:
        await super().stop()
        self._work.set()

    def _require_started(self) -> None:
        if not self._started:
            raise Unreachable("the budget is starting")

    def budget_for(self, shop: Shop) -> ShopBudget:
        """The shop's budget, made if need be, and scheduled for the next round of grants."""
        if shop.name not in self._shops:
            self._shops[shop.name] = ShopBudget(shop, self._domains.join(shop))
            self.wakeup.set()
        self._schedule(shop.name)
        self._reviews.add(shop.name, 0)
        return self._shops[shop.name]

    def _schedule(self, shop: str) -> None:
        self._turns.add(shop, self.context.clock.monotonic_s())
        self._work.set()

    def take_report(self, report: Report, fetcher_state: FetcherState, called_s: float) -> None:
        now, settings = self.context.clock.now(), self.context.settings
        for shop, token, used_s in report.used:
            if shop in self._shops:
                self._shops[shop].used(token, used_s, report.answered_s.get(token, inf))
        for shop, used in Counter(shop for shop, _, _ in report.used).items():
            self.counts["tokens", shop] += used
            self._turns.add(shop, called_s)
        for url, result in report.robots.items():
            shop_budget = self.budget_for(settings.shop_for(url))
            shop_budget.robots_fetched(origin_of(url), result, now, called_s)
        for job in report.finished:
            if (held := fetcher_state.release(job, done=True)) and held.shop_budget.has_work:
                self._turns.add(held.shop_budget.shop.name, called_s)
        for ask in report.asks:
            self.budget_for(settings.shop_for(ask.url)).asks.append((report.fetcher, ask))
        for shop, retry_after in report.pushed_back.items():
            shop_budget = self.budget_for(settings.shop_named(shop))
            shop_budget.pushed_back(retry_after, now, called_s)
            self._halt(shops_under(shop_budget.domains) if retry_after else {shop})
        for shop in report.answered & self._shops.keys():
            self._shops[shop].answered(now)
            self._reviews.add(shop, 0)
        for shop, layout in sorted(report.shortcut_failed):
            shop_budget = self.budget_for(settings.shop_named(shop))
            shop_budget.state = shop_budget.state.after_miss(layout, now)
        for shop, finding in report.findings:
            self.budget_for(settings.shop_named(shop)).weigh(finding)
        self._checks.receive(report.checked)
        if report.robots or report.pushed_back or report.shortcut_failed:
            self.wakeup.set()

    def _halt(self, shops: set[str]) -> None:
        for fetcher_state in self._fetchers.values():
            fetcher_state.halted |= shops

    def _grant(self, fetcher_state: FetcherState, room: int, now_s: float) -> list[Job]:
        now, settings = self.context.clock.now(), self.context.settings
        round = Round(
            fetcher_state,
            self._fetchers,
            self._numbers,
            self._given,
            self._fetch_generation,
            room,
            now,
            now_s,
            settings,
        )
        for name in sorted(fetcher_state.left_to_it):
            self._turns.add(name, now_s)
        fetcher_state.left_to_it.clear()
        lease_left_s = self._lease_until_s - (now_s + LOOK_AHEAD_S + TOKEN_LIFE_S)
        for shop_budget in self._turns.round(now_s, lambda: len(round.jobs) < room):
            if shop_budget.next_send_s(now_s) <= now_s + LOOK_AHEAD_S:
                shop_budget.active_s = now_s
                if not shop_budget.lease_held or lease_left_s < _RENEW_MARGIN_S:
                    self._wants_lease[shop_budget.shop.name] = shop_budget
                    self._reviews.add(shop_budget.shop.name, 0)
                    self.wakeup.set()
                if shop_budget.lease_held and lease_left_s >= 0:
                    round.serve(shop_budget)
        round.fill()
        if round.left_more:
            self._work.set()
        return round.jobs

    async def reload(self) -> None:
        # Shops' budgets are kept: only memory knows which tokens are out.
        if not self._started:
            self._started = True
            self._started_s = self.context.clock.monotonic_s()
            self._numbers = itertools.count(self.epoch_record.epoch << 40)
            self._fetch_generation = next(self._numbers)
        if not self._knows_stored:
            await self._read_stored()
            self._knows_stored = True
        # It is the only writer, so memory lacks no more than what a doubtful commit held.
        unsure = sorted(self._unsure_controls)
        for controls in (await self.context.db.get(CONTROLS, unsure)).values():
            self._apply_controls(controls)
        self._unsure_controls.clear()
        for name in self._unsure_states:
            if (shop_budget := self._shops.get(name)) and shop_budget.saved is not None:
                shop_budget.saved = ShopState("")  # unlike any state, so it is saved again
        for name in self._shops:
            self._reviews.add(name, 0)

    async def _read_stored(self) -> None:
        """A shop with no work still affects its domain, by its limit, lease and Retry-After."""
        db, now = self.context.db, self.context.clock.now()
        async for controlled in pages(db, CONTROLS, Span()):
            for controls in controlled:
                self._apply_controls(controls)
        async for states in pages(db, SHOPS, Span()):
            for state in states:
                if state.leased or state.retry_at > now:
                    self.budget_for(self.context.settings.shop_named(state.name))

    async def chores(self, now: int) -> list[Input]:
        now_s = self.context.clock.monotonic_s()
        self._recall_jobs_of_silent_fetchers(now_s)
        names = self._reviews.take(now_s, limit=sys.maxsize)
        due = [self._shops[name] for name in names if name in self._shops]
        await self._load([each for each in due if each.saved is None])
        save = Save(self.name, [], [])
        for shop_budget in due:
            self._review(shop_budget, save, now, now_s)
        self._unsure_states = [state.name for state in save.states]
        return [save] if save.states or save.robots or self._wants_lease else []

    def _review(self, shop_budget: ShopBudget, save: Save, now: int, now_s: float) -> None:
        name, idle_s = shop_budget.shop.name, now_s - shop_budget.active_s
        shop_budget.state = shop_budget.state.as_of(now)
        # A shop that waits for its domain keeps its lease, or it would miss its turn.
        waits = shop_budget.has_work and not shop_budget.shop.paused
        resting = idle_s > _RELEASE_AFTER_S and not waits and shop_budget.at_rest(now_s)
        if name in self._wants_lease:
            shop_budget.state = replace(shop_budget.state, leased=True)
        elif resting:
            shop_budget.lease_held = False
            shop_budget.state = replace(shop_budget.state, leased=False)
        save.robots.extend(shop_budget.permission.unsaved.values())
        state = shop_budget.state
        if state != shop_budget.saved:
            save.states.append(state)
        elif idle_s > _FORGET_AFTER_S and resting and shop_budget.unused:
            self._domains.leave(shop_budget.shop)
            del self._shops[name]
            return
        if state != shop_budget.saved or shop_budget.permission.unsaved:
            self._reviews.add(name, 0)
        else:
            active = state.leased or state.backoff.until > now
            self._reviews.add(name, now_s + (_REVIEW_ACTIVE_S if active else _REVIEW_IDLE_S))

    async def _load(self, unloaded: list[ShopBudget]) -> None:
        if not unloaded:
            return
        names, db, clock = [e.shop.name for e in unloaded], self.context.db, self.context.clock
        shops = await read_shops(db, self.context.settings, names)
        files = await scan_each(db, ROBOTS, [Span.under(name) for name in names], limit=100)
        for name, shop_budget, robots in zip(names, unloaded, files, strict=True):
            shop, stored = shops[name]
            shop_budget.configure(shop)
            shop_budget.load(stored, robots, clock.now(), clock.monotonic_s())
            if stored.leased:
                shop_budget.wait_for_predecessor(self._started_s + LEASE_S)

    def _recall_jobs_of_silent_fetchers(self, now_s: float) -> None:
        for fetcher, fetcher_state in list(self._fetchers.items()):
            if now_s - fetcher_state.last_call_s > _SILENT_FETCHER_S:
                del self._fetchers[fetcher]
                for job in reversed(list(fetcher_state.jobs)):
                    if held := fetcher_state.release(job, done=False):
                        # The fetcher may yet finish that job.
                        self._fetch_generation = next(self._numbers)
                        self._schedule(held.shop_budget.shop.name)

    async def apply(self, turn: Turn, messages: list[Input]) -> None:
        for message in messages:
            match message:
                case Control():
                    self._unsure_controls.add(message.controls.shop)
                    turn.put(CONTROLS, message.controls)
                    turn.send(ShopChanged(message.subject))
                    turn.then(partial(self._apply_controls, message.controls))
                case Tallied():
                    await apply_tally(turn, message)
                case Save():
                    for state in message.states:
                        turn.put(SHOPS, state)
                    for file in message.robots:
                        turn.put(ROBOTS, file)
                    turn.then(partial(self._saved, message, self.context.clock.monotonic_s()))
                case PollOnce():  # stored by 0.1.0, whose budget ran the polls
                    turn.send(message)

    def _apply_controls(self, controls: Controls) -> None:
        self._unsure_controls.discard(controls.shop)
        shop = controls.resolve(self.context.settings)
        if shop.name != controls.shop:  # set for a host that has since been listed under a shop
            return
        changed = shops_under(self._domains.control(controls))
        if shop.name in self._shops and self._shops[shop.name].shop != shop:
            self._shops[shop.name].configure(shop)
            changed.add(shop.name)
        self._halt(changed)
        for name in sorted(changed):
            self._schedule(name)

    def _saved(self, save: Save, began_s: float) -> None:
        self._lease_until_s, self._unsure_states = began_s + LEASE_S, []
        for state in save.states:
            self._shops[state.name].saved = state
        for file in save.robots:
            unsaved = self._shops[file.shop].permission.unsaved
            if unsaved.get(file.origin) is file:
                del unsaved[file.origin]
        for shop, shop_budget in self._wants_lease.items():
            shop_budget.lease_held = shop_budget.saved is not None and shop_budget.saved.leased
            self._schedule(shop)
        self._wants_lease = {}
