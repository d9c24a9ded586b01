"""The facts that cross between owners, in hand-offs or in the log."""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import msgspec
from msgspec import Struct, field

from actors.core.roster import Roster
from lowtide.alerts.alert import Alert
from lowtide.alerts.rules import Rule
from lowtide.changes import Change, Watch
from lowtide.crowd.trust import Finding
from lowtide.observations import Failure, Observation, Unchanged
from lowtide.products.product import Sighting
from lowtide.quotes.symbol import Bar, Split, SymbolProfile
from lowtide.reading.model import Availability
from lowtide.scheduling.shop_state import Controls
from lowtide.sources.polls import Poll
from lowtide.verification.breaker import Tally
from lowtide.verification.corrections import Choice
from lowtide.verification.quarantine import Verdict
from storage.tables.owners import HandOff

_MESSAGES_PER_HAND_OFF = 500
_BYTES_PER_HAND_OFF = 1 << 20  # MongoDB stores no document of over 16 MB


class Message(Struct, frozen=True, omit_defaults=True, tag=True):
    role: ClassVar[str]
    subject: str  # an id whose slot picks the receiver among the actors of `role`

    @property
    def happened_at(self) -> int | None:
        """When the price that it carries was seen, to measure lag by."""
        return None


class ToShard(Message, frozen=True):
    role = "shard"


class Outcome(ToShard, frozen=True):
    order: int
    at: int
    result: Observation | Unchanged | Failure
    fetch_generation: int = field(default=0, name="era")  # copied from its job
    lists: tuple[str, ...] | None = None  # that the page points to, if the order asked

    @property
    def happened_at(self) -> int:
        return self.at


class Add(ToShard, frozen=True):
    """Make this product known, and fetch it when its turn comes."""

    url: str
    rank: int  # its place among new products, as a time


class Fed(ToShard, frozen=True):
    """A row of a shop's price feed, for a product that may or may not be known."""

    at: int
    observation: Observation


class Discovered(ToShard, frozen=True):
    """A link from a shop's sitemap."""

    url: str
    modified_at: int | None = None


class Tiled(ToShard, frozen=True):
    sighting: Sighting


class Check(ToShard, frozen=True):
    """Fetch this product first, and emit a change even if nothing moved."""

    urgent: bool = True  # if not, it takes its turn with other bulk work


class Reported(ToShard, frozen=True):
    """An install's word on a price."""

    install: str
    user: str | None
    network: str  # a digest of its /24 or /48
    at: int  # when the gateway received it
    seen_at: int
    cents: int
    currency: str
    availability: Availability | None = None


class Visited(ToShard, frozen=True):
    """A page that its private product's owner sent in."""

    url: str
    owner: str
    at: int
    observation: Observation


class Judged(ToShard, frozen=True):
    """The subject is an install."""

    finding: Finding
    shop: str


class Decide(ToShard, frozen=True):
    """An admin's verdict on a reading in quarantine."""

    verdict: Verdict
    cents: int | None = None  # the price that the admin saw
    held_at: int | None = None  # format 1 named the hold instead
    was_new: bool = False  # it was not the product's price then


class Relink(ToShard, frozen=True):
    """Take the shop's canonical link. Only then may the merged product's alerts move here."""

    url: str
    merged: str


class HandBack(ToShard, frozen=True):
    """A link that was merged into this product proved to be another: its listings go back."""

    to: str
    url: str


class Strike(ToShard, frozen=True):
    """Remove a false segment from history."""

    first_seen: int


class Choose(ToShard, frozen=True):
    """Read this product's price at another place. None leaves it to the reader again."""

    choice: Choice | None


class Copy(ToShard, frozen=True):
    """Make a user's own copy of this product, to be read at the place that they chose."""

    user: str
    url: str
    choice: Choice


class Watched(ToShard, frozen=True):
    watch: Watch


class Ticked(ToShard, frozen=True):
    """A price of a symbol that may or may not be known."""

    name: str
    at: int
    price: int


class Listed(ToShard, frozen=True):
    name: str
    profile: SymbolProfile = field(name="listing")


class Backfill(ToShard, frozen=True):
    name: str
    bars: list[Bar]


class Derive(ToShard, frozen=True):
    """Compute the series that the symbol's alerts now need, and no others."""


class RecordSplit(ToShard, frozen=True):
    split: Split
    from_now: bool = False  # every price so far is an old one, even today's


class CancelSplits(ToShard, frozen=True):
    """Forget those that have not taken effect."""


class Release(ToShard, frozen=True):
    """What looked like a split was a real move."""

    held_at: int  # names the quarantine that the admin saw


class ToMatcher(Message, frozen=True):
    role = "matcher"


class Changed(ToMatcher, frozen=True):
    change: Change

    @property
    def happened_at(self) -> int:
        return self.change.at


class News(ToMatcher, frozen=True, kw_only=True):
    """It concerns every alert on a product, and so may take the matcher several turns."""

    after: str | None = None  # the last alert that an earlier turn dealt with


class NotRead(News, frozen=True):
    """A product that never had a price will not get one: pending alerts should give up."""

    failure: Failure


class Merged(News, frozen=True):
    """The product proved to be another: its alerts should follow."""


class Separated(News, frozen=True):
    """A link that was merged into this product proved to be another: its alerts should go back."""

    product: str


class Copied(News, frozen=True):
    """A user has corrected the product for themselves: their alerts should follow."""

    user: str


class InDoubt(News, frozen=True):
    """Ask the product's watchers to look at a price that has long been in quarantine."""

    since: int


class Unreadable(News, frozen=True):
    """Tell the product's watchers, once, that it has had no price for days."""

    since: int


class Agreed(News, frozen=True):
    """While the shop refuses Lowtide, two trusted installs give one price."""

    change: Change  # its number is that of the last confirmed change


class Create(ToMatcher, frozen=True):
    alert: Alert
    url: str = ""  # for a product that may not be known yet
    place: int = 0  # in the list that it was added with
    moved: bool = False  # from a product that was merged into this one
    transferred: bool = False  # moved by its owner, and so it keeps its state


class Rearm(ToMatcher, frozen=True):
    alert_id: str
    arming: int  # the count that the person saw, so that a repeat does nothing


class Edit(ToMatcher, frozen=True):
    alert_id: str
    options: dict[str, Any]  # the fields of Options that change, as JSON
    rule: Rule | None = None
    channels: tuple[str, ...] | None = None


class Delete(ToMatcher, frozen=True):
    alert_id: str


class Transfer(ToMatcher, frozen=True):
    """An alert's owner moves it to another product."""

    alert_id: str
    to: str


class Summarise(ToMatcher, frozen=True):
    """From a matcher to itself: the index shows a turn's work only after its commit."""


class ToNotifier(Message, frozen=True):
    """The subject is a user."""

    role = "notifier"


class Deliver(ToNotifier, frozen=True):
    notification: str
    channels: tuple[str, ...] = ()
    bulk: bool = False
    about: str | None = None  # a channel that it is news of, so it goes to all the others


class Control(Message, frozen=True):
    """The subject is any id, since there is only one budget."""

    role = "budget"
    controls: Controls


class Tallied(Message, frozen=True):
    """Evidence for a shop's breaker. The subject is any id."""

    role = "budget"
    shop: str
    tally: Tally | None  # None is an admin resetting it


class PollOnce(Message, frozen=True):
    """Asks for a poll that does not recur. The subject is any id."""

    role = "poller"
    poll: Poll


class ListNamed(Message, frozen=True):
    """The page of the product that is the subject points to a list."""

    role = "poller"
    url: str
    asked: bool = False


class ListAsked(Message, frozen=True):
    """A run waits for products that a list's page showed. The subject is any id."""

    role = "poller"
    page: str


class ShopChanged(Message, frozen=True):
    """An admin's overrides have changed, and so may the recurring polls. The subject is any id."""

    role = "poller"


BudgetMessage = Control | Tallied
SymbolMessage = Ticked | Listed | Backfill | Derive | RecordSplit | CancelSplits | Release
PriceMessage = Outcome | Fed | Tiled | Reported | Visited | Decide | Strike | Choose | Copy
LinkMessage = Add | Discovered | Relink | HandBack
ShardMessage = SymbolMessage | PriceMessage | LinkMessage | Check | Watched | Judged
NewsMessage = NotRead | Merged | Separated | Copied | InDoubt | Unreadable | Agreed
MatcherMessage = Changed | NewsMessage | Create | Edit | Rearm | Delete | Transfer | Summarise
NotifierMessage = Deliver


def hand_offs(
    messages: Iterable[Message], roster: Roster, sender: str, sequence: str
) -> Iterator[HandOff]:
    """One sender's messages are applied in the order of `sequence`, and then of this list."""
    by_receiver: dict[str, list[Message]] = {}
    for message in messages:
        by_receiver.setdefault(roster.owner(message.role, message.subject), []).append(message)
    for receiver, batch in by_receiver.items():
        for start in range(0, len(batch), _MESSAGES_PER_HAND_OFF):
            for first, body in _encoded(batch[start : start + _MESSAGES_PER_HAND_OFF], start):
                yield HandOff(receiver, sender, f"{sequence}.{first:08d}", body.decode())


def _encoded(batch: list[Message], start: int) -> Iterator[tuple[int, bytes]]:
    """The batch, or its parts if it is too long, each with the number of its first message."""
    body, half = msgspec.json.encode(batch), len(batch) // 2
    if len(body) <= _BYTES_PER_HAND_OFF or not half:
        yield start, body
    else:
        yield from _encoded(batch[:half], start)
        yield from _encoded(batch[half:], start + half)
