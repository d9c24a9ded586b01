"""Safeguards taken away on purpose, each with the check that must notice."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from lowtide.scheduling.tokens import Limit
from sim.scenarios.faults import flawed
from storage.ports import Database

_QUARANTINE = "lowtide.verification.quarantine"
_CONDITIONAL = "lowtide.scheduling.conditional"
_NEVER = 10**6


@dataclass(frozen=True)
class Mutation:
    check: str
    patches: Mapping[str, object] = field(default_factory=dict)  # replacements, by full name
    storm: tuple[str, ...] = ()  # the faults that show the flaw, so that few seeds are needed
    database: Callable[[Database], Any] = lambda db: db


def _replace(check: str, name: str, flaw: object, *storm: str) -> Mutation:
    return Mutation(check, {name: flaw}, storm)


MUTATIONS = {
    # Owners.
    "no-epoch-check": Mutation(
        "fence", storm=("takeover during commit",), database=flawed.NoEpochCheck
    ),
    "no-fence-for-hand-offs": Mutation(
        "hand-offs", storm=("commit lands late",), database=flawed.NoEpochCheck
    ),
    "position-apart": Mutation("log", storm=("crash after commit",), database=flawed.PositionApart),
    "delete-raises": _replace(
        "soundness", "lowtide.alerts.transitions.delete", lambda alert, now: 1 / 0
    ),
    # Politeness.
    "loose-limit": _replace("limit", "actors.budget.shop_budget.ShopBudget.limit", Limit(5, 1)),
    "no-retry-after": _replace(
        "retry-after",
        "actors.fetcher.visit.retry_after",
        lambda header, now: None,
        "request refused",
    ),
    "no-robots": _replace(
        "robots", "lowtide.sources.robots.Robots.allows", lambda robots, url: True
    ),
    "any-403-slows-a-shop": _replace(
        "back-off",
        "lowtide.sources.refusals.slows_shop",
        lambda status, headers, worked: status in (401, 403, 429),
        "members only",
    ),
    # Prices that were not real.
    "rounded-prices": _replace(
        "changes", "lowtide.observations.to_cents", lambda price, currency: round(price) * 100
    ),
    "no-second-look": _replace("changes", f"{_QUARANTINE}.BIG_MOVE_PERCENT", 1000, "typo"),
    "feeds-unverified": _replace(
        "changes", "lowtide.products.feeds.doubt_row", lambda *_: None, "feed", "feed typo"
    ),
    "no-sale-dates": _replace(
        "changes", "lowtide.sources.sale_dates.sale_is_on", lambda *_: True, "feed", "future sale"
    ),
    "cut-bodies-pass": Mutation(
        "changes",
        {
            "actors.network.unpacking.require_end": lambda ended: None,
            "lowtide.sources.bodies.is_cut_html": lambda body, open_ended: False,
        },
        ("cut body",),
    ),
    "instalments-pass": _replace(
        "changes", f"{_QUARANTINE}.may_be_instalment", lambda *_: False, "redesign, then sale"
    ),
    "release-whatever-is-held": _replace(
        "changes",
        "lowtide.products.verification.decide",
        flawed.release_whatever_is_held,
        "admin",
        "instalments",
    ),
    "rejections-forgotten": _replace(
        "rejections", f"{_QUARANTINE}.is_rejected", lambda *_: False, "admin", "big drop"
    ),
    "rows-confirm": _replace(
        "freshness", "lowtide.products.leads.on_row", flawed.confirm_row, "variants"
    ),
    "unproved-validators": _replace(
        "freshness", f"{_CONDITIONAL}.PROOFS_NEEDED", 0, "stuck validators"
    ),
    "branches-merged": _replace(
        "identity", "lowtide.products.merging.url_name", flawed.name_without_branch, "branch"
    ),
    "links-not-merged": _replace(
        "identity", "lowtide.products.merging.find_survivor", lambda *_: (None, None)
    ),
    "strangers-believed": _replace(
        "crowd", "lowtide.products.reports._is_believed", lambda *_: True, "crowd"
    ),
    "held-prices-ranked": _replace(
        "catalogs",
        "actors.shard.catalogs.item_prices.show",
        flawed.show_any_offer,
        "catalog",
        "typo",
    ),
    # Prices that are lost.
    "blocks-are-dead-links": Mutation(
        "changes",
        {
            "lowtide.sources.refusals._TOO_FAST": (429, 503),
            "lowtide.sources.refusals._REFUSED": (403,),
        },
        ("430", "challenge"),
    ),
    "no-cookies": _replace(
        "changes", "actors.fetcher.cookies.Cookies.keep", lambda *_: None, "cookie redirect"
    ),
    "validators-not-audited": Mutation(
        "drops",
        {
            f"{_CONDITIONAL}.is_audit_due": lambda *_: False,
            "actors.fetcher.fetcher._AUDIT_SHARE": 0,
        },
        ("belief abused",),
    ),
    "only-equal-prices-agree": _replace(
        "drops",
        f"{_QUARANTINE}.agrees",
        lambda known, look, seen: look.cents == (seen.cents or 0),
        "wavering drop",
    ),
    "a-hold-for-each-template": _replace(
        "drops", "lowtide.products.verification.review", flawed.review_by_template, "two templates"
    ),
    "new-markup-held-for-good": _replace(
        "drops", f"{_QUARANTINE}._WAITS_ON_A_NEW_BASIS", _NEVER, "sale markup"
    ),
    "breaker-trips-for-good": _replace(
        "drops", f"{_QUARANTINE}._WAITS_WHILE_TRIPPED", _NEVER, "redesign, then sale"
    ),
    "silent-holds": _replace(
        "drops", "lowtide.products.verification.tell_watchers", lambda *_: [], "redesign, then sale"
    ),
    # History and series.
    "no-archive": _replace(
        "history", "actors.shard.archive.archive", lambda turn, closed: asyncio.sleep(0)
    ),
    "wrong-lows": _replace("series", "actors.shard.products.lows.lowest", lambda values: 1),
    "wild-ticks": _replace("ticks", "lowtide.quotes.ticks.is_jump", lambda before, after: False),
    # Alerts.
    "no-margin": _replace("alerts", "lowtide.alerts.rules._share", lambda target, margin: 0),
    "short-steps": _replace("alerts", "lowtide.alerts.transitions.FURTHER_PERCENT", 1),
    "no-cooldown": _replace("alerts", "lowtide.alerts.alert.Alert.cooldown", 0),
    "never-quiet": _replace("alerts", "lowtide.alerts.quiet.FIRINGS_PER_DAY", _NEVER, "flapping"),
    "deaf-while-paused": Mutation(
        "alerts",
        {
            "lowtide.alerts.transitions._while_paused": lambda alert: (),
            "actors.matcher.commands._caught_up": lambda batch, alert: asyncio.sleep(0, alert),
        },
        ("flapping",),
    ),
    "falls-during-a-wait-untold": _replace(
        "alerts", "lowtide.alerts.transitions.wake", flawed.wake_under_present_price, "flapping"
    ),
    "no-rescaling": _replace(
        "alerts", "lowtide.alerts.rules.Compare.rescaled", lambda rule, factor: rule
    ),
    "forgotten-results": _replace(
        "deliveries",
        "actors.notifier.scheduler.DeliveryScheduler.reload",
        flawed.reload_without_results,
        "commit refused",
    ),
}
