"""Compares a page of items with the last run: their changes, their index and their rules."""

from collections import Counter
from collections.abc import Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from lowtide.catalog.changes.index import Group, groups_of, log_ratio
from lowtide.catalog.changes.links import (
    Baseline,
    Difference,
    Kind,
    LinkChange,
    advance,
    comparable,
)
from lowtide.catalog.changes.rules import CatalogRule
from lowtide.catalog.model import Catalog, Item
from lowtide.catalog.prices.item_prices import ItemPrices, Price, compare, priced
from lowtide.catalog.runs import Run


class Tally(Struct, omit_defaults=True):
    """What a run found in all, or for one rule."""

    counts: dict[Kind, int] = field(default_factory=dict)  # of stored changes
    judged: int = 0  # links with a price to compare
    standing: int = 0  # matches that an earlier run told of
    from_lists: int = 0  # matches that were not told, since a list's price is only a lead

    @property
    def total(self) -> int:
        return sum(self.counts.values())

    def count(self, kind: Kind, amount: int = 1) -> None:
        self.counts[kind] = self.counts.get(kind, 0) + amount


class RunSummary(Struct, omit_defaults=True):
    catalog: str
    run: int
    at: int
    previous: int | None = None  # the last run before it that had its shops' verdicts
    done: bool = False
    changes: Tally = field(default_factory=Tally)
    rules: dict[str, Tally] = field(default_factory=dict)

    def tally(self, rule: str | None) -> Tally:
        return self.rules.setdefault(rule, Tally()) if rule else self.changes


class PageComparison:
    """Adds to the run's summary, and gathers what is to be stored for the page."""

    def __init__(
        self, catalog: Catalog, run: Run, summary: RunSummary, rules: Sequence[CatalogRule]
    ) -> None:
        self._catalog, self._run, self._summary, self._rules = catalog, run, summary, rules
        self._unknown = Baseline("unread" if summary.previous is None else "new")
        self.changes: list[LinkChange] = []
        self.links: Counter[Group] = Counter()  # has every group with a price, even at zero
        self.log_sums: Counter[Group] = Counter()

    def add(
        self, item: Item, prices: ItemPrices | None, baselines: dict[str, Baseline]
    ) -> dict[str, Baseline]:
        """Returns the new baselines, by link."""
        item = priced(self._catalog, item, prices)
        rules = [rule for rule in self._rules if rule.terms.covers(item)]
        products: set[str] = set()
        kept = {}
        for price in compare(self._catalog, item, prices, self._summary.at):
            link, offer = price.link, price.listing.offer
            before = baselines.get(link.url, self._unknown)
            after, found = advance(before, price) if self._run.accepts(link.shop) else (before, [])
            # Two links to one product are one change.
            if offer and price.listing.mapping.matched and offer.product not in products:
                products.add(offer.product)
                self._weigh(item, link.shop, before, after)
                for difference in found:
                    self._keep(item, price, difference, None)
                self._judge_moves(item, price, after, found, rules)
            kept[link.url] = self._judge_limits(item, price, after, found, rules)
        return kept

    def _weigh(self, item: Item, shop: str, before: Baseline, after: Baseline) -> None:
        pair = comparable(before, after)
        self._summary.changes.judged += pair is not None and self._run.accepts(shop)
        for group in groups_of(shop, item.brand, item.category) if after.cents else ():
            self.links[group] += pair is not None
            self.log_sums[group] += log_ratio(*pair) if pair else 0

    def _judge_moves(
        self,
        item: Item,
        price: Price,
        after: Baseline,
        found: list[Difference],
        rules: list[CatalogRule],
    ) -> None:
        for rule in rules:
            if rule.terms.rule == "move":
                self._summary.tally(rule.id).judged += after.cents is not None
                for difference in filter(rule.terms.matches_move, found):
                    self._fire(item, price, difference, rule)

    def _judge_limits(
        self,
        item: Item,
        price: Price,
        after: Baseline,
        found: list[Difference],
        rules: list[CatalogRule],
    ) -> Baseline:
        """A link is told of when it falls under a limit, and again only if it is cut further.

        A price that is not ranked, or whose shop was not accepted, neither fires nor re-arms.
        """
        matches = []
        for rule in rules:
            if not (limit := rule.terms.limit(item)):
                continue
            tally, known = self._summary.tally(rule.id), rule.id in after.matches
            tally.judged += price.excluded is None
            if price.excluded is None and self._run.accepts(price.link.shop):
                shortfall = rule.terms.shortfall(limit, price, self._catalog.currency)
                if shortfall is None:
                    known = False
                elif known and not any(each.kind == "cut" for each in found):
                    tally.standing += 1
                else:
                    known |= self._fire(item, price, shortfall, rule)
            if known:
                matches.append(rule.id)
        return after if after.matches == tuple(matches) else replace(after, matches=tuple(matches))

    def _fire(self, item: Item, price: Price, found: Difference, rule: CatalogRule) -> bool:
        if price.listing.offer and price.listing.offer.source == "list":
            self._summary.tally(rule.id).from_lists += 1
            return False
        self._keep(item, price, found, rule.id)
        return True

    def _keep(self, item: Item, price: Price, found: Difference, rule: str | None) -> None:
        offer = price.listing.offer
        assert offer is not None
        self._summary.tally(rule).count(found.kind)
        change = LinkChange(
            run=self._run.number,
            rule=rule,
            item=item.id,
            sku=item.sku,
            name=item.name,
            brand=item.brand,
            category=item.category,
            shop=price.link.shop,
            url=price.link.url,
            at=self._summary.at if found.kind == "delisted" else offer.at,
            source=offer.source,
            **found._asdict(),
        )
        self.changes.append(change)
