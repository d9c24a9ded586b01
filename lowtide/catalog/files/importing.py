"""Reads a catalog file: a row for each item with a column for each shop, or a row for each link."""

import re
from collections.abc import Callable, Iterator
from typing import IO, Any, NamedTuple

from msgspec.structs import replace

from lowtide.catalog.gtin import read_gtin
from lowtide.catalog.model import LINKS_AN_ITEM_MAX, Condition, Item, Link
from lowtide.errors import naming
from lowtide.importing.cells import link_in
from lowtide.importing.sheets import NO_VALUE, Row, Sheet, heading, original_cell, read_amount
from lowtide.money import to_cents
from lowtide.reading.currencies import Market, code_of

TEXT_MAX = 300

_COLUMNS = {
    "sku": ("sku", "item sku", "own sku", "item id", "item number", "article number", "id"),
    "title": ("title", "name", "product name", "item name", "product", "item", "description"),
    "parent": ("parent", "parent sku", "item group id", "group"),
    "category": ("category", "product type", "department"),
    "brand": ("brand", "manufacturer", "make"),
    "model": ("model", "model number"),
    "size": ("size",),
    "colour": ("colour", "color"),
    "pack": ("pack", "pack size", "pack count", "multipack"),
    "gtin": ("gtin", "ean", "upc", "barcode", "gtin13", "ean13", "gtin14", "gtin12"),
    "mpn": ("mpn", "part number", "part no", "manufacturer part number"),
    "own_cents": ("own price", "our price", "my price", "price"),
    "map_cents": ("map", "map price", "minimum advertised price", "minimum price"),
    "cost_cents": (
        "cost",
        "unit cost",
        "cost price",
        "cost per item",
        "cost of goods sold",
        "cogs",
    ),
    "own_link": ("own url", "our url", "my url", "own link", "our link", "my link"),
    "priority": ("priority",),
    "currency": ("currency",),
    "condition": ("condition",),
}
_TEXTS = ("title", "parent", "category", "brand", "model", "size", "colour", "mpn")
_CONDITIONS: dict[str, Condition] = {"new": "new", "used": "used", "refurbished": "refurbished"}
_PRIORITIES = {"high": 1, "medium": 5, "normal": 5, "low": 9} | {str(n): n for n in range(1, 10)}
_NOT_LINKS = re.compile(r"image|photo|picture|thumbnail|^(?:own|our|my)(?:url|link)")
_LINKS = re.compile(r"url|link")
_LINK_START = re.compile(r"(?i)https?:|www\.|[\w.-]{1,253}\.[a-z]{2,24}/\S")
_BETWEEN_LINKS = re.compile(r"(?i)[\s,;|](?=https?://|www\.)")
_FOOTER = re.compile(r"(?i)(?:grand |sub)?totals?\b[\W\d]*|sum(?:me)?|[`=_*-]{3,}")
_WHOSE_PRICE = (
    "the price column was left out, since it may be the price at the row's link;"
    " call it `own price` if it is yours, and `rival price` if not"
)


class Entry(NamedTuple):
    """One row. A field that could not be read is left out and named, and the rest is taken."""

    line: int
    sku: str | None  # None if the whole row is left out
    fields: dict[str, Any]
    links: list[Link]
    problems: list[str]


class CatalogFile:
    """`locate` gives a link's canonical spelling and its shop, or raises ValueError."""

    def __init__(
        self,
        file: IO[bytes],
        market: Market,
        locate: Callable[[str], tuple[str, str]],
        encoding: str = "utf-8",
    ) -> None:
        needs = [("sku", "gtin", "mpn", "title")]
        self._sheet = Sheet(file, _COLUMNS, needs, encoding=encoding, units=True)
        self._market, self._locate = market, locate
        named = set(self._sheet.columns.values())
        self._others = [
            (at, name, bool(_LINKS.search(heading(name))))
            for at, name in enumerate(self._sheet.header)
            if at not in named and not _NOT_LINKS.search(heading(name))
        ]
        self._used = named
        # Beside a single column of links, a plain "price" is as often the rival's.
        price = self._sheet.columns.get("own_cents")
        self._price_in_doubt = (
            price is not None
            and heading(self._sheet.header[price]).startswith("price")
            and sum(only_links for *_, only_links in self._others) == 1
        )
        self._unsaid = [_WHOSE_PRICE]  # one fault for the whole column
        self._last: tuple[dict[str, str], dict[str, Any], list[str]] = {}, {}, []

    @property
    def ignored_columns(self) -> list[str]:
        return [name for at, name in enumerate(self._sheet.header) if name and at not in self._used]

    def __iter__(self) -> Iterator[Entry]:
        return (entry for entry in map(self._entry, self._sheet) if not _is_footer(entry))

    def _entry(self, row: Row) -> Entry:
        if row.problem:
            return Entry(row.line, None, {}, [], [row.problem])
        doubted = row.cells.pop("own_cents", None) if self._price_in_doubt else None
        if row.cells != self._last[0]:  # a row for each link repeats its item
            self._last = row.cells, *self._fields(row.cells)
        cells, fields, problems = self._last
        problems = problems.copy()
        if doubted:
            problems, self._unsaid = problems + self._unsaid, []
        sku = _text(cells.get("sku", "")) if "sku" in self._sheet.columns else _made_sku(fields)
        if not sku or len(sku) > TEXT_MAX:
            cause = f"its SKU is over {TEXT_MAX} characters long" if sku else "it has no SKU"
            return Entry(row.line, None, {}, [], [*problems, cause])
        if re.fullmatch(r"\d[.,]\d+E\+\d\d", sku):  # many SKUs would round to this one
            cause = f"a spreadsheet has rounded the SKU {sku!r}; format the column as text"
            return Entry(row.line, None, {}, [], [cause])
        condition = _CONDITIONS.get(cells.get("condition", "").lower())
        if "condition" in cells and condition is None:
            cause = f"the condition {cells['condition'][:40]!r} is not new, used or refurbished"
            return Entry(row.line, sku, fields, [], [*problems, cause])
        return Entry(row.line, sku, fields, self._links(row, condition, problems), problems)

    def _fields(self, cells: dict[str, str]) -> tuple[dict[str, Any], list[str]]:
        fields: dict[str, Any] = {n: _text(cells[n])[:TEXT_MAX] for n in _TEXTS if n in cells}
        problems = []
        for name in (
            "gtin",
            "pack",
            "priority",
            "own_cents",
            "map_cents",
            "cost_cents",
            "own_link",
        ):
            if name in cells:
                try:
                    fields[name] = self._value(name, cells[name], cells.get("currency"))
                except ValueError as error:
                    problems.append(str(error))
        return fields, problems

    def _value(self, name: str, text: str, currency: str | None) -> object:
        if name == "gtin":
            return read_gtin(text)
        if name == "own_link":
            with naming("own url"):
                if len(urls := _links_in(link_in(text))) > 1:
                    raise ValueError("an item has only one")
                return Link(*self._locate(urls[0]), decision="confirmed")
        if name in ("pack", "priority"):
            text = re.sub(r"[.,]0+$", "", text.lower())
            if name == "priority" and text in _PRIORITIES:
                return _PRIORITIES[text]
            count = re.fullmatch(r"(?:pack of |x)?0*([1-9][0-9]{0,4})(?:[ -]?(?:pack|pk|x))?", text)
            if name == "pack" and count:
                return int(count[1])
            wanted = "a count" if name == "pack" else "1 to 9, high, medium or low"
            raise ValueError(f"the {name} {text[:40]!r} is not {wanted}")
        own = self._market.currency or ""
        if currency and code_of(currency, self._market) != own:
            raise ValueError(f"its price is in {currency[:20]!r}, but the catalog's are in {own}")
        amount, _ = read_amount(text, self._market, "say which mark is the decimal one (--decimal)")
        return to_cents(amount, own) or None

    def _links(self, row: Row, condition: Condition | None, problems: list[str]) -> list[Link]:
        links = []
        for at, name, only_links in self._others:
            cell = link_in(row.values[at])
            if _LINK_START.match(cell) or (only_links and cell and cell.lower() not in NO_VALUE):
                self._used.add(at)
                for url in _links_in(cell):
                    try:
                        links.append(Link(*self._locate(url), condition))
                    except ValueError as error:
                        problems.append(f"{name[:40]}: {error}")
        return links


def _links_in(cell: str) -> list[str]:
    *earlier, last = _BETWEEN_LINKS.split(cell)
    return [url for each in earlier if (url := each.rstrip(" \t\r\n,;|"))] + [last]


def _is_footer(entry: Entry) -> bool:
    """A row of totals, or a rule drawn under the table."""
    bare = not entry.links and not entry.fields.keys() & {"gtin", "mpn", "brand"}
    return bare and _FOOTER.fullmatch(entry.sku or entry.fields.get("title", "")) is not None


def _text(cell: str) -> str:
    return " ".join(original_cell(cell).replace("\0", "").split())


def _made_sku(fields: dict[str, Any]) -> str:
    parts = ("brand", "mpn" if "mpn" in fields else "title", "model", "size", "colour", "pack")
    made = " ".join(str(fields[name]) for name in parts if name in fields)
    return (made if fields.keys() & {"mpn", "title"} else fields.get("gtin", ""))[:TEXT_MAX]


def merged(item: Item, fields: dict[str, Any], links: list[Link], kept: int = 0) -> Item:
    """The item with these fields set and these links added. Raises ValueError."""
    known = {link.url: link for link in item.links}
    for link in links:
        old = known.get(link.url)
        if old is None:
            known[link.url] = replace(link, kept=kept) if kept else link
        else:
            # An import never overturns what a person decided about one listing.
            decided = old if old.decision or not link.decision else link
            condition = link.condition or old.condition
            known[link.url] = replace(decided, condition=condition, kept=kept or old.kept)
    if own := fields.get("own_link", item.own_link):
        known.pop(own.url, None)  # nobody is their own rival
    if len(known) > LINKS_AN_ITEM_MAX:
        raise ValueError(f"an item can have {LINKS_AN_ITEM_MAX} links at most")
    return replace(item, **fields, links=tuple(known.values()), kept=kept or item.kept)
