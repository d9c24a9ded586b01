"""When each page of a list is read.

A list is first read once enough products have named it. Going on to the next page costs one
*credit*, and every known product found earns one, so a crawl that finds nothing soon ends. A page
is known by its list and number, since its address may change at every visit.
"""

from collections import Counter
from collections.abc import Iterable

from msgspec.structs import replace

from lowtide.ids import digest
from lowtide.scheduling.lanes import UNTRACKED_INTERVAL, Lane, survey_interval
from lowtide.scheduling.list_counts import PAGES
from lowtide.scheduling.pacing import SchedulePlan
from lowtide.settings import Shop
from lowtide.sources.polls import LIST, PROMISED, ListPlace, Poll, Polled, PollState, Worth
from lowtide.times import SECOND

NAMES_MIN = 5

_CREDIT_MAX = 20
_PAGES_MAX = 2000
_RETRY_MIN = 5 * SECOND


def page_id(first: str, number: int = 1) -> str:
    return digest(f"{LIST} {first} {number}", 12)


def named(
    known: PollState | None, url: str, products: Iterable[str], shop: Shop, now: int, *, asked: bool
) -> PollState:
    """These products' pages point to the list. `asked` is whether a run waits for them."""
    state = known or _new(ListPlace(url), url, shop, now, ended=True)
    place = _place(state)
    names = tuple(dict.fromkeys((*place.names, *products)))[: 2 * _CREDIT_MAX]
    state = replace(state, place=replace(place, names=names))
    if len(names) >= NAMES_MIN:
        state = _credited(state, len(names) // 2, now)
        return ask(state, now) if asked and state.polled_at is None else state
    return replace(state, due_at=now + UNTRACKED_INTERVAL) if state.ended else state


def given(known: PollState | None, url: str, shop: Shop, now: int) -> PollState:
    """An admin names the list."""
    return _credited(known or _new(ListPlace(url), url, shop, now), _CREDIT_MAX, now)


def ask(state: PollState, now: int) -> PollState:
    """A run waits for products that the page showed."""
    return replace(state, due_at=min(state.due_at, now), place=replace(_place(state), asked=True))


def is_wanted(state: PollState, plan: SchedulePlan, shop: Shop) -> bool:
    """With budget to check every product as often as is allowed, a list saves no delay."""
    place = _place(state)
    return shop.lists and (not plan.plenty or place.asked or place.first in shop.list_pages)


def postponed(state: PollState, shop: Shop, now: int) -> PollState:
    place = replace(_place(state), key="", held=0, asked=False)
    return replace(state, place=place, due_at=now + max(shop.min_interval, _RETRY_MIN))


def after(state: PollState, polled: Polled, shop: Shop, now: int) -> PollState:
    place, worth = _place(state), polled.worth or Worth()
    wait = worth.pace or survey_interval(shop, watched=False)
    owed = worth.awaited > 1 or bool(polled.problem and not polled.lasting)
    # Its worth may soon be different, so the wait grows only by steps.
    unsettled = owed or worth.idle > 1
    if unsettled:
        first = _RETRY_MIN if polled.problem else max(shop.min_interval // 4, _RETRY_MIN)
        wait = min(wait, first << min(2 * state.failures, 40))
    return replace(
        state,
        due_at=now + wait,
        failures=state.failures + 1 if unsettled else 0,
        polled_at=now,
        # A list that Lowtide only guessed at is nobody's problem.
        last=replace(polled, worth=None) if place.first in shop.list_pages else None,
        place=replace(place, key=worth.key, held=worth.held, asked=place.asked and owed),
    )


def next_id(state: PollState) -> str:
    return page_id(_place(state).first, _place(state).number + 1)


def following(
    state: PollState, worth: Worth, known: PollState | None, shop: Shop, now: int
) -> PollState | None:
    """The next page, from the state in which this one was read."""
    place = _place(state)
    credit = min(place.credit + worth.held, _CREDIT_MAX) - 1
    if worth.next_url is None or place.number >= _PAGES_MAX or (credit < 0 and known is None):
        return None
    if known is None:
        further = ListPlace(place.first, place.number + 1, credit=credit, asked=place.asked)
        return _new(further, worth.next_url, shop, now)
    return _credited(replace(known, poll=replace(known.poll, url=worth.next_url)), credit, now)


def in_lane(state: PollState, plan: SchedulePlan) -> PollState:
    """Lists use what the promises leave, unless a run waits or the promises are out of reach."""
    lane = PROMISED if _place(state).asked or plan.overloaded else Lane.EXTRA
    return replace(state, poll=replace(state.poll, lane=lane))


def count_keys(state: PollState | None) -> Counter[str]:
    place = state.place if state else None
    return Counter([place.key, PAGES] if place and place.key else [])


def _credited(state: PollState, credit: int, now: int) -> PollState:
    """It is read again only when its credit doubles, which can happen but a few times."""
    place = _place(state)
    if credit <= 2 * place.credit:
        return state
    place = replace(place, credit=credit)
    return replace(state, place=place, ended=False, due_at=min(state.due_at, now))


def _new(place: ListPlace, url: str, shop: Shop, now: int, *, ended: bool = False) -> PollState:
    poll = Poll(LIST, url, shop.name, key=page_id(place.first, place.number))
    return PollState(poll, now, ended=ended, place=place)


def _place(state: PollState) -> ListPlace:
    assert state.place is not None
    return state.place
