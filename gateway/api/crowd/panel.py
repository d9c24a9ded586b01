"""What the extension's open panel shows of a page, and the changes that it may make to alerts."""

from typing import Annotated

from aiohttp import web
from msgspec import UNSET, Meta, Struct, UnsetType
from msgspec.structs import replace

from gateway.api.accounts.sessions import UNUSUAL_DIGITS
from gateway.api.alerts.model import AlertView
from gateway.api.alerts.operations import AlertChanges, delete_alert, edit_alert
from gateway.api.catalogs.personal.elsewhere import (
    Elsewhere,
    Line,
    get_elsewhere,
    get_history_elsewhere,
)
from gateway.api.crowd.extension import id_at
from gateway.api.crowd.intake import Sender, intake_of
from gateway.api.operation import Access, Id, Problem, operation
from gateway.api.products.history import HistoryView, Period, get_history
from gateway.api.products.operations import Link, ProductView, get_product
from gateway.api.products.page import Summary, get_summary
from gateway.server.service import Service
from lowtide.money import VALUE_MAX


class PagePeriod(Period, kw_only=True):
    url: str


class PageDetails(Struct):
    product: ProductView
    summary: Summary
    history: HistoryView
    elsewhere: Elsewhere
    lines: list[Line]
    minor_digits: dict[str, int]  # of the currencies that have other than two


class AlertOnPage(Link):
    alert_id: Id


class PageEdit(AlertOnPage):
    target_cents: Annotated[int, Meta(ge=1, le=VALUE_MAX)] | None = None
    percent: Annotated[float, Meta(ge=0, le=10_000)] | None = None  # of the rule `change`
    paused: bool | UnsetType = UNSET


@operation("POST", "/extension/details", access=Access.ANYONE)
async def describe_page(service: Service, request: web.Request, body: PagePeriod) -> PageDetails:
    """With an install's token: what the app shows of a page's product. Nothing is fetched."""
    sender = await intake_of(service).admit(request, "views")
    call, id = sender.as_reader(), await id_at(sender, body.url)
    return PageDetails(
        await get_product(call, id),
        await get_summary(call, id),
        await get_history(call, id, body),
        await get_elsewhere(call, id),
        (await get_history_elsewhere(call, id, body)).lines,
        UNUSUAL_DIGITS,
    )


@operation("POST", "/extension/alerts/edit", 204, access=Access.ANYONE)
async def edit_alert_on_page(service: Service, request: web.Request, body: PageEdit) -> None:
    """With an install's token: pause an alert on a page, or change its target or percentage."""
    sender = await intake_of(service).admit(request, "actions")
    alert, terms = await _alert_on(sender, body), AlertChanges(paused=body.paused)
    if body.target_cents is not None or body.percent is not None:
        terms = replace(
            terms,
            rule=alert.rule,
            further_drops=alert.further_drops,
            direction=alert.direction,
            target_cents=body.target_cents,
            percent=body.percent,
        )
    await edit_alert(sender.as_user(), alert.alert_id, terms)


@operation("POST", "/extension/alerts/delete", 204, access=Access.ANYONE)
async def delete_alert_on_page(service: Service, request: web.Request, body: AlertOnPage) -> None:
    """With an install's token: delete an alert on a page."""
    sender = await intake_of(service).admit(request, "actions")
    await delete_alert(sender.as_user(), (await _alert_on(sender, body)).alert_id)


async def _alert_on(sender: Sender, named: AlertOnPage) -> AlertView:
    """A token reaches only the alerts that the panel shows on that page."""
    call, id = sender.as_user(), await id_at(sender, named.url)
    shown = (await get_summary(call, id)).alerts + (await get_elsewhere(call, id)).alerts
    for alert in shown:
        if alert.alert_id == named.alert_id:
            return alert
    raise Problem(404, "you no longer have that alert on this page")
