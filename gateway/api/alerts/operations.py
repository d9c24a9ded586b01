"""The calls on alerts."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from actors.core.messages import Delete, Edit, Message, Rearm
from gateway.api.alerts.creating import check_expiry, create, own_channels
from gateway.api.alerts.model import AlertView
from gateway.api.alerts.terms import ShopTerms, Terms
from gateway.api.alerts.views import views
from gateway.api.links import product_url
from gateway.api.operation import Call, Id, Input, Label, Problem, Reply, operation, refusing
from gateway.api.paging import Paging
from gateway.api.products.operations import known_product, own_ids
from gateway.api.quotes.symbols import Number, known_symbol
from lowtide.alerts.alert import Alert
from lowtide.alerts.rules import Compare, Follow, Priced
from lowtide.ids import kind_of
from lowtide.money import VALUE_MAX, currency_clash
from lowtide.quotes.rules import SERIES_MAX, Comparator, Metric, quote_rule, with_level
from lowtide.times import in_words
from storage.tables.alerts import ALERTS_BY_USER, current_alerts, user_span
from storage.tables.products import ids_of_links
from storage.tables.shops import read_shop


class NewAlert(ShopTerms, kw_only=True):
    """On a link; on a product that is known already, such as another variant; or on a symbol.

    `value` is a price, an RSI, or for `change` (since the previous close), `price_vs_sma` and
    `price_vs_ema` a percentage. `period` counts daily bars.
    """

    product_url: str | None = None
    product_id: Id | None = None
    symbol: Label | None = None
    metric: Metric | None = None  # by default, the price
    period: int | None = None
    comparator: Comparator | None = None
    value: Number | None = None


class AlertChanges(ShopTerms, kw_only=True):
    """On a symbol, `comparator` or `value` gives the rule a new level, and it starts afresh."""

    comparator: Comparator | None = None
    value: Number | None = None


class AlertPage(Struct):
    alerts: list[AlertView]
    next: str | None


class Rearming(Input):
    """`arming` names the count that the caller saw, which makes repeating the call harmless."""

    arming: Annotated[int, Meta(ge=0, le=VALUE_MAX)] | None = None


class BulkEdit(Input):
    alert_ids: Annotated[list[Id], Meta(min_length=1, max_length=1000)]
    action: Literal["edit", "rearm", "delete"] = "edit"
    changes: Terms = field(default_factory=Terms)
    skip_missing: bool = False  # otherwise an alert that is gone fails the whole call


@operation("POST", "/alerts", 201, 202)
async def create_alert(call: Call, body: NewAlert) -> Reply[AlertView]:
    """Set an alert. 202 means that the product's first fetch has not landed yet.

    Asking for an alert that you already have makes no second one: it comes back as `existing`.
    """
    if [body.product_url, body.product_id, body.symbol].count(None) != 2:
        raise Problem(422, "give one of `product_url`, `product_id` and `symbol`")
    if body.symbol is not None:
        return await _create_on_symbol(call, body.symbol, body)
    if [body.metric, body.period, body.comparator, body.value] != [None] * 4:
        raise Problem(422, "`metric`, `period`, `comparator` and `value` go only with `symbol`")
    rule = body.shop_rule()
    if body.product_url is None:
        product = await known_product(call, body.product_id or "")
        await _check_fit(call, body, product.url, product.currency)
        return await create(call, product.id, rule, body)
    url = await product_url(call.service, body.product_url, "product_url")
    await _check_fit(call, body, url, None)
    shared = await ids_of_links(call.service.db, [url])
    (subject,) = await own_ids(call, shared)
    return await create(call, subject, rule, body, url)


async def _check_fit(call: Call, terms: ShopTerms, url: str, currency: str | None) -> None:
    """Refuses terms that the product's currency or its shop's settings rule out."""
    rule = terms.shop_rule() if terms.target_currency else None
    stated = rule.currencies if isinstance(rule, Priced) else ()
    if clash := currency_clash("the target", stated, currency):
        raise Problem(422, clash)
    if interval := terms.options().interval:
        db, settings = call.service.db, call.service.settings
        shop, _ = await read_shop(db, settings, settings.shop_for(url).name)
        if interval < shop.min_alert_interval:
            least = in_words(shop.min_alert_interval)
            raise Problem(422, f"`interval` may be no shorter than {least} at {shop.name}")


async def _create_on_symbol(call: Call, name: str, body: NewAlert) -> Reply[AlertView]:
    if body.names_a_shop_rule or body.names_a_shop_option or body.comparator is None:
        raise Problem(422, "an alert on a symbol takes `metric`, `period`, `comparator`, `value`")
    with refusing():
        rule = quote_rule(body.metric or "price", body.period, body.comparator, body.value)
    symbol, _ = await known_symbol(call, name)
    series = symbol.past.series
    if rule.derived and rule.derived not in series and len(series) >= SERIES_MAX:
        raise Problem(422, f"`period`: {symbol.name} has {SERIES_MAX} indicators; use one of them")
    return await create(call, symbol.id, rule, body)


@operation("GET", "/alerts")
async def list_alerts(call: Call, query: Paging) -> AlertPage:
    """Your alerts, newest first."""
    alerts, next = await query.read(call, ALERTS_BY_USER, user_span(call.user.id, follows=False))
    return AlertPage(await views(call.service, alerts), next)


@operation("PATCH", "/alerts", 204, 202)
async def edit_alerts(call: Call, body: BulkEdit) -> Reply[None]:
    """Edit, re-arm or delete many alerts at once."""
    check_expiry(call, body.changes)
    changes, given = body.changes.changes(), body.changes.channels
    channels = None if given is None else await own_channels(call, given)
    commands: list[Message] = []
    for alert in await own_alerts(call, body.alert_ids, skip_missing=body.skip_missing):
        match body.action:
            case "edit":
                commands.append(Edit(alert.subject, alert.id, changes, None, channels))
            case "rearm":
                commands.append(Rearm(alert.subject, alert.id, alert.arming))
            case "delete":
                commands.append(Delete(alert.subject, alert.id))
    return Reply(await call.submit(*commands) if commands else 204, None)


@operation("GET", "/alerts/{id}")
async def get_alert(call: Call, id: str) -> AlertView:
    """One of your alerts."""
    return (await views(call.service, await own_alerts(call, [id])))[0]


@operation("PATCH", "/alerts/{id}", 200, 202)
async def edit_alert(call: Call, id: str, body: AlertChanges) -> Reply[AlertView]:
    """Change the options that are given; on a product the rule too, and on a symbol its level."""
    (alert,) = await own_alerts(call, [id])
    check_expiry(call, body)
    if body.names_a_shop_rule and kind_of(alert.subject) != "p":
        raise Problem(422, "`rule` can be changed only on a product; make a new alert instead")
    if body.names_a_shop_option and kind_of(alert.subject) != "p":
        raise Problem(422, "`interval` and `unconfirmed` go only with an alert on a product")
    if body.target_currency or body.interval:
        product = await known_product(call, alert.subject)
        await _check_fit(call, body, product.url, product.currency)
    rule = body.shop_rule() if body.names_a_shop_rule else None
    if body.comparator is not None or body.value is not None:
        if kind_of(alert.subject) != "s" or not isinstance(alert.rule, Compare):
            raise Problem(422, "`comparator` and `value` go only with an alert on a symbol")
        with refusing():
            rule = with_level(alert.rule, body.comparator, body.value)
    channels = None if body.channels is None else await own_channels(call, body.channels)
    edit = Edit(alert.subject, alert.id, body.changes(), rule, channels)
    return Reply(await call.submit(edit, applied=200), await get_alert(call, id))


@operation("DELETE", "/alerts/{id}", 204, 202)
async def delete_alert(call: Call, id: str) -> Reply[None]:
    """Delete an alert, and cancel its deliveries that have not been sent."""
    return await edit_alerts(call, BulkEdit([id], "delete"))


@operation("POST", "/alerts/{id}/rearm", 200, 202)
async def rearm_alert(call: Call, id: str, body: Rearming) -> Reply[AlertView]:
    """Arm a fired alert again. If its condition still holds, it fires again."""
    (alert,) = await own_alerts(call, [id])
    if alert.failure is not None:
        raise Problem(409, f"this alert never started: {alert.failure.reason}")
    rearm = Rearm(alert.subject, alert.id, alert.arming if body.arming is None else body.arming)
    return Reply(await call.submit(rearm, applied=200), await get_alert(call, id))


async def own_alerts(call: Call, ids: Sequence[str], *, skip_missing: bool = False) -> list[Alert]:
    found = await current_alerts(call.service.db, ids)
    own = {
        id: alert
        for id, alert in found.items()
        if alert.user == call.user.id and not isinstance(alert.rule, Follow)
    }
    for id in ids:
        if id not in own and not skip_missing:
            raise Problem(404, f"you have no alert {id}")
    return list(own.values())
