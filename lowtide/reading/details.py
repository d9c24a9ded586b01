"""A product's descriptive fields: title, image, brand, identifiers and seller."""

from collections.abc import Iterator

from lowtide.reading.amounts import tidy
from lowtide.reading.declared import open_graph
from lowtide.reading.declared.gather import Declared
from lowtide.reading.model import Evidence
from lowtide.reading.parsing.page import Page
from lowtide.reading.scoring.verdict import Verdict
from lowtide.reading.visible.view import View
from lowtide.urls import shop_id

_LENGTH_MAX = 2048
_IDENTIFIERS = ("sku", "gtin")

Detail = tuple[str, str | None, str]  # field, value and signal


def details_of(page: Page, declared: Declared, view: View, verdict: Verdict) -> dict[str, Evidence]:
    """The evidence for each field that the page gives; its raw text is the value."""
    found: dict[str, Evidence] = {}
    for name, value, signal in (*_hinted(page, view), *_declared(declared, view, verdict)):
        if value and name not in found:
            found[name] = Evidence(signal, name, value[:_LENGTH_MAX])
    if page.title:
        found.setdefault("title", Evidence("title", "title", page.title))
    return found


def _hinted(page: Page, view: View) -> Iterator[Detail]:
    hints = page.hints
    if hints.id_pattern and page.url.startswith("http"):
        yield "sku", shop_id(page.url, hints), "link"
    if hints.title_selector:
        yield "title", view.title, "selector"
    if hints.seller_selector and (node := page.tree.css_first(hints.seller_selector)):
        yield "seller", tidy(node.text()[:200]), "selector"


def _declared(declared: Declared, view: View, verdict: Verdict) -> Iterator[Detail]:
    """The winning offer's fields, then the product's.

    Products are merged by identifier, so a variant never gets one that its siblings share.
    """
    is_variant = declared.link_has_choices and any(offer.selected for offer in verdict.offers)
    for claim in declared.claims:
        winners = [offer for offer in verdict.offers if offer.evidence.signal == claim.signal]
        chosen = [offer for offer in winners if offer.selected or not is_variant]
        siblings = [o for o in claim.offers if is_variant and not o.selected]
        for name in (*_IDENTIFIERS, "seller"):
            values = {getattr(offer, name) for offer in chosen}
            if name in _IDENTIFIERS:
                values -= {getattr(sibling, name) for sibling in siblings}
            if len(values) == 1:
                yield name, values.pop(), claim.signal
    for claim in declared.claims:
        if claim.signal == open_graph.SIGNAL:
            yield "title", view.title, "visible"  # og:title often has the shop's name in it
        for name, value in claim.details.items():
            if not (is_variant and name in _IDENTIFIERS):
                yield name, value, claim.signal
