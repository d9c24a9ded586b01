"""Shards offer orders, fetchers ask for work, and the loop stores what must outlive a restart.

The limit holds across a takeover because of a lease. Before any token of a shop goes out, a commit
marks that shop as leased, and no token outlives the last commit by more than `LEASE_S`. A successor
has fenced all later commits, so it only has to wait that long, and one window, at leased shops
and at their domains.
"""

import itertools
from collections import Counter
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from actors.budget.breaker import apply_tally
from actors.budget.checks import Checks
from actors.budget.domains import Domains, shops_under
from actors.budget.granting import FetcherState, Round
from actors.budget.permission import origin_of
from actors.budget.protocol import QUEUE_MIN, DueOrders, Grants, Job, Report, Room
from actors.budget.shop_budget import ShopBudget
from actors.core.context import Context, Unreachable
from actors.core.messages import BudgetMessage, Control, Message, Tallied
from actors.core.owner import Owner
from actors.core.turn import Turn
from actors.core.waiting import Agenda, Bell
from actors.poller.schedule import Polling, PollMessage, PollOnce
from lowtide.carts import without_cart_action
from lowtide.observations import Failure
from lowtide.reading import Hints, Reading
from lowtide.scheduling.shop_state import Controls, RobotsFile, ShopState
from lowtide.scheduling.tokens import LOOK_AHEAD_S, TOKEN_LIFE_S
from lowtide.settings import Shop
from storage.ports import Span
from storage.queries import pages
from storage.shops import read_shop
from storage.tables.shops import CONTROLS, ROBOTS, SHOPS

LEASE_S = 3.0

_RENEW_MARGIN_S = 0.75
_RELEASE_AFTER_S = 5.0
_FORGET_AFTER_S = 600.0
_SILENT_FETCHER_S = 4.0
_QUEUE_S = 1.5
_QUEUE_MAX = 1000


class Save(Message, frozen=True):
    """A chore. The commit that it causes also renews the lease."""

    states: list[ShopState]
    robots: list[RobotsFile]


Input = Save | BudgetMessage | PollMessage


class Budget(Owner[Input]):
    accepts = BudgetMessage | PollOnce
    tick_s = 1.0

    def __init__(self, name: str, context: Context) -> None:
        super().__init__(name, context)
        self._accounts: dict[str, ShopBudget] = {}
        self._domains = Domains(context.settings)
        self._lines: dict[str, FetcherState] = {}
        self._agenda: Agenda[str] = Agenda()
        self._work = Bell()
        self._numbers: Iterator[int] | None = None
        self._era = 0
        self._started_s = 0.0
        self._lease_until_s = float("-inf")
        self._wants_lease: dict[str, ShopBudget] = {}
        self._polling = Polling(context, self._account)
        self._checks = Checks(context, self._account)

    async def offer(self, offer: DueOrders) -> Room:
        self._require_started()
        room = Room(self.tenure.epoch, {}, {})
        for (host, lane), orders in offer.orders.items():
            account = self._account(self.context.settings.shop_at(host))
            # Links that an earlier version stored may still add to a cart.
            safe = (replace(order, url=without_cart_action(order.url)) for order in orders)
            account.enqueue((lane, offer.shard), safe)
            rate = account.state.rate(account.shop) / self.context.settings.actors.shards
            depth = int(min(max(rate * _QUEUE_S, QUEUE_MIN), _QUEUE_MAX))
            room.free[host, lane] = max(depth - account.queued((lane, offer.shard)), 0)
            room.full_for_s[host, lane] = min(depth / rate / 8, 5)
        return room

    async def exchange(self, report: Report) -> Grants:
        """Take a fetcher's report and give it work, waiting up to `report.wait_s` for some."""
        self._require_started()
        monotonic_s = self.context.clock.monotonic_s
        called_s = now_s = monotonic_s()
        line = self._lines.setdefault(report.fetcher, FetcherState(called_s))
        # A repeated call, or a line that was lost: what it was given may never have arrived.
        if report.receipt != line.receipt:
            raise Unreachable("the budget has lost track of this fetcher")
        assert self._numbers is not None
        line.receipt = receipt = next(self._numbers)
        self._take_report(report, line, called_s)
        until_s = called_s + report.wait_s
        line.heard_s = until_s
        while not (jobs := self._grant(line, report.room, now_s)):
            if now_s >= until_s or self.stopping:
                break
            await self._work.wait(min(self._agenda.first(), until_s) - now_s)
            now_s = monotonic_s()
        line.heard_s = now_s
        halted, epoch = sorted(line.halted), self.tenure.epoch
        grants = Grants(jobs, line.answers, halted, receipt, epoch, called_s, now_s)
        line.answers, line.halted = {}, set()
        return grants

    async def check(self, url: str, hints: Hints) -> Reading | Failure:
        """Read a page as soon as its shop's limit allows, and store nothing."""
        self._require_started()
        return await self._checks.read(url, hints)

    async def stop(self) -> None:
        await super().stop()
        self._work.ring()

    def _require_started(self) -> None:
        if self._numbers is None:
            raise Unreachable("the budget is starting")

    def _account(self, shop: Shop) -> ShopBudget:
        """The shop's account, which will be looked at soon."""
        if shop.name not in self._accounts:
            self._accounts[shop.name] = ShopBudget(shop, self._domains.join(shop))
            self.bell.ring()
        self._look_at(shop.name)
        return self._accounts[shop.name]

    def _look_at(self, shop: str) -> None:
        self._agenda.add(shop, self.context.clock.monotonic_s())
        self._work.ring()

    def _take_report(self, report: Report, line: FetcherState, called_s: float) -> None:
        now, settings = self.context.clock.now(), self.context.settings
        for shop, token, used_s in report.used:
            if shop in self._accounts:
                self._accounts[shop].used(token, used_s)
        for shop, used in Counter(shop for shop, _, _ in report.used).items():
            self.counts[f"tokens|{shop}"] += used
            self._agenda.add(shop, called_s)
        for url, result in report.robots.items():
            account = self._account(settings.shop_for(url))
            account.robots_fetched(origin_of(url), result, now, called_s)
        for job in report.finished:
            if (held := line.release(job, done=True)) and held.account.has_work:
                self._agenda.add(held.account.shop.name, called_s)
        for ask in report.asks:
            self._account(settings.shop_for(ask.url)).asks.append((report.fetcher, ask))
        for shop, retry_after in report.pushed_back.items():
            account = self._account(settings.shop_named(shop))
            account.pushed_back(retry_after, now, called_s)
            self._halt(shops_under(account.domains) if retry_after else {shop})
        for shop in report.answered & self._accounts.keys():
            self._accounts[shop].answered(now)
        for shop in sorted(report.shortcut_failed):
            account = self._account(settings.shop_named(shop))
            account.state = replace(account.state, shortcut=False)
        for shop, finding in report.findings:
            self._account(settings.shop_named(shop)).weigh(finding)
        self._polling.heard(report.polled)
        self._checks.heard(report.checked)
        if report.robots or report.polled or report.pushed_back or report.shortcut_failed:
            self.bell.ring()

    def _halt(self, shops: set[str]) -> None:
        for line in self._lines.values():
            line.halted |= shops

    def _grant(self, line: FetcherState, room: int, now_s: float) -> list[Job]:
        assert self._numbers is not None
        now, settings = self.context.clock.now(), self.context.settings
        round = Round(line, self._lines, self._numbers, self._era, room, now, now_s, settings)
        lease_left_s = self._lease_until_s - (now_s + LOOK_AHEAD_S + TOKEN_LIFE_S)
        due = (self._accounts.get(shop) for shop in self._agenda.take(now_s, limit=1000))
        # The longest unserved goes first, so that shops under one domain take turns.
        for account in sorted(filter(None, due), key=lambda each: each.expiry_s):
            if not account.has_work or account.shop.paused:
                continue
            shop = account.shop.name
            if account.next_send_s(now_s) <= now_s + LOOK_AHEAD_S:
                account.active_s = now_s
                if not account.lease_held or lease_left_s < _RENEW_MARGIN_S:
                    self._wants_lease[shop] = account
                    self.bell.ring()
                if account.lease_held and lease_left_s >= 0:
                    round.serve(account)
            next_s = account.next_send_s(now_s) - LOOK_AHEAD_S
            self._agenda.add(shop, max(next_s, now_s + 0.03))
        return round.jobs

    async def reload(self) -> None:
        # Accounts are kept: only memory knows which tokens are out.
        if self._numbers is None:
            self._started_s = self.context.clock.monotonic_s()
            self._numbers = itertools.count(self.tenure.epoch << 40)
            self._era = next(self._numbers)
        db, now = self.context.db, self.context.clock.now()
        # A shop with no work still bears on its domain, by its limit, lease and Retry-After.
        async for controlled in pages(db, CONTROLS, Span()):
            for controls in controlled:
                self._controlled(controls)
        async for states in pages(db, SHOPS, Span()):
            for state in states:
                if state.leased or state.retry_at > now:
                    self._account(self.context.settings.shop_named(state.name))
        for account in self._accounts.values():
            if account.saved is not None:
                account.saved = ShopState("")  # unlike any state, so it is saved again
        await self._polling.reload()

    async def after_turn(self) -> float:
        return min(await super().after_turn(), self._polling.rest_s(self.context.clock.now()))

    async def chores(self, now: int) -> list[Input]:
        polls = await self._polling.chores(now)
        now_s = self.context.clock.monotonic_s()
        self._recall_jobs_of_silent_fetchers(now_s)
        save = Save(self.name, [], [])
        for name, account in list(self._accounts.items()):
            if account.saved is None:
                await self._load(account)
            account.state = account.state.as_of(now)
            idle_s = now_s - account.active_s
            # A shop that waits for its domain keeps its lease, or it would miss its turn.
            waits = account.has_work and not account.shop.paused
            resting = idle_s > _RELEASE_AFTER_S and not waits and account.at_rest(now_s)
            if name in self._wants_lease:
                account.state = replace(account.state, leased=True)
            elif resting:
                account.lease_held = False
                account.state = replace(account.state, leased=False)
            save.robots.extend(account.permission.unsaved.values())
            if account.state != account.saved:
                save.states.append(account.state)
            elif idle_s > _FORGET_AFTER_S and resting and account.unused:
                self._domains.leave(account.shop)
                del self._accounts[name]
        return [*polls, save] if save.states or save.robots or self._wants_lease else [*polls]

    async def _load(self, account: ShopBudget) -> None:
        name, db, clock = account.shop.name, self.context.db, self.context.clock
        shop, stored = await read_shop(db, self.context.settings, name)
        account.configure(shop)
        robots = await db.scan(ROBOTS, Span.prefix(f"{name}|"), limit=100)
        account.load(stored, robots, clock.now(), clock.monotonic_s())
        if stored.leased:
            account.wait_for_predecessor(self._started_s + LEASE_S)

    def _recall_jobs_of_silent_fetchers(self, now_s: float) -> None:
        for fetcher, line in list(self._lines.items()):
            if now_s - line.heard_s > _SILENT_FETCHER_S:
                del self._lines[fetcher]
                for job in reversed(list(line.jobs)):
                    if held := line.release(job, done=False):
                        assert self._numbers is not None
                        self._era = next(self._numbers)  # the fetcher may yet finish that job
                        self._look_at(held.account.shop.name)

    async def apply(self, turn: Turn, messages: list[Input]) -> None:
        for message in messages:
            match message:
                case Control():
                    turn.put(CONTROLS, message.controls)
                    turn.then(partial(self._controlled, message.controls))
                case Tallied():
                    await apply_tally(turn, message)
                case Save():
                    for state in message.states:
                        turn.put(SHOPS, state)
                    for file in message.robots:
                        turn.put(ROBOTS, file)
                    turn.then(partial(self._saved, message, self.context.clock.monotonic_s()))
                case _:
                    await self._polling.apply(turn, message)

    def _controlled(self, controls: Controls) -> None:
        self._polling.settings_changed()
        shop = controls.over(self.context.settings.shop_named(controls.shop))
        if shop.name != controls.shop:  # set for a host that has since been listed under a shop
            return
        changed = shops_under(self._domains.control(controls))
        if shop.name in self._accounts and self._accounts[shop.name].shop != shop:
            self._accounts[shop.name].configure(shop)
            changed.add(shop.name)
        self._halt(changed)
        for name in sorted(changed):
            self._look_at(name)

    def _saved(self, save: Save, began_s: float) -> None:
        self._lease_until_s = began_s + LEASE_S
        for state in save.states:
            self._accounts[state.name].saved = state
        for file in save.robots:
            unsaved = self._accounts[file.shop].permission.unsaved
            if unsaved.get(file.origin) is file:
                del unsaved[file.origin]
        for shop, account in self._wants_lease.items():
            account.lease_held = account.saved is not None and account.saved.leased
            self._look_at(shop)
        self._wants_lease = {}
