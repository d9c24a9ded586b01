"""Creating an alert, whatever its subject."""

import asyncio
import secrets
from collections.abc import Sequence
from contextlib import suppress
from itertools import count

from msgspec.structs import replace

from actors.core.messages import Create, Delete, Derive
from gateway.api.alerts.model import AlertView
from gateway.api.alerts.terms import Terms
from gateway.api.alerts.views import NO_PRICE_YET, view_of, views
from gateway.api.limits import check_quota
from gateway.api.operation import Call, Problem, Reply
from lowtide.alerts.alert import Alert, State, alert_id, follow_id
from lowtide.alerts.repeats import repeats
from lowtide.alerts.rules import Rule
from lowtide.ids import digest, kind_of
from lowtide.observations import Cause
from lowtide.times import DAY
from storage.ports import Span, Unavailable
from storage.queries import find
from storage.tables.accounts import CHANNELS
from storage.tables.alerts import ALERTS, ALERTS_BY_USER, current_alerts
from storage.tables.products import EVIDENCE, PRODUCTS

FIRST_FETCH_WAIT_S = 10

_COMPARED_MAX = 200


async def create(
    call: Call, subject: str, rule: Rule, terms: Terms, url: str = ""
) -> Reply[AlertView]:
    """`url` is for a product that may not be known yet."""
    service = call.service
    alert, existing = await existing_or_named(call, await new_alert(call, subject, rule, terms))
    deadline = asyncio.get_running_loop().time() + FIRST_FETCH_WAIT_S
    applied = existing
    if not existing:
        await check_quota(call, "alerts", adding=1)
        applied = await service.command_sender.submit([Create(subject, alert, url)])

    # The alert is stored now, so whatever else goes wrong the caller must learn its id.
    id, view = alert.id, view_of(alert, None)
    is_product = kind_of(subject) == "p"
    with suppress(TimeoutError, Unavailable):
        async with asyncio.timeout_at(deadline):
            if kind_of(subject) == "s" and rule.derived:
                # Ticks that follow the answer must find the shard computing the alert's series.
                applied = applied and await service.command_sender.submit([Derive(subject)])
            pause_s = 0.02
            while True:
                alert = (await current_alerts(service.db, [id])).get(id, alert)
                (view,) = await views(service, [alert])
                if view.state is not State.PENDING or not is_product or _lacks_price(view):
                    break
                if not url and view.last_checked is None:
                    break  # the caller knows the product, and that it has not been read
                await asyncio.sleep(pause_s)
                pause_s = min(pause_s * 1.2, 0.25)
    if alert.failure is not None:
        await service.command_sender.submit([Delete(alert.subject, alert.id)])
        if alert.failure.cause is Cause.MISMATCH:  # the target is in another currency
            raise Problem(422, alert.failure.reason)
        status = 422 if alert.failure.cause in (Cause.FORBIDDEN, Cause.SIGN_IN) else 404
        reason = alert.failure.reason
        if alert.failure.cause is Cause.UNREADABLE and await find(service.db, EVIDENCE, subject):
            reason += f"; choose the price of product {subject} in the app, or with `lowtide check`"
        raise Problem(status, f"`product_url`: {reason}")
    settled = view.state is not State.PENDING if is_product else applied
    view.existing = existing
    return Reply(201 if settled else 202, view)


async def existing_or_named(call: Call, new: Alert) -> tuple[Alert, bool]:
    """The alert that `new` repeats, or else `new` under an id that a racing repeat gets too."""
    db, subject = call.service.db, new.subject
    product = await find(db, PRODUCTS, subject) if kind_of(subject) == "p" else None
    latest = product.latest_change() if product else None
    own, keys = Span.under(new.user), Span.prefix(f"{subject}-")
    for old in await db.scan(ALERTS_BY_USER, own, keys=keys, limit=_COMPARED_MAX):
        if repeats(new, old, latest):
            return old, True
    # A deleted alert's record outlasts the day, so no id is ever used twice.
    asked = repr((new.user, new.rule, new.options, new.channels, new.created_at // DAY))
    for n in count():
        id = alert_id(subject, digest(f"{asked} {n}", 6))
        if (taken := await find(db, ALERTS, id)) is None:
            break
        if repeats(new, taken, latest):
            return taken, True
    return replace(new, id=id), False


def _lacks_price(view: AlertView) -> bool:
    """A percentage or an amount cannot become a target yet, however long the call waits."""
    return view.problem == NO_PRICE_YET and view.rule == "below" and view.target_cents is None


async def new_alert(call: Call, subject: str, rule: Rule, terms: Terms) -> Alert:
    now, options = call.service.clock.now(), terms.options()
    check_expiry(call, terms)
    channels = await own_channels(call, terms.channels or [])
    if follow := await find(call.service.db, ALERTS, follow_id(subject, call.user.id)):
        options = replace(options, title=follow.options.title)
    id = alert_id(subject, secrets.token_hex(6))
    return Alert(id, subject, call.user.id, rule, now, channels, options)


def check_expiry(call: Call, terms: Terms) -> None:
    expires_at = terms.options().expires_at
    if expires_at is not None and expires_at <= call.service.clock.now():
        raise Problem(422, "`expires_at` has already passed")


async def own_channels(call: Call, ids: Sequence[str]) -> tuple[str, ...]:
    found = await call.service.db.get(CHANNELS, ids) if ids else {}
    for id in ids:
        if id not in found or found[id].user != call.user.id:
            raise Problem(422, f"`channels`: you have no channel {id}")
    return tuple(dict.fromkeys(ids))
