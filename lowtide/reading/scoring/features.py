"""Describes each possible answer for a page, "no price" included, by named features."""

import re
from itertools import chain
from typing import NamedTuple

from lowtide.reading.amounts import is_tax
from lowtide.reading.declared import attributes, open_graph, state
from lowtide.reading.declared.claims import DeclaredOffer
from lowtide.reading.declared.gather import Declared
from lowtide.reading.hints import Hints
from lowtide.reading.parsing.page import Page
from lowtide.reading.scoring.captions import Caption, CaptionModel
from lowtide.reading.scoring.options import Option
from lowtide.reading.scoring.shown import Features, Shown
from lowtide.reading.visible.mentions import Mention
from lowtide.reading.visible.view import View
from lowtide.reading.words import likeness

GUESSED_SIGNALS = (state.SIGNAL, attributes.SIGNAL)  # they follow no standard

_PLACEHOLDER = re.compile(r"0\.01|1|9{5,}(?:\.99)?")


class Row(NamedTuple):
    """One way to justify an answer. An option is as likely as its best row."""

    option: Option | None  # None is the answer that the page has no price
    mention: Mention | None  # None if the row rests on what is declared alone
    features: Features


def rows_of(
    page: Page,
    declared: Declared,
    view: View,
    options: list[Option],
    caption_model: CaptionModel,
) -> list[Row]:
    shown = Shown(view, caption_model)
    firm = [option for option in options if any(map(is_firm, option.offers))]
    rows = [Row(None, None, _no_price(page, declared, view, shown))]
    for option in options:
        common = _declared(option, firm, declared)
        for entry in option.entries:
            if isinstance(mention := entry.source, Mention):
                entry.caption = shown.captions.get(mention, Caption()).words
                features = shown.features(mention)
                if mention in shown.captions:
                    features |= _agreement(mention, option, firm, shown)
                rows.append(Row(option, mention, common | features))
        is_seen = any(m in shown.captions and not m.element.hidden for m in option.mentions)
        is_asked_for = declared.link_has_choices and any(o.selected for o in option.offers)
        if not option.mentions or (option.offers and (is_asked_for or not is_seen)):
            rows.append(
                Row(option, None, common | _unshown(option, firm, page, declared, view, shown))
            )
    return [row._replace(features={k: v for k, v in row.features.items() if v}) for row in rows]


def is_firm(offer: DeclaredOffer) -> bool:
    is_standard = offer.evidence.signal not in GUESSED_SIGNALS
    return offer.label == "current" and is_standard and not offer.lapsed


def _declared(option: Option, firm: list[Option], declared: Declared) -> Features:
    offers = [entry.source for entry in option.entries if isinstance(entry.source, DeclaredOffer)]
    labels = set() if option.offers else {offer.label for offer in offers}
    is_asked_for = any(offer.selected for offer in option.offers)
    asks = any(offer.selected for each in firm for offer in each.offers)
    return {
        "declared": option in firm,
        "declared loosely": bool(option.offers) and option not in firm,
        "declared by two signals": len({offer.evidence.signal for offer in option.offers}) > 1,
        "declared as not the price": bool(labels - {"current"}),
        "declared as used": "used" in labels,
        "the link's variant": is_asked_for and declared.link_has_choices,
        "not the link's variant": asks and not is_asked_for and "current" in labels,
    }


def with_shop_evidence(rows: list[Row], hints: Hints) -> list[Row]:
    """Adds what won or was corrected on the shop's other pages."""
    return [
        row._replace(features=row.features | _at_this_shop(row.option, hints))
        if row.option
        else row
        for row in rows
    ]


def _at_this_shop(option: Option, hints: Hints) -> Features:
    places = {f"{entry.evidence.signal}: {entry.evidence.place}" for entry in option.entries}
    # Metadata wins wherever it agrees with the page, which says nothing of where it does not.
    telling = {place for place in places if place.startswith(("visible", *GUESSED_SIGNALS))}
    return {
        "won at this shop": not telling.isdisjoint((*hints.won_places, hints.last_place)),
        "chosen at this shop": not places.isdisjoint(hints.corrected_places),
    }


def _agreement(mention: Mention, option: Option, firm: list[Option], shown: Shown) -> Features:
    if option in firm:
        return {
            "declared and plainly shown": mention in shown.plain,
            "declared, but labelled": mention.label not in ("current", "from"),
            "declared, but a former price": mention.label == "list" and not mention.doubtful,
        }
    plain = {m.amount for m in shown.plain}
    agreed = [each for each in firm if each.amount in plain]
    return {
        "another amount is declared": bool(firm),
        "another is declared and plainly shown": bool(agreed),
        "follows a declared higher amount": shown.undercuts(mention)
        and any(mention.first - other.last == 1 for each in agreed for other in each.mentions),
        # Only a style sheet may strike a former price out, and metadata often keeps that price.
        "leads a declared higher amount": shown.undercuts(mention)
        and any(
            other.first - mention.last == 1 and not is_tax(mention.amount, other.amount)
            for each in agreed
            for other in each.mentions
        ),
    }


def _unshown(
    option: Option, firm: list[Option], page: Page, declared: Declared, view: View, shown: Shown
) -> Features:
    if not option.offers:
        return {"neither shown nor on offer": 1}
    offer, amount = option.offers[0], option.amount
    rival = shown.first if shown.first and shown.first.amount != amount else None
    default = _default(firm, page) if firm else option
    own = declared.own_names[:1] if offer.evidence.signal != open_graph.SIGNAL else []
    fit = max((likeness(name, other) for name in own for other in declared.names), default=1)
    is_elsewhere = any(mention.label == "related" for mention in option.mentions)
    features: Features = {
        "not shown": 1,
        "not shown, and no amount is": not shown.plain,
        "not shown, and a later offer": option is not default,
        "not shown, and the link's variant": offer.selected and declared.link_has_choices,
        "not shown, and may count cents": offer.label == "unscaled",
        "not shown, and out of date": offer.lapsed,
        "not shown, and named otherwise": fit < 0.3,
        "shown only for another product": is_elsewhere,
        "shown only for a product of its name": is_elsewhere and fit < 0.3,
        "shown only in a list": is_elsewhere and view.lists_products(),
        "like a placeholder": bool(_PLACEHOLDER.fullmatch(f"{amount.normalize():f}")),
    }
    if rival and any(each.amount == rival.amount for each in firm):
        features["not shown, unlike another declared amount"] = not offer.selected
    elif rival:
        ratio = rival.amount / amount
        is_scaled = ratio.normalize().as_tuple().digits == (1,)  # by a power of ten
        features |= {
            "the shown amount explains it": is_scaled or explains(rival, offer),
            "far from the shown amount": not (is_scaled or 0.2 < ratio < 5),
        }
    return features


def _default(firm: list[Option], page: Page) -> Option:
    """With no variant named, a page opens on the checked one, or the first that can be bought."""
    values = {node.attrs.get("value") for node in page.checked} - {None} if firm[1:] else set()
    checked = (o for o in firm if any(values & {each.sku, each.key} for each in o.offers))
    buyable = (o for o in firm if any(each.availability != "out_of_stock" for each in o.offers))
    return next(chain(checked, buyable, firm))


def explains(mention: Mention, offer: DeclaredOffer) -> bool:
    """Whether a shown amount is a declared one with tax, or in the visitor's currency."""
    is_converted = bool(offer.currency) and mention.currency not in (None, offer.currency)
    return is_converted or is_tax(offer.amounts[0], mention.amount)


def _no_price(page: Page, declared: Declared, view: View, shown: Shown) -> Features:
    signs = view.signs_near(shown.first)
    sells = declared.is_product or signs.buttons or signs.in_stock or signs.sold_out
    is_declared = any(offer.amounts for claim in declared.claims for offer in claim.for_sale)
    elsewhere = {mention.amount for mention in view.mentions if mention.label == "related"}
    return {
        "no price": 1,
        "no price: not declared a product": not declared.is_product,
        "no price: nothing to buy": not sells,
        "no price: no buy button": not signs.buttons and not is_declared,
        "no price: no title": not view.titles and not is_declared,
        "no price: declared a listing": declared.is_listing,
        "no price: an article": declared.is_article and not signs.buttons,
        "no price: sorted products": not declared.is_product and view.lists_products(),
        "no price: other products": (not declared.is_product) * min(len(elsewhere) / 6, 1),
        "no price: sold out": bool(signs.sold_out) and not signs.live_buttons,
        "no price: no longer sold": bool(signs.discontinued) and not signs.live_buttons,
        "no price: on request": view.withholds_price(shown.first.index if shown.first else None),
        "no price: the shop's places are empty": bool(page.hints.prefer_selectors),
    }
