"""Finds the alerts that a change moves: a range scan of the trigger index, whatever the rules."""

from typing import NamedTuple

from actors.matcher.batch import AlertBatch
from lowtide.alerts.alert import Alert
from lowtide.alerts.transitions import on_change
from lowtide.changes import Change, Watch
from storage.ports import Order, Span, entry_of
from storage.tables.alerts import ALERTS, TRIGGERS, reached_alert_ids, reached_span

Place = tuple[Order[Alert], str]  # where to look, and for which series
Cursors = dict[Place, str]  # the last entry that was dealt with


class Page(NamedTuple):
    size: int
    cursors: Cursors | None  # where to go on from; None when the change is done with


_NOTHING = Page(0, None)


async def match_page(
    batch: AlertBatch, change: Change, cursors: Cursors, room: int, bulk: bool
) -> Page:
    """Apply a change to at most `room` stored alerts."""
    spans = _spans(change, await batch.watch(change.subject))
    if not spans:
        return _NOTHING

    found: dict[str, Alert] = {}
    cursors, done = dict(cursors), True
    for place, span in spans.items():
        order, limit = place[0], room - len(found)
        rest = span.after(cursors.get(place))
        alerts = await batch.turn.db.scan(order, rest, limit=limit) if limit else []
        found.update((alert.id, alert) for alert in alerts)
        if alerts:
            cursors[place] = entry_of(order, alerts[-1]) or ""
        if len(alerts) == limit:
            done = False
            break

    await match_alerts(batch, change, found, bulk=bulk or not done)
    return Page(len(found), None if done else cursors)


async def reached_ids(batch: AlertBatch, change: Change, limit: int) -> list[str]:
    """Some of the stored alerts that a change moves, in the order of their keys."""
    ids: list[str] = []
    if not change.concerns_every_alert:
        for reached in (await batch.watch(change.subject)).reached(change.values):
            ids += await reached_alert_ids(batch.turn.db, change.subject, reached, limit - len(ids))
    return sorted(ids)


async def match_alerts(
    batch: AlertBatch, change: Change, stored: dict[str, Alert], *, bulk: bool
) -> None:
    now = batch.turn.now
    for alert in (stored | batch.staged.get(change.subject, {})).values():
        step = on_change(alert, change, now)
        if step.alert is not alert:
            await batch.step(alert, step, change, bulk=bulk)


def _spans(change: Change, watch: Watch) -> dict[Place, Span]:
    if change.concerns_every_alert:
        return {(ALERTS, ""): Span.prefix(f"{change.subject}-")}
    reached = watch.reached(change.values)
    return {(TRIGGERS[t.side], t.series): reached_span(change.subject, t) for t in reached}
