"""The conventions of Shopify, WooCommerce, Magento and PrestaShop, which list every variant."""

import re
from decimal import Decimal
from urllib.parse import parse_qsl, urlencode, urlsplit

from selectolax.lexbor import LexborNode

from lowtide.reading.amounts import declared_amounts
from lowtide.reading.currencies import code_of
from lowtide.reading.declared import loose_json
from lowtide.reading.declared.claims import OFFERS_MAX, Claim, DeclaredOffer
from lowtide.reading.declared.schema_org import text_of
from lowtide.reading.model import Evidence, Landmark
from lowtide.reading.parsing.page import Page, path_of

_SHOPIFY_CURRENCY = re.compile(rb'Shopify\.currency = \{"active":"([A-Z]{3})"')


def read(page: Page) -> Claim | None:
    for node in page.annotated[:2000]:
        attributes = node.attrs
        if "data-product_variations" in attributes:
            return _woocommerce(node, page)
        if "data-product" in attributes and node.id == "product-details":
            return _prestashop(node, page)
        if "data-price-amount" in attributes:
            main = page.tree.css_first(".product-info-main [data-price-type=finalPrice]")
            return None if main is None else _magento(main, page)
    return _shopify(page) if "/products/" in page.url else None


def _shopify(page: Page) -> Claim | None:
    """A theme's product JSON if there is one, since the analytics record lacks stock."""
    handle = path_of(page.url).rpartition("/")[2]
    product, needle = None, ""
    for script in page.scripts[:300]:
        attributes = script.attributes
        if "src" in attributes:
            continue
        text = script.text()
        if attributes.get("type") == "application/json":
            if f'"{handle}"' in text and '"variants"' in text and len(text) < 500_000:
                found = loose_json.parse(text)
                found = found.get("product", found) if isinstance(found, dict) else None
                if isinstance(found, dict) and found.get("handle") == handle:
                    product, needle = found, text.strip()[:60]
                    break
        elif product is None and (start := text.find(marker := 'var meta = {"product"')) >= 0:
            product, needle = (loose_json.first_value(text, start) or {}).get("product"), marker
    if not isinstance(product, dict):
        return None
    active = _SHOPIFY_CURRENCY.search(page.html)
    currency = code_of(active[1].decode(), page.market) if active else None
    if active:
        page.landmarks.append(Landmark("value", active[0].decode()))
    offers = []
    for variant in loose_json.records(product.get("variants"), OFFERS_MAX):
        price = variant.get("price")
        # Themes count in hundredths, even of a yen; the storefront API writes decimal strings.
        value = Decimal(price).scaleb(-2) if isinstance(price, int) else price
        offer = _offer(value, Evidence("shopify", "variants.price", str(price)), page)
        offer.currency, offer.key = currency, text_of(variant.get("id"))
        offer.url = with_query(page.url, {"variant": offer.key}) if offer.key else None
        offer.name = text_of(variant.get("public_title") or variant.get("title"))
        offer.sku, offer.gtin = text_of(variant.get("sku")), text_of(variant.get("barcode"))
        offer.take_stock(variant.get("available"))
        offers.append(offer)
    page.landmarks.append(Landmark("script", needle))
    vendor = text_of(product.get("vendor"))
    return Claim("shopify", offers, {"brand": vendor} if vendor else {})


def _woocommerce(form: LexborNode, page: Page) -> Claim:
    asked = dict(parse_qsl(urlsplit(page.url).query))
    offers = []
    variations = loose_json.parse(form.attrs.get("data-product_variations") or "")
    for variation in loose_json.records(variations, OFFERS_MAX):
        price = variation.get("display_price")
        offer = _offer(price, Evidence("woocommerce", "variations.display_price", str(price)), page)
        attributes = variation.get("attributes")
        # An empty attribute means that any value gives this variation.
        choices = (
            {k: str(v) for k, v in attributes.items() if v} if isinstance(attributes, dict) else {}
        )
        offer.url, offer.name = with_query(page.url, choices), " / ".join(choices.values()) or None
        offer.selected = bool(choices) and choices.items() <= asked.items()
        offer.key, offer.sku = text_of(variation.get("variation_id")), text_of(variation.get("sku"))
        offer.take_stock(variation.get("is_in_stock"))
        offers.append(offer)
    page.landmarks.append(Landmark("tag", "data-product_variations="))
    return Claim("woocommerce", offers)


def _prestashop(node: LexborNode, page: Page) -> Claim | None:
    product = loose_json.parse(node.attrs.get("data-product") or "")
    if not isinstance(product, dict):
        return None
    price = product.get("price_amount")
    offer = _offer(price, Evidence("prestashop", "product.price_amount", str(price)), page)
    offer.sku = text_of(product.get("reference"))
    offer.take_stock(product.get("availability"))
    page.landmarks.append(Landmark("tag", 'id="product-details"'))
    return Claim("prestashop", [offer])


def _magento(node: LexborNode, page: Page) -> Claim:
    raw = node.attrs.get("data-price-amount") or ""
    price = Decimal(raw) if re.fullmatch(r"\d{1,12}\.\d{1,20}", raw) else raw
    page.landmarks.append(Landmark("tag", f'data-price-amount="{raw}"'))
    return Claim("magento", [_offer(price, Evidence("magento", "finalPrice", raw), page)])


def _offer(value: object, evidence: Evidence, page: Page) -> DeclaredOffer:
    return DeclaredOffer(declared_amounts(value, page.market), None, evidence)


def with_query(url: str, choices: dict[str, str]) -> str:
    parts = urlsplit(url)
    query = dict(parse_qsl(parts.query)) | choices
    return parts._replace(query=urlencode(query), fragment="").geturl()
