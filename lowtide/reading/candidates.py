"""Lists every amount that was considered, and applies choices and a shop's selectors."""

from lowtide.reading.amounts import declared_amounts
from lowtide.reading.declared.claims import DeclaredOffer
from lowtide.reading.model import Candidate, Evidence
from lowtide.reading.parsing.page import Page
from lowtide.reading.scoring.captions import AMOUNT
from lowtide.reading.scoring.options import Entry, Option
from lowtide.reading.scoring.verdict import Verdict
from lowtide.reading.visible.mentions import Mention
from lowtide.reading.visible.view import View

_CANDIDATES_MAX = 40
_LEADING = 3

_WHY_NOT = {
    "current": "less likely than the winner",
    "list": "a list or former price",
    "member": "not open to everyone",
    "coupon": "needs a code",
    "used": "not a new item",
    "bulk": "only for several at once",
    "unit": "a price per unit",
    "instalment": "one of several payments",
    "pre-tax": "before tax",
    "saving": "a saving",
    "shipping": "about delivery",
    "extra": "the price of an extra",
    "related": "another product's price",
    "from": "the low end of a range",
    "lapsed": "not valid today",
    "unscaled": "a whole number that may count cents",
}


def explain(
    entries: list[Entry],
    ranked: list[Option],
    verdict: Verdict,
    winner: Entry | None,
    currency: str | None,
) -> tuple[Candidate, ...]:
    """One place for each of the likeliest amounts, then the places that agree, then the rest."""
    ranked = sorted(ranked, key=lambda option: option.amount != verdict.amount)
    ranks = {option.amount: rank for rank, option in enumerate(ranked)}
    leading = [winner] if winner else []
    leading += [option.leader for option in ranked[len(leading) : _LEADING]]

    def order(entry: Entry) -> tuple[int, int]:
        group = 0 if entry in leading else 1 if entry.amount == verdict.amount else 2
        return group, ranks.get(entry.amount, len(ranks))

    ordered = sorted(entries, key=order)
    declared = [entry for entry in ordered if entry.evidence.signal != "visible"]
    surplus = set(declared[_CANDIDATES_MAX // 2 :])
    candidates = []
    for entry in [entry for entry in ordered if entry not in surplus][:_CANDIDATES_MAX]:
        option = ranked[ranks[entry.amount]] if entry.amount in ranks else Option(entry.amount)
        label = entry.source.label
        is_price = entry is winner or entry.source is verdict.mention
        candidates.append(
            Candidate(
                entry.amount,
                (None if is_price else entry.source.currency) or currency,
                "current" if is_price and label not in ("from", "unit", "pre-tax") else label,
                entry.evidence,
                f"won: {verdict.reason}" if entry is winner else _why(entry, verdict),
                round(option.probability, 3),
                (entry.caption or option.caption).replace(AMOUNT, "…"),
            )
        )
    return tuple(candidates)


def _why(entry: Entry, verdict: Verdict) -> str:
    source = entry.source
    if source is verdict.mention or any(source is offer for offer in verdict.offers):
        return "agrees"
    if not entry.amount:
        return "lost: zero is a placeholder"
    if source.label == "current" and verdict.amount in (None, entry.amount):
        return "agrees" if verdict.amount else f"lost: {verdict.reason}"
    return f"lost: {_WHY_NOT.get(source.label, 'not shown as a price')}"


def by_choice(entries: list[Entry], page: Page) -> tuple[Verdict, Entry | None]:
    """The candidate that someone chose. If it has gone, there is no price."""
    signal, place = page.hints.chosen_signal, page.hints.chosen_place
    for entry in entries:
        matches = signal in (None, entry.evidence.signal) and place in (None, entry.evidence.place)
        if matches and entry.amount and (place or entry.source.label == "current"):
            verdict = Verdict(entry.amount, "chosen in the shop's settings")
            for other in (entry, *entries):
                if other is entry or (other.amount, other.source.label) == (
                    entry.amount,
                    "current",
                ):
                    if isinstance(other.source, DeclaredOffer):
                        verdict.offers.append(other.source)
                    else:
                        verdict.mention = verdict.mention or other.source
            return verdict, entry
    return Verdict(None, "the candidate chosen in the shop's settings is not on the page"), None


def by_selector(selector: str, page: Page, view: View, offers: list[DeclaredOffer]) -> Verdict:
    """The price under a shop's own selector, whatever the words around it suggest."""
    found = [m for m in view.selected(selector) if m.amount]
    if mention := min(found, key=lambda m: (m.label != "current", m.element.struck), default=None):
        mention.label = "current"
        return Verdict(
            mention.amount, "found by the shop's selector", mention, _giving(offers, mention)
        )
    node = page.tree.css_first(selector)
    raw = (node and (node.attrs.get("content") or node.attrs.get("value"))) or ""
    if (amounts := declared_amounts(raw, page.market)) and amounts[0]:
        offer = DeclaredOffer(amounts, None, Evidence("selector", selector, raw))
        return Verdict(amounts[0], "found by the shop's selector", None, [offer])
    return Verdict(None, f"the shop's price selector {selector!r} finds no price")


def by_preference(page: Page, view: View, offers: list[DeclaredOffer]) -> Verdict | None:
    """The first public price in a place where this shop is known to put it."""
    if page.hints.no_offer_selector and page.tree.css_first(page.hints.no_offer_selector):
        return Verdict(None, "the shop has no new item on offer")
    for selector in page.hints.prefer_selectors:
        for mention in view.selected(selector):
            if (
                mention.label in ("current", "from")
                and mention.amount
                and not mention.element.hidden
            ):
                reason = "shown where this shop puts its price"
                return Verdict(mention.amount, reason, mention, _giving(offers, mention))
    return None


def _giving(offers: list[DeclaredOffer], mention: Mention) -> list[DeclaredOffer]:
    return [offer for offer in offers if mention.amount in offer.amounts]
