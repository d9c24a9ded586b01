"""What people and timers ask of an alert. Repeating any of it is harmless."""

import msgspec
from msgspec.structs import replace

from actors.core.messages import Check, Create, Delete, Edit, Rearm, Transfer
from actors.matcher.batch import AlertBatch
from lowtide.alerts import transitions
from lowtide.alerts.alert import Alert, Options, State
from lowtide.alerts.rules import Follow
from lowtide.alerts.transitions import Latest, Step
from lowtide.ids import copy_id
from storage.tables.alerts import ALERTS


async def create(batch: AlertBatch, command: Create) -> None:
    alert, turn = command.alert, batch.turn
    old = await turn.get(ALERTS, alert.id)
    # A repeat of the first creation must not bring a deleted alert back.
    knew = old is not None and old.state is State.DELETED and alert.arming > old.arming
    returns = command.moved and old is not None and old.state in (State.DELETED, State.MOVED)
    if old is not None and not (knew or returns):
        return
    handler = batch.subjects.handler(alert.subject)
    if survivor := await handler.moved_to(alert):
        await move(batch, old, alert, survivor)
        return
    await handler.add_subject(command)
    latest = await batch.subjects.latest(alert)
    begin = transitions.arrive if command.transferred else transitions.start
    await _take(batch, old, begin(alert, latest, turn.now), latest, urgent=not command.place)


async def change(batch: AlertBatch, command: Rearm | Edit | Delete | Transfer) -> None:
    alert, now = await batch.turn.get(ALERTS, command.alert_id), batch.turn.now
    if alert is None or alert.state is State.DELETED:
        return
    if alert.moved_to is not None:
        subject = alert.moved_to.partition("-")[0]
        batch.turn.send(replace(command, subject=subject, alert_id=alert.moved_to))
        return
    latest = await batch.subjects.latest(alert)
    match command:
        case Delete():
            await batch.write(alert, transitions.delete(alert, now))
        case Transfer() if command.to != alert.subject:
            redirect, moved = transitions.move(alert, command.to)
            await batch.write(alert, redirect)
            batch.turn.send(Create(command.to, moved, moved=True, transferred=True))
        case Rearm() if alert.arming == command.arming:
            await _take(batch, alert, transitions.rearm(alert, latest, now), latest)
        case Edit():
            options = msgspec.convert(msgspec.to_builtins(alert.options) | command.options, Options)
            channels = alert.channels if command.channels is None else command.channels
            current = replace(await _caught_up(batch, alert), channels=channels)
            step = transitions.edit(current, command.rule, options, latest, now)
            await _take(batch, alert, step, latest)


async def wake(batch: AlertBatch, id: str) -> None:
    alert = await batch.turn.get(ALERTS, id)
    if alert is not None and alert.state is State.DELETED:
        batch.turn.delete(ALERTS, id)
    elif alert is not None:
        latest = await batch.subjects.latest(alert)
        step = transitions.wake(await _caught_up(batch, alert), latest, batch.turn.now)
        await _take(batch, alert, step, latest)


async def move(batch: AlertBatch, stored: Alert | None, alert: Alert, subject: str) -> None:
    redirect, moved = transitions.move(alert, subject)
    await batch.write(stored, redirect)
    batch.turn.send(Create(subject, moved, moved=True))


async def move_to_copy(batch: AlertBatch, alert: Alert) -> None:
    rebased = replace(alert, rule=alert.rule.without_base())
    await move(batch, alert, rebased, copy_id(alert.user, alert.subject))


async def _caught_up(batch: AlertBatch, alert: Alert) -> Alert:
    return await batch.subjects.handler(alert.subject).caught_up(alert)


async def _take(
    batch: AlertBatch, old: Alert | None, step: Step, latest: Latest, urgent: bool = True
) -> None:
    """If the value was too old to judge the alert on, ask for a fetch."""
    alert = step.alert
    # An alert that had ended stayed behind when its link merged, and may now have started again.
    restarted = alert.state is State.PENDING and latest.fetchable
    if restarted and (to := await batch.subjects.handler(alert.subject).moved_to(alert)):
        await move(batch, old, alert, to)
        return
    await batch.step(old, step, latest.change)
    waits = alert.triggers and (alert.state is State.PENDING or not alert.options.paused)
    unjudged = waits and (old is None or _judged_by(alert) != _judged_by(old))
    if unjudged and latest.fetchable and not latest.fresh and not isinstance(alert.rule, Follow):
        batch.turn.send(Check(alert.subject, urgent))


def _judged_by(alert: Alert) -> tuple[object, ...]:
    return alert.triggers, alert.since, alert.arming, alert.options.paused
