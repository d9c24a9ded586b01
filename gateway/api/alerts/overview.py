"""A user's alerts as a person looks through them: searched, sorted, and with sparklines."""

import unicodedata
from collections import Counter
from collections.abc import Callable
from itertools import compress
from math import inf
from operator import itemgetter
from typing import Annotated, Any, Literal, NamedTuple

from msgspec import Meta, Struct

from gateway.api.alerts.model import AlertView
from gateway.api.alerts.views import read_subjects, view_of
from gateway.api.operation import Call, Input, Label, operation
from lowtide.alerts.alert import Alert, State
from lowtide.alerts.rules import Priced, Rise
from lowtide.deals import sparkline
from lowtide.history import Segment
from lowtide.ids import kind_of
from lowtide.products import Product
from lowtide.settings import Settings
from lowtide.times import DAY
from storage.tables.alerts import ALERTS, user_alert_ids, user_alerts, user_span
from storage.tables.history import read_history
from storage.tables.products import PRODUCTS

_SPARK_PERIOD = 90 * DAY
_SPARK_POINTS = 45
_TAGS_MAX = 200

Group = Literal["watching", "fired", "paused", "ended"]
Sort = Literal["newest", "closest", "changed", "name", "price"]


class Selection(Input):
    """`search` looks for each of its words in titles, shops, links, symbols, notes and tags."""

    search: Label = ""
    tag: Label = ""
    show: Literal[Group, "all", "tracked"] = "all"  # "tracked": products that have no rule
    sort: Sort = "newest"
    offset: Annotated[int, Meta(ge=0, le=10**9)] = 0
    limit: Annotated[int, Meta(ge=1, le=200)] = 50


class Row(Struct):
    alert: AlertView
    sparkline: list[int | None]  # up to 90 days, in even steps
    shop: str | None = None
    has_picture: bool = False
    private: bool = False


class Overview(Struct):
    rows: list[Row]
    total: int


class Counts(Struct):
    groups: dict[str, int]  # by each value of `show`
    tags: dict[str, int]  # the commonest


class _Line(NamedTuple):
    alert: Alert
    product: Product | None


@operation("GET", "/overview")
async def get_overview(call: Call, query: Selection) -> Overview:
    """A page of your alerts, searched, filtered and sorted, each with a sparkline."""
    db, ids = call.service.db, await _select(call, query)
    wanted = ids[query.offset : query.offset + query.limit]
    found = await db.get(ALERTS, wanted)
    alerts = [found[id] for id in wanted if id in found]
    subjects = await read_subjects(call.service, {alert.subject for alert in alerts})
    return Overview([await _row(call, a, subjects.get(a.subject)) for a in alerts], len(ids))


@operation("GET", "/overview/counts")
async def count_alerts(call: Call) -> Counts:
    """How many alerts you have in each state and under each tag."""
    groups: Counter[str] = Counter()
    tags: Counter[str] = Counter()
    async for alerts in user_alerts(call.service.db, user_span(call.user.id, follows=False)):
        groups.update(map(_group, alerts))
        tags.update(tag for alert in alerts for tag in alert.options.tags)
    groups["all"] = groups.total()
    groups["tracked"] = len(await _select(call, Selection(show="tracked")))
    return Counts(groups, dict(tags.most_common(_TAGS_MAX)))


async def _select(call: Call, query: Selection) -> list[str]:
    ids = await _matching(call, query)
    if query.show != "tracked" or not ids:
        return ids
    ruled = await user_alert_ids(call.service.db, user_span(call.user.id, follows=False))
    subjects = {id.partition("-")[0] for id in ruled}
    return [id for id in ids if id.partition("-")[0] not in subjects]


async def _matching(call: Call, query: Selection) -> list[str]:
    db, own = call.service.db, user_span(call.user.id, follows=query.show == "tracked")
    words, any_group = _plain(query.search).split(), query.show in ("all", "tracked")
    if any_group and query.sort == "newest" and not (words or query.tag):
        return await user_alert_ids(db, own)
    ranked: list[tuple[Any, str]] = []
    unranked: list[str] = []
    rank_of = _RANKS[query.sort]
    async for alerts in user_alerts(db, own):
        if not any_group:
            alerts = [alert for alert in alerts if _group(alert) == query.show]
        if query.tag:
            alerts = [alert for alert in alerts if query.tag in alert.options.tags]
        products: dict[str, Product] = {}
        if words or query.sort != "newest":
            ids = {alert.subject for alert in alerts if kind_of(alert.subject) == "p"}
            products = await db.get(PRODUCTS, ids)
        lines = [_Line(alert, products.get(alert.subject)) for alert in alerts]
        if words:
            names = await _other_names(call, lines)
            texts = [_text(line, names, call.service.settings) for line in lines]
            found = [all(word in text for word in words) for text in texts]
            lines = list(compress(lines, found))
        for line in lines:
            rank = rank_of(line) if line.product and line.product.shown else None
            if rank is None:
                unranked.append(line.alert.id)
            else:
                ranked.append((rank, line.alert.id))
    return [id for _, id in sorted(ranked, key=itemgetter(0))] + unranked


def _group(alert: Alert) -> Group:
    if alert.state in (State.DONE, State.EXPIRED, State.FAILED):
        return "ended"
    if alert.options.paused:
        return "paused"
    return "fired" if alert.state in (State.FIRED, State.COOLING) else "watching"


def _distance(line: _Line) -> float | None:
    """The share of its price that is left to go. Only an order is made of it."""
    alert, shown = line.alert, line.product and line.product.shown
    target = alert.further or (alert.rule.target if isinstance(alert.rule, Priced) else None)
    if not (shown and shown.value and target) or shown.availability == "out_of_stock":
        return None
    share = (shown.value - target) / shown.value
    return -share if isinstance(alert.rule, Rise) else share


# For lines whose product has a price. None goes last.
_RANKS: dict[Sort, Callable[[Any], Any]] = {
    "newest": lambda _: None,
    "closest": _distance,
    "changed": lambda line: -line.product.shown.first_seen,
    "name": lambda line: _plain(
        line.alert.options.title or line.product.details.title or line.product.url
    ),
    # No two currencies are compared, so each is sorted apart.
    "price": lambda line: (line.product.currency or "", line.product.shown.value or inf),
}


def _text(line: _Line, names: dict[str, str], settings: Settings) -> str:
    alert, product = line
    shop = settings.shop_at(product.host).name if product else ""
    name = (
        f"{product.details.title or ''} {product.variant or ''} {product.url}"
        if product
        else names.get(alert.subject, "")
    )
    options = alert.options
    return _plain(f"{name} {shop} {options.title} {options.note} {' '.join(options.tags)}")


def _plain(text: str) -> str:
    """Without case or accents, which people leave out when they search."""
    if text.isascii():
        return text.lower()
    parts = unicodedata.normalize("NFKD", text.casefold())
    return "".join(part for part in parts if not unicodedata.combining(part))


async def _other_names(call: Call, lines: list[_Line]) -> dict[str, str]:
    """Of the subjects that are not products."""
    ids = {line.alert.subject for line in lines if line.product is None}
    return {id: each.name for id, each in (await read_subjects(call.service, ids)).items()}


async def _row(call: Call, alert: Alert, subject: object) -> Row:
    service, shown = call.service, getattr(subject, "shown", None)
    row = Row(view_of(alert, subject), [])
    if isinstance(shown, Segment):
        since = service.clock.now() - _SPARK_PERIOD
        history = await read_history(service.db, shown, since, _SPARK_PERIOD // DAY + 3)
        row.sparkline = sparkline(history.rows, _SPARK_POINTS)
    if isinstance(subject, Product):
        row.shop = service.settings.shop_at(subject.host).name
        row.private = subject.visited_only
        row.has_picture = bool(subject.details.image) and not row.private
    return row
