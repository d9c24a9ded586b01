"""Rules 10 to 16: Lowtide says only what a shop served, in the order in which it was true."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import Any

from sim.faults.model.checker import Checker
from sim.faults.model.events import Committed, Event, Listed, Offer, Served, offer_of


class _Follower(Checker):
    """Follows one account of each product's offers through those that its shop served."""

    def begin(self) -> None:
        self._listed: dict[str, dict[int, Offer | None]] = defaultdict(dict)  # by version
        self._served: dict[str, dict[int, Offer | None]] = defaultdict(dict)
        self._reached: dict[str, int] = {}  # the earliest version that the account can be at
        self.latest: dict[str, Offer] = {}
        self.pages: dict[str, Listed] = {}  # by the subject of any link

    def see(self, event: Event) -> None:
        if isinstance(event, Listed):
            self._listed[event.subject][event.version] = event.offer
            self.pages.update(dict.fromkeys(event.links, event))
        elif isinstance(event, Served):
            self._served[event.subject][event.version] = self._listed[event.subject][event.version]
        elif isinstance(event, Committed):
            self.read(event)

    def read(self, commit: Committed) -> None:
        raise NotImplementedError

    def follow(self, subject: str, offer: Offer) -> None:
        """`subject` is the page's own, whichever link survived."""
        versions = [version for version, each in self._served[subject].items() if each == offer]
        later = [version for version in versions if version >= self._reached.get(subject, 0)]
        if later:
            self._reached[subject] = later[0]
        elif versions:
            self.fail(f"{subject} went back from {self.latest[subject]} to the older {offer}")
        else:
            self.fail(f"{subject} was never served with {offer}")
        self.latest[subject] = offer

    def outstanding(self) -> Iterator[str]:
        for subject, offers in self._listed.items():
            if (known := self.latest.get(subject)) != (true := offers[max(offers)]):
                yield f"{subject} stands at {known}, but its shop says {true}"


class Changes(_Follower):
    name = "changes"

    def begin(self) -> None:
        super().begin()
        self._numbers: dict[str, int] = defaultdict(int)
        self._servings: Counter[tuple[str, int]] = Counter()  # of each page at each price

    def see(self, event: Event) -> None:
        super().see(event)
        if isinstance(event, Served) and (offer := self.pages[event.subject].offer):
            self._servings[event.subject, offer.cents] += 1

    def read(self, commit: Committed) -> None:
        for message in commit.messages("Changed"):
            if (page := self.pages.get(message["subject"])) is None:
                continue
            self.checked["changes"] += 1
            subject, change = page.subject, message["change"]
            self._check_jump(page, change["price"])
            if change["number"] != self._numbers[subject] + 1:
                self.fail(
                    f"change {change['number']} of {subject} follows {self._numbers[subject]}"
                )
            self._numbers[subject] = change["number"]
            self.follow(subject, offer_of(change))
        for message in commit.messages("NotRead"):
            if self.pages[message["subject"]].offer:
                self.fail(f"{message['subject']} was given up, though it can be read")
        for product in commit.table("products").values():
            if product and (confirmed := product.confirmed):
                subject = self.pages[product.id].subject
                offer = Offer(confirmed.cents, confirmed.availability != "out_of_stock")
                if (product.price.change, offer) != (
                    self._numbers[subject],
                    self.latest.get(subject),
                ):
                    self.fail(f"{subject} is at {offer}, which its last change does not say")

    def _check_jump(self, page: Listed, cents: int) -> None:
        """A move of over 30% that only one signal shows must repeat."""
        last = self.latest.get(page.subject)
        if last and page.signals == 1 and 10 * abs(cents - last.cents) > 3 * last.cents:
            self.checked["held jumps"] += 1
            if self._servings[page.subject, cents] < 2:
                self.fail(f"{page.subject} jumped from {last} to {cents}, which was served once")


class History(_Follower):
    name = "history"

    def begin(self) -> None:
        super().begin()
        self._open: dict[str, Any] = {}

    def read(self, commit: Committed) -> None:
        for segment in filter(None, commit.table("segments").values()):
            if segment.subject in self.pages:
                self.checked["segments"] += 1
                self._extend(segment, closed=True)
        for product in commit.table("products").values():
            if product and product.shown:
                self._extend(product.shown, closed=False)

    def _extend(self, segment: Any, *, closed: bool) -> None:
        subject = self.pages[segment.subject].subject
        offer = Offer(segment.value, segment.availability != "out_of_stock")
        last, last_closed = self._open.get(subject, (None, True))
        if last_closed:
            if last and segment.first_seen <= last.last_seen:
                self.fail(f"{segment} begins before {last} ends")
        elif (segment.first_seen, offer) != (last.first_seen, self.latest[subject]):
            self.fail(f"{last} was lost to {segment}")
        elif segment.last_seen < last.last_seen:
            self.fail(f"{last} shrank to {segment}")
        self._open[subject] = segment, closed
        self.follow(subject, offer)
