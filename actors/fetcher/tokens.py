"""A fetcher's side of the budget: the tokens it holds, and what it has to report."""

import asyncio
import itertools
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from actors.budget.protocol import Ask, Grants, Purpose, Report, Token
from actors.core.context import Clock
from lowtide.observations import Failure
from lowtide.scheduling.clock_gap import ClockGap

# The shop counts a request when it arrives, a little after it was written. A quick answer shows
# when that was at the latest; without one, this much is allowed for the time in transit to vary.
_TRANSIT_S = 0.015


class Refused(Exception):
    def __init__(self, failure: Failure) -> None:
        self.failure = failure


class Permit(NamedTuple):
    """A token, in the fetcher's own time."""

    shop: str
    number: int
    not_before_s: float
    expiry_s: float
    call: int
    headers: dict[str, str]


class TokenClient:
    def __init__(self, clock: Clock) -> None:
        self._clock = clock
        self.next_report = Report("")
        self._used: dict[tuple[str, int], float] = {}
        self._answered_s: dict[int, float] = {}
        self._asks: dict[int, tuple[Ask, asyncio.Future[Permit | Failure]]] = {}
        self._ask_ids = itertools.count()
        self.is_cut_off = False  # the budget did not answer the last call
        self._call = 0
        self._called_s = 0.0
        self._receipt = 0
        self._epoch = 0
        self._gap = ClockGap()
        self._void_through: dict[str, int] = {}  # by shop, the last call whose tokens are void

    def report(self) -> Report:
        """Begin a call to the budget."""
        self._call += 1
        self._called_s = self._clock.monotonic_s()
        report, self.next_report = self.next_report, Report("")
        ahead_s = self._gap.most_s
        report.used = [(shop, token, at_s + ahead_s) for (shop, token), at_s in self._used.items()]
        report.answered_s = {token: at_s + ahead_s for token, at_s in self._answered_s.items()}
        report.receipt = self._receipt
        self._used, self._answered_s = {}, {}
        return report

    def lost(self, report: Report) -> None:
        """The call failed. Unreported tokens and jobs expire by themselves; the rest is resent."""
        self._receipt, self.is_cut_off = 0, True
        self.next_report.asks = [ask for ask, _ in self._asks.values()]
        self.next_report.robots = report.robots | self.next_report.robots
        self.next_report.polled = report.polled | self.next_report.polled
        self.next_report.checked = report.checked | self.next_report.checked
        self.next_report.pushed_back = report.pushed_back | self.next_report.pushed_back
        self.next_report.shortcut_failed |= report.shortcut_failed
        # Only misses are resent: the call may have arrived, and a proof must not count twice.
        self.next_report.findings += {each: None for each in report.findings if not each[1].right}

    def receive(self, grants: Grants) -> None:
        self._receipt, self.is_cut_off = grants.receipt, False
        if grants.epoch != self._epoch:  # another budget, perhaps on another machine
            self._epoch, self._gap = grants.epoch, ClockGap()
        back_s = self._clock.monotonic_s()
        self._gap.measure(self._called_s, grants.called_s, grants.replied_s, back_s)
        if grants.boot and grants.boot == self._clock.boot:
            self._gap.close()
        for shop in grants.halted:
            self._void_through[shop] = max(self._void_through.get(shop, 0), self._call - 1)
        for ask, answer in grants.answers.items():
            permit = self.permit(answer)
            if ask in self._asks and not self._asks[ask][1].done():
                self._asks[ask][1].set_result(permit)
            elif isinstance(permit, Permit):
                self.spend(permit)

    def permit(self, token: Token | Failure) -> Permit | Failure:
        """Only for tokens of the call that has just been answered."""
        if isinstance(token, Failure):
            return token
        not_before_s = token.not_before_s - self._gap.least_s
        expiry_s = token.expiry_s - self._gap.most_s
        return Permit(token.shop, token.number, not_before_s, expiry_s, self._call, token.headers)

    def pushed_back(self, shop: str, retry_after: int | None) -> None:
        self._void_through[shop] = self._call
        self.next_report.pushed_back[shop] = max(
            retry_after or 0, self.next_report.pushed_back.get(shop, 0)
        )

    def spend(self, permit: Permit, transit_s: float = 0) -> None:
        self._used[permit.shop, permit.number] = self._clock.monotonic_s() + transit_s

    def arrived(self, permit: Permit) -> None:
        if (permit.shop, permit.number) in self._used:
            self._answered_s.setdefault(permit.number, self._clock.monotonic_s())

    async def ready(self, permit: Permit | Failure | None, url: str, purpose: Purpose) -> Permit:
        """A permit that is good at the moment of return: this one, or else a new one."""
        while True:
            if isinstance(permit, Failure):
                raise Refused(permit)
            if permit is not None:
                while (early_s := permit.not_before_s - self._clock.monotonic_s()) > 0:
                    await asyncio.sleep(max(early_s, 0.001))
                void = permit.call <= self._void_through.get(permit.shop, 0)
                if not void and self._clock.monotonic_s() < permit.expiry_s:
                    return permit
                self.spend(permit)
            permit = await self._ask(Ask(next(self._ask_ids), url, purpose))

    async def _ask(self, ask: Ask) -> Permit | Failure:
        answer = asyncio.get_running_loop().create_future()
        self._asks[ask.id] = ask, answer
        self.next_report.asks.append(ask)
        try:
            return await self._asks[ask.id][1]
        finally:
            del self._asks[ask.id]


class RequestGate:
    """Takes a token for each send of one request, since aiohttp resends on a stale connection."""

    def __init__(self, tokens: TokenClient, url: str, purpose: Purpose) -> None:
        self._tokens, self._url, self._purpose = tokens, url, purpose
        self._unspent: Permit | None = None
        self._spent: Permit | None = None

    async def prepare(self, permit: Permit | Failure | None) -> Permit:
        self._unspent = await self._tokens.ready(permit, self._url, self._purpose)
        return self._unspent

    @asynccontextmanager
    async def gate(self) -> AsyncIterator[None]:
        held, self._unspent = self._unspent, None
        self._spent = await self._tokens.ready(held, self._url, self._purpose)
        try:
            yield
        finally:
            self._tokens.spend(self._spent, _TRANSIT_S)

    def settle(self, *, answered: bool) -> None:
        if self._unspent is not None:
            self._tokens.spend(self._unspent)
            self._unspent = None
        if self._spent is not None and answered:
            self._tokens.arrived(self._spent)
