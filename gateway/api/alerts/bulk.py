"""Setting one rule on many products."""

from typing import Annotated

from msgspec import Meta, Struct, field

from actors.core.messages import Create
from gateway.api.alerts.creating import existing_or_named, new_alert
from gateway.api.alerts.terms import ShopTerms
from gateway.api.limits import check_quota
from gateway.api.links import judge_links
from gateway.api.operation import Call, operation
from storage.tables.products import ids_of_links


class NewAlerts(ShopTerms, kw_only=True):
    product_urls: Annotated[list[str], Meta(min_length=1, max_length=1000)]


class RefusedLink(Struct):
    url: str
    reason: str


class AddedAlerts(Struct):
    added: list[str] = field(default_factory=list)  # alerts' ids
    existing: list[str] = field(default_factory=list)
    refused: list[RefusedLink] = field(default_factory=list)


@operation("POST", "/alerts/bulk", 202)
async def create_alerts(call: Call, body: NewAlerts) -> AddedAlerts:
    """Set the same rule on many links. They are fetched in turn with each shop's other work."""
    rule, result, urls = body.shop_rule(), AddedAlerts(), []
    judged = await judge_links(call.service, body.product_urls)
    for link, url in zip(body.product_urls, judged, strict=True):
        if isinstance(url, str):
            urls.append(url)
        else:
            result.refused.append(RefusedLink(link, str(url)))
    creations: list[Create] = []
    subjects = dict(zip(await ids_of_links(call.service.db, urls), urls, strict=True))
    for subject, url in subjects.items():
        alert, existing = await existing_or_named(call, await new_alert(call, subject, rule, body))
        (result.existing if existing else result.added).append(alert.id)
        if not existing:
            creations.append(Create(subject, alert, url, place=len(creations) + 1))
    await check_quota(call, "alerts", adding=len(creations))
    if creations:
        await call.service.command_sender.submit(creations)
    return result
