"""Reads schema.org items from JSON-LD blocks."""

import html
import re
from typing import Any

from lowtide.reading.declared import loose_json
from lowtide.reading.declared.schema_org import Item, is_product, types_of
from lowtide.reading.model import Landmark
from lowtide.reading.parsing.page import Page

_BLOCKS_MAX = 100
_CHARACTERS_MAX = 1_500_000
_VALUES_MAX = 30_000
_DEPTH_MAX = 12

# These lead to other products, or to much text and no price.
_SKIPPED = {"review", "reviews", "isrelatedto", "issimilarto", "isaccessoryorsparepartfor"}
_SKIPPED |= {"description", "hasmerchantreturnpolicy", "additionalproperty"}
_SKIPPED |= {"itemlistelement", "hasoffercatalog", "@context"}
_REFERENCES = ("offers", "hasvariant", "pricespecification", "brand", "seller", "image")
_FIELD = re.compile(r'"(name|sku|price|priceCurrency|availability)"\s*:\s*"?([^",}\n]{1,200})')


class JsonLd:
    """The products and the types of item that a page's blocks hold."""

    def __init__(self, page: Page) -> None:
        self.products: list[Item] = []
        self.types: set[str] = set()
        self._by_id: dict[str, Item] = {}
        self._items: list[Item] = []
        self._values_left = _VALUES_MAX
        blocks = [s for s in page.scripts if "ld+json" in (s.attrs.get("type") or "").lower()]
        characters_left = _CHARACTERS_MAX
        for block in blocks[:_BLOCKS_MAX]:
            text = block.text()
            if (characters_left := characters_left - len(text)) < 0:
                break
            if "&quot;@type&quot;" in text[:2000] and '"@type"' not in text:
                text = html.unescape(text)  # by a template that escapes all its output
            self._visit(loose_json.parse(text) or _salvaged(text), 0, variant=False)
        for item in self._items:
            self._resolve(item)
        if self.products:
            page.landmarks.append(Landmark("script", "ld+json"))

    def _visit(self, value: Any, depth: int, variant: bool) -> Any:
        """A copy with plain keys; products and ids are noted on the way."""
        self._values_left -= 1
        if depth > _DEPTH_MAX or self._values_left < 0:
            return None
        if isinstance(value, list):
            return [self._visit(each, depth + 1, variant) for each in value[:1000]]
        if not isinstance(value, dict):
            return value
        item: Item = {}
        for key, inner in value.items():
            key = key.rpartition("/")[2].rpartition(":")[2].lower()
            if key == "shippingdetails":
                item[key] = inner  # as it is: every variant repeats it, and only its rate is read
            elif key not in _SKIPPED:
                part = key in ("hasvariant", "itemoffered", "isvariantof", "itemreviewed")
                nested = isinstance(inner, dict | list)
                item[key] = self._visit(inner, depth + 1, part) if nested else inner
        self._items.append(item)
        if isinstance(item.get("@id"), str) and len(item) > 2:
            self._by_id.setdefault(item["@id"], item)
        if "@type" in item and not variant:
            self.types |= types_of(item)
            if is_product(item):
                self.products.append(item)
            elif "offer" in types_of(item) and isinstance(item.get("itemoffered"), dict):
                self.products.append(item["itemoffered"] | {"offers": item})
        return item

    def _resolve(self, item: Item) -> None:
        for key in _REFERENCES:
            if key in item:
                item[key] = [
                    self._by_id.get(str(each.get("@id")), each)
                    if isinstance(each, dict) and len(each) <= 2
                    else each
                    for each in loose_json.listed(item[key])
                ]


def _salvaged(text: str) -> Item | None:
    """The offer in a block that is past repair, provided that it has just one price."""
    fields = _FIELD.findall(text[:200_000]) if '"Product"' in text else []
    if len({value for key, value in fields if key == "price"}) != 1:
        return None
    if re.search(r'"price"\s*:\s*"?[\d.]+,\d', text):
        return None  # the pattern would have cut the amount at its comma
    first = dict(reversed(fields))
    return {"@type": "Product", "name": first.pop("name", None), "offers": first}
