"""Finds the page's own product among schema.org items, whichever syntax they came in."""

import html
import re
from collections.abc import Iterator
from dataclasses import replace
from datetime import date
from typing import Any

from lowtide.reading.amounts import declared_amounts, read_price
from lowtide.reading.currencies import code_of
from lowtide.reading.declared.claims import OFFERS_MAX, Claim, DeclaredOffer
from lowtide.reading.declared.loose_json import listed, records
from lowtide.reading.model import Candidate, Condition, Evidence
from lowtide.reading.parsing.page import Page, path_of
from lowtide.reading.words import likeness, words_of

Item = dict[str, Any]  # keys are in lower case, with no vocabulary prefix

_PRODUCT_TYPES = {"product", "productgroup", "productmodel", "individualproduct", "someproducts"}
_PRODUCT_TYPES |= {"book", "vehicle", "car", "videogame", "softwareapplication", "movie", "course"}
_PRODUCT_TYPES |= {"drug", "dietarysupplement", "motorcycle", "musicalbum", "audiobook"}
_GTIN_KEYS = ("gtin", "gtin13", "gtin14", "gtin12", "gtin8", "isbn", "ean")
_LIST_PRICE = re.compile(r"list|strikethrough|msrp|srp|minimumadvertised|regular", re.IGNORECASE)
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_ANYONE = re.compile(r"end ?user|consumer|public$|everyone|\ball\b|b2c", re.IGNORECASE)
_ONE_PIECE = (None, "C62", "EA", "H87")
_MEASURE = re.compile(r"(?i)(?<![a-z])(?:k?g|kilo\w*|[mc]?l|lit\w+|oz|lb|m[2²]?)\b")
_NOT_NEW = re.compile(r"used|refurbished|damaged", re.IGNORECASE)


def types_of(item: Item) -> set[str]:
    return {re.split(r"[/:#]", str(name))[-1].lower() for name in listed(item.get("@type"))[:10]}


def is_product(item: Item) -> bool:
    return bool(types_of(item) & _PRODUCT_TYPES)


def own_products(products: list[Item], page: Page, names: list[set[str]]) -> list[Item]:
    """The items that describe this page's product, and not its neighbours or accessories."""

    def fit(product: Item) -> float:
        name = words_of(text_of(product.get("name")) or "")
        score = max((likeness(name, other) for other in names), default=0) if name else 0.3
        offer = next((o for o in listed(product.get("offers")) if isinstance(o, dict)), {})
        if link := text_of(product.get("url") or offer.get("url")):
            score += 0.5 if page.is_here(link) else -0.2
        return score

    fits = [fit(product) for product in products]
    best = max(fits, default=0)
    distinct = {text_of(product.get("name")) for product in products} - {None}
    is_family = len(groups := set(map(_group_of, products))) == 1 and None not in groups
    if len(distinct) > 1 and best < 0.45 and not is_family:
        return []
    # A home page, where dead links often lead, may feature one product.
    is_home = not path_of(page.url) and "?" not in page.url
    if names and best < (0.45 if is_home else 0):
        return []
    own = [product for product, score in zip(products, fits, strict=True) if score >= best - 0.1]
    # Variants may be listed side by side, each naming its group.
    groups = {_group_of(product) or text_of(product.get("@id")) for product in own} - {None}
    groups |= {text_of(product.get("productgroupid")) for product in own} - {None}
    chosen = set(map(id, own))
    return own + [p for p in products if id(p) not in chosen and _group_of(p) in groups]


def _group_of(product: Item) -> str | None:
    group = product.get("isvariantof") or product.get("inproductgroupwithid")
    return text_of(group, "@id", "productgroupid")


def claim_of(products: list[Item], signal: str, page: Page) -> Claim:
    claim = Claim(signal, [])
    for product in products:
        details = {
            "title": text_of(product.get("name")),
            "image": page.link(text_of(product.get("image"), "url", "contenturl")),
            "brand": text_of(product.get("brand") or product.get("manufacturer")),
            "sku": text_of(product.get("sku") or product.get("productid")),
            "gtin": _gtin(product),
            "mpn": text_of(product.get("mpn")),
        }
        claim.details = {key: value for key, value in details.items() if value} | claim.details
        variants = records(product.get("hasvariant"), OFFERS_MAX)
        owners = [(product, "Product"), *((variant, "Product.hasVariant") for variant in variants)]
        for owner, place in owners:
            if len(claim.offers) < OFFERS_MAX:
                claim.offers += _offers(owner, Evidence(signal, place, ""), page)
    # Of offers in several currencies, the shop's own country's comes first.
    if len({offer.currency for offer in claim.offers}) > 1:
        claim.offers.sort(key=lambda offer: not page.market.is_local(offer.currency))
    # Shops forget to move the dates, so they rule an offer out only in favour of another.
    holding = {(o.sku, o.url) for o in claim.offers if o.label == "current" and not o.lapsed}
    for offer in claim.offers:
        if offer.lapsed and offer.label == "current" and (offer.sku, offer.url) in holding:
            offer.label = "lapsed"
    if not any(offer.label == "current" and not offer.lapsed for offer in claim.offers):
        _end_sales(claim.offers)
    # A page whose one offer is second-hand, such as an auction's, is about that very item.
    if [offer.label for offer in claim.offers] == ["used"]:
        claim.offers[0].label = "current"
    return claim


def _end_sales(offers: list[DeclaredOffer]) -> None:
    """Outside a sale's dates, the price that it replaces holds."""
    replaced = [offer for offer in offers if offer.label in ("list", "other") and not offer.lapsed]
    if len(replaced) == 1 and any(offer.lapsed for offer in offers):
        for offer in offers:
            offer.label = "lapsed" if offer.lapsed else offer.label
        replaced[0].label = "current"


def text_of(value: object, *keys: str) -> str | None:
    """The text of a property, which may be a list or an item with a name."""
    value = next(iter(listed(value)), None)
    if isinstance(value, dict):
        value = next((value[key] for key in (*keys, "name", "@value", "@id") if key in value), None)
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return None
    return " ".join(html.unescape(str(value)[:2048]).split()) or None


def _gtin(item: Item) -> str | None:
    return next((text for key in _GTIN_KEYS if key in item and (text := text_of(item[key]))), None)


def _offers(product: Item, source: Evidence, page: Page) -> Iterator[DeclaredOffer]:
    """The product's offers. Those that lack an identity of their own take the product's."""
    place = source.place + ".offers"
    items = listed(product.get("offers")) or ([product] if "price" in product else [])
    for item in _flattened(items):
        template = DeclaredOffer(
            [],
            code_of(text_of(item.get("pricecurrency")), page.market),
            Evidence(source.signal, place, ""),
            "used" if _NOT_NEW.search(text_of(item.get("itemcondition")) or "") else "current",
        )
        template.take_stock(text_of(item.get("availability")))
        offered = next((o for o in listed(item.get("itemoffered")) if isinstance(o, dict)), {})
        about = product | offered | {key: value for key, value in item.items() if value}
        template.url = page.link(text_of(about.get("url")))
        template.name, template.sku = text_of(about.get("name")), text_of(about.get("sku"))
        template.gtin, template.seller = _gtin(about), text_of(item.get("seller"))
        template.condition = _condition(text_of(about.get("itemcondition")) or "")
        template.shipping = _shipping(records(item.get("shippingdetails"), 20), template, page)
        yield from list(_prices(item, template, page)) or [template]


def _condition(text: str) -> Condition | None:
    if found := _NOT_NEW.search(text):
        return "refurbished" if found[0].lower() == "refurbished" else "used"
    return "new" if "new" in text.lower() else None


def _shipping(options: list[Item], offer: DeclaredOffer, page: Page) -> Candidate | None:
    """The cheapest way to the first destination, which is taken to be the shop's own market."""
    plain = [{key.lower(): v for key, v in each.items()} for each in options]
    found = []
    for option in plain:
        rate = next(iter(listed(option.get("shippingrate"))), None)
        same = option.get("shippingdestination") == plain[0].get("shippingdestination")
        if same and isinstance(rate, dict):
            currency = code_of(text_of(rate.get("currency")), page.market) or offer.currency
            amounts = declared_amounts(rate.get("value"), replace(page.market, currency=currency))
            source, raw = offer.evidence, text_of(rate.get("value")) or ""
            evidence = Evidence(source.signal, f"{source.place}.shippingDetails", raw[:80])
            why = "lost: about delivery"
            found += [Candidate(each, currency, "shipping", evidence, why) for each in amounts[:1]]
    return min(found, key=lambda each: each.amount, default=None)


def _flattened(items: list[Any]) -> Iterator[Item]:
    """An AggregateOffer gives way to the offers in it, if they have prices."""
    for item in records(items, OFFERS_MAX):
        offers = records(item.get("offers"), OFFERS_MAX // len(items[:OFFERS_MAX]))
        inner = [item | each for each in offers if "price" in each or "pricespecification" in each]
        yield from inner or [item]


def _prices(item: Item, template: DeclaredOffer, page: Page) -> Iterator[DeclaredOffer]:
    has_price = item.get("price") not in (None, "", [])
    fields = [(item, "price", "price", _label(item))] if has_price else []
    # WooCommerce has written its list as an object with the key "0".
    specifications = [
        each["0"] if isinstance(each.get("0"), dict) else each
        for each in records(item.get("pricespecification"), 10)
    ]
    has_gross = any(_includes_tax(each) for each in specifications)
    for specification in specifications:
        label = _label(specification)
        if label == "current" and not has_price:
            label = _label(item)  # such as an offer for trade customers only
        if label == "current" and has_gross and _includes_tax(specification) is False:
            label = "pre-tax"
        elif label == "current" and item.get("price"):
            label = "current" if "Sale" in str(specification.get("pricetype")) else "other"
        field = specification, "price", "priceSpecification.price", label
        fields.insert(0 if label == "current" and item.get("price") else len(fields), field)
    if not fields and "lowprice" in item:
        same = text_of(item.get("highprice")) in (None, text_of(item["lowprice"]))
        fields.append((item, "lowprice", "lowPrice", "current" if same else "from"))
    for owner, key, path, label in fields:
        value = next(iter(listed(owner.get(key))), None)
        raw = text_of(value) or ""
        currency = code_of(text_of(owner.get("pricecurrency")), page.market) or template.currency
        if currency is None and (written := read_price(raw, page.market)) and written.mark:
            currency = written.currency
        market = replace(page.market, currency=currency or page.market.currency)
        if amounts := declared_amounts(raw if isinstance(value, dict) else value, market):
            yield replace(
                template,
                amounts=amounts,
                currency=currency,
                lapsed=_is_lapsed(owner, page.today)
                or (owner is not item and _is_lapsed(item, page.today)),
                label=template.label if label == "current" else label,
                evidence=Evidence(
                    template.evidence.signal, f"{template.evidence.place}.{path}", raw
                ),
            )


def _is_lapsed(item: Item, today: date | None) -> bool:
    if today is None or not ("validfrom" in item or "validthrough" in item):
        return False
    start, end = (_DAY.match(text_of(item.get(key)) or "") for key in ("validfrom", "validthrough"))
    return bool((start and start[0] > str(today)) or (end and end[0] < str(today)))


def _includes_tax(specification: Item) -> bool | None:
    value = str(next(iter(listed(specification.get("valueaddedtaxincluded"))), "")).lower()
    return True if value.endswith("true") else False if value.endswith("false") else None


def _label(item: Item) -> str:
    kind = f"{text_of(item.get('pricetype'))} {text_of(item.get('pricecomponenttype'))}"
    if _LIST_PRICE.search(kind):
        return "list"
    customers = [text_of(each) or "" for each in listed(item.get("eligiblecustomertype"))[:10]]
    if item.get("validformembertier") or (
        any(customers) and not any(map(_ANYONE.search, customers))
    ):
        return "member"
    is_rent = "LeaseOut" in str(item.get("businessfunction"))
    if "installment" in kind.lower() or item.get("billingduration") or is_rent:
        return "instalment"
    if "deliverychargespecification" in types_of(item):
        return "shipping"
    least = text_of(item.get("eligiblequantity"), "minvalue") or ""
    if least.isdecimal() and least.lstrip("0") not in ("", "1"):
        return "bulk"
    quantity = next(iter(records(item.get("referencequantity"), 1)), item)
    unit = text_of(quantity.get("unitcode"))
    if unit in ("MON", "WEE", "ANN"):
        return "instalment"
    is_measured = unit not in _ONE_PIECE or _MEASURE.search(text_of(quantity.get("unittext")) or "")
    return "unit" if is_measured else "current"
