"""Weighs what a page declares against what it shows, and settles on one price or none."""

import re
from dataclasses import dataclass, field
from decimal import Decimal

from lowtide.reading.amounts import is_tax
from lowtide.reading.currencies import digits_of
from lowtide.reading.declared import open_graph, state
from lowtide.reading.declared.claims import Claim, DeclaredOffer
from lowtide.reading.declared.gather import Declared
from lowtide.reading.visible.mentions import Mention
from lowtide.reading.visible.view import CONVINCING, View
from lowtide.reading.words import PAGE, fold, likeness

_AGREEMENT_BONUS = 4
_CLEAR_LEAD = 1.25
OVERRULING = 6.5  # the score at which a shown price beats metadata that nothing else explains
# The labels that show a declared amount not to be the price, and where the price then lies.
_PLAUSIBLE_RATIOS = {
    "list": (0.05, 1),
    "member": (1, 2.5),
    "coupon": (1, 2.5),
    "pre-tax": (1, 1.3),
    "used": (1, 10),
    "instalment": (1.5, 100),
}
_ON_REQUEST = "the shop gives the price only on request"
_SIDE_LABELS = ("unit", "bulk", "saving", "shipping")
_PLACEHOLDER = re.compile(r"0\.01|1|9{5,}(?:\.99)?")


@dataclass(slots=True)
class Verdict:
    amount: Decimal | None
    reason: str
    mention: Mention | None = None  # where the page shows the price
    offers: list[DeclaredOffer] = field(default_factory=list)  # the declared offers that give it
    conflict: bool = False


def weigh(declared: Declared, view: View) -> Verdict:
    offers = _priced(declared.claims)
    shown = [m for m in view.mentions if m.label in ("current", "from") and m.amount]

    def rank(mention: Mention) -> float:
        # A hidden amount is often just the metadata once more.
        bonus = _AGREEMENT_BONUS / 2 if mention.element.hidden else _AGREEMENT_BONUS
        return mention.score + bonus * bool(giving(offers, mention))

    best = max(shown, key=rank, default=None)
    if best and (agreeing := giving(offers, best)):
        firm = any(offer.label == "current" for offer in agreeing)
        if sale := _unmarked_sale(best, shown, offers):
            reason = "shown right beside the higher amount that the metadata gives"
            return Verdict(sale.amount, reason, sale, conflict=True)
        if best.score > (0 if firm else CONVINCING - 1):
            return Verdict(best.amount, "shown on the page and declared by it", best, agreeing)
    if not offers:
        return _shown_alone(best, declared, view)
    return _unconfirmed(offers, best, declared, view)


def _unmarked_sale(
    high: Mention, shown: list[Mention], offers: list[DeclaredOffer]
) -> Mention | None:
    """Only a style sheet may strike a former price out, and metadata often keeps that price."""
    for low in shown:
        # A lower amount that comes second may be for members, or for one of a pack.
        beside = high.first - low.last == 1
        leads = (
            low.undercuts and low.amount < high.amount and low.score > max(high.score, OVERRULING)
        )
        if beside and leads and not giving(offers, low) and not is_tax(low.amount, high.amount):
            return low
    return None


def giving(offers: list[DeclaredOffer], mention: Mention) -> list[DeclaredOffer]:
    """The offers that declare the amount shown."""
    return [
        offer
        for offer in offers
        if mention.amount in offer.amounts or _counts_cents(offer, mention)
        if not (offer.currency and mention.currency) or offer.currency == mention.currency
    ]


def _counts_cents(offer: DeclaredOffer, mention: Mention) -> bool:
    """Some templates declare 29.99 as 2999."""
    return mention.amount.scaleb(digits_of(mention.currency)) == offer.amounts[0]


def _priced(claims: list[Claim]) -> list[DeclaredOffer]:
    """The offers that may be the price. One for the link's own variant rules out the others."""
    offers = [offer for claim in claims for offer in claim.for_sale]
    offers = offers if any(offer.amounts for offer in offers) else []
    vague = [o for claim in claims for o in claim.offers if o.label in ("from", "unscaled")]
    offers = [offer for offer in offers + vague if offer.amounts and offer.amounts[0]]
    chosen = {offer.amounts[0] for offer in offers if offer.selected}
    return [offer for offer in offers if not chosen or offer.amounts[0] in chosen]


def _shown_alone(best: Mention | None, declared: Declared, view: View) -> Verdict:
    """With no metadata, the page must look like a product's and the amount like its price."""
    if best is None:
        return _last_resort(declared, view)
    if any(
        o.label == "used" and best.amount in o.amounts for c in declared.claims for o in c.offers
    ):
        return Verdict(None, "only a used item is on offer")
    if view.withholds_price(best.index):
        return Verdict(None, _ON_REQUEST)
    signs = view.signs_near(best)
    sells = declared.is_product or signs.buttons or signs.in_stock or signs.sold_out
    rivals = [m.score for m in view.mentions if m.amount != best.amount]
    lead = best.score - max(rivals, default=0)
    # Generated class names cost a price its score, but not its lead over every other amount.
    unrivalled = best.score >= CONVINCING - 1 and lead >= _CLEAR_LEAD and signs.live_buttons
    # With nothing to buy nearby, a second likely amount may as well be the product's.
    rivalled = not sells and max(rivals, default=0) >= CONVINCING
    if declared.is_listing or rivalled or not (best.score >= CONVINCING or unrivalled):
        return Verdict(None, "no amount on the page is clearly this product's price")
    if not declared.is_product and _follows_sorting(best, view):
        return Verdict(None, "the page lists several products")
    if declared.is_article and not signs.buttons:
        return Verdict(None, "the page is an article")
    if signs.sold_out and not signs.buttons and best.index > signs.sold_out[0] + 8:
        return Verdict(None, "the product is sold out and shows no price")
    peers = {
        other.amount
        for other in view.mentions
        if other.label == "current" and not other.element.hidden and not other.element.in_picker
        if (other.element.depth, other.element.classes)
        == (best.element.depth, best.element.classes)
    }
    if len(peers) > (3 if sells else 2) and not declared.is_product:
        return Verdict(None, "the page shows many prices alike")
    return Verdict(best.amount, "the price shown by the title and buy button", best)


def _last_resort(declared: Declared, view: View) -> Verdict:
    """Goods sold by weight have only a price per unit, and trade shops only one before tax."""
    for only in view.mentions if view.titles and not declared.is_listing else ():
        is_price = only.label in ("unit", "pre-tax") and only.in_price_element and only.amount
        if is_price and view.signs_near(only).live_buttons:
            return Verdict(only.amount, f"the page shows only a {only.label} price", only)
    first = next((m for m in view.mentions if not (m.element.region or m.element.hidden)), None)
    if first and first.doubtful and first.amount and view.titles and not declared.is_listing:
        is_placed = first.in_price_element and 0 < first.index - view.titles[0] < 25
        if is_placed and view.signs_near(first).live_buttons:
            return Verdict(first.amount, "the first amount under the title; no other fits", first)
    return Verdict(None, "the page shows no price for a new item that anyone can buy")


def _follows_sorting(mention: Mention, view: View) -> bool:
    """Controls for sorting stand between a listing's title and its first price."""
    if sum(other.element.classes == mention.element.classes for other in view.mentions) < 5:
        return False
    return any(
        len(piece := view.text.pieces[index]) < 200
        and PAGE["listing"].begins(fold(piece.strip()))
        and view.element_at(index).region != "related"  # reviews can be sorted too
        for index in range(min(view.titles, default=0), mention.index)[-150:]
    )


def _unconfirmed(
    offers: list[DeclaredOffer], best: Mention | None, declared: Declared, view: View
) -> Verdict:
    """The page declares a price, and does not show it as the price."""
    offers = [offer for offer in offers if offer.label == "current"] or offers
    first = offers[0]
    convincing = best if best and best.score >= CONVINCING else None
    twins = [m for m in view.mentions if not m.element.hidden and giving(offers, m)]
    demoted = next((m for m in twins if m.label in _PLAUSIBLE_RATIOS), None)
    if demoted and best and ((convincing and not demoted.doubtful) or _are_near(best, demoted)):
        low, high = _PLAUSIBLE_RATIOS[demoted.label]
        if low < best.amount / demoted.amount < high:
            reason = f"shown as the price, while the metadata gives the {demoted.label} price"
            return Verdict(best.amount, reason, best)
    if first.selected and declared.link_has_choices:
        # Scripts switch the variant after loading, so the page may still show the default one.
        return _declared(offers, "declared for the variant that the link selects")
    if demoted and demoted.label in ("used", "instalment"):
        return Verdict(None, f"the declared amount is the {demoted.label} price")
    if convincing and convincing.score >= OVERRULING and _only_follow(twins, convincing):
        reason = f"shown as the price, while the metadata gives the {twins[0].label} amount"
        return Verdict(convincing.amount, reason, convincing, conflict=True)
    if convincing and not any(twin.label not in ("related", "other") for twin in twins):
        converted = first.currency and convincing.currency not in (None, first.currency)
        is_guess = first.label != "current" or first.evidence.signal == state.SIGNAL
        explained = converted or is_guess or is_tax(first.amounts[0], convincing.amount)
        reason = "shown as the price, though the metadata gives another"
        ratio = convincing.amount / first.amounts[0]
        is_scaled = ratio.normalize().as_tuple().digits == (1,)  # by a power of ten
        credible = 0.2 < ratio < 5 or is_scaled or _is_placeholder(first)
        if explained or (credible and convincing.score >= OVERRULING):
            return Verdict(convincing.amount, reason, convincing, conflict=not explained)
        verdict = _declared(offers, "declared by the page, though it shows another amount")
        verdict.conflict = True
        return verdict
    if first.label != "current":
        return Verdict(None, "the page declares no single, clear price")
    if doubt := _doubt_of_unshown(first, twins, declared, view):
        return Verdict(None, doubt)
    verdict = _declared(offers, "declared by the page")
    verdict.mention = next((twin for twin in twins if twin.amount == verdict.amount), None)
    return verdict


def _are_near(one: Mention, other: Mention) -> bool:
    return abs(one.index - other.index) <= 6


def _only_follow(twins: list[Mention], price: Mention) -> bool:
    """Whether the declared amount is shown only as a remark after the price."""
    return bool(twins) and all(t.label in _SIDE_LABELS and t.index > price.index for t in twins)


def _is_placeholder(offer: DeclaredOffer) -> bool:
    return _PLACEHOLDER.fullmatch(f"{offer.amounts[0].normalize():f}") is not None


def _doubt_of_unshown(
    offer: DeclaredOffer, twins: list[Mention], declared: Declared, view: View
) -> str | None:
    """Why a declared amount that the page does not show as the price is not to be believed."""
    if any(twin.label != "related" for twin in twins):
        return None
    if view.withholds_price():
        return _ON_REQUEST
    if not twins:
        return "the declared amount is a placeholder" if _is_placeholder(offer) else None
    has_own_button = any(index < twins[0].index for index in view.signs_near(None).buttons)
    if _follows_sorting(twins[0], view) and not has_own_button:
        return "the page lists several products"
    own = declared.own_names[:1] if offer.evidence.signal != open_graph.SIGNAL else []
    if own and declared.names and max(likeness(own[0], name) for name in declared.names) < 0.3:
        return "the metadata is about another product on the page"
    return None


def _declared(offers: list[DeclaredOffer], reason: str) -> Verdict:
    """The most trustworthy signal's first offer that can be bought."""
    signal = offers[0].evidence.signal
    own = [offer for offer in offers if offer.evidence.signal == signal]
    backed = {offer.amounts[0] for offer in offers if offer.evidence.signal != signal}
    winner = max(own, key=lambda o: (o.amounts[0] in backed, o.availability != "out_of_stock"))
    amount = winner.amounts[0]
    agreeing = [winner, *(o for o in offers if o is not winner and amount in o.amounts)]
    disputed = bool(backed) and len({offer.evidence.signal for offer in agreeing}) == 1
    return Verdict(amount, reason, None, agreeing, conflict=disputed)
