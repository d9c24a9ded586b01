"""Making, setting up, sharing and deleting catalogs."""

import secrets
from datetime import datetime
from typing import Annotated, Literal

import msgspec
from msgspec import UNSET, Meta, Struct, UnsetType, field

from actors.shard.catalogs.messages import Revised, Tend
from gateway.api.catalogs.editing import catalogs_of, open_catalog, save
from gateway.api.catalogs.own_data import delete, set_member
from gateway.api.catalogs.rates import ecb_rates
from gateway.api.operation import Call, Input, Label, Problem, operation, refusing, view_from
from gateway.server.accounts import user_named
from gateway.server.service import Service
from lowtide.catalog.model import (
    SHOPS_MAX,
    Bounds,
    Catalog,
    Condition,
    Pricing,
    Rate,
    Role,
    Schedule,
    Thresholds,
    catalog_id,
)
from lowtide.catalog.settings import currency_code, duration, scope, with_settings
from lowtide.errors import matching
from lowtide.times import DAY, HOUR, MINUTE, SECOND, to_datetime
from storage.ports import Commit
from storage.tables.accounts import USERS
from storage.tables.catalogs import CATALOGS, MEMBERS, Member

Cents = Annotated[int, Meta(ge=0, le=10**15)]
Shops = Annotated[list[Label], Meta(max_length=SHOPS_MAX)]
Day = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
TimeOfDay = Annotated[
    str, matching(r"^([01][0-9]|2[0-3]):[0-5][0-9](:[0-5][0-9])?$", "a time of day such as 06:00")
]

_DAYS: list[Day] = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
_CATALOGS_MAX = 100
_MEMBERS_MAX = 100
_RATES_MAX = 5000


class ScheduleTerms(Input):
    """Runs are ready by `deadline` and `more_deadlines`, or `every` so long from `deadline` on."""

    deadline: TimeOfDay | None = None  # with `every`, midnight by default
    days: list[Day] = field(default_factory=list)  # none means every day
    window: Label = "12h"  # a run starts no longer than this before its deadline
    shops: Shops = field(default_factory=list)  # none means all
    more_deadlines: Annotated[list[TimeOfDay], Meta(max_length=100)] = field(default_factory=list)
    every: Label | None = None  # such as "4h"
    until: TimeOfDay | None = None  # where `every` stops; by default it goes round the clock


class CatalogTerms(Input, kw_only=True):
    """Setting a schedule turns `continuous` off, unless that is given too."""

    name: Annotated[Label, Meta(min_length=1)] | None = None
    time_zone: Label | None = None
    max_age: Label | None = None
    conditions: Annotated[list[Condition], Meta(min_length=1, max_length=3)] | None = None
    with_shipping: bool | None = None
    shipping_fees: Annotated[dict[Label, Cents], Meta(max_length=SHOPS_MAX)] | None = None
    rates: Annotated[list[Rate], Meta(max_length=_RATES_MAX)] | None = None  # replaces them all
    schedule: ScheduleTerms | UnsetType | None = UNSET
    thresholds: Thresholds | None = None
    continuous: bool | None = None
    bounds: Bounds | None = None
    pricing: Pricing | None = None


class NewCatalog(CatalogTerms, kw_only=True):
    currency: Label = "USD"


class Sharing(Input):
    user: Label  # their name
    role: Literal["viewer", "editor"] | None  # null ends the sharing


class CatalogView(Struct):
    catalog_id: str
    name: str
    currency: str
    time_zone: str
    role: Role | None
    members: dict[str, Role]  # by name
    created_at: datetime
    edition: int
    items: int
    listings: dict[str, int]  # by shop
    max_age: str
    conditions: tuple[Condition, ...]
    with_shipping: bool
    shipping_fees: dict[str, int]
    rates: tuple[Rate, ...]
    schedule: ScheduleTerms | None
    thresholds: Thresholds
    continuous: bool
    bounds: Bounds
    pricing: Pricing
    own_listings: dict[str, int]  # own links, by shop


class CatalogPage(Struct):
    catalogs: list[CatalogView]
    next: None = None


@operation("POST", "/catalogs", 201)
async def create_catalog(call: Call, body: NewCatalog) -> CatalogView:
    """Make an empty catalog. Its currency cannot be changed later."""
    service, user = call.service, call.user.id
    if body.name is None:
        raise Problem(422, "`name` is required")
    await _check_name(service, user, body.name)
    if sum(each.owner == user for each in await catalogs_of(service.db, user)) >= _CATALOGS_MAX:
        raise Problem(403, f"you can have {_CATALOGS_MAX} catalogs at most; delete one first")
    with refusing():
        id, currency = catalog_id(secrets.token_hex()), currency_code(body.currency, "currency")
    now, ecb = service.clock.now(), await ecb_rates(service)
    catalog = _changed(Catalog(id, user, body.name, currency, now, ecb=ecb), body)
    await service.db.commit(Commit().insert(CATALOGS, catalog).put(MEMBERS, Member(user, id)))
    await service.command_sender.submit([Tend(id)])
    return await view(service, catalog, user)


@operation("GET", "/catalogs")
async def list_catalogs(call: Call) -> CatalogPage:
    """Your catalogs and those shared with you, by name."""
    found = sorted(
        await catalogs_of(call.service.db, call.user.id), key=lambda c: c.name.casefold()
    )
    return CatalogPage([await view(call.service, each, call.user.id) for each in found])


@operation("GET", "/catalogs/{id}")
async def get_catalog(call: Call, id: str) -> CatalogView:
    """A catalog's settings and size."""
    return await view(call.service, await open_catalog(call, id), call.user.id)


@operation("PATCH", "/catalogs/{id}")
async def edit_catalog(call: Call, id: str, body: CatalogTerms) -> CatalogView:
    """Change the settings that are given."""
    old = await open_catalog(call, id, "editor")
    new = _changed(old, body)
    if new.name.casefold() != old.name.casefold():
        await _check_name(call.service, old.owner, new.name)
    ranks_alike = all(
        getattr(old, n) == getattr(new, n) for n in ("comparison", "rates", "continuous")
    )
    saved = await save(call.service, Commit(), new, Tend(id) if ranks_alike else Revised(id))
    return await view(call.service, saved, call.user.id)


@operation("DELETE", "/catalogs/{id}", 204)
async def delete_catalog(call: Call, id: str) -> None:
    """Delete a catalog with its items, runs and observations, and all alerts on its items."""
    await delete(call.service, await open_catalog(call, id, "owner"))


@operation("PUT", "/catalogs/{id}/members")
async def share_catalog(call: Call, id: str, body: Sharing) -> CatalogView:
    """Share a catalog with another user of this server, or stop. Anyone may remove themselves."""
    user = await user_named(call.service.db, body.user)
    leaving = body.role is None and user is not None and user.id == call.user.id
    catalog = await open_catalog(call, id, "viewer" if leaving else "owner")
    if user is None or user.id == catalog.owner:
        raise Problem(422, f"`user`: there is no other user {body.user}")
    if body.role and len(catalog.members.keys() | {user.id}) > _MEMBERS_MAX:
        raise Problem(403, f"a catalog can be shared with {_MEMBERS_MAX} people at most")
    saved = await set_member(call.service, catalog, user.id, body.role)
    return await view(call.service, saved, call.user.id)


@operation("POST", "/catalogs/{id}/rebuild", 202)
async def rebuild_catalog(call: Call, id: str) -> None:
    """Take every link's price from the kept observations, and judge and rank it again."""
    await open_catalog(call, id, "editor")
    await call.service.command_sender.submit([Revised(id, rebuild=True)])


async def view(service: Service, catalog: Catalog, user: str) -> CatalogView:
    rule, schedule = catalog.comparison, catalog.schedule
    people = await service.db.get(USERS, [catalog.owner, *catalog.members])
    terms = schedule and ScheduleTerms(
        schedule.deadline,
        [_DAYS[day] for day in schedule.days],
        _written(schedule.window),
        list(schedule.shops),
        list(schedule.more_deadlines),
        _written(schedule.every) if schedule.every else None,
        schedule.until,
    )
    return view_from(
        CatalogView,
        catalog,
        rule,
        catalog_id=catalog.id,
        role=catalog.role_of(user),
        members={each.name: catalog.members.get(each.id, "owner") for each in people.values()},
        created_at=to_datetime(catalog.created_at),
        listings=dict(sorted(catalog.listings.items())),
        max_age=_written(rule.max_age),
        schedule=terms or None,
    )


async def _check_name(service: Service, owner: str, name: str) -> None:
    """Commands find a catalog by its name."""
    for each in await catalogs_of(service.db, owner):
        if each.owner == owner and each.name.casefold() == name.casefold():
            raise Problem(409, f"`name`: there is a catalog called {each.name} already")


def _changed(catalog: Catalog, terms: CatalogTerms) -> Catalog:
    given = {n: v for n, v in msgspec.structs.asdict(terms).items() if v not in (None, UNSET)}
    with refusing():
        if isinstance(new := terms.schedule, ScheduleTerms):
            given["schedule"] = _schedule(catalog, new)
        elif new is None:
            given["schedule"] = None
        return with_settings(catalog, given)


def _schedule(catalog: Catalog, terms: ScheduleTerms) -> Schedule:
    days = tuple(sorted(set(map(_DAYS.index, terms.days))))
    window = duration(terms.window, "schedule.window", 7 * DAY)
    every = None if terms.every is None else duration(terms.every, "schedule.every", 366 * DAY)
    if every is None and terms.deadline is None:
        raise ValueError("`schedule` needs a `deadline`, or an interval in `every`")
    if every is None and terms.until:
        raise ValueError("`schedule.until` goes with an interval in `every`")
    if every is not None and terms.more_deadlines:
        raise ValueError("`schedule` takes several times or an interval, not both")
    if every is not None and not MINUTE <= every <= DAY:
        raise ValueError("`schedule.every` must be between a minute and a day")
    first, *more = sorted({terms.deadline or "00:00", *terms.more_deadlines})
    shops = scope(catalog, terms.shops)
    return Schedule(first, days, window, shops, tuple(more), every, terms.until)


def _written(length: int) -> str:
    units = ((DAY, "d"), (HOUR, "h"), (MINUTE, "m"), (SECOND, "s"), (1, "ms"))
    return next(f"{length // unit}{letter}" for unit, letter in units if length % unit == 0)
