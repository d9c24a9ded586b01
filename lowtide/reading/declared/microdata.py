"""Reads schema.org items from microdata and RDFa attributes."""

import re

from selectolax.lexbor import LexborNode

from lowtide.reading.declared.schema_org import Item, is_product
from lowtide.reading.model import Landmark
from lowtide.reading.parsing.page import Page

_NODES_MAX = 2_000
_PRICES = ("price", "lowPrice", "highPrice")
_WATCHED = (*_PRICES, "availability", "priceCurrency")
_PROPERTIES = {
    *_WATCHED,
    *("name", "url", "sku", "mpn", "brand", "image", "gtin", "gtin8", "gtin12", "gtin13", "gtin14"),
    *("isbn", "productID", "offers", "itemCondition", "priceSpecification", "priceType", "seller"),
    *("hasVariant", "referenceQuantity", "unitCode", "validForMemberTier"),
    *("validFrom", "validThrough", "eligibleCustomerType", "unitText"),
}
_BY_LOWER_CASE = {name.lower(): name for name in _PROPERTIES}


class Microdata:
    def __init__(self, page: Page) -> None:
        self.products: list[Item] = []
        self._page = page
        self._items: dict[int, Item] = {}
        self._loose: Item = {}  # properties that a careless template left outside any item
        self._watched: list[tuple[str, Item]] = []
        self._owners: dict[int, Item | None] = {}
        self._property, self._scope, self._type = "itemprop", "itemscope", "itemtype"
        nodes = [node for node in page.annotated if "itemprop" in node.attrs]
        if not nodes and any(
            "Product" in (node.attrs.get("typeof") or "") for node in page.annotated
        ):
            self._property, self._scope, self._type = "property", "typeof", "typeof"
            nodes = page.tree.css("[typeof] [property]")
        for node in nodes[:_NODES_MAX]:
            self._read(node)
        if "price" in self._loose or "offers" in self._loose:
            self._adopt(self._loose)

    def note_landmarks(self, own: list[Item]) -> None:
        """Marks the price and stock properties of the page's own product for the shortcut."""
        family = list(own)
        for _ in range(3):
            family += [v for i in family for vs in i.values() for v in vs if isinstance(v, dict)]
            family = list({id(item): item for item in family}.values())
        ending = self._property[-3:]  # React writes "itemProp"
        ids = {id(item) for item in family}
        for name in {name for name, _ in self._watched}:
            owners = [owner for other, owner in self._watched if other == name]
            self._page.landmarks += [
                Landmark("tag", f'{ending}="{name}"', index, len(owners))
                for index, owner in enumerate(owners)
                if id(owner) in ids
            ]

    def _read(self, node: LexborNode) -> None:
        attributes = node.attributes
        for written in (attributes.get(self._property) or "").split()[:5]:
            name = _BY_LOWER_CASE.get(written.rpartition(":")[2].lower())
            if name is None:
                continue
            owner = self._owner(node.parent)
            owner = self._loose if owner is None else owner
            is_item = self._scope in attributes and name not in _PRICES
            value = self._item(node) if is_item else _value(node, name)
            if name in _WATCHED:
                self._watched.append((written, owner))
            if value != "":
                owner.setdefault(name.lower(), []).append(value)

    def _owner(self, node: LexborNode | None) -> Item | None:
        """The item that a node's children describe."""
        climbed = []
        while node is not None and node.is_element_node and node.mem_id not in self._owners:
            if self._scope in node.attrs or self._type in node.attrs:
                self._owners[node.mem_id] = self._item(node)
                break
            climbed.append(node.mem_id)
            node = node.parent
        owner = None if node is None else self._owners.get(node.mem_id)
        self._owners.update(dict.fromkeys(climbed, owner))
        return owner

    def _item(self, node: LexborNode) -> Item:
        if node.mem_id not in self._items:
            item: Item = {"@type": (node.attrs.get(self._type) or "").split()}
            self._items[node.mem_id] = item
            role = node.attrs.get(self._property) or ""
            if is_product(item) and role in ("", "mainEntity", "mainEntityOfPage", "itemOffered"):
                self.products.append(item)
            elif not role and any(name.endswith("Offer") for name in item["@type"]):
                self._loose.setdefault("offers", []).append(item)
        return self._items[node.mem_id]

    def _adopt(self, loose: Item) -> None:
        """Stray offers count only when no product has any, and only if there is just one."""
        if any("offers" in product or "price" in product for product in self.products):
            return
        if len(loose.get("offers") or loose["price"]) == 1:
            offers = loose.get("offers") or [loose]
            self.products = [(self.products[0] if self.products else {}) | {"offers": offers}]


def _value(node: LexborNode, name: str) -> str:
    attributes = node.attributes
    for key in ("content", "href", "src", "value", "resource", "datetime"):
        if (value := attributes.get(key)) and (key == "content" or name not in ("name", "brand")):
            return value.strip()
    text = " ".join(node.text(separator=" ")[:1000].split())
    if name not in _PRICES:
        return text
    # Cents in an element of their own; the comma keeps "1.349" from passing as machine-written.
    text = re.sub(r"(?<=\d) ?[.,]? (\d\d)\b(?![.,]\d)|(?<=\d) [.,](\d\d)\b", r",\1\2", text)
    return re.sub(r"^(\d{1,3}),(\d{3}),(\d\d)$", r"\1\2.\3", text)
