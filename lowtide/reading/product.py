"""Puts a parsed page's signals together into a reading."""

from dataclasses import replace

from msgspec import structs

from lowtide.reading import candidates, identity, kinds
from lowtide.reading.amounts import rounded, tidy
from lowtide.reading.declared import state
from lowtide.reading.declared.claims import Claim, DeclaredOffer
from lowtide.reading.declared.gather import Declared, gather
from lowtide.reading.details import details_of
from lowtide.reading.model import Availability, Evidence, Landmark, PageKind, Reading
from lowtide.reading.parsing.page import Page
from lowtide.reading.visible import stock
from lowtide.reading.visible.layout import layout_of
from lowtide.reading.visible.mentions import Mention
from lowtide.reading.visible.view import View
from lowtide.reading.weighing import OVERRULING, Verdict, weigh

_RIVALS_MAX = 8


def read_page(page: Page) -> Reading:
    declared = gather(page)
    sizes = identity.selector_sizes(page)
    currencies = [offer.currency for claim in declared.claims for offer in claim.for_sale]
    currency = page.hints.currency or next(filter(None, currencies), None)
    page.market = replace(page.market, currency=currency)
    view = View(page, [*page.names, *declared.own_names])
    if not _offers(declared) and not page.hints.prefer_selectors:
        _add_embedded_state(page, declared)
    if kind := kinds.obstacle(page, declared, view):
        return Reading(kind, problem=kinds.PROBLEMS[kind])

    verdict, entries, winner = _decide(page, declared, view)
    signs = view.signs_near(verdict.mention)
    availability, stock_evidence = _stock(page, declared, view, verdict, signs)
    currency = _currency(page, view, verdict)
    if verdict.amount and not verdict.mention and signs.discontinued and not signs.live_buttons:
        verdict, winner = Verdict(None, "the product is no longer sold"), None
    elif verdict.amount and not rounded(verdict.amount, currency):
        verdict, winner = Verdict(None, "the price rounds to zero"), None
    kind = PageKind.PRODUCT if winner else kinds.kind_without_price(page, declared, view)
    considered = candidates.explain(entries, verdict, winner)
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
        return structs.replace(reading, problem=verdict.reason)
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


def _add_embedded_state(page: Page, declared: Declared) -> None:
    if claim := state.read(page, declared.names):
        declared.claims.insert(0, claim)
        declared.is_product = True


def _decide(
    page: Page, declared: Declared, view: View
) -> tuple[Verdict, list[candidates.Entry], candidates.Entry | None]:
    hints, claims, mentions = page.hints, declared.claims, view.mentions
    if hints.price_selector:
        verdict = candidates.by_selector(hints.price_selector, page, view, _offers(declared))
        if own := [offer for offer in verdict.offers if offer.evidence.signal == "selector"]:
            claims = [Claim("selector", own), *claims]
            page.landmarks.append(Landmark("tag", f'"{own[0].evidence.raw}"'))
    else:
        verdict = _weighed(page, declared, view)
    if (shown := verdict.mention) and shown not in mentions:
        mentions = [shown, *(mention for mention in mentions if mention.index != shown.index)]
    entries = candidates.entries_of(claims, mentions)
    if not hints.price_selector and (hints.chosen_signal or hints.chosen_place):
        verdict, winner = candidates.by_choice(entries, page)
        return verdict, entries, winner
    # Metadata is the steadier place to name, unless a selector says where to look.
    source: Mention | DeclaredOffer | None
    source = shown if shown and (hints.price_selector or not verdict.offers) else None
    source = source or next(iter(verdict.offers), None)
    return verdict, entries, next((entry for entry in entries if entry.source is source), None)


def _weighed(page: Page, declared: Declared, view: View) -> Verdict:
    if preferred := candidates.by_preference(page, view, _offers(declared)):
        return preferred
    verdict = weigh(declared, view)
    # When the usual places are empty, an amount elsewhere is seldom the price.
    if page.hints.prefer_selectors and verdict.mention and not verdict.offers:
        signs = view.signs_near(verdict.mention)
        if verdict.mention.score < OVERRULING or not signs.live_buttons:
            return Verdict(None, "there is no price where this shop puts it")
    return verdict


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
    found = [offer.currency for offer in verdict.offers] + [shown and shown.currency]
    # A bare number takes the currency of the amounts around it.
    found += [page.market.currency, *(m.currency for m in view.mentions if not m.element.region)]
    return next((code for code in found if code), None)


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
    return state, Evidence(offer.evidence.signal, "availability", str(state)) if offer else None


def _shown_landmarks(view: View, verdict: Verdict, signs: stock.Signs) -> list[Landmark]:
    indexes = {*view.evidence, *view.titles[:1], *signs.buttons, *signs.sold_out, *signs.in_stock}
    # Any amount that could come to outrank the winner.
    rivals = [mention for mention in view.mentions if mention.label in ("current", "from")]
    indexes.update(mention.index for mention in (verdict.mention, *rivals[:_RIVALS_MAX]) if mention)
    return [view.text.landmark(index) for index in sorted(indexes)]
