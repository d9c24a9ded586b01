"""An admin's controls over a shop, which take effect while Lowtide runs."""

from datetime import datetime
from typing import Annotated

from msgspec import UNSET, Meta, Struct, UnsetType, defstruct
from msgspec.structs import asdict, replace

from actors.core.messages import Control
from gateway.api.operation import Access, Call, Input, Problem, Reply, operation, view_from
from gateway.server.figures import shop_counts
from lowtide.scheduling.lanes import TIERS, Lane
from lowtide.scheduling.list_counts import Reach, fetched_singly
from lowtide.scheduling.shop_counts import demand_per_second
from lowtide.scheduling.shop_state import Controls
from lowtide.settings import PathPrefix, Settings
from lowtide.settings.shop import override_fields
from lowtide.sources.polls import Polled
from lowtide.times import to_datetime
from lowtide.urls import host_of
from storage.queries import find
from storage.tables.products import read_shop_counts
from storage.tables.shops import CONTROLS, polls_at, read_shop

_Overrides = defstruct("_Overrides", override_fields(UNSET, UnsetType), bases=(Input,))


class NewControls(_Overrides):  # type: ignore[misc,valid-type]
    """A field that is left out stays as it is, and null hands it back to the settings file."""

    paths: Annotated[tuple[PathPrefix, ...], Meta(max_length=100)] | UnsetType | None = UNSET


class Allowance(Struct):
    requests_per_second: float  # the slowest of the setting, robots.txt and the back-off
    promised_per_second: float
    products: int
    listed: int  # of those, in the shop's lists once they are proven
    list_pages: int


class PollView(Struct):
    kind: str
    url: str
    polled_at: datetime | None
    due_at: datetime | None
    records: int
    skipped: int
    reasons: list[str]  # for the first few that were skipped
    problem: str | None


class Polls(Struct):
    polls: list[PollView]


@operation("GET", "/shops/{shop}", access=Access.ADMIN)
async def get_controls(call: Call, shop: str) -> Controls:
    """What an admin has set for a shop, given by name or host."""
    name = shop_name(call.service.settings, shop)
    db = call.service.db
    controls = await find(db, CONTROLS, name)
    if not (controls or name in call.service.settings.shops or await read_shop_counts(db, name)):
        raise Problem(404, f"{shop} is not in the settings, and no product is at that host")
    return controls or Controls(name)


@operation("PATCH", "/shops/{shop}", 200, 202, access=Access.ADMIN)
async def set_controls(call: Call, shop: str, body: NewControls) -> Reply[Controls]:
    """Pause a shop, or change its limit, intervals, paths, hints, market or sources of prices."""
    given = {name: value for name, value in asdict(body).items() if value is not UNSET}
    name = shop_name(call.service.settings, shop)
    controls = replace(await find(call.service.db, CONTROLS, name) or Controls(name), **given)
    try:
        controls.resolve(call.service.settings).__post_init__()
    except ValueError as error:
        raise Problem(422, str(error)) from None
    return Reply(await call.submit(Control(call.user.id, controls), applied=200), controls)


@operation("GET", "/shops/{shop}/polls", access=Access.ADMIN)
async def list_polls(call: Call, shop: str) -> Polls:
    """How a shop's feed and sitemaps were last read, with what was left out and why."""
    views = [
        view_from(
            PollView,
            state.last or Polled(),
            kind=state.poll.kind,
            url=state.poll.shown_url,
            polled_at=to_datetime(state.polled_at) if state.polled_at else None,
            due_at=None if state.ended else to_datetime(state.due_at),
        )
        for state in await polls_at(call.service.db, shop_name(call.service.settings, shop))
    ]
    return Polls(views)


@operation("GET", "/shops/{shop}/limit", access=Access.ADMIN)
async def get_limit(call: Call, shop: str) -> Allowance:
    """What a shop allows, and how much of that is promised already."""
    db, settings = call.service.db, call.service.settings
    live = await read_shop(db, settings, shop_name(settings, shop))
    (counts,) = (await shop_counts(call.service, [live.shop.name])).values()
    singly, lists = fetched_singly(counts), Reach.of(counts, live.shop)
    promised = demand_per_second(singly[Lane.HOT], singly[Lane.TRACKED], live.shop)
    return Allowance(
        live.state.rate(live.shop),
        promised,
        sum(counts[tier] for tier in TIERS),
        lists.listed,
        lists.pages,
    )


def shop_name(settings: Settings, given: str) -> str:
    if given in settings.shops:
        return given
    try:
        host = host_of(f"https://{given}")
    except ValueError:
        host = ""
    if not any(mark in host for mark in ".:"):
        raise Problem(404, f"{given} is neither a shop in the settings nor a host")
    return settings.shop_at(host).name
