"""Whether Lowtide can do its job, and how well it is keeping its promises."""

from typing import Annotated

from msgspec import Meta, Struct

from gateway.api.operation import Access, Call, Input, Problem, operation
from gateway.server.figures import Status, gather_status
from gateway.server.service import Service


class Healthy(Struct):
    status: str = "ok"


class ShopPaging(Input):
    limit: Annotated[int, Meta(ge=1, le=10_000)] = 500
    cursor: Annotated[str, Meta(max_length=1000)] = ""


@operation("GET", "/healthz", access=Access.ANYONE)
async def healthz(service: Service) -> Healthy:
    """200 while every actor is at work, else 503."""
    if ailing := [health.name for health in await service.health() if health.problem]:
        raise Problem(503, f"not at work: {', '.join(ailing)}")
    return Healthy()


@operation("GET", "/status", access=Access.ADMIN)
async def get_status(call: Call, query: ShopPaging) -> Status:
    """Actors, lag, and each shop's freshness, budget and failures, a page of shops at a time."""
    return await gather_status(call.service, await call.service.health(), query.cursor, query.limit)
