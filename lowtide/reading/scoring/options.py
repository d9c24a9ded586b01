"""The amounts that a page shows or declares, each with the places that give it."""

from collections import Counter
from dataclasses import dataclass, field
from decimal import Decimal

from lowtide.reading.currencies import digits_of
from lowtide.reading.declared.claims import Claim, DeclaredOffer
from lowtide.reading.model import Evidence
from lowtide.reading.visible.layout import place_of
from lowtide.reading.visible.mentions import Mention

_ELSEWHERE_MAX = 5
_DECLARED_AMOUNTS_MAX = 30


@dataclass(slots=True, eq=False)
class Entry:
    """One place that gives an amount."""

    source: DeclaredOffer | Mention
    amount: Decimal
    evidence: Evidence  # its place is unique on the page
    caption: str = ""


@dataclass(slots=True, eq=False)
class Option:
    """One amount that may be the price."""

    amount: Decimal
    entries: list[Entry] = field(default_factory=list)
    mentions: list[Mention] = field(default_factory=list)
    offers: list[DeclaredOffer] = field(default_factory=list)  # those that declare it as the price
    probability: float = 0
    shown: Mention | None = None  # the likeliest mention, unless the offers alone are likelier
    features: dict[str, float] = field(default_factory=dict)  # those that gave its probability

    @property
    def leader(self) -> Entry:
        """The place that stands for the amount. Metadata is steadier than the page's design."""
        source = self.offers[0] if self.offers else self.shown
        return next((entry for entry in self.entries if entry.source is source), self.entries[0])

    @property
    def caption(self) -> str:
        return next((entry.caption for entry in self.entries if entry.source is self.shown), "")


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

    shown = {m.amount for m in mentions if m.label not in ("related", "other")}
    as_price = {m.amount for m in mentions if m.label in ("current", "from") and m.mark}
    with_cents = {
        o.amounts[0] for c in claims for o in c.offers if "." in o.evidence.raw and o.amounts
    }
    for claim in claims:
        for offer in claim.offers:
            if offer.amounts:
                amount = _meant(offer, shown, as_price | with_cents)
                add(offer, amount, claim.signal, offer.evidence.place, offer.evidence.raw)
    elsewhere = set([m for m in mentions if m.label == "related"][_ELSEWHERE_MAX:])
    for mention in mentions:
        if mention not in elsewhere:
            add(mention, mention.amount, "visible", place_of(mention), mention.raw)
    return entries


def _meant(offer: DeclaredOffer, shown: set[Decimal], prices: set[Decimal]) -> Decimal:
    """The meaning of a declared value that the page bears out. Some write 29.99 as 2999."""
    scaled = offer.amounts[0].scaleb(-digits_of(offer.currency))
    borne_out = [amount for amount in offer.amounts if amount in shown]
    return borne_out[0] if borne_out else scaled if scaled in prices else offer.amounts[0]


def options_of(claims: list[Claim], entries: list[Entry]) -> list[Option]:
    """In the order of the entries. Zero is never a price."""
    priced = set(map(id, priced_offers(claims)))
    options: dict[Decimal, Option] = {}
    known = {entry.amount for entry in entries if isinstance(entry.source, Mention)}
    for entry in entries:
        source = entry.source
        # A page may declare hundreds of variants.
        matters = isinstance(source, Mention) or source.selected or entry.amount in known
        if entry.amount and (matters or len(options) < _DECLARED_AMOUNTS_MAX):
            known.add(entry.amount)
            option = options.setdefault(entry.amount, Option(entry.amount))
            option.entries.append(entry)
            if isinstance(source, Mention):
                option.mentions.append(source)
            elif id(source) in priced:
                option.offers.append(source)
    return list(options.values())


def priced_offers(claims: list[Claim]) -> list[DeclaredOffer]:
    """The offers that may be the price. One for the link's own variant rules out the others."""
    offers = [offer for claim in claims for offer in claim.for_sale]
    vague = [o for claim in claims for o in claim.offers if o.label in ("from", "unscaled")]
    offers = [offer for offer in offers + vague if offer.amounts and offer.amounts[0]]
    chosen = {offer.amounts[0] for offer in offers if offer.selected}
    return [offer for offer in offers if not chosen or offer.amounts[0] in chosen]
