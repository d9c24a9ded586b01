"""Written by the budget actor."""

from collections.abc import Iterable
from typing import NamedTuple

from lowtide.scheduling.shop_state import Controls, RobotsFile, ShopState
from lowtide.settings import Settings, Shop
from lowtide.sources.polls import PollState
from lowtide.verification.breaker import Breaker
from storage.ports import Reader, Span, Table, sortable
from storage.queries import first_parts

_SHOWN_MAX = 120


SHOPS = Table("shops", ShopState, lambda s: s.name)
CONTROLS = Table("controls", Controls, lambda c: c.shop)
BREAKERS = Table("breakers", Breaker, lambda b: b.shop)
ROBOTS = Table("robots", RobotsFile, lambda r: f"{r.shop}|{r.origin}")
POLLS = Table("polls", PollState, lambda s: s.poll.id)
POLLS_BY_DUE = POLLS.index("due", lambda s: f"{s.poll.queue}|{sortable(s.due_at)}|{s.poll.id}")
RECURRING_POLLS = POLLS.index(
    "recurring", lambda s: f"{s.poll.shop}|{s.poll.id}" if s.poll.interval else None
)
TROUBLED_POLLS = POLLS.index(
    "troubled", lambda s: f"{s.poll.shop}|{s.poll.id}" if s.troubled else None
)


class LiveShop(NamedTuple):
    shop: Shop
    state: ShopState


async def read_shops(db: Reader, settings: Settings, names: Iterable[str]) -> dict[str, LiveShop]:
    names = list(names)
    controls, states = await db.get(CONTROLS, names), await db.get(SHOPS, names)
    return {
        name: LiveShop(
            controls.get(name, Controls(name)).resolve(settings),
            states.get(name, ShopState(name)),
        )
        for name in names
    }


async def read_shop(db: Reader, settings: Settings, name: str) -> LiveShop:
    return (await read_shops(db, settings, [name]))[name]


async def polls_at(db: Reader, shop: str) -> list[PollState]:
    """A shop's recurring polls, and then the others that had trouble."""
    span = Span.under(shop)
    recurring = await db.scan(RECURRING_POLLS, span, limit=_SHOWN_MAX)
    troubled = await db.scan(TROUBLED_POLLS, span, limit=_SHOWN_MAX)
    roots = {"", *(state.root for state in recurring)}
    return recurring + [s for s in troubled if not s.poll.interval and s.root in roots]


async def poll_notes(db: Reader) -> dict[str, list[str]]:
    """By shop, a line for each of the first few polls that had trouble."""
    notes: dict[str, list[str]] = {}
    async for shop in first_parts(db, TROUBLED_POLLS):
        lines = [
            f"{state.poll.kind} {state.poll.shown_url}: "
            + (last.problem or f"{last.skipped:,} left out, such as {last.reasons[0]}")
            for state in await polls_at(db, shop)
            if state.troubled and (last := state.last)
        ]
        if lines:
            notes[shop] = lines[:5]
    return notes
