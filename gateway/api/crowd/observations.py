"""Prices that installs report. The answer never shows what was made of one."""

import re
from datetime import datetime
from typing import Annotated

from aiohttp import web
from msgspec import Meta

from actors.core.messages import Reported
from gateway.api.crowd.intake import Sender, intake_of
from gateway.api.operation import Access, Input, Label, operation
from gateway.server.service import Service
from lowtide.money import VALUE_MAX
from lowtide.products.reports import is_timely
from lowtide.reading.model import Availability
from lowtide.times import from_datetime

_PRODUCT_ID = re.compile(r"[0-3][0-9a-f]{2}p[0-9a-f]{20}")


class Report(Input):
    product_id: Label
    cents: Annotated[int, Meta(ge=0, le=VALUE_MAX)]
    currency: Label
    seen_at: Annotated[datetime, Meta(tz=True)]
    seller: Label = "store"
    condition: Label = "new"
    availability: Availability | None = None


@operation("POST", "/observations", 202, access=Access.ANYONE)
async def report_price(service: Service, request: web.Request, body: Report) -> None:
    """Report a price, with an install's token. Only the shop's own new offer is of interest."""
    sender = await intake_of(service).admit(request, "reports")
    if (body.seller, body.condition) == ("store", "new") and _PRODUCT_ID.fullmatch(body.product_id):
        seen_at = from_datetime(body.seen_at)
        await file(sender, body.product_id, body.cents, body.currency, body.availability, seen_at)


async def file(
    sender: Sender,
    product: str,
    cents: int,
    currency: str,
    availability: Availability | None,
    seen_at: int,
) -> None:
    intake, now = intake_of(sender.service), sender.service.clock.now()
    if cents and is_timely(seen_at, now):
        user, network = (
            sender.user.id if sender.user else None,
            await intake.network(sender.request),
        )
        await intake.file(
            Reported(
                product, sender.install, user, network, now, seen_at, cents, currency, availability
            )
        )
