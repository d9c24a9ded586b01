"""Limits, waits and robots.txt, as a shop would see them."""

from collections import defaultdict
from typing import NamedTuple

from sim.scenarios.faults.model.checker import Checker
from sim.scenarios.faults.model.events import (
    Committed,
    Event,
    Fault,
    Requested,
    ShopOpened,
    Started,
    ToldToWait,
    TurnedAway,
)

_ROUNDING_S = 1e-6
# Time for a refusal to reach the budget, and for tokens already granted to expire.
_NEWS_TRAVELS_S = 2.0
# How long a fault can still delay news of a refusal, or send it to a replaced budget.
_AFTERMATH_S = 1.2
_LONG_AFTERMATHS_S = {"call delayed": 5, "takeover": 13, "takeover during commit": 13}
_OF_STORAGE = ("commit", "read", "slow read")


class Limit(Checker):
    name = "limit"

    def begin(self) -> None:
        self._shops: dict[str, ShopOpened] = {}
        self._sends: dict[tuple[str, str], list[float]] = defaultdict(list)

    def see(self, event: Event) -> None:
        if isinstance(event, ShopOpened):
            self._shops[event.host] = event
        elif isinstance(event, Requested):
            self.checked["requests"] += 1
            shop = self._shops[event.host]
            self._count(event, "limit", shop.rate)
            # Until robots.txt has been read, nobody can know of its delay.
            if shop.crawl_delay_s and event.path != "/robots.txt":
                self._count(event, "crawl delay", 1 / shop.crawl_delay_s)

    def _count(self, request: Requested, bound: str, rate: float) -> None:
        sends, most = self._sends[request.host, bound], max(int(rate), 1)
        sends.append(self.now_s)
        if len(sends) > most and (took_s := self.now_s - sends[-most - 1]) < (
            most / rate - _ROUNDING_S
        ):
            self.fail(f"{request.host} got {most + 1} requests in {took_s:.3f} s, over its {bound}")


class _Wait(NamedTuple):
    told: ToldToWait
    at_s: float


class RetryAfter(Checker):
    """Retry-After must be obeyed, unless a fault struck an actor that had to relay or store it."""

    name = "retry-after"

    def begin(self) -> None:
        self._waits: list[_Wait] = []
        self._faults: list[tuple[float, Fault]] = []
        self._budget_started_s = 0.0

    def see(self, event: Event) -> None:
        if isinstance(event, Fault):
            self._faults.append((self.now_s, event))
        elif isinstance(event, Started) and event.process.startswith("budget"):
            self._budget_started_s = self.now_s
        elif isinstance(event, ToldToWait):
            self.checked["waits asked for"] += 1
            self._waits.append(_Wait(event, self.now_s))
        elif isinstance(event, Requested):
            for wait in self._waits:
                if wait.told.host == event.host and self._binds(wait):
                    after_s = self.now_s - wait.at_s
                    self.fail(f"{event} came {after_s:.2f} s into a wait of {wait.told.for_s} s")

    def _binds(self, wait: _Wait) -> bool:
        known_s, end_s = wait.at_s + _NEWS_TRAVELS_S, wait.at_s + wait.told.for_s - 0.002
        replaced = self._budget_started_s > wait.at_s
        if replaced:
            end_s -= 2 * self.skew_s  # the successor reads the stored time on its own clock
        if not known_s < self.now_s < end_s:
            return False
        for at_s, fault in self._faults:
            lasts_s = fault.for_s + _LONG_AFTERMATHS_S.get(fault.kind, _AFTERMATH_S)
            if fault.kind == "wake-up lost" or not wait.at_s - lasts_s < at_s < known_s:
                continue
            on_budget = fault.victim.startswith("budget")
            if fault.victim == "database" or (on_budget and fault.kind.startswith(_OF_STORAGE)):
                # A budget that lives on knows of the wait, whether or not it could store it.
                if replaced:
                    return False
            elif on_budget or fault.victim == wait.told.process:
                return False
        return True


class BackOff(Checker):
    """A page that has always been refused must not slow down its whole shop."""

    name = "back-off"

    def begin(self) -> None:
        self._refusing: set[str] = set()

    def see(self, event: Event) -> None:
        if isinstance(event, TurnedAway):
            self._refusing.add(event.host.partition(".")[0])
        elif isinstance(event, Committed):
            for name, shop in event.table("shops").items():
                if shop and shop.backoff.strikes:
                    self.checked["back-offs"] += 1
                    if name not in self._refusing:
                        self.fail(f"{name} was slowed down, though it has turned nobody away")


class Robots(Checker):
    name = "robots"

    def begin(self) -> None:
        self._disallowed: dict[str, str] = {}
        self._read: set[str] = set()

    def see(self, event: Event) -> None:
        if isinstance(event, ShopOpened):
            self._disallowed[event.host] = event.disallowed
        elif isinstance(event, Requested):
            if event.path == "/robots.txt":
                if event.status == 200:
                    self._read.add(event.host)
            elif event.host not in self._read:
                self.fail(f"{event} came before robots.txt was read")
            elif event.path.startswith(self._disallowed[event.host]):
                self.fail(f"{event} is disallowed")
