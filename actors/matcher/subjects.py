"""All that a matcher needs to know about a kind of subject: its latest value, and its words."""

from collections.abc import Awaitable, Callable, Iterable
from typing import NamedTuple, Protocol

from actors.core.context import Context
from actors.core.turn import Turn
from actors.matcher.items import Items, describe_item
from actors.matcher.symbols import Quotes, describe_symbol
from lowtide.alerts.alert import Alert
from lowtide.alerts.notification import MEDIAN_PERIOD, About, Sighting
from lowtide.alerts.rules import Rule
from lowtide.alerts.transitions import Latest
from lowtide.changes import Change
from lowtide.deals import comparable
from lowtide.ids import kind_of
from storage.tables.history import read_median
from storage.tables.products import PRODUCTS


class Source(Protocol):
    """One turn's view of the subjects of one kind."""

    async def load(self, ids: list[str]) -> None: ...

    async def latest(self, id: str, series: str | None) -> Latest:
        """`series` is the derived one that the alert in hand needs."""


class Kind(NamedTuple):
    source: Callable[[Turn, Context], Source]
    describe: Callable[[Turn, Context, Rule, Change], Awaitable[About]]
    words_depend_on_rule: bool = True


class _Products(NamedTuple):
    turn: Turn
    context: Context

    async def load(self, ids: list[str]) -> None:
        await self.turn.load(PRODUCTS, ids)

    async def latest(self, id: str, series: str | None) -> Latest:
        product = await self.turn.get(PRODUCTS, id)
        change = product.latest_change() if product else None
        if product is None or change is None:
            return Latest(Change(id, 0, 0, {}), fresh=False, fetchable=True)
        fresh = product.is_fresh(self.context.shops.at(product.host), self.turn.now)
        return Latest(change, fresh, fetchable=product.owner is None)


async def _describe_product(turn: Turn, context: Context, _: Rule, change: Change) -> Sighting:
    product = await turn.get(PRODUCTS, change.subject)
    assert product is not None
    median = await read_median(turn.db, product.shown, change.at - MEDIAN_PERIOD)
    return Sighting(
        product.id,
        product.name,
        context.settings.shop_at(product.host).name,
        product.url,
        change.currency,
        change.price,
        change.at,
        change.previous,
        *comparable(median, change.previous) or (),
    )


KINDS = {
    "p": Kind(_Products, _describe_product, words_depend_on_rule=False),
    "s": Kind(Quotes, describe_symbol),
    "i": Kind(Items, describe_item),
}


class Subjects:
    def __init__(self, turn: Turn, context: Context) -> None:
        self._turn, self._context = turn, context
        self._sources = {letter: kind.source(turn, context) for letter, kind in KINDS.items()}
        self._described: dict[tuple[str, int, Rule | None], About] = {}

    async def load(self, ids: Iterable[str]) -> None:
        ids = list(ids)
        for letter, source in self._sources.items():
            await source.load([id for id in ids if kind_of(id) == letter])

    async def latest(self, alert: Alert) -> Latest:
        return await self._sources[kind_of(alert.subject)].latest(alert.subject, alert.rule.derived)

    async def describe(self, alert: Alert, change: Change) -> About:
        kind = KINDS[kind_of(change.subject)]
        key = change.subject, change.number, alert.rule if kind.words_depend_on_rule else None
        if key not in self._described:
            self._described[key] = await kind.describe(
                self._turn, self._context, alert.rule, change
            )
        return self._described[key]
