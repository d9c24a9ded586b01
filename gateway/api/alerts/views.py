"""An alert as callers see it, with where its subject stands."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from gateway.api.alerts.model import AlertView
from gateway.api.catalogs.alert_view import read_items, show_item
from gateway.api.operation import view_from
from gateway.server.service import Service
from lowtide.alerts.alert import Alert, State
from lowtide.alerts.rules import Below, Compare, Low, Move, Priced, Rise, SoldOut, Stock
from lowtide.alerts.wording import rule_words
from lowtide.history import Segment
from lowtide.ids import kind_of
from lowtide.products import Product
from lowtide.quotes import health
from lowtide.quotes.indicators import bars_needed
from lowtide.quotes.rules import facts, title
from lowtide.times import SECOND, to_datetime
from storage.tables.products import PRODUCTS
from storage.tables.symbols import Quoted, read_quoted

_RULE_NAMES: dict[type, str] = {
    Below: "below",
    Rise: "above",
    Stock: "in_stock",
    Low: "low",
    Move: "change",
    SoldOut: "sold_out",
}

NO_PRICE_YET = "it is sold out and shows no price yet"


def _show_product(view: AlertView, alert: Alert, product: Product | None) -> None:
    view.product_id, view.unconfirmed = alert.subject, alert.options.unconfirmed
    if interval := alert.options.interval:
        view.interval = f"{interval / SECOND:.10g}s"
    if isinstance(rule := alert.rule, Move):
        view.direction, view.base_cents = rule.direction, rule.base
        view.percent = float(rule.percent) if rule.percent else None
    if product is None:
        return
    view.title = alert.options.title or (product.name if product.details.title else None)
    view.product_url, view.currency = product.url, product.currency
    view.problem = view.problem or product.problem
    if view.state is State.PENDING and product.confirmed and product.last_price is None:
        view.problem = view.problem or NO_PRICE_YET
    if product.shown is not None:
        view.current_cents, view.availability = product.shown.value, product.shown.availability
        view.last_checked = to_datetime(product.shown.last_seen)


class _Symbol(NamedTuple):
    name: str
    shown: Segment | None
    quoted: Quoted
    problem: str | None


async def _read_symbols(service: Service, ids: Collection[str]) -> dict[str, _Symbol]:
    now, settings = service.clock.now(), service.settings.quotes
    found = await read_quoted(service.db, ids)
    return {
        id: _Symbol(q.symbol.name, q.quote.shown, q, health.problem(*q, settings, now))
        for id, q in found.items()
    }


def _show_symbol(view: AlertView, alert: Alert, found: _Symbol | None) -> None:
    if found is None or not isinstance(rule := alert.rule, Compare):
        return
    (symbol, quote), view.problem = found.quoted, found.problem
    view.title, view.currency = title(symbol, rule.series), symbol.profile.currency
    view.facts = facts(symbol, rule, quote.change(symbol.past).values)
    view.wording = str(view.facts["condition"])
    view.last_checked = to_datetime(quote.at) if quote.price else None
    bars, needed = symbol.past.count + (quote.bar is not None), bars_needed(rule.series)
    if rule.derived and bars < needed and not quote.suspected:
        view.problem = f"it needs {needed} daily bars, and {symbol.name} has {bars}"


class Viewer(NamedTuple):
    read: Callable[[Service, Collection[str]], Awaitable[Mapping[str, Any]]]
    show: Callable[[AlertView, Alert, Any], None]  # fills in the subject's part of the view


SUBJECTS = {
    "p": Viewer(lambda service, ids: service.db.get(PRODUCTS, ids), _show_product),
    "s": Viewer(_read_symbols, _show_symbol),
    "i": Viewer(read_items, show_item),
}


async def read_subjects(service: Service, ids: Collection[str]) -> dict[str, Any]:
    """As `view_of` takes them. Each has a `name`."""
    subjects: dict[str, Any] = {}
    for kind in set(map(kind_of, ids)):
        subjects |= await SUBJECTS[kind].read(service, [id for id in ids if kind_of(id) == kind])
    return subjects


async def views(service: Service, alerts: Sequence[Alert]) -> list[AlertView]:
    subjects = await read_subjects(service, {alert.subject for alert in alerts})
    return [view_of(alert, subjects.get(alert.subject)) for alert in alerts]


def view_of(alert: Alert, subject: object) -> AlertView:
    rule, options = alert.rule, alert.options
    view = view_from(
        AlertView,
        options,
        alert,
        alert_id=alert.public_id,
        state=State.PENDING if alert.state is State.MOVED else alert.state,
        rule=_RULE_NAMES.get(type(rule), "compare"),
        wording=rule_words(rule, has_rung=alert.further is not None),
        target_cents=rule.target if isinstance(rule, Priced) else None,
        further_drops=isinstance(rule, Below) and rule.further,
        rung_cents=alert.further,
        quiet_until=_time(alert.timer) if alert.quiet else None,
        best_told_cents=alert.quiet.best if alert.quiet else None,
        days=rule.days if isinstance(rule, Low) else None,
        rearm_percent=float(alert.margin),
        cooldown=f"{alert.cooldown / SECOND:.10g}s",
        expires_at=_time(options.expires_at),
        created_at=to_datetime(alert.created_at),
        fired_at=_time(alert.fired_at),
        problem=alert.failure.reason if alert.failure else None,
    )
    SUBJECTS[kind_of(alert.subject)].show(view, alert, subject)
    return view


def _time(time: int | None) -> datetime | None:
    return None if time is None else to_datetime(time)
