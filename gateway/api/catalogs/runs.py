"""Planning and starting runs, and reading what they covered."""

from datetime import datetime

from msgspec import Struct, field

from actors.shard.catalogs.messages import CancelRun, StartRun
from gateway.api.catalogs.editing import open_catalog
from gateway.api.catalogs.settings import Shops
from gateway.api.operation import Call, Input, Label, Problem, operation, refusing
from gateway.api.paging import Paging
from lowtide.catalog.deadlines import earliest_start, next_deadline
from lowtide.catalog.model import Catalog
from lowtide.catalog.runs import FIELDS, Coverage, Run, Verdict, run_id
from lowtide.catalog.settings import duration, scope
from lowtide.times import DAY, SECOND, in_words, to_datetime
from storage.ports import Span
from storage.queries import find
from storage.tables.catalogs import CATALOG_STATES, RUNS, plan_run

_WITHIN_USUAL = "1h"


class PlanQuery(Input):
    within: Label | None = None  # for a run that starts now; by default, the next scheduled one


class NewRun(Input):
    within: Label = _WITHIN_USUAL  # its deadline, from now
    shops: Shops = field(default_factory=list)


class ShopPlanView(Struct):
    shop: str
    listings: int
    needs_seconds: int
    fits: bool
    reachable: int  # listings, by the deadline
    requests_saved: int  # by the shop's proven lists


class PlanView(Struct):
    starts_at: datetime
    deadline: datetime
    fits: bool
    warnings: list[str]
    shops: list[ShopPlanView]


class Started(Struct):
    run_id: str | None  # null if its shard has not taken it yet
    plan: PlanView


class CoverageView(Struct):
    name: str
    expected: int  # offers: links that lead to one offer count once
    duplicates: int
    observed: int
    coverage: float
    not_observed: dict[str, int]  # by cause
    completeness: dict[str, float]  # the share of observed listings that had each field
    rolling: bool
    verdict: Verdict | None
    reason: str | None
    from_lists: int  # of those observed


class RunView(Struct):
    run_id: str
    number: int
    state: str  # while under way its stage, and then "accepted", "missed" or "cancelled"
    problem: str | None
    edition: int
    deadline: datetime
    scheduled_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    accepted_at: datetime | None
    expected: int
    observed: int
    shops: list[CoverageView]
    categories: list[CoverageView]
    priorities: list[CoverageView]  # 1 is the most important


class RunPage(Struct):
    runs: list[RunView]
    next: str | None


@operation("GET", "/catalogs/{id}/plan")
async def get_plan(call: Call, id: str, query: PlanQuery) -> PlanView:
    """When a run must start under each shop's limit, and whether it can meet its deadline."""
    catalog, now = await open_catalog(call, id), call.service.clock.now()
    if (schedule := catalog.schedule) and query.within is None:
        # A run that ended before its deadline, or was cancelled, is not the next one.
        state = await find(call.service.db, CATALOG_STATES, id)
        after = max(now, state.last_deadline if state and not state.queue else 0)
        deadline = next_deadline(schedule, catalog.time_zone, after)
        earliest = max(earliest_start(schedule, catalog.time_zone, deadline), now)
        return await _plan(call, catalog, schedule.shops, earliest, deadline)
    with refusing():
        within = duration(query.within or _WITHIN_USUAL, "within", 7 * DAY)
    plan = await _plan(call, catalog, (), now, now + within)
    plan.starts_at = to_datetime(now)
    return plan


@operation("POST", "/catalogs/{id}/runs", 202)
async def start_run(call: Call, id: str, body: NewRun) -> Started:
    """Run now. If another run is under way, this one waits for it."""
    catalog, now = await open_catalog(call, id, "editor"), call.service.clock.now()
    if not catalog.fetched:
        raise Problem(409, "the catalog has no links yet")
    with refusing():
        shops, deadline = scope(catalog, body.shops), now + duration(body.within, "within", 7 * DAY)
    plan = await _plan(call, catalog, shops, now, deadline)
    plan.starts_at = to_datetime(now)
    await call.service.command_sender.submit([StartRun(id, now, deadline, shops)])
    latest = await call.service.db.scan(RUNS, Span.prefix(id), reverse=True, limit=20)
    own = (run for run in latest if (run.scheduled_at, run.deadline) == (now, deadline))
    return Started(next((run_id(id, run.number) for run in own), None), plan)


@operation("GET", "/catalogs/{id}/runs")
async def list_runs(call: Call, id: str, query: Paging) -> RunPage:
    """A catalog's runs, newest first."""
    await open_catalog(call, id)
    span = Span.prefix(id).before(query.cursor)
    runs = list(map(_view, await call.service.db.scan(RUNS, span, reverse=True, limit=query.limit)))
    return RunPage(runs, runs[-1].run_id if len(runs) == query.limit else None)


@operation("GET", "/runs/{id}")
async def get_run(call: Call, id: str) -> RunView:
    """A run's coverage and completeness, by shop, category and priority."""
    await open_catalog(call, id.partition("-")[0])
    return _view(await _stored(call, id))


@operation("POST", "/runs/{id}/cancel")
async def cancel_run(call: Call, id: str) -> RunView:
    """Stop a run that waits or fetches. None of its prices is shown, and the schedule goes on."""
    await open_catalog(call, id.partition("-")[0], "editor")
    run = await _stored(call, id)
    taken = await call.service.command_sender.submit(
        [CancelRun(run.catalog, run.number, call.user.name)]
    )
    run = await _stored(call, id)
    if taken and run.cancelled_by is None:
        raise Problem(409, f"run {run.number} can no longer be cancelled: it is {_state(run)}")
    return _view(run)


async def _stored(call: Call, id: str) -> Run:
    run = await find(call.service.db, RUNS, id)
    if run is None:
        raise Problem(404, f"there is no run {id}")
    return run


async def _plan(
    call: Call, catalog: Catalog, shops: tuple[str, ...], earliest: int, deadline: int
) -> PlanView:
    service = call.service
    plan = await plan_run(service.db, service.settings, catalog, shops, earliest, deadline)
    warnings = [
        f"{s.shop} needs {in_words(s.needs)} for its {s.listings:,} listings. About {s.capacity:,}"
        " will be fetched in time, the most important first, and the rest by a rolling crawl."
        if s.needs
        else f"{s.shop} is paused, and will not be observed."
        for s in plan.shops
        if not s.fits
    ]
    views = [
        ShopPlanView(
            s.shop,
            s.listings,
            -(-s.needs // SECOND),
            s.fits,
            min(s.capacity, s.listings),
            s.requests_saved,
        )
        for s in plan.shops
    ]
    return PlanView(to_datetime(plan.start), to_datetime(deadline), not warnings, warnings, views)


def _state(run: Run) -> str:
    if run.stage != "over":
        return run.stage
    return "cancelled" if run.cancelled_by else "missed" if run.problem else "accepted"


def _view(run: Run) -> RunView:
    times = (run.started_at, run.finished_at, run.accepted_at)
    started, finished, accepted = (to_datetime(time) if time else None for time in times)
    return RunView(
        run_id(run.catalog, run.number),
        run.number,
        _state(run),
        run.problem,
        run.edition,
        to_datetime(run.deadline),
        to_datetime(run.scheduled_at),
        started,
        finished,
        accepted,
        sum(shop.offers for shop in run.shops.values()),
        sum(shop.observed for shop in run.shops.values()),
        [_coverage(*each) for each in sorted(run.shops.items())],
        [_coverage(*each) for each in sorted(run.categories.items())],
        [_coverage(*each) for each in sorted(run.priorities.items())],
    )


def _coverage(name: str, counted: Coverage) -> CoverageView:
    return CoverageView(
        name,
        counted.offers,
        counted.duplicates,
        counted.observed,
        round(counted.observed / max(counted.offers, 1), 4),
        counted.missed | ({"no_answer": counted.unanswered} if counted.unanswered > 0 else {}),
        {f: round(counted.fields.get(f, 0) / max(counted.observed, 1), 4) for f in FIELDS},
        counted.capacity is not None,
        counted.verdict,
        counted.reason,
        counted.from_lists,
    )
