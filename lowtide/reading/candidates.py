"""Lists every amount that was considered, and applies an admin's corrections."""

from collections import Counter
from dataclasses import dataclass
from decimal import Decimal

from lowtide.reading.amounts import declared_amounts
from lowtide.reading.declared.claims import Claim, DeclaredOffer
from lowtide.reading.model import Candidate, Evidence
from lowtide.reading.parsing.page import Page
from lowtide.reading.visible.layout import place_of
from lowtide.reading.visible.mentions import Mention
from lowtide.reading.visible.view import View
from lowtide.reading.weighing import Verdict, giving

_CANDIDATES_MAX = 40
_ELSEWHERE_MAX = 5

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
    "unscaled": "a whole number that may count cents",
}


@dataclass(slots=True)
class Entry:
    source: DeclaredOffer | Mention
    amount: Decimal
    evidence: Evidence  # its place is unique on the page


def entries_of(claims: list[Claim], mentions: list[Mention]) -> list[Entry]:
    entries = []
    seen: Counter[tuple[str, str]] = Counter()

    def add(
        source: DeclaredOffer | Mention, amount: Decimal, signal: str, place: str, raw: str
    ) -> None:
        # Numbered within its label, a place survives a sale that puts an old price before it.
        place += "" if source.label == "current" else f" ({source.label})"
        seen[signal, place] += 1
        number = f" #{seen[signal, place]}" if seen[signal, place] > 1 else ""
        entries.append(Entry(source, amount, Evidence(signal, place + number, raw[:80])))

    for claim in claims:
        for offer in claim.offers:
            if offer.amounts:
                add(offer, offer.amounts[0], claim.signal, offer.evidence.place, offer.evidence.raw)
    elsewhere = [m for m in mentions if m.label == "related"][_ELSEWHERE_MAX:]
    for mention in mentions:
        if mention not in elsewhere:
            add(mention, mention.amount, "visible", place_of(mention), mention.raw)
    return entries


def explain(entries: list[Entry], verdict: Verdict, winner: Entry | None) -> tuple[Candidate, ...]:
    """The winner first, then those that agree with it, then the rest."""
    ranked = []
    for entry in entries:
        source, amount = entry.source, entry.amount
        agrees = source is verdict.mention or any(source is offer for offer in verdict.offers)
        if verdict.amount is not None and (entry is winner or agrees):
            amount = verdict.amount
            rank, why = (0, f"won: {verdict.reason}") if entry is winner else (1, "agrees")
        elif amount == verdict.amount and source.label == "current":
            rank, why = 2, "agrees"
        elif not amount:
            rank, why = 3, "lost: zero is a placeholder"
        elif verdict.amount is None and source.label == "current":
            rank, why = 3, f"lost: {verdict.reason}"
        else:
            rank, why = 3, f"lost: {_WHY_NOT.get(source.label, 'not shown as a price')}"
        ranked.append((rank, Candidate(amount, source.currency, source.label, entry.evidence, why)))
    ranked.sort(key=lambda pair: pair[0])
    declared = [c for _, c in ranked if c.evidence.signal != "visible"][_CANDIDATES_MAX // 2 :]
    surplus = set(map(id, declared))
    return tuple(c for _, c in ranked if id(c) not in surplus)[:_CANDIDATES_MAX]


def by_choice(entries: list[Entry], page: Page) -> tuple[Verdict, Entry | None]:
    """The candidate that an admin chose. If it has gone, there is no price."""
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
            mention.amount, "found by the shop's selector", mention, giving(offers, mention)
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
                return Verdict(mention.amount, reason, mention, giving(offers, mention))
    return None
