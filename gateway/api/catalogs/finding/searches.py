"""Starting, following and ending the searches of rival shops."""

from contextlib import suppress
from datetime import datetime
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from gateway.api.catalogs.editing import open_catalog
from gateway.api.catalogs.finding.rounds import forget_addresses, require_allowed, shop_of
from gateway.api.links import checked_host
from gateway.api.operation import Call, Input, Problem, operation, refusing, view_from
from gateway.server.service import Service
from lowtide.catalog.finding.search import Search
from lowtide.catalog.model import SHOPS_MAX, Role
from lowtide.times import to_datetime
from lowtide.urls import normalise
from storage.ports import Commit, Conflict, Span
from storage.queries import find, read_all
from storage.tables.searches import SEARCHES

_TRIES = 20


class NewSearch(Input):
    url: str  # the shop's home page, or a category or sitemap to begin with


class SearchView(Struct):
    """The counts are of the round under way, or else of the last."""

    search_id: str
    shop: str
    url: str
    state: Literal["waiting", "searching", "done"]
    pages: int  # lists, sitemaps and other pages that lead to products
    pages_read: int
    products: int
    products_read: int
    unreadable: int
    left_out: int  # addresses past a round's limits
    linked: int
    in_review: int
    trouble: str | None  # the first page that could not be read, and why
    problem: str | None  # why it is held up, ended early or found no product
    started_at: datetime | None
    finished_at: datetime | None
    next_at: datetime | None


class SearchPage(Struct):
    searches: list[SearchView]
    may_start: bool
    next: None = None


@operation("POST", "/catalogs/{id}/searches", 202)
async def start_search(call: Call, id: str, body: NewSearch) -> SearchView:
    """Look for the catalog's items at a shop, now and at its `discover_interval`.

    Sure matches are linked, and look-alikes go to review. It needs an admin, or their leave.
    """
    catalog, service = await open_catalog(call, id, "editor"), call.service
    given = body.url.strip()
    with refusing("`url`"):
        url = normalise(given if "://" in given else f"https://{given}")
    shop = service.settings.shop_at(
        checked_host(url, "url", service.settings.network.allow_private)
    )
    require_allowed(call, shop)
    if not catalog.items:
        raise Problem(409, "the catalog has no items to look for; import some first")
    if catalog.is_own(shop.name):
        why = f"{shop.name} is your own shop, since only own urls lead there"
        raise Problem(409, f"{why}; if rivals sell there too, add one of their links first")
    known, now = await read_all(service.db, SEARCHES, Span.prefix(id)), service.clock.now()
    old = next((s for s in known if service.settings.shop_for(s.url).name == shop.name), None)
    if old is None and len(known) >= SHOPS_MAX:
        raise Problem(403, f"a catalog can search {SHOPS_MAX} shops at most; stop one first")
    if old is not None and old.state != "done" and old.url == url:
        return await _view(service, old)
    # Versions start from the time, so that work on a search that was ended cannot land on this.
    new = Search(id, old.shop if old else shop.name, url, call.user.id, now, version=now)
    await _replace(service, new.id, new)
    return await _view(service, new)


@operation("GET", "/catalogs/{id}/searches")
async def list_searches(call: Call, id: str) -> SearchPage:
    """The shops that are searched for this catalog, with the progress at each."""
    catalog = await open_catalog(call, id)
    found = await read_all(call.service.db, SEARCHES, Span.prefix(id))
    views = [await _view(call.service, each) for each in sorted(found, key=lambda s: s.shop)]
    return SearchPage(views, call.user.searches and catalog.role_of(call.user.id) != "viewer")


@operation("GET", "/searches/{id}")
async def get_search(call: Call, id: str) -> SearchView:
    """How far a search has come."""
    return await _view(call.service, await _open(call, id, "viewer"))


@operation("DELETE", "/searches/{id}", 204)
async def stop_search(call: Call, id: str) -> None:
    """End a search. The links that it made stay."""
    await _open(call, id, "editor")
    await _replace(call.service, id, None)
    await forget_addresses(call.service.db, id)


async def _open(call: Call, id: str, role: Role) -> Search:
    search = await find(call.service.db, SEARCHES, id)
    if search is None:
        raise Problem(404, f"there is no search {id}; it may have been stopped")
    await open_catalog(call, search.catalog, role)
    return search


async def _replace(service: Service, id: str, new: Search | None) -> None:
    """A round under way keeps swapping the record, and gives up once it loses."""
    for _ in range(_TRIES):
        old = await find(service.db, SEARCHES, id)
        if old and new:
            new = replace(new, version=max(new.version, old.version + 1))
        with suppress(Conflict):
            await service.db.commit(Commit().swap(SEARCHES, id, old.version if old else None, new))
            return
    raise Conflict(id)


async def _view(service: Service, search: Search) -> SearchView:
    is_done, problem = search.state == "done", search.problem
    shop, state = await shop_of(service, search)
    if not is_done and shop.paused:
        problem = "the shop is paused; it goes on when an admin resumes it"
    elif not is_done and state.backoff.until > service.clock.now():
        problem = "the shop has asked Lowtide to wait"
    return view_from(
        SearchView,
        search,
        search.progress,
        search_id=search.id,
        shop=shop.name,
        problem=problem,
        started_at=search.started_at and to_datetime(search.started_at),
        finished_at=search.finished_at and to_datetime(search.finished_at),
        next_at=to_datetime(search.due_at) if is_done else None,
    )
