"""Takes a feed apart into records, whether it is a table, JSON or XML."""

import codecs
import io
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import lru_cache
from itertools import chain

import msgspec
from msgspec import Raw

from lowtide.importing.cells import SheetError
from lowtide.importing.sheets import Sheet, find_columns
from lowtide.reading.parsing.decoding import to_text
from lowtide.sources import sale_dates, streams

FEED_BYTES_MAX = 50 * 1024 * 1024  # as it is sent; also of JSON unzipped, which is held whole
_UNZIPPED_BYTES_MAX = 500 * 1024 * 1024

# The names that a column may have, best first, in lower case and without separators.
_COLUMNS = {
    "url": (
        *("merchantdeeplink", "url", "link", "producturl", "productlink", "deeplink"),
        *("productpageurl", "landingpageurl", "buyurl", "buylink", "awdeeplink", "trackingurl"),
    ),
    "sku": (
        *("sku", "productsku", "merchantproductid", "merchantsku", "uniquemerchantsku"),
        *("skunumber", "id", "productid", "itemid", "articlenumber"),
    ),
    "sale": ("saleprice", "specialprice"),
    "price": (
        *("price", "currentprice", "finalprice", "searchprice", "storeprice", "displayprice"),
        *("regularprice", "retailprice"),
    ),
    "currency": ("currency", "currencycode", "pricecurrency"),
    "stock": (
        *("availability", "stock", "instock", "stockstatus", "stockavailability", "available"),
        *("quantity", "stockquantity"),
    ),
    **sale_dates.COLUMNS,
}
_XML_RECORDS = ("item", "entry", "product")
_JSON = msgspec.json.Decoder(float_hook=Decimal)

Cells = dict[str, object]
Records = Iterator[tuple[str, Cells]]  # each with its place


def feed_records(body: bytes, content_type: str | None) -> Records:
    """Raises ValueError where the feed as a whole turns out to be unreadable."""
    if len(body) > FEED_BYTES_MAX:
        raise ValueError(f"the feed is over {FEED_BYTES_MAX >> 20} MB")
    parts = streams.pieces(body, "the feed", _UNZIPPED_BYTES_MAX)
    first = next(parts, b"")
    encoding, start = to_text(content_type, first)
    start, parts = start.lstrip(), chain([first], parts)
    if start.startswith(("[", "{")):
        is_plain = encoding == "utf-8" and not streams.is_zipped(body)
        is_plain = is_plain and not body.startswith(codecs.BOM_UTF8)
        return _json_records(body if is_plain else _whole(_texts(parts, encoding)))
    if re.match(r"(?i)(?:<\?xml[^>]*>\s*)?<(?:!doctype html|html)", start):
        raise ValueError("the feed's address gives a web page, not a feed")
    if start.startswith("<"):
        return _xml_records(_texts(parts, encoding))
    if not start:
        raise ValueError("the feed is empty")
    return _table_records(streams.lines(parts, encoding, "the feed"))


def _texts(parts: Iterator[bytes], encoding: str) -> Iterator[str]:
    texts = codecs.iterdecode(parts, encoding, "replace")
    return chain([next(texts).lstrip("\ufeff \t\r\n")], texts)


def _whole(texts: Iterator[str]) -> bytes:
    whole = io.BytesIO()
    for text in texts:
        whole.write(text.encode())
        if whole.tell() > FEED_BYTES_MAX:
            raise ValueError(f"the feed is over {FEED_BYTES_MAX >> 20} MB of JSON")
    return whole.getvalue()


def _table_records(lines: Iterator[str]) -> Records:
    unmarked = (line.lstrip("\ufeff") for line in lines)
    try:
        for row in Sheet(unmarked, _COLUMNS, (("price", "sale"), ("url", "sku"))):
            yield f"line {row.line}", {**row.cells, "problem": row.problem}
    except SheetError as error:
        raise ValueError(str(error).replace("the file", "the feed")) from None


def _xml_records(texts: Iterator[str]) -> Records:
    records = streams.xml_records(texts, _is_xml_record, "the feed")
    for number, (name, fields) in enumerate(records, 1):
        # Google's own fields come before those of RSS or Atom, whatever their prefix.
        plain = {key.rpartition(":")[2]: fields[key] for key in sorted(fields, key=_is_prefixed)}
        yield f"{name} {number}", _cells(plain)


def _is_prefixed(name: str) -> bool:
    return ":" in name


def _is_xml_record(path: list[str]) -> bool:
    if len(path) == 1 and path[0].lower() not in ("rss", "rdf", "feed", "products", "items"):
        raise ValueError(f"it starts with <{path[0][:40]}>, not <rss>, <feed> or <products>")
    return path[-1].lower() in _XML_RECORDS


def _json_records(data: bytes) -> Records:
    try:
        for number, raw in enumerate(_raw_records(data), 1):
            try:
                record = _JSON.decode(raw)
            except UnicodeDecodeError:
                record = _JSON.decode(bytes(raw).decode(errors="replace"))
            yield f"record {number}", _cells(record if isinstance(record, dict) else {})
    except (msgspec.DecodeError, RecursionError, UnicodeDecodeError) as error:
        raise ValueError(f"the feed is not valid JSON: {error}") from None


def _raw_records(data: bytes) -> Iterator[Raw | bytes]:
    """Each is a view of the feed's bytes, decoded only when its turn comes."""
    try:
        top = msgspec.json.decode(data, type=list[Raw] | dict[str, Raw])
    except msgspec.DecodeError:
        if not re.search(rb"\}[ \r]*\n\s*\{", data):
            raise
        return filter(bytes.strip, io.BytesIO(data))
    if isinstance(top, list):
        return iter(top)
    if "price" in _columns(tuple(top)):
        return iter([data])
    lists = [raw for raw in top.values() if re.match(rb"\[\s*\{", memoryview(raw))]
    if len(lists) != 1:
        raise ValueError("the feed must be a list of products, or an object with one such list")
    return iter(msgspec.json.decode(lists[0], type=list[Raw]))


def _cells(record: dict[str, str] | Cells) -> Cells:
    values = list(record.values())
    return {name: values[at] for name, at in _columns(tuple(record)).items()}


@lru_cache(maxsize=64)
def _columns(names: tuple[str, ...]) -> dict[str, int]:
    return find_columns(names, _COLUMNS)
