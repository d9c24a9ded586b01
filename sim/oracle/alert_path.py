"""One way that an alert's life can have gone, and what the next change does to it."""

from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from sim.oracle.changes import Change, Message, Number, Spans
from sim.oracle.rules import Below, Compare, Low, Rise, Rule

LIVE = ("pending", "armed", "fired", "cooling")


class Options(NamedTuple):
    margin: str | None = None
    cooldown: int | None = None
    once: bool = False
    paused: bool = False
    expires_at: int | None = None

    def has_expired(self, now: int) -> bool:
        return self.expires_at is not None and self.expires_at <= now


def options_of(options: Options, asked: Message) -> Options:
    return options._replace(**{name: asked[name] for name in Options._fields if name in asked})


class AlertPath(NamedTuple):
    spans: Spans
    rule: Rule = Rule()
    options: Options = Options()
    state: str = "absent"
    arming: int = 0
    seen: int = 0  # the last change that was matched or is to be ignored
    awaits: int = 0  # a change that must come, since a fetch was asked for
    set_at: int | None = None  # the price when the rule was set, until it first fires
    further: int | None = None  # the lower target at which a further drop fires
    day: tuple[tuple[int, int], ...] = ()  # time and price of each firing since its day began
    quiet: bool = False
    fired_at: int = 0
    notifications: tuple[tuple[int, int], ...] = ()  # arming and price

    @property
    def margin(self) -> Number:
        own = self.options.margin
        return self.rule.usual_margin() if own is None else Fraction(own)

    @property
    def cooldown(self) -> int:
        own = self.options.cooldown
        return self.rule.usual_cooldown(self.spans) if own is None else own

    @property
    def rests_until(self) -> int | None:
        """When time alone arms it. A cooldown is the least time between any two firings."""
        if self.state == "cooling":
            return self.fired_at + self.cooldown
        if self.state == "fired" and isinstance(self.rule, Below) and self.rule.further:
            own = self.options.cooldown
            return self.fired_at + (self.spans.further_after if own is None else own)
        if self.is_quiet:
            return self.fired_at if self.options.cooldown == 0 else self._day_ends
        return None

    @property
    def is_quiet(self) -> bool:
        return self.quiet and self.state == "armed"

    @property
    def has_told(self) -> bool:
        """Whether it has notified of a move that still stands."""
        return self.state == "fired" or (self.state == "armed" and self.further is not None)

    @property
    def _day_ends(self) -> int:
        return self.day[0][0] + self.spans.quiet_day if self.day else 0

    @property
    def follows_sides(self) -> bool:
        """While an "equal" rule is cooling, each crossing updates the side that it is on."""
        is_equal = isinstance(self.rule, Compare) and self.rule.comparator == "equal"
        return is_equal and self.state == "cooling"

    def through(self, changes: Sequence[Change], number: int) -> "AlertPath":
        path = self
        for change in changes[self.seen + 1 : number + 1]:
            path = path.meet(change)
        return path._replace(seen=number) if number > self.seen else self

    def meet(self, change: Change) -> "AlertPath":
        if change.split:
            return self._replace(rule=self.rule.after_split(change.split))
        if self.options.paused and self.has_recovered(change):
            return self.recover(change)
        if self.options.paused or self.state not in LIVE:
            return self.arm(change) if self.state == "pending" else self
        path = self
        if self.has_recovered(change):
            path = self.recover(change)
        elif self.follows_sides:
            path = self.recover(change) if self.rule.fires(change) else self
        elif self.state == "pending" or (
            self.state == "cooling" and change.at >= self.fired_at + self.cooldown
        ):
            path = self.arm(change)
        if path.state != "armed":
            return path
        rule = path.rule.after(change)
        met = path if rule is path.rule else path._replace(rule=rule)
        return met._fire(change) if path._fires(change) else met

    def arm(self, change: Change) -> "AlertPath":
        if (rule := self.rule.armed_on(change)) is None:
            return self._replace(state="pending")
        if self.follows_sides and change.at >= self.fired_at + self.cooldown:
            rule = self.rule
        quiet = (
            isinstance(rule, Below | Rise)
            and self.options.cooldown != 0
            and len(self.day) >= 2
            and change.at < self._day_ends
        )
        return self._replace(rule=rule, state="armed", arming=self.arming + 1, quiet=quiet)

    def wake(self, change: Change) -> "AlertPath":
        """Its wait is over, and `change` is where the subject stands."""
        if self.state == "fired":
            return self._replace(further=self.notifications[-1][1] * 95 // 100).arm(change)
        return (self._replace(day=()) if self.is_quiet else self).arm(change)

    def has_recovered(self, change: Change) -> bool:
        return self.has_told and self.rule.rearms(change, self.margin)

    def recover(self, change: Change) -> "AlertPath":
        path = self._replace(further=None)
        over = not self.cooldown or change.at >= self.fired_at + self.cooldown
        if over:
            return path.arm(change)
        return path._replace(state="cooling", rule=self.rule.armed_on(change) or self.rule)

    def _fires(self, change: Change) -> bool:
        if self.state != "armed":
            return False
        if self.quiet and not self._is_best_of_day(change.buyable):
            return False
        if self.further is not None:
            return change.buyable is not None and change.buyable <= self.further
        if isinstance(self.rule, Low) and not change.moved and change.price == self.set_at:
            return False  # a low from before the alert was set is not news
        return self.rule.fires(change)

    def _is_best_of_day(self, price: int | None) -> bool:
        told = [each for _, each in self.day]
        if price is None:
            return False
        return price > max(told) if isinstance(self.rule, Rise) else price < min(told)

    def _fire(self, change: Change) -> "AlertPath":
        earlier = self.day if change.at < self._day_ends else ()
        fired = self._replace(
            state="done" if self.options.once else "fired",
            fired_at=change.at,
            day=(*earlier, (change.at, change.price or 0)),
            further=None,
            set_at=None,
            notifications=(*self.notifications, (self.arming, change.price or 0)),
        )
        # "Equal" can cross its level and its margin in one move.
        return fired.recover(change) if fired.has_recovered(change) else fired
