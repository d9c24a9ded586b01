"""Holds what Lowtide claims to what the oracle makes of the prices that the shop really served.

Without crashes, Lowtide answers for every spell that it was not right to hold. A crash may lose a
fetch that was not yet logged, so then it answers for the spells that entered its history and those
that lasted.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from math import inf

from sim.harness.receiver import Delivery, Notification
from sim.oracle.changes import Change
from sim.oracle.follower import Follower
from sim.oracle.rules import Below
from sim.scenarios.load.spells import Spell, Taken, choices, spells_of
from sim.shop import Served

LAG_S, BACKLOG_S = 5, 60
"""How far behind the shop a new alert may start: in a calm run, and among crashes."""


class Fault(StrEnum):
    FALSE = "false notifications"
    MISSING = "missing notifications"
    DOUBLED = "doubled notifications"
    HASTY = "notifications before a second look"
    HIDDEN = "prices hidden by a 304"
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
class Claims:
    """What Lowtide says, read through its API."""

    states: Mapping[str, str]
    inbox: Sequence[Notification]
    histories: Mapping[int, Sequence[tuple[float, int]]] | None = None
    """After crashes only: when each segment of a product began, and its price."""

    hearsay: Collection[tuple[int, int]] = ()
    """The products and prices that those histories mark as leads, such as the crowd's word."""


@dataclass
class Verdict:
    faults: dict[Fault, list[str]] = field(default_factory=lambda: {kind: [] for kind in Fault})
    expected: int = 0
    repeats: int = 0
    delays_s: list[float] = field(default_factory=list)
    """From the shop first serving a drop to its first webhook."""

    jump_delays_s: list[float] = field(default_factory=list)
    """The same for drops of over 30%, which wait for a second look."""

    new_markup_delays_s: list[float] = field(default_factory=list)
    """And for drops of any size where the markup changed too."""

    @property
    def clean(self) -> bool:
        return not any(self.faults.values())


def judge(
    served: Sequence[Served],
    alerts: Sequence[Alert],
    claims: Claims,
    webhooks: Sequence[Delivery],
    wait_s: float,
) -> Verdict:
    """`wait_s` comes before a second look."""
    verdict = Verdict()
    spells = spells_of(served)
    verdict.faults[Fault.HIDDEN] += [
        f"product {page.product} at {page.cents}, at {page.at:.3f}"
        for page in served
        if page.via == "304" and page.flaw
    ]
    logged = _logged(spells, claims, verdict)
    right = {
        product: choices(spells[product], wait_s, None if logged is None else logged[product])
        for product in {alert.product for alert in alerts}
    }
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
        behind_s = LAG_S if logged is None else BACKLOG_S
        lives = [
            choice[start:]
            for choice in right[alert.product]
            for start in _starts(alert, choice, behind_s)
        ]
        drops = _check_alert(alert, state, lives, told, verdict)
        for notification, spell in told:
            if spell and spell in drops and notification.id in delivered_at:
                _time(alert, drops[spell], delivered_at[notification.id], wait_s, verdict)
    for strays in sent.values():
        verdict.faults[Fault.FALSE] += [f"{n.id} is for an alert nobody made" for n in strays]
    return verdict


def replay(target_cents: int, life: Iterable[Taken]) -> tuple[dict[Spell, Taken], str]:
    """The spells at which an alert fires, and its state after the last."""
    follower = Follower(Below(target_cents), set_on=Change())
    by_change = {
        Change(round(each.spell.first * 1000), each.spell.cents, each.spell.cents): each
        for each in life
    }
    for change in by_change:
        follower.meet(change)
    drops = (by_change[change] for change in follower.told)
    return {drop.spell: drop for drop in drops}, follower.path.state


def _time(alert: Alert, drop: Taken, at: float, wait_s: float, verdict: Verdict) -> None:
    delay_s = at - drop.since
    if drop.jump and delay_s < wait_s:
        verdict.faults[Fault.HASTY].append(f"alert {alert.id}: {drop.spell}, in {delay_s:.2f} s")
    if drop.since <= alert.armed_by:
        return  # an alert that was true from the start was not waiting on a fetch
    if drop.new_markup:
        verdict.new_markup_delays_s.append(delay_s)
    else:
        (verdict.jump_delays_s if drop.jump else verdict.delays_s).append(delay_s)


def _nearest(spells: Sequence[Spell], cents: int, at: float) -> Spell | None:
    alike = (spell for spell in spells if spell.cents == cents)
    return min(alike, key=lambda spell: max(spell.first - at, at - spell.last), default=None)


def _logged(
    spells: dict[int, list[Spell]], claims: Claims, verdict: Verdict
) -> dict[int, set[Spell]] | None:
    if claims.histories is None:
        return None
    logged: dict[int, set[Spell]] = defaultdict(set)
    for product, history in claims.histories.items():
        for at, cents in history:
            if spell := _nearest(spells[product], cents, at):
                logged[product].add(spell)
            elif (product, cents) not in claims.hearsay:
                verdict.faults[Fault.FALSE_HISTORY].append(f"product {product} never cost {cents}")
    return logged


def _starts(alert: Alert, choice: Sequence[Taken], behind_s: float) -> list[int]:
    """An alert made while prices move may rightly start from any price of about that time."""
    starts = []
    for index, each in enumerate(choice):
        begins, ends = each.spell.first, inf
        if index and (each.may_be_held or each.spell.after_flaw or each.after_hold):
            begins = choice[index - 1].spell.last  # no fetch since then gave a price to go by
        if index + 1 < len(choice):
            after = choice[index + 1]
            ends = after.spell.last if after.may_be_held else after.spell.first
        if begins <= alert.armed_by and ends >= alert.asked_at - behind_s:
            starts.append(index)
    return starts or [0]


def _check_alert(
    alert: Alert,
    state: str | None,
    possible_lives: Iterable[Sequence[Taken]],
    told: Sequence[tuple[Notification, Spell | None]],
    verdict: Verdict,
) -> dict[Spell, Taken]:
    """Returns the drops of the life that fits best."""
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
    return drops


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
