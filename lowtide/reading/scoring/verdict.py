"""Answers with the likeliest amount if it clearly leads, and says what disagrees with it."""

from dataclasses import dataclass, field
from decimal import Decimal

from lowtide.reading.declared.claims import DeclaredOffer
from lowtide.reading.scoring import unfamiliar
from lowtide.reading.scoring.features import explains, is_firm
from lowtide.reading.scoring.options import Option
from lowtide.reading.visible.mentions import Mention
from lowtide.reading.visible.view import View

# An amount is the answer only if it is three times as likely as all other answers together.
SURE = 0.75
# On an unfamiliar kind of page, an amount needs one of these, however likely it seems.
_SECOND_SOURCES = ("declared", "declared loosely", "won at this shop", "chosen at this shop")
# Labels which tell why the metadata gives another amount than the price.
_EXPLAINING = ("list", "member", "coupon", "pre-tax", "used", "instalment")


@dataclass(slots=True)
class Verdict:
    amount: Decimal | None
    reason: str
    mention: Mention | None = None  # where the page shows the price
    offers: list[DeclaredOffer] = field(default_factory=list)  # the declared offers that give it
    conflict: bool = False
    unsure: bool = False  # the page likely has a price, but no amount clearly leads


def decide(ranked: list[Option], view: View) -> Verdict:
    if ranked and _leads_clearly(ranked[0]):
        return _answer(ranked[0], ranked[1:])
    if is_open(ranked):
        return Verdict(None, "no amount on the page is clearly this product's price", unsure=True)
    if view.withholds_price():
        return Verdict(None, "the shop gives the price only on request")
    return Verdict(None, "the page shows no price for a new item that anyone can buy")


def is_open(ranked: list[Option]) -> bool:
    """Whether the page may well have a price, though no amount clearly leads."""
    if not ranked or _leads_clearly(ranked[0]):
        return False
    # What the reader does not understand, it cannot rule out either.
    needed = 0.2 if _is_unfamiliar(ranked[0]) else 0.5
    return sum(option.probability for option in ranked) >= needed


def _leads_clearly(option: Option) -> bool:
    return option.probability >= SURE and not _is_unfamiliar(option)


def _is_unfamiliar(option: Option) -> bool:
    has = option.features.get
    return any(map(has, unfamiliar.FEATURES)) and not any(map(has, _SECOND_SOURCES))


def _answer(winner: Option, others: list[Option]) -> Verdict:
    shown, offers = winner.shown, winner.offers
    disputing = [option for option in others if any(map(is_firm, option.offers))]
    if shown and offers:
        return Verdict(winner.amount, "shown on the page and declared by it", shown, offers)
    if shown and disputing:
        reason = "shown as the price, though the metadata gives another"
        conflict = not any(_is_explained(option, shown) for option in disputing)
        return Verdict(winner.amount, reason, shown, conflict=conflict)
    if shown:
        return Verdict(winner.amount, "the price shown by the title and buy button", shown)
    if any(offer.selected for offer in offers):
        # Scripts switch the variant after loading, so the page may still show the default one.
        return Verdict(
            winner.amount, "declared for the variant that the link selects", None, offers
        )
    signals = {offer.evidence.signal for offer in offers}
    opposed = {o.evidence.signal for option in disputing for o in option.offers} - signals
    is_contradicted = any(option.shown and option.probability > 0.05 for option in others)
    conflict = is_contradicted or (len(signals) == 1 and bool(opposed))
    return Verdict(winner.amount, "declared by the page", None, offers, conflict)


def _is_explained(declared: Option, shown: Mention) -> bool:
    labelled = (m.label in _EXPLAINING and not m.element.hidden for m in declared.mentions)
    return any(labelled) or any(explains(shown, offer) for offer in declared.offers)
