"""Decides what an import adds, given each entry of the file and what is stored already."""

from collections import Counter
from typing import NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from lowtide.accounts import User
from lowtide.alerts.alert import Alert, State, alert_id, follow_id
from lowtide.alerts.limits import imported_options
from lowtide.alerts.rules import Below, Follow, Move, Priced, Rule
from lowtide.alerts.wording import rule_words
from lowtide.ids import digest
from lowtide.importing.entries import Past, PastPrice, Wish
from lowtide.money import currency_clash, from_cents
from lowtide.products import Product

_SHOWN_MAX = 20
_REJECTED_LISTED_MAX = 10_000
_EARLIEST = 315_532_800_000  # 1980


class Rejection(Struct):
    where: str
    reason: str


class Sample(Struct):
    where: str
    url: str
    action: str


class Summary(Struct):
    """In a preview, what would be added."""

    preview: bool
    alerts: int = 0
    products: int = 0  # tracked with no alert
    prices: int = 0
    already_there: int = 0
    updated: int = 0  # alerts from an earlier import whose target has changed
    rejected_count: int = 0
    rejected: list[Rejection] = field(default_factory=list)
    ignored_columns: list[str] = field(default_factory=list)
    sample: list[Sample] = field(default_factory=list)


class Wanted(NamedTuple):
    id: str  # of the alert
    wish: Wish
    url: str
    subject: str


class ImportPlan:
    def __init__(self, user: User, now: int, *, preview: bool) -> None:
        self.user, self.now, self.summary = user, now, Summary(preview)
        # What is left in the quotas: True for follows, False for alerts.
        self.room: Counter[bool] = Counter()
        self.own: dict[str, list[Alert]] = {}  # the user's alerts, by subject
        self.starts: dict[str, int] = {}  # where each product's stored history begins
        self.alerts: dict[str, tuple[Alert, str]] = {}  # to create, each with its link
        self.updates: dict[str, tuple[Alert, Rule, str]] = {}  # with a new rule, and its terms
        self._named: set[str] = set()  # own alerts that the file accounts for
        self._currencies: dict[str, str | None] = {}
        self.past: dict[str, tuple[str, dict[int, PastPrice]]] = {}  # link, and prices by time

    def take(
        self, entry: Wish | Past, url: str, subject: str, product: Product | None
    ) -> list[Wanted]:
        """The alert that the entry needs, if any, to be looked up and given to `take_wish`."""
        if clash := _other_currency(entry, product):
            self.reject(entry.where, clash)
            return []
        if isinstance(entry, Past):
            if not self._take_past(entry, url, subject):
                return []
            entry = Wish("", entry.link, Follow())
        currency = self._currencies[subject] = product.currency if product else None
        if isinstance(entry.rule, Follow):
            return [Wanted(follow_id(subject, self.user.id), entry, url, subject)]
        terms, own = _terms(entry.rule, currency, self.user.id), self.own.get(subject, ())
        for old in own:
            if terms in (self._imported_as(old), _terms(old.rule, currency, self.user.id)):
                self._named.add(old.id)
                if _failed_on_currency(old) and old.rule != entry.rule:
                    self.updates[old.id] = old, entry.rule, terms  # the file has been corrected
                    self.summary.alerts += 1
                else:
                    self.summary.already_there += 1
                return []
        # An alert keeps its id when a later file changes its rule.
        id, taken = alert_id(subject, terms), {old.id for old in own}
        while id in taken:
            id = alert_id(subject, digest(id))
        return [Wanted(id, entry, url, subject)]

    def finish(self) -> None:
        """A new target replaces an imported one of its kind that the file no longer has."""
        for new, _ in list(self.alerts.values()):
            for old in self.own.get(new.subject, ()) if new.options.imported else ():
                replaced = _kind(old.rule) == _kind(new.rule) and old.id not in self._named
                if replaced and self._imported_as(old):
                    self._named.add(old.id)
                    self.updates[old.id] = old, new.rule, new.options.imported
                    del self.alerts[new.id]
                    self.summary.alerts -= 1
                    self.summary.updated += 1
                    break

    def _imported_as(self, alert: Alert) -> str:
        """Format 1 marked an imported alert only by its id."""
        terms = _terms(alert.rule, self._currencies[alert.subject], self.user.id)
        return alert.options.imported or (terms if alert.id.endswith(terms) else "")

    def take_wish(self, wanted: Wanted, old: Alert | None) -> None:
        (id, wish, url, subject), summary = wanted, self.summary
        if id in self.alerts or (old is not None and old.state is not State.DELETED):
            summary.already_there += bool(wish.where)
            return
        try:
            options = imported_options(wish.note, wish.tags, paused=wish.paused)
        except ValueError as error:
            self.reject(wish.where, str(error))
            return
        if self.room[follows := isinstance(wish.rule, Follow)] <= 0:
            self.reject(wish.where or url, "it would pass your quota")
            return
        self.room[follows] -= 1
        if not follows:
            options = replace(options, imported=_terms(wish.rule, None, self.user.id))
        arming = old.arming + 1 if old else 0
        alert = Alert(id, subject, self.user.id, wish.rule, self.now, (), options, arming=arming)
        self.alerts[id] = alert, url
        summary.products += follows
        summary.alerts += not follows
        self._show(wish.where, url, "track" if follows else f"alert when {rule_words(wish.rule)}")

    def _take_past(self, past: Past, url: str, subject: str) -> bool:
        """True for a product's first price, since the product must then be tracked too."""
        price, (_, prices) = past.price, self.past.get(subject, (url, {}))
        if not self.user.admin:
            self.reject(past.where, "history is shared, so only an admin may import past prices")
        elif not _EARLIEST <= price.at <= self.now:
            self.reject(past.where, "its date is in the future or before 1980")
        elif price.at >= self.starts[subject] or prices.get(price.at) == price:
            self.summary.already_there += 1
        elif price.at in prices:
            self.reject(past.where, "an earlier row gives another price for the same time")
        else:
            prices[price.at], self.past[subject] = price, (url, prices)
            self.summary.prices += 1
            self._show(past.where, url, f"past price {price.amount or 'sold out'}")
            return len(prices) == 1
        return False

    def reject(self, where: str, reason: str) -> None:
        self.summary.rejected_count += 1
        if len(self.summary.rejected) < _REJECTED_LISTED_MAX:
            self.summary.rejected.append(Rejection(where, reason))

    def _show(self, where: str, url: str, action: str) -> None:
        if where and len(self.summary.sample) < _SHOWN_MAX:
            self.summary.sample.append(Sample(where, url, action))


def _kind(rule: Rule) -> tuple[type, bool]:
    return type(rule), isinstance(rule, Below) and rule.percent is not None


def _terms(rule: Rule, currency: str | None, user: str) -> str:
    """The same for the same rule, whether typed, imported or stored. It ends an imported id.

    Stored ids depend on the name of the rule's class, which therefore must not change.
    """
    amount = rule.amount if isinstance(rule, Priced) else None
    percent = rule.percent if isinstance(rule, Below | Move) else None
    if isinstance(rule, Priced) and rule.target and currency and not (amount or percent):
        amount = from_cents(rule.target, currency)
    terms = [f"{number.normalize():f}" if number else "" for number in (amount, percent)]
    terms += [rule.direction] if isinstance(rule, Move) else []
    return digest(f"{user} {type(rule).__name__} {terms}")


def _other_currency(entry: Wish | Past, product: Product | None) -> str | None:
    given = entry.rule if isinstance(entry, Wish) else entry.price
    stated = given.currencies if isinstance(given, Priced | PastPrice) else ()
    return currency_clash("it", stated, product.currency if product else None)


def _failed_on_currency(alert: Alert) -> bool:
    rule = alert.rule
    return alert.state is State.FAILED and isinstance(rule, Priced) and bool(rule.currencies)
