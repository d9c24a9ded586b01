"""Puts a parsed page's signals together into a reading."""

from dataclasses import replace

from msgspec import structs

from lowtide.reading import candidates, identity, kinds
from lowtide.reading.amounts import rounded, tidy
from lowtide.reading.currencies import meanings_of
from lowtide.reading.declared import attributes, state
from lowtide.reading.declared.claims import Claim, DeclaredOffer
from lowtide.reading.declared.gather import Declared, gather
from lowtide.reading.details import details_of
from lowtide.reading.model import Availability, Evidence, Landmark, PageKind, Reading
from lowtide.reading.parsing.page import Page
from lowtide.reading.scoring.features import rows_of, with_shop_evidence
from lowtide.reading.scoring.options import Entry, Option, entries_of, options_of
from lowtide.reading.scoring.scorer import Weights, rank, shipped_weights
from lowtide.reading.scoring.verdict import Verdict, decide, is_open
from lowtide.reading.visible import notices, stock
from lowtide.reading.visible.layout import layout_of
from lowtide.reading.visible.view import View

_RIVALS_MAX = 8
_USUAL_CODES = ("EUR", "GBP", "CHF", "USD", "CAD", "AUD", "NZD", "SEK", "DKK", "NOK", "PLN", "INR")


def signals_of(page: Page) -> tuple[Declared, View]:
    """What a page declares, and what it shows."""
    declared = gather(page)
    currencies = [offer.currency for claim in declared.claims for offer in claim.for_sale]
    currency = page.hints.currency or next(filter(None, currencies), None)
    page.market = replace(page.market, currency=currency)
    amounts = {offer.amounts[0] for offer in _offers(declared)}
    view = View(
        page, [*page.names, *declared.own_names], min(amounts) if len(amounts) == 1 else None
    )
    if not _offers(declared) and not page.hints.prefer_selectors:
        claim = state.read(page, declared.names)
        if claim := claim or (None if view.shows_a_price() else attributes.read(page)):
            declared.claims.insert(0, claim)
            declared.is_product |= claim.signal == state.SIGNAL
    return declared, view


def read_page(page: Page, weights: Weights | None = None) -> Reading:
    sizes = identity.selector_sizes(page)
    declared, view = signals_of(page)
    if kind := kinds.obstacle(page, declared, view):
        return Reading(kind, problem=kinds.PROBLEMS[kind])

    verdict, entries, ranked, winner = _decide(page, declared, view, weights or shipped_weights())
    likeliest = verdict
    if verdict.unsure:
        likeliest = Verdict(None, "", ranked[0].shown, ranked[0].offers)
    signs = view.signs_near(likeliest.mention)
    availability, stock_evidence = _stock(page, declared, view, verdict, signs)
    currency = _currency(page, view, likeliest)
    if verdict.amount and not rounded(verdict.amount, currency):
        verdict, winner = Verdict(None, "the price rounds to zero"), None
    is_product = winner or (verdict.unsure and (declared.is_product or signs.buttons))
    kind = PageKind.PRODUCT if is_product else kinds.kind_without_price(page, declared, view)
    considered = candidates.explain(entries, ranked, verdict, winner, currency)
    if kind is not PageKind.PRODUCT:
        return Reading(kind, candidates=considered, problem=kinds.PROBLEMS[kind])

    details = details_of(page, declared, view, verdict)
    evidence = details | ({"availability": stock_evidence} if stock_evidence else {})
    variants = identity.variants_of(declared.claims, page)
    if not verdict.offers or verdict.conflict:
        # Metadata that is wrong about this variant cannot be trusted about the others.
        variants = tuple(structs.replace(variant, price=None) for variant in variants)
    reading = Reading(
        kind,
        availability=availability,
        canonical=identity.trusted_canonical(page),
        evidence=evidence,
        candidates=considered,
        variants=variants,
        variants_incomplete=identity.variants_incomplete(len(variants), sizes),
    )
    reading = structs.replace(reading, **{name: each.raw for name, each in details.items()})
    if winner is None or verdict.amount is None:
        return structs.replace(reading, problem=verdict.reason, unsure=verdict.unsure)
    return structs.replace(
        reading,
        price=rounded(verdict.amount, currency),
        currency=currency,
        evidence={"price": winner.evidence} | evidence,
        condition=next((offer.condition for offer in verdict.offers if offer.condition), None),
        candidates=(
            *considered,
            *[offer.shipping for offer in verdict.offers if offer.shipping][:1],
        ),
        support=_support(verdict),
        conflict=verdict.conflict,
        layout=layout_of(verdict.mention, view.mentions, winner.evidence),
        landmarks=(*dict.fromkeys(page.landmarks), *_shown_landmarks(view, verdict, signs)),
    )


def _offers(declared: Declared) -> list[DeclaredOffer]:
    return [offer for claim in declared.claims for offer in claim.for_sale if offer.amounts]


def _decide(
    page: Page, declared: Declared, view: View, weights: Weights
) -> tuple[Verdict, list[Entry], list[Option], Entry | None]:
    """A choice outranks a shop's selectors, and those outrank the scorer."""
    hints, claims, mentions = page.hints, declared.claims, view.mentions
    verdict: Verdict | None
    if hints.price_selector:
        verdict = candidates.by_selector(hints.price_selector, page, view, _offers(declared))
        if own := [offer for offer in verdict.offers if offer.evidence.signal == "selector"]:
            claims = [Claim("selector", own), *claims]
            page.landmarks.append(Landmark("tag", f'"{own[0].evidence.raw}"'))
    else:
        verdict = candidates.by_preference(page, view, _offers(declared))
    if verdict and (shown := verdict.mention):
        mentions = [shown, *(mention for mention in mentions if mention.index != shown.index)]
    entries = entries_of(claims, mentions)
    rows = rows_of(page, declared, view, options_of(claims, entries), weights.captions)
    ranked = rank(rows, weights.features)
    # Layouts differ and change, so earlier readings only settle what this one leaves open.
    if (hints.has_learned or hints.last_place) and is_open(ranked):
        ranked = rank(with_shop_evidence(rows, hints), weights.features)
    winner = None
    if hints.chosen_signal or hints.chosen_place:
        verdict, winner = candidates.by_choice(entries, page)
    for option in ranked if verdict and verdict.amount else ():
        option.probability = float(verdict is not None and option.amount == verdict.amount)
    verdict = verdict or decide(ranked, view)
    # Metadata is the steadier place to name, unless a selector says where to look.
    source = verdict.mention if hints.price_selector else None
    named = source or next(iter(verdict.offers), verdict.mention)
    winner = winner or next((entry for entry in entries if entry.source is named), None)
    return verdict, entries, ranked, winner


def _support(verdict: Verdict) -> int:
    signals = {offer.evidence.signal for offer in verdict.offers}
    if verdict.mention is None:
        return len(signals)
    # An attribute of the element that shows the price goes wrong together with its text.
    for element in verdict.mention.element.lineage(3):
        if element.node.attrs.get("itemprop") == "price":
            signals.discard("microdata")
        if "data-price-amount" in element.node.attrs:
            signals.discard("magento")
    return len(signals) + 1


def _currency(page: Page, view: View, verdict: Verdict) -> str | None:
    shown = verdict.mention
    declared = next((offer.currency for offer in verdict.offers if offer.currency), None)
    if shown and shown.mark:
        # Templates declare a default currency, so the mark that a shopper sees comes first.
        meanings = meanings_of(shown.mark)
        if declared and (
            declared in meanings or not shown.currency or _may_write(declared, shown.mark)
        ):
            return declared
        is_shared = len(meanings) > 1 and page.market.currency not in meanings
        named = notices.named_currency(page, meanings) if is_shared else None
        return named or shown.currency or page.market.currency
    # A bare number takes the currency of the amounts around it.
    around = (m.currency for m in view.mentions if not m.element.region)
    found = declared or page.market.currency or next(filter(None, around), None)
    if found or not (shown or verdict.offers):
        return found
    drawn = notices.drawn_currency(shown, view.around) if shown else None
    return drawn or notices.named_currency(page, _USUAL_CODES) or notices.local_currency(page)


def _may_write(currency: str, mark: str) -> bool:
    """Many more currencies are called dollars or pounds than a mark is ever taken to mean."""
    if mark == "$":
        return currency not in ("EUR", "GBP", "JPY", "INR")
    return mark == "£" and currency.endswith("P")


def _stock(
    page: Page, declared: Declared, view: View, verdict: Verdict, signs: stock.Signs
) -> tuple[Availability | None, Evidence | None]:
    if selector := page.hints.stock_selector:
        for node in page.tree.css(selector)[:5]:
            span = view.text.span_of(node)
            words = tidy(" ".join(view.text.pieces[span.start : span.stop])[:1000])
            view.evidence.update(span[:1], span[-1:])
            if state := stock.read_stock(words):
                return state, Evidence("selector", selector, words[:80])
    offers = verdict.offers + [offer for claim in declared.claims for offer in claim.for_sale]
    offers = [offer for offer in offers if offer.availability]
    if declared.link_has_choices:
        offers = [offer for offer in offers if offer.selected] or offers
    # With no variant named, the product can be bought if any variant at this price can.
    signal = offers[0].evidence.signal if offers else None
    peers = [o for o in verdict.offers if o.availability and o.evidence.signal == signal] or offers
    peers = [o for o in peers if o.selected] or [o for o in peers if o.evidence.signal == signal]
    offer = min(peers, key=lambda each: each.availability != "in_stock", default=None)
    if offer and offer.selected and verdict.mention is None:
        signs = stock.Signs()  # what the page shows is about another variant
    state, index = stock.weigh(signs, offer.availability if offer else None)
    if index is not None:
        return state, Evidence("visible", "near the price", tidy(view.text.pieces[index])[:80])
    return state, Evidence(
        offer.evidence.signal, "availability", offer.stock_raw
    ) if offer else None


def _shown_landmarks(view: View, verdict: Verdict, signs: stock.Signs) -> list[Landmark]:
    indexes = {*view.evidence, *view.titles[:1], *signs.buttons, *signs.sold_out, *signs.in_stock}
    # Any amount that could come to outrank the winner.
    rivals = [mention for mention in view.mentions if mention.label in ("current", "from")]
    indexes.update(mention.index for mention in (verdict.mention, *rivals[:_RIVALS_MAX]) if mention)
    return [view.text.landmark(index) for index in sorted(indexes)]
