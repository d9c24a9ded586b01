"""Polls: fetches of feeds, sitemaps, lists and quote sources, and when each is due."""

from collections.abc import Iterable, Iterator

from msgspec import Struct, field
from msgspec.structs import replace

from lowtide.ids import digest
from lowtide.quotes.hours import Hours
from lowtide.quotes.pacing import rest_until
from lowtide.rewinding import Rewind
from lowtide.scheduling.lanes import UNTRACKED_INTERVAL, Lane, promised_interval
from lowtide.settings import Shop
from lowtide.times import DAY, HOUR, SECOND, Duration
from lowtide.urls import host_of

KEY = "{key}"  # in a URL or header; only the fetcher fills it in, so that a key is never stored
PROMISED = Lane.HOT
LEFTOVER = Lane.UNTRACKED
LIST = "list"  # the kind that `lowtide.lists` schedules

_TRIES = 8  # of a poll that does not recur
_OWN_API_TRIES = 40  # over a day's worth, so that a spent allowance is renewed meanwhile
_FAILURE_SHOWN_FOR = 7 * DAY


class TryLaterError(ValueError):
    """A body that says the other side is refusing only for now."""


class Poll(Struct, frozen=True, omit_defaults=True):
    kind: str  # picks the reader of its body
    url: str
    shop: str = ""  # whose it is; the URL's host decides whose limit it is under
    interval: int = 0  # 0 for one that does not recur
    lane: Lane = PROMISED
    headers: dict[str, str] = field(default_factory=dict)  # sent only to the URL's own origin
    note: str = ""  # for its reader
    own_api: bool = False  # used with the operator's own account, so robots.txt does not apply
    edition: str = ""  # if given, asking again for an edition that was read does nothing
    key: str = ""  # its id, for one whose address may change
    hours: Hours | None = None  # outside which it rests

    @property
    def id(self) -> str:
        return self.key or digest(f"{self.kind} {self.shop} {self.url} {self.note}", 12)

    @property
    def queue(self) -> str:
        return f"{host_of(self.url)} {self.lane}"

    @property
    def shown_url(self) -> str:
        """A feed's query often holds a token."""
        return self.url.partition("?")[0]


class Worth(Struct, omit_defaults=True):
    """What one reading of a list's page gave."""

    held: int = 0  # known products that count towards this page
    checks: int = 0  # single fetches that it stood in for
    idle: int = 0  # tracked products that it may come to check, once they are read or have alerts
    awaited: int = 0  # products that a run still waits for
    pace: int = 0  # when to read it again, if it is of any use
    key: str = ""  # under which the shop's counts have it
    next_url: str | None = None


class ListPlace(Struct, frozen=True, omit_defaults=True):
    """What is kept of a list's page."""

    first: str  # the list's address
    number: int = 1
    names: tuple[str, ...] = ()  # some products whose pages point to the list
    credit: int = 0
    asked: bool = False  # a run waits for it
    held: int = 0
    key: str = ""


class Polled(Struct, omit_defaults=True):
    """What came of a poll. It is reported only once its messages are in the log."""

    records: int = 0
    skipped: int = 0
    reasons: list[str] = field(default_factory=list)  # for the first few that were skipped
    problem: str | None = None  # why it could not be read, or not to its end
    lasting: bool = False  # trying again soon will not help
    more: list[Poll] = field(default_factory=list)  # that it leads to
    worth: Worth | None = None


class PollState(Struct, frozen=True, omit_defaults=True):
    poll: Poll
    due_at: int
    root: str = ""  # the recurring poll that it is or descends from, and ends with
    failures: int = 0
    ended: bool = False  # kept only to be seen, and forgotten when due
    polled_at: int | None = None
    last: Polled | None = None
    place: ListPlace | None = None

    @property
    def troubled(self) -> bool:
        return bool(self.last and (self.last.problem or self.last.skipped))

    def since(self, shop: Shop) -> int:
        """The time by which it is ordered in its lane."""
        if self.poll.lane is LEFTOVER:
            return -1  # or the products that one sitemap lists would hold up the next
        # Among extra checks a list goes first, since many products wait for it.
        is_early = self.poll.lane in (Lane.HOT, Lane.TRACKED, Lane.EXTRA)
        return self.due_at - promised_interval(self.poll.lane, shop) * is_early


def shop_polls(shops: Iterable[Shop]) -> Iterator[Poll]:
    """The recurring polls that these shops' settings call for."""
    for shop in shops:
        if shop.feed and not shop.paused:
            # A change in how rows are read makes it another poll, which is due at once.
            note = digest(f"{shop.feed_link} {shop.hints!r} {shop.paths}", 4)
            interval = int(Duration.parse(shop.feed_interval))
            yield Poll("feed", shop.feed, shop.name, interval, note=note)
        if shop.discover:
            kind = "sitemap" if shop.sitemaps else "robots"
            interval = int(Duration.parse(shop.discover_interval))
            note = digest(repr(shop.paths), 4)
            for url in shop.sitemaps or [f"{origin}/robots.txt" for origin in shop.origins]:
                yield Poll(kind, url, shop.name, interval, LEFTOVER, note=note)


def wanted(known: PollState | None, poll: Poll, now: int) -> PollState:
    """A recurring poll keeps its place in time when its interval changes."""
    if known is None:
        return PollState(poll, now, poll.id)
    if known.polled_at is None or known.failures or known.poll == poll:
        return replace(known, poll=poll)
    return replace(known, poll=poll, due_at=known.polled_at + poll.interval)


def asked(known: PollState | None, poll: Poll, root: str, now: int) -> PollState | None:
    """The state of a one-off poll that is asked for, or None if there is nothing to do."""
    if known and not known.ended:
        return None
    if known and poll.edition and known.poll.edition == poll.edition and not known.failures:
        return None
    return PollState(replace(poll, interval=0), now, root)


def rewind(state: PollState, clock: Rewind) -> PollState:
    """One that has ended is kept for as long as it would have been."""
    polled_at = state.polled_at and clock.stamp(state.polled_at)
    step = (state.polled_at or 0) - (polled_at or 0)
    if state.ended:
        return replace(state, polled_at=polled_at, due_at=state.due_at - step)
    due_at = clock.now if step else clock.due(state.due_at, max(state.poll.interval, HOUR))
    return replace(state, polled_at=polled_at, due_at=due_at)


def after(state: PollState, polled: Polled, now: int) -> PollState | None:
    """None when there is nothing left to remember."""
    failures = state.failures + 1 if polled.problem else 0
    state = replace(state, failures=failures, polled_at=now, last=replace(polled, more=[]))
    retry = HOUR if polled.lasting else min(5 * SECOND << min(failures, 20), HOUR)
    if interval := state.poll.interval:
        due_at = now + (min(retry, interval) if failures else interval)
        if state.poll.hours:
            opening = rest_until(state.poll.hours, now)
            due_at = max(due_at, min(opening, now + HOUR) if failures else opening)
        return replace(state, due_at=due_at)
    if 0 < failures < (_OWN_API_TRIES if state.poll.own_api else _TRIES) and not polled.lasting:
        return replace(state, due_at=now + retry)
    if state.troubled:
        return replace(state, due_at=now + _FAILURE_SHOWN_FOR, ended=True)
    if state.poll.edition:
        return replace(state, due_at=now + UNTRACKED_INTERVAL, ended=True)
    return None
