"""Holds what Lowtide claims to what the oracle makes of the prices that the shop really served.

A *spell* is a product's time at one price. Without crashes, Lowtide answers for every spell. A
crash may lose a fetch that was not yet logged, so then it answers for the spells that entered
its history and those that lasted.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from math import inf

from sim.oracle.changes import Change
from sim.oracle.follower import Follower
from sim.oracle.rules import Below
from sim.shop import Served

LASTING_FETCHES = 5
"""A price served this often has lasted. So has the final price, however seldom it was served."""

LAG_S, BACKLOG_S = 5, 60
"""How far behind the shop a new alert may start: in a calm run, and among crashes."""


class Fault(StrEnum):
    FALSE = "false notifications"
    MISSING = "missing notifications"
    DOUBLED = "doubled notifications"
    UNDELIVERED = "undelivered webhooks"
    BAD_WEBHOOK = "bad webhooks"
    LOST_ALERT = "lost alerts"
    WRONG_STATE = "alerts in the wrong state"
    FALSE_HISTORY = "false prices in history"
    UNCLEAN_STOP = "faults on stopping"


@dataclass(frozen=True)
class Alert:
    id: str
    user: str
    product: int
    target_cents: int
    asked_at: float
    armed_by: float


@dataclass(frozen=True)
class Notification:
    id: str
    user: str
    alert_id: str
    cents: int
    seen_at: float


@dataclass(frozen=True)
class Delivery:
    at: float
    notification: Notification


@dataclass(frozen=True)
class Claims:
    """What Lowtide says, read through its API."""

    states: Mapping[str, str]
    inbox: Sequence[Notification]
    histories: Mapping[int, Sequence[tuple[float, int]]] | None = None
    """After crashes only: when each segment of a product began, and its price."""

    hearsay: Collection[tuple[int, int]] = ()
    """The products and prices that those histories mark as the crowd's word."""


@dataclass
class Verdict:
    faults: dict[Fault, list[str]] = field(default_factory=lambda: {kind: [] for kind in Fault})
    expected: int = 0
    repeats: int = 0
    delays_s: list[float] = field(default_factory=list)
    """From the shop first serving a drop to its first webhook."""

    @property
    def clean(self) -> bool:
        return not any(self.faults.values())


@dataclass(eq=False)
class Spell:
    cents: int
    first: float
    last: float
    fetches: int = 1

    def __str__(self) -> str:
        return f"{self.cents} served at {self.first:.3f}"


def judge(
    served: Iterable[Served], alerts: Sequence[Alert], claims: Claims, webhooks: Sequence[Delivery]
) -> Verdict:
    verdict = Verdict()
    spells = _spells(served)
    binding = spells if claims.histories is None else _binding(spells, claims, verdict)
    delivered_at = _check_webhooks(claims, webhooks, verdict)
    sent = defaultdict(list)
    for notification in claims.inbox:
        sent[notification.alert_id].append(notification)
    for alert in alerts:
        if alert.id not in claims.states:
            verdict.faults[Fault.LOST_ALERT].append(f"alert {alert.id} was accepted")
        told = [(n, _nearest(spells[alert.product], n.cents, n.seen_at)) for n in sent[alert.id]]
        del sent[alert.id]
        state = claims.states.get(alert.id)
        prices = binding[alert.product]
        starts = _starts(alert, prices, LAG_S if claims.histories is None else BACKLOG_S)
        _check_alert(alert, state, [prices[start:] for start in starts], told, verdict)
        verdict.delays_s += [
            delivered_at[n.id] - spell.first
            for n, spell in told
            # An alert that was true from the start was not waiting on a fetch.
            if spell and spell.first > alert.armed_by and n.id in delivered_at
        ]
    for strays in sent.values():
        verdict.faults[Fault.FALSE] += [f"{n.id} is for an alert nobody made" for n in strays]
    return verdict


def replay(target_cents: int, spells: Iterable[Spell]) -> tuple[list[Spell], str]:
    """The spells at which an alert fires, and its state after the last."""
    follower = Follower(Below(target_cents), set_on=Change())
    by_change = {
        Change(round(spell.first * 1000), spell.cents, spell.cents): spell for spell in spells
    }
    for change in by_change:
        follower.meet(change)
    return [by_change[change] for change in follower.told], follower.course.state


def _spells(served: Iterable[Served]) -> dict[int, list[Spell]]:
    spells: dict[int, list[Spell]] = defaultdict(list)
    for at, product, cents, *_ in served:
        so_far = spells[product]
        if so_far and so_far[-1].cents == cents:
            so_far[-1].last = at
            so_far[-1].fetches += 1
        else:
            so_far.append(Spell(cents, at, at))
    return spells


def _nearest(spells: Sequence[Spell], cents: int, at: float) -> Spell | None:
    alike = (spell for spell in spells if spell.cents == cents)
    return min(alike, key=lambda spell: max(spell.first - at, at - spell.last), default=None)


def _binding(
    spells: dict[int, list[Spell]],
    claims: Claims,
    verdict: Verdict,
) -> dict[int, list[Spell]]:
    binding: dict[int, list[Spell]] = defaultdict(list)
    for product, history in (claims.histories or {}).items():
        real = spells[product]
        logged = set()
        for at, cents in history:
            if spell := _nearest(real, cents, at):
                logged.add(spell)
            elif (product, cents) not in claims.hearsay:
                verdict.faults[Fault.FALSE_HISTORY].append(f"product {product} never cost {cents}")
        binding[product] = [
            spell
            for spell in real
            if spell in logged or spell.fetches >= LASTING_FETCHES or spell is real[-1]
        ]
    return binding


def _starts(alert: Alert, spells: Sequence[Spell], behind_s: float) -> list[int]:
    """An alert made while prices move may rightly start from any price of about that time."""
    ends = [spell.first for spell in spells[1:]] + [inf]
    return [
        index
        for index, spell in enumerate(spells)
        if spell.first <= alert.armed_by and ends[index] >= alert.asked_at - behind_s
    ] or [0]


def _check_alert(
    alert: Alert,
    state: str | None,
    possible_lives: Iterable[Sequence[Spell]],
    told: Sequence[tuple[Notification, Spell | None]],
    verdict: Verdict,
) -> None:
    announced = {spell for _, spell in told}
    drops, due_state = min(
        (replay(alert.target_cents, life) for life in possible_lives),
        key=lambda outcome: (len(announced ^ set(outcome[0])), outcome[1] != state),
    )
    verdict.expected += len(drops)
    name = f"alert {alert.id} (product {alert.product}, target {alert.target_cents})"
    faults = verdict.faults
    seen = set()
    for notification, spell in told:
        if spell not in drops or notification.user != alert.user:
            faults[Fault.FALSE].append(f"{name}: {notification.id} tells of {notification.cents}")
        elif spell in seen:
            faults[Fault.DOUBLED].append(f"{name}: {notification.id} tells again of {spell}")
        seen.add(spell)
    faults[Fault.MISSING] += [f"{name}: {drop}" for drop in drops if drop not in announced]
    if state not in (None, due_state):
        faults[Fault.WRONG_STATE].append(f"{name} is {state}, not {due_state}")


def _check_webhooks(
    claims: Claims, webhooks: Sequence[Delivery], verdict: Verdict
) -> dict[str, float]:
    """Holds the webhooks to the inbox, and gives the time each notification first arrived."""
    inbox = set(claims.inbox)
    delivered_at: dict[str, float] = {}
    for delivery in webhooks:
        notification = delivery.notification
        delivered_at.setdefault(notification.id, delivery.at)
        if notification not in inbox:
            verdict.faults[Fault.BAD_WEBHOOK].append(f"{notification} is not in the inbox")
    verdict.faults[Fault.UNDELIVERED] += [n.id for n in claims.inbox if n.id not in delivered_at]
    verdict.repeats = len(webhooks) - len(delivered_at)
    if claims.histories is None:
        times = Counter(delivery.notification.id for delivery in webhooks)
        verdict.faults[Fault.DOUBLED] += [
            f"{id} was delivered {count} times" for id, count in times.items() if count > 1
        ]
    return delivered_at
