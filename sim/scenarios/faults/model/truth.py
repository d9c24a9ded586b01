"""No price that was not real, and no lasting price lost.

Only a change can fire an alert, so these checks hold changes against what the shops really did.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from sim.scenarios.faults.model.checker import Checker
from sim.scenarios.faults.model.events import (
    START,
    Committed,
    Event,
    Fault,
    Message,
    PriceAndStock,
    offer_at,
    offer_of,
)
from sim.scenarios.faults.model.pages import Page, Serving

# A page and a feed that were on their way together cannot be put in order.
_OVERTAKING_S = 15
# The longest that an answer takes to be read, unless its fetcher is stalled.
_ON_ITS_WAY_S = 4.5
_INSTALMENT_PERCENT_MAX = 55


def _is_jump(before: int, after: int) -> bool:
    return 10 * abs(after - before) > 3 * before


class Changes(Checker):
    """Each says what was true when the product's own page or its feed was served, in order."""

    name = "changes"

    def begin(self) -> None:
        self._numbers: dict[str, int] = defaultdict(int)
        self._latest: dict[str, PriceAndStock] = {}
        self._reached: dict[str, Serving] = {}  # the earliest that the latest change can rest on
        self._read: set[str] = set()  # products whose page has been read at a true price

    def see_commit(self, commit: Committed) -> None:
        for message in commit.messages("Changed"):
            if page := self.subjects[message["subject"]].page:
                self._check(message["subject"], page, message["change"])
        for message in commit.messages("NotRead"):
            if self.subjects.page_of(message["subject"]).offer:
                self.fail(f"{message['subject']} was given up, though it can be read")
        for id, product in commit.table("products").items():
            if product and (confirmed := product.confirmed):
                offer = offer_at(confirmed.cents, confirmed.availability)
                if (product.price.change, offer) != (self._numbers[id], self._latest.get(id)):
                    self.fail(f"{id} is at {offer}, which its last change does not say")
                if product.verification.basis and id in self._reached:
                    self._read.add(id)

    def _check(self, id: str, page: Page, change: Message) -> None:
        self.checked["changes"] += 1
        if change["number"] != self._numbers[id] + 1:
            self.fail(f"change {change['number']} of {id} follows {self._numbers[id]}")
        offer = offer_of(change)
        servings = [each for each in page.own if each.said == offer]
        if true := [each for each in servings if not each.flaw]:
            self._check_jump(id, page, offer.cents)
            self._follow(id, page, true)
        elif any(self._cannot_be_told(id, each) for each in servings):
            self.checked["false first prices"] += 1
        else:
            flaws = sorted({each.flaw or "" for each in (*servings, *page.own[-1:])} - {""})
            self.fail(f"{id} changed to {offer}, which was not its price {flaws}")
        self._numbers[id], self._latest[id] = change["number"], offer

    def _cannot_be_told(self, id: str, serving: Serving) -> bool:
        """A typo shows only against a known price, and new markup only against known markup."""
        if serving.flaw in ("typo", "feed typo"):
            return id not in self._reached
        return serving.flaw == "instalments" and id not in self._read

    def _check_jump(self, id: str, page: Page, cents: int) -> None:
        """A price that is served once may be a mistake, however real it was to the shop."""
        if (last := self._latest.get(id)) and _is_jump(last.cents, cents):
            self.checked["held jumps"] += 1
            since_s = self._reached[id].at_s - _OVERTAKING_S if id in self._reached else 0
            near = [
                each
                for each in page.own
                if each.at_s >= since_s and each.said and not _is_jump(each.said.cents, cents)
            ]
            if len(near) < 2:
                self.fail(f"{id} jumped from {last} to {cents}, which was served once")

    def _follow(self, id: str, page: Page, servings: list[Serving]) -> None:
        reached = self._reached.get(id)
        if later := [x for x in servings if reached is None or x.version >= reached.version]:
            self._reached[id] = later[0]
            return
        assert reached is not None
        last = servings[-1]
        if reached.at_s - last.at_s > _OVERTAKING_S or all(x.via != "feed" for x in page.own):
            self.fail(f"{id} went back from {self._latest[id]} to the older {last.said}")
        self._reached[id] = last


class Freshness(Checker):
    """A new alert fires on a price that was confirmed lately, so that must be true as well."""

    name = "freshness"

    def begin(self) -> None:
        self._at: dict[str, int] = {}
        self._used: dict[str, set[int]] = defaultdict(set)  # servings, each good for one time
        self._stalls: list[tuple[float, float]] = []
        self._never_honest: set[str] = set()  # hosts whose validators were stuck from the start

    def see(self, event: Event) -> None:
        if isinstance(event, Fault):
            if event.kind == "stall":
                self._stalls.append((self.now_s, event.for_s))
            elif event.kind == "stuck validators" and not self.now_s:
                self._never_honest.add(event.victim)
        elif isinstance(event, Committed):
            for id, product in event.table("products").items():
                if product and product.confirmed and product.confirmed.at != self._at.get(id):
                    self._at[id] = product.confirmed.at
                    self._check(id, product.confirmed)

    def _check(self, id: str, confirmed: Any) -> None:
        self.checked["confirmations"] += 1
        page, offer = self.subjects.page_of(id), offer_at(confirmed.cents, confirmed.availability)
        at_s = (confirmed.at - START) / 1000
        stalled_s = sum(for_s for began_s, for_s in self._stalls if began_s > at_s - 30)
        since_s = at_s - self.skew_s - _ON_ITS_WAY_S - stalled_s
        for number, each in enumerate(page.own):
            if each.at_s < since_s or number in self._used[id]:
                continue
            # Only an audit can catch out a validator that used to be right.
            misled = each.via == "304" and each.flaw and page.host not in self._never_honest
            # A 304 repeats whatever that version of the page said, a first instalment included.
            repeats = each.via == "304" and any(
                (x.via, x.version, x.said) == ("page", each.version, offer) for x in page.own
            )
            if each.said == offer or misled or repeats:
                self.checked[f"confirmations by {each.via}"] += 1
                if each.via != "feed":  # a feed row has no order number, so a repeat looks new
                    self._used[id].add(number)
                return
        self.fail(f"{id} was confirmed at {offer}, which its shop had not just said")


class Rejections(Checker):
    """A price that an admin has rejected is not taken until it is released."""

    name = "rejections"

    def begin(self) -> None:
        self._posted: dict[str, list[Message]] = {}
        self._prices: dict[str, int] = {}
        self._barred: set[tuple[str, int]] = set()

    def see_commit(self, commit: Committed) -> None:
        taken = [message for key in commit.consumed for message in self._posted.pop(key, ())]
        verdicts = [message for message in taken if message["type"] == "Decide"]
        self._posted.update(commit.posted)
        # Within one commit, a change may have come before a rejection or after a release.
        self._barred -= {(x["subject"], x["cents"]) for x in verdicts if x["verdict"] == "released"}
        for message in commit.messages("Changed"):
            id, cents = message["subject"], message["change"].get("price")
            if cents != self._prices.get(id) and (id, cents) in self._barred:
                self.fail(f"{id} changed to {cents}, which an admin had rejected")
            self._prices[id] = cents
        for message in verdicts:
            self.checked[f"prices {message['verdict']}"] += 1
            id, cents = message["subject"], message["cents"]
            if message["verdict"] == "rejected":
                self._barred.add((id, cents))
                self.subjects[id].rejected.add(cents)
            else:
                self._barred.discard((id, cents))


class Identity(Checker):
    """Links are merged only if they lead to one page, and those that redirect to one page are."""

    name = "identity"

    def see_commit(self, commit: Committed) -> None:
        for id, product in commit.table("products").items():
            page = self.subjects.page_of(id)
            if product.merged_into:
                self.checked["merged links"] += 1
                if self.subjects[product.merged_into].page is not page:
                    self.fail(f"{product.url} was merged into another product")
            if self.subjects.pages.by_link.get(product.url) is not page:
                self.fail(f"{id} took the link {product.url}, which is another product's")

    def outstanding(self) -> Iterator[str]:
        firsts: dict[str, str] = {}
        for id, subject, page in self.subjects.watched():
            url = subject.stored.url
            # A feed names products without fetching them, so it sees no redirect.
            fed = any(each.via == "feed" for each in page.own)
            if page.offer and not fed and firsts.setdefault(url, id) != id:
                yield f"{url} is both {firsts[url]} and {id}"


class Drops(Checker):
    """In the end each watched product is at its shop's price, even one that never holds still."""

    name = "drops"

    def begin(self) -> None:
        self._asked: dict[str, int] = {}  # since when the last hold that was told had lasted

    def see_commit(self, commit: Committed) -> None:
        for message in commit.messages("InDoubt"):
            self.checked["watchers asked"] += 1
            self._asked[message["subject"]] = message["since"]

    def outstanding(self) -> Iterator[str]:
        for id, subject, page in self.subjects.watched():
            last, true, hold = subject.changes[-1], page.offer, subject.stored.hold
            known = PriceAndStock(last.price, last.buyable is not None) if last.price else None
            fed = not hold and any(each.via == "feed" for each in page.own)
            hidden = page.latest.template == "instalments" and not (fed and page.stands_at(known))
            if hidden and not hold:
                if known is None or not any(x.said == known and x.flaw for x in page.own):
                    yield f"{id} shows only an instalment, and nobody has noticed"
            elif page.stands_at(known) and not hidden:
                continue
            elif not (true and hold and self._needs_a_person(id, true)):
                yield f"{id} stands at {known}, but its shop says {true}"
            elif self._asked.get(id) != hold.at and true.cents not in subject.rejected:
                yield f"{id} is held at {true}, and its watchers have not been asked"

    def _needs_a_person(self, id: str, true: PriceAndStock) -> bool:
        """Half the price or less in new markup cannot be told from one of two payments."""
        page = self.subjects.page_of(id)
        known = self.subjects[id].changes[-1].price or 0
        halved = 100 * true.cents <= _INSTALMENT_PERCENT_MAX * known
        return (
            true.cents in self.subjects[id].rejected
            or page.latest.template == "instalments"
            or (halved and page.changed_markup)
        )
