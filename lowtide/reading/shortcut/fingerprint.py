"""Tells from a clipping that a page still says what it said.

The clipping's outline is compared first, which needs no parsing. If that has changed, the clipping
goes to the same reader as a whole page would, and the values that it finds are compared.
"""

import hashlib
from zlib import crc32

from lowtide.reading.amounts import tidy
from lowtide.reading.hints import Hints
from lowtide.reading.model import READER_VERSION, Fingerprint, Landmark, Reading
from lowtide.reading.reader import extract
from lowtide.reading.shortcut.clipping import Clipping, clip, is_usual
from lowtide.reading.shortcut.outline import gist, outline, stock_words
from lowtide.reading.shortcut.windows import windows_for


def fingerprint(
    body: bytes,
    reading: Reading,
    url: str,
    hints: Hints | None = None,
    *,
    by_values: bool = True,
    earlier: Fingerprint | None = None,
) -> Fingerprint | None:
    """None if the page must always be read in full.

    Without `by_values` it takes half as long, and only outlines can be compared with it.
    An `earlier` one of the page saves outlining the parts that are still the same.
    """
    if reading.price is None or reading.conflict or not reading.landmarks:
        return None
    encoding = reading.encoding
    texts = [each for each in reading.landmarks if each.kind in ("text", "label")]
    if "<".encode(encoding, "replace") != b"<" or _loses_the_price(reading, texts):
        return None
    others = (each for each in reading.landmarks if each not in texts and not is_usual(each))
    declared = tuple(dict.fromkeys(Landmark(each.kind, each.needle) for each in others))
    windows = windows_for(body, texts, encoding)
    clipping = None if windows is None else clip(body, windows, declared, encoding)
    if windows is None or clipping is None or not _holds_the_metadata(clipping, reading):
        return None
    values = ""
    if by_values:
        partial = _read(clipping, body, url, hints)
        if offers_of(partial) == offers_of(reading) and _signals(partial) >= _signals(reading):
            values = _values(clipping, partial)
    digest = _digest(clipping.metadata_outline())
    slices = _checksums(clipping, earlier)
    layout = reading.layout
    return Fingerprint(READER_VERSION, digest, windows, slices, declared, values, layout, encoding)


def unchanged(body: bytes, known: Fingerprint, url: str, hints: Hints | None = None) -> bool:
    """True if the evidence still gives the same values. False means only "read it in full"."""
    if known.version != READER_VERSION:
        return False
    clipping = clip(body, known.windows, known.declared, known.encoding)
    if clipping is None:
        return False
    if _has_same_outline(clipping, known):
        return True
    return bool(known.values) and known.values == _values(
        clipping, _read(clipping, body, url, hints)
    )


def offers_of(reading: Reading) -> list[object]:
    """What the shortcut must never hide a change of."""
    variants = [(each.price, each.availability) for each in reading.variants]
    return [reading.price, reading.currency, reading.availability, *variants]


def _checksums(clipping: Clipping, earlier: Fingerprint | None) -> tuple[tuple[int, int], ...]:
    encoding, outlined = clipping.encoding, {}
    if earlier and (earlier.version, earlier.encoding) == (READER_VERSION, encoding):
        outlined = dict(earlier.slices)
    parts = [(crc32(each), each) for each in clipping.slices()]
    return tuple((crc, outlined.get(crc) or crc32(outline(each, encoding))) for crc, each in parts)


def _has_same_outline(clipping: Clipping, known: Fingerprint) -> bool:
    slices = clipping.slices()
    return (
        len(slices) == len(known.slices)
        and _digest(clipping.metadata_outline()) == known.digest
        and all(
            crc32(each) == plain or crc32(outline(each, known.encoding)) == outlined
            for each, (plain, outlined) in zip(slices, known.slices, strict=True)
        )
    )


def _read(clipping: Clipping, body: bytes, url: str, hints: Hints | None) -> Reading:
    content_type = f"text/html; charset={clipping.encoding}"
    return extract(clipping.as_page(body), url, content_type=content_type, hints=hints)


def _values(clipping: Clipping, reading: Reading) -> str:
    """Losing amounts and all words on stock count too, since the whole page may weigh them anew."""
    amounts = sorted(
        f"{each.evidence.signal} {each.label} {each.amount} {each.evidence.place}"
        for each in reading.candidates
        if each.label != "related"
    )
    words = [stock_words(each, clipping.encoding) for each in clipping.shown]
    said = (offers_of(reading), reading.conflict, reading.title, reading.sku, amounts, words)
    return _digest(repr((said, clipping.choices())).encode() + clipping.tags_outline())


def _signals(reading: Reading) -> set[str]:
    # A clipping cuts microdata off from its scope, so those tags are compared as they stand.
    own = (each for each in reading.candidates if each.amount == reading.price)
    return {each.evidence.signal for each in own} - {"microdata"}


def _holds_the_metadata(clipping: Clipping, reading: Reading) -> bool:
    kinds = {each.kind for each in reading.landmarks}
    return bool(clipping.scripts or "script" not in kinds) and bool(
        clipping.tags or "tag" not in kinds
    )


def _loses_the_price(reading: Reading, texts: list[Landmark]) -> bool:
    """A selector may find the price as a bare number in a sentence, which an outline leaves out."""
    raw = reading.evidence["price"].raw
    if reading.evidence["price"].signal not in ("visible", "selector"):
        return False
    holders = [text for each in texts if raw in (text := tidy(each.text))]
    return any(gist(text) != text for text in holders)


def _digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:16]
