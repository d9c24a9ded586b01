"""A catalog ranks only confirmed prices, keeps up with its shops, and ends every run once."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

from sim.scenarios.faults.model.checker import Checker
from sim.scenarios.faults.model.events import (
    Catalogued,
    Committed,
    Event,
    Message,
    PriceAndStock,
    offer_at,
)


class Catalogs(Checker):
    name = "catalogs"

    def begin(self) -> None:
        self._items: dict[str, Catalogued] = {}
        self._boards: dict[str, Any] = {}
        self._numbers: Counter[str] = Counter()
        self._quarantined: dict[str, str] = {}  # shops, whose prices wait for the next run
        self._runs_asked = 0
        self._runs: dict[str, Any] = {}
        self._reported: set[str] = set()

    def see(self, event: Event) -> None:
        if isinstance(event, Catalogued):
            self._items[event.item] = event
        elif isinstance(event, Committed):
            self._runs_asked += len(event.messages("StartRun"))
            for board in event.table("boards").values():
                self._check_board(board)
            for message in event.messages("Changed"):
                if message["subject"] in self._items:
                    self._check_change(message["change"])
            for id, run in event.table("runs").items():
                self._check_run(id, run)
            for desk in event.table("desks").values():
                self._quarantined = desk.quarantined
            for notification in filter(None, event.table("notifications").values()):
                if run := getattr(notification.about, "facts", {}).get("run_id"):
                    self._reported.add(run)

    def outstanding(self) -> Iterator[str]:
        if len(self._runs) != self._runs_asked:
            yield f"{self._runs_asked} runs were asked for, and {len(self._runs)} made"
        for id, run in self._runs.items():
            if run.stage != "over" or id not in self._reported:
                yield f"run {id} is {run.stage}, and its owner has heard nothing"
        for id, item in self._items.items():
            listings = self._boards[id].listings if id in self._boards else {}
            for url, shop in item.links.items():
                page = self.subjects.pages.by_link[url]
                shown = _offer(listings[url].offer) if url in listings else None
                # The `drops` check judges whether a price may be held for good.
                held = any(
                    x.page is page and x.stored and x.stored.hold for x in self.subjects.values()
                )
                unreadable = held or page.latest.template == "instalments"
                if not (page.stands_at(shown) or unreadable or shop in self._quarantined):
                    yield f"{id} has {url} at {shown}, but its shop says {page.offer}"

    def _check_board(self, board: Any) -> None:
        self.checked["boards"] += 1
        self._boards[board.item] = board
        buyable = []
        # Of several links to one product, the one that heard from it last knows its price.
        kept = [listing.offer for listing in board.listings.values() if listing.offer]
        latest = {each.product: each.at for each in sorted(kept, key=lambda each: each.at)}
        for url, listing in board.listings.items():
            if (offer := _offer(listing.offer)) is None:
                continue
            if offer not in self._confirmed(url):
                self.fail(f"{board.item} has {url} at {offer}, which was never confirmed")
            is_latest = listing.offer.at == latest[listing.offer.product]
            if offer.in_stock and is_latest and not listing.delisted:
                buyable.append(offer.cents)
        if board.watch is not None and board.values.get("price") != min(buyable, default=None):
            self.fail(f"{board.item} is at {board.values}, but its links are at {buyable}")

    def _check_change(self, change: Message) -> None:
        self.checked["item changes"] += 1
        id, price = change["subject"], change["values"].get("price")
        if change["number"] != self._numbers[id] + 1:
            self.fail(f"change {change['number']} of {id} follows {self._numbers[id]}")
        self._numbers[id] = change["number"]
        links = self._items[id].links
        if price and not any(PriceAndStock(price, True) in self._confirmed(each) for each in links):
            self.fail(f"{id} changed to {price}, which none of its links confirmed")

    def _check_run(self, id: str, run: Any) -> None:
        before, self._runs[id] = self._runs.get(id), run
        if before and before.stage == "over" and run != before:
            self.fail(f"run {id} changed after it was over")
        for shop, coverage in run.shops.items():
            counted = coverage.observed + coverage.duplicates + sum(coverage.missed.values())
            if counted > coverage.expected:
                self.fail(f"run {id} counted {counted} of {coverage.expected} links at {shop}")
            if run.stage == "over":
                self.checked[f"shops {coverage.verdict} in runs"] += 1

    def _confirmed(self, url: str) -> set[PriceAndStock]:
        page = self.subjects.pages.by_link[url]
        return {
            PriceAndStock(change.price, change.buyable is not None)
            for subject in self.subjects.values()
            if subject.page is page
            for change in subject.changes
            if change.price
        }


def _offer(kept: Any) -> PriceAndStock | None:
    return offer_at(kept.cents, kept.availability) if kept else None
