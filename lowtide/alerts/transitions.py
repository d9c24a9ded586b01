"""Every transition that an alert can make.

    pending ──► armed ──► fired ──► cooling ──► armed ...
       │                    ├─ once only ─► done
       ├─ not a product, or in another currency ─► failed
       └─ merged ─► moved

Cooling is skipped when the cooldown is already over. A live alert can expire, and any alert can
become deleted, a tombstone that is dropped when it wakes. A paused alert loses only the triggers
that would fire it: it still gets its first price, and still re-arms.

Two things ask more of an armed alert than its rule does: a lower level, while it watches for a
further drop, and being quiet, which lasts until its timer ends.
"""

from collections.abc import Iterable
from decimal import Decimal
from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from lowtide.alerts import quiet
from lowtide.alerts.alert import LIVE, Alert, Options, State, alert_id
from lowtide.alerts.quiet import QUIET_DAY
from lowtide.alerts.rules import Below, Follow, Priced, Rule, Triggers
from lowtide.changes import PRICE, TIME, Change, Trigger, Values
from lowtide.money import currency_clash, percent_off
from lowtide.observations import Cause, Failure
from lowtide.rewinding import Rewind
from lowtide.times import DAY

TOMBSTONE_LIFE = 7 * DAY
FURTHER_AFTER = DAY
FURTHER_PERCENT = Decimal(5)


class Latest(NamedTuple):
    """A subject's value and change number, read together."""

    change: Change
    fresh: bool
    fetchable: bool  # a value that is not fresh can be asked for, and is worth waiting for
    splits: tuple[Change, ...] = ()  # in order; the last may not have reached every alert yet


class Step(NamedTuple):
    alert: Alert
    fired: Alert | None = None  # as it was at the firing, if there was one


def start(alert: Alert, latest: Latest, now: int) -> Step:
    """A new alert is judged at once on a fresh value, and otherwise waits for the next change."""
    if isinstance(alert.rule, Follow):
        return Step(replace(alert, state=State.ARMED))
    old_news = None if alert.rule.fires_if_already_true else latest.change.price
    alert = replace(alert, further=None, tally=None, timer=None, failure=None, old_news=old_news)
    if latest.fetchable and not latest.fresh:
        return Step(_enter(alert, State.PENDING, latest.change))
    return _arm(alert, _as_unmoved(latest), now, judge=latest.fresh)


def on_change(alert: Alert, change: Change, now: int) -> Step:
    if change.number <= alert.since:
        return Step(alert)
    if change.rescale is not None:
        if change.rescaled_at is not None and alert.created_at >= change.rescaled_at:
            return Step(alert)  # it was set on the new prices
        rule = alert.rule.rescaled(Fraction(*change.rescale))
        rescaled = _enter(replace(alert, rule=rule), alert.state, change)
        return Step(_keep_side(alert, rescaled))  # the split may not carry the alert's series
    if change.misread_since is not None:
        return _correct(alert, change, change.misread_since, now)
    return _react(alert, change, now)


def on_report(alert: Alert, reported: Change, now: int) -> Step:
    """A price that the crowd agrees on. It has no number, so that it hides no confirmed change."""
    if not alert.options.unconfirmed:
        return Step(alert)
    return _react(alert, replace(reported, number=alert.since), now)


def arrive(alert: Alert, latest: Latest, now: int) -> Step:
    """At a link that its owner moved it to. It keeps its state, so that no drop is told twice."""
    alert = replace(alert, rule=alert.rule.following(latest.change), since=latest.change.number)
    if alert.state in (State.PENDING, State.FAILED):
        return start(alert, latest, now)
    if alert.state not in LIVE:
        return Step(alert)
    if not alert.rule.fires_if_already_true:
        alert = replace(alert, old_news=latest.change.price)
    return _react(_enter(alert, alert.state, latest.change), _as_unmoved(latest), now)


def rearm(alert: Alert, latest: Latest, now: int) -> Step:
    """On request: no margin, no cooldown and no quiet."""
    if not (alert.awaits_recovery or alert.quiet or alert.state in (State.COOLING, State.DONE)):
        return Step(alert)
    alert = _after_splits(replace(alert, further=None, tally=None), latest)
    return _arm(alert, latest.change, now, judge=latest.fresh)


def wake(alert: Alert, latest: Latest, now: int) -> Step:
    if _has_expired(alert, now):
        return Step(_end(alert, State.EXPIRED))
    if alert.timer is None or alert.timer > now:
        return Step(alert)
    if alert.state is State.FIRED and alert.fired_price is not None:
        alert = replace(alert, further=percent_off(alert.fired_price, FURTHER_PERCENT))
    elif alert.quiet:
        alert = replace(alert, tally=None)
    return _arm(_after_splits(alert, latest), latest.change, now, judge=latest.fresh)


def edit(alert: Alert, rule: Rule | None, options: Options, latest: Latest, now: int) -> Step:
    """A new rule starts afresh. New options keep the state, so that no drop is told twice."""
    resolved = rule and rule.resolve(latest.change)
    if isinstance(resolved, Below) and _has_target(alert, resolved.target):
        alert, rule = _with_ladder(alert, resolved.further, now), None
    edited = replace(alert, options=options)
    if rule is not None and resolved != alert.rule:
        return start(replace(edited, rule=rule), latest, now)
    state = alert.state
    if state is State.EXPIRED and (options.expires_at is None or options.expires_at > now):
        return start(_after_splits(edited, latest), latest, now)
    if state not in LIVE:
        return Step(edited)
    if alert.quiet:
        edited = replace(edited, timer=alert.quiet.end(now) if _may_go_quiet(edited) else now)
    elif alert.timer is not None:
        edited = replace(edited, timer=alert.timer + _rest(edited, state) - _rest(alert, state))
    skipping, values = _after_splits(edited, latest), latest.change.values
    if edited.margin != alert.margin and _has_recovered(skipping, values):
        # The next change may be the next drop, so it cannot wait for one.
        return _recover(skipping, latest.change, now, judge=False)
    if alert.options.paused and not options.paused:
        resumed = _enter(skipping, state, latest.change)
        step = _react(resumed, _as_unmoved(latest), now) if latest.fresh else Step(resumed)
        # Skipping to the latest value could pass over a recovery that is still on its way.
        if step.alert is not resumed or not alert.awaits_recovery:
            return step
    # It has kept up with the changes, and those still on their way are for it too.
    return Step(_keep_side(alert, replace(edited, triggers=_triggers(edited, values))))


def _has_target(alert: Alert, target: int | None) -> bool:
    return isinstance(alert.rule, Below) and target is not None and alert.rule.target == target


def _with_ladder(alert: Alert, further: bool, now: int) -> Alert:
    """Asking for further drops, or no longer, is an option: the drop that was told stays told."""
    assert isinstance(alert.rule, Below)
    if further == alert.rule.further:
        return alert
    alert = replace(alert, rule=replace(alert.rule, further=further))
    if not alert.awaits_recovery:
        return alert
    timer = max((alert.fired_at or now) + _rest(alert, State.FIRED), now) if further else None
    return replace(alert, state=State.FIRED, further=None, timer=timer)


def catch_up(alert: Alert, missed: Iterable[Values], now: int) -> Alert:
    """Re-arm a paused alert on a recovery that did not reach it as a change."""
    for values in missed:
        if _has_recovered(alert, values):
            change = Change(alert.subject, alert.since, now, values)
            return _recover(alert, change, now, judge=False).alert
    return alert


def rewind(alert: Alert, clock: Rewind) -> Alert:
    """After the clock has gone back, no wait is longer than one that began now."""
    tally, timer = alert.tally, alert.timer
    longest = QUIET_DAY if alert.quiet else _rest(alert, alert.state)
    if alert.state is State.DELETED:
        longest = TOMBSTONE_LIFE
    return replace(
        alert,
        created_at=clock.stamp(alert.created_at),
        fired_at=alert.fired_at and clock.stamp(alert.fired_at),
        tally=tally and replace(tally, began=clock.stamp(tally.began)),
        timer=timer and clock.stamp(timer - longest) + longest,
    )


def fail(alert: Alert, failure: Failure) -> Alert:
    return replace(_end(alert, State.FAILED), failure=failure)


def delete(alert: Alert, now: int) -> Alert:
    return replace(_end(alert, State.DELETED), options=Options(), timer=now + TOMBSTONE_LIFE)


def move(alert: Alert, subject: str) -> tuple[Alert, Alert]:
    """The redirect that stays behind, and the alert to create on the other subject."""
    id = alert_id(subject, alert.id.rpartition("-")[2])
    moved = replace(alert, id=id, subject=subject, first_id=alert.public_id)
    return replace(_end(alert, State.MOVED), moved_to=id), moved


def _react(alert: Alert, change: Change, now: int) -> Step:
    for trigger in alert.triggers:
        if trigger.holds(change.values):
            break
    else:
        return Step(alert)
    if _has_expired(alert, now):
        return Step(_end(alert, State.EXPIRED))
    if alert.state is State.ARMED and (alert.further is None or trigger.side == "<="):
        if not alert.rule.is_news(trigger):
            following = replace(alert, rule=alert.rule.following(change))
            return Step(_enter(following, State.ARMED, change))
        is_old = change.repeated and alert.old_news is not None and change.price == alert.old_news
        return Step(alert) if is_old else _fire(alert, change, now)
    if alert.state is State.PENDING:
        return _arm(alert, change, now, judge=True)
    return _recover(alert, change, now, judge=True)


def _correct(alert: Alert, change: Change, misread_since: int, now: int) -> Step:
    """A corrected price is no move. A target that it meets is still met, and so is told."""
    if not alert.watching or isinstance(alert.rule, Follow):
        return Step(alert)
    rule = alert.rule.without_base() if alert.created_at >= misread_since else alert.rule
    rule = rule.following(change)  # however old the alert, it may have followed the misread price
    met = any(trigger.holds(change.values) for trigger in rule.fires(change.values))
    fired_falsely = alert.awaits_recovery and (alert.fired_at or 0) >= misread_since and not met
    if rule == alert.rule and not fired_falsely:
        return _react(alert, change, now)
    return _arm(replace(alert, rule=rule, further=None, tally=None), change, now, judge=False)


def _recover(alert: Alert, change: Change, now: int, *, judge: bool) -> Step:
    alert = replace(alert, further=None)
    wait = _cool_at(alert) - change.at
    if wait <= 0 or not alert.cooldown:
        return _arm(alert, change, now, judge=judge)
    # The timer is for subjects that fall silent; a change from after the cooldown ends it too.
    return Step(replace(_enter(alert, State.COOLING, change), timer=now + wait))


def _arm(alert: Alert, change: Change, now: int, *, judge: bool) -> Step:
    stated = alert.rule.currencies if isinstance(alert.rule, Priced) else ()
    if clash := currency_clash("the target", stated, change.currency):
        return Step(fail(alert, Failure(Cause.MISMATCH, clash)))
    rule = alert.rule.resolve(change)
    if rule is None:
        return Step(_enter(replace(alert, timer=None), State.PENDING, change))
    armed = replace(alert, rule=rule, arming=alert.arming + 1, timer=None)
    if alert.tally and alert.tally.is_full(change.at) and _may_go_quiet(alert):
        armed = replace(armed, timer=alert.tally.end(now))
    armed = _enter(armed, State.ARMED, change)
    if alert.state is State.COOLING and change.at >= _cool_at(alert):
        armed = _keep_side(alert, armed)  # this may be the very change that crosses its level
    return _react(armed, change, now) if judge else Step(armed)


def _fire(alert: Alert, change: Change, now: int) -> Step:
    fired = replace(
        alert,
        rule=alert.rule.following(change),
        fired_at=change.at,
        fired_price=change.price,
        tally=quiet.count(alert.tally, alert.rule, change),
        timer=None,
        further=None,
        old_news=None,
    )
    if alert.options.once:
        return Step(_end(fired, State.DONE), alert)
    if isinstance(alert.rule, Below) and alert.rule.further:
        fired = replace(fired, timer=now + _rest(alert, State.FIRED))
    fired = _enter(fired, State.FIRED, change)
    for trigger in fired.triggers:
        if trigger.holds(change.values):  # it crossed its level and the margin in one move
            return Step(_recover(fired, change, now, judge=False).alert, alert)
    return Step(fired, alert)


def _after_splits(alert: Alert, latest: Latest) -> Alert:
    """For an alert that skips to the latest value: it may miss any change but a split."""
    for split in latest.splits:
        alert = on_change(alert, split, split.at).alert
    return alert


def _as_unmoved(latest: Latest) -> Change:
    """The latest value, marked as no move, for an alert that did not see it change."""
    return replace(latest.change, repeated=True)


def _has_recovered(alert: Alert, values: Values) -> bool:
    return any(trigger.holds(values) for trigger in _rearms(alert))


def _may_go_quiet(alert: Alert) -> bool:
    return alert.options.cooldown != 0  # which asks for every firing


def _keep_side(old: Alert, new: Alert) -> Alert:
    has_side = new.rule.has_sides and new.state in (State.ARMED, State.COOLING)
    if not (has_side and old.triggers and new.triggers):
        return new
    return replace(new, triggers=(replace(new.triggers[0], side=old.triggers[0].side),))


def _cool_at(alert: Alert) -> int:
    return (alert.fired_at or 0) + alert.cooldown


def _rest(alert: Alert, state: State) -> int:
    """How long after a firing the timer of this state ends."""
    is_usual = state is State.FIRED and alert.options.cooldown is None
    return FURTHER_AFTER if is_usual else alert.cooldown


def _enter(alert: Alert, state: State, change: Change) -> Alert:
    alert = replace(alert, state=state, since=change.number)
    return replace(alert, triggers=_triggers(alert, change.values))


def _triggers(alert: Alert, values: Values) -> Triggers:
    if alert.options.paused and alert.state is not State.PENDING:
        return _while_paused(alert)
    match alert.state:
        case State.FIRED:
            return _rearms(alert)
        case State.ARMED:
            return *_fires(alert, values), *_rearms(alert)
        case State.COOLING if alert.rule.has_sides:
            return alert.rule.fires(values)  # to know which side it is on when the cooldown ends
        case State.COOLING:
            return (Trigger(TIME, ">=", _cool_at(alert)),)
        case State.PENDING:
            return alert.rule.awaits()
        case _:
            return ()


def _fires(alert: Alert, values: Values) -> Triggers:
    tally, further = alert.quiet, alert.further
    if further is not None:
        return (Trigger(PRICE, "<=", min(further, tally.best - 1) if tally else further),)
    return alert.rule.beats(tally.best) if tally else alert.rule.fires(values)


def _rearms(alert: Alert) -> Triggers:
    return alert.rule.rearms(alert.margin) if alert.awaits_recovery else ()


def _while_paused(alert: Alert) -> Triggers:
    """A recovery during a pause counts, so that the drop after it is news on resuming."""
    return _rearms(alert)


def _end(alert: Alert, state: State) -> Alert:
    return replace(alert, state=state, triggers=(), timer=None, further=None)


def _has_expired(alert: Alert, now: int) -> bool:
    expires_at = alert.options.expires_at
    return expires_at is not None and expires_at <= now and alert.state in LIVE
