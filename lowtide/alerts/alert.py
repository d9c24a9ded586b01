"""An alert: a rule, its options, and where it stands. `transitions` is what moves it."""

from decimal import Decimal
from enum import StrEnum

from msgspec import Struct

from lowtide.alerts.quiet import Tally
from lowtide.alerts.rules import Rule, Triggers
from lowtide.changes import Side, Trigger
from lowtide.ids import digest
from lowtide.observations import Failure


class State(StrEnum):
    PENDING = "pending"
    ARMED = "armed"
    FIRED = "fired"
    COOLING = "cooling"
    DONE = "done"
    EXPIRED = "expired"
    FAILED = "failed"
    MOVED = "moved"
    DELETED = "deleted"


LIVE = frozenset((State.PENDING, State.ARMED, State.FIRED, State.COOLING))
MOVES_MAX = 20  # how often a user may move one product to another link


class Former(Struct, frozen=True, array_like=True):
    """A product that a user tracked until they moved to another link."""

    product: str
    until: int


class Options(Struct, frozen=True, omit_defaults=True):
    margin: Decimal | None = None  # None leaves these two to the rule
    cooldown: int | None = None
    once: bool = False
    paused: bool = False
    expires_at: int | None = None
    note: str = ""
    tags: tuple[str, ...] = ()
    imported: str = ""  # names the rule that an import last gave it
    # On a product.
    interval: int | None = None  # the longest that its owner wants between checks
    unconfirmed: bool = False  # while the shop refuses Lowtide, the crowd's price may fire it
    title: str = ""  # its owner's name for the product
    former: tuple[Former, ...] = ()  # oldest first; only the alert that `follow_id` names has them


class Alert(Struct, frozen=True, omit_defaults=True):
    id: str  # starts with the subject's id, and so with its slot
    subject: str
    user: str
    rule: Rule
    created_at: int
    channels: tuple[str, ...] = ()  # none means all of the user's
    options: Options = Options()
    state: State = State.PENDING
    triggers: Triggers = ()
    timer: int | None = None
    since: int = 0  # it ignores changes up to this number, so seeing one twice is harmless
    arming: int = 0
    fired_at: int | None = None
    fired_price: int | None = None
    further: int | None = None  # the price that a further drop must reach
    tally: Tally | None = None
    old_news: int | None = None  # the price that it was set at, if that is not to fire it
    failure: Failure | None = None
    moved_to: str | None = None
    first_id: str | None = None

    @property
    def public_id(self) -> str:
        """The id that its owner was given, which a merge does not change."""
        return self.first_id or self.id

    @property
    def watching(self) -> bool:
        return self.state in LIVE

    @property
    def wishes(self) -> tuple[int | None, bool]:
        """What it asks of its product's shard: an interval, and word of the crowd's prices."""
        if not self.watching:
            return None, False
        return None if self.options.paused else self.options.interval, self.options.unconfirmed

    @property
    def quiet(self) -> Tally | None:
        """The firings that keep it quiet until its timer ends."""
        return self.tally if self.state is State.ARMED and self.timer is not None else None

    @property
    def awaits_recovery(self) -> bool:
        """It has fired, and re-arms when the value has moved back."""
        return self.state is State.FIRED or self.further is not None

    @property
    def wake_at(self) -> int | None:
        expires_at = self.options.expires_at
        if expires_at is None or self.state not in LIVE:
            return self.timer
        return expires_at if self.timer is None else min(self.timer, expires_at)

    @property
    def margin(self) -> Decimal:
        return self.rule.margin if self.options.margin is None else self.options.margin

    @property
    def cooldown(self) -> int:
        return self.rule.cooldown if self.options.cooldown is None else self.options.cooldown

    def trigger(self, side: Side) -> Trigger | None:
        for trigger in self.triggers:
            if trigger.side == side:
                return trigger
        return None


def alert_id(subject: str, suffix: str) -> str:
    return f"{subject}-{suffix}"


def follow_id(subject: str, user: str) -> str:
    """The same every time, so that tracking a product twice adds nothing."""
    return alert_id(subject, digest(user))
