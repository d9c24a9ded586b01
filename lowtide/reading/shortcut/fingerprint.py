"""Tells from a clipping that a page still says what it said.

The clipping's outline is compared first, which needs no parsing. If that has changed, the clipping
goes to the same reader as a whole page would, and the values that it finds are compared.
"""

import hashlib
import re
from zlib import crc32

from msgspec.structs import replace

from lowtide.reading.amounts import tidy
from lowtide.reading.hints import Hints
from lowtide.reading.model import READER_VERSION, Candidate, Fingerprint, Landmark, Reading
from lowtide.reading.reader import extract
from lowtide.reading.shortcut.clipping import Clipping, clip, is_usual
from lowtide.reading.shortcut.outline import marked
from lowtide.reading.shortcut.slices import followed, slices_of
from lowtide.reading.shortcut.texts import REMARKS, gist, stock_words, without_amounts
from lowtide.reading.shortcut.windows import window_for

_PROBABILITY_MIN = 0.02
_DIGITS = re.compile(r"\d")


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

    Without `by_values` it is much quicker, and only outlines can be compared with it.
    An `earlier` one of the page saves finding the evidence, and outlining what is still the same.
    """
    if reading.price is None or reading.conflict or not reading.landmarks:
        return None
    encoding = reading.encoding
    texts = [each for each in reading.landmarks if each.kind in ("text", "label")]
    if "<".encode(encoding, "replace") != b"<" or _loses_the_price(reading, texts):
        return None
    others = (each for each in reading.landmarks if each not in texts and not is_usual(each))
    declared = tuple(dict.fromkeys(Landmark(each.kind, each.needle) for each in others))
    shape = crc32(_DIGITS.sub("", repr([each.text or each.needle for each in texts])).encode())
    found = None
    if earlier and _kind(earlier) == (READER_VERSION, reading.layout, encoding, shape):
        found = _renewed(body, replace(earlier, declared=declared), texts)
    if found is None and (window := window_for(body, texts, encoding)):
        blank = Fingerprint(READER_VERSION, "", window, (), declared, "", reading.layout, encoding)
        found = _afresh(body, replace(blank, shape=shape), texts, reading)
    if found is None or not _holds_the_metadata(found[1], reading):
        return None
    taken, clipping = found
    values = ""
    if by_values:
        partial = _read(clipping, body, url, hints)
        if offers_of(partial) == offers_of(reading) and _signals(partial) >= _signals(reading):
            values = _values(clipping, partial)
    return replace(taken, digest=_digest(clipping.metadata_outline()), values=values)


def unchanged(body: bytes, known: Fingerprint, url: str, hints: Hints | None = None) -> bool:
    """True if the evidence still gives the same values. False means only "read it in full"."""
    if known.version != READER_VERSION:
        return False
    clipping = clip(body, known.window, known.declared, known.encoding)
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


def _afresh(
    body: bytes, blank: Fingerprint, texts: list[Landmark], reading: Reading
) -> tuple[Fingerprint, Clipping] | None:
    if (clipping := clip(body, blank.window, blank.declared, blank.encoding)) is None:
        return None
    slices, outlined = slices_of(clipping, every_line=False)
    # A shop's selector, for one, may take evidence from a line that is not telling.
    evidence = (text for each in texts if (text := tidy(each.text)) not in (reading.title or ""))
    if every_line := not all(_is_outlined(text, outlined) for text in evidence):
        slices, _ = slices_of(clipping, every_line=True)
    return replace(blank, slices=slices, every_line=every_line), clipping


def _is_outlined(text: str, outlined: bytes) -> bool:
    """In whichever form its line keeps texts."""
    forms = filter(None, (gist(text), without_amounts(text)))
    return not gist(text) or any(marked(form) in outlined for form in forms)


def _renewed(
    body: bytes, earlier: Fingerprint, texts: list[Landmark]
) -> tuple[Fingerprint, Clipping] | None:
    """An earlier window serves if the evidence is still in it, with only its digits changed."""
    if (clipping := clip(body, earlier.window, earlier.declared, earlier.encoding)) is None:
        return None
    if any(each.needle.encode(earlier.encoding, "replace") not in clipping.shown for each in texts):
        return None
    slices = tuple(filter(None, followed(clipping, earlier)))
    if len(slices) != len(earlier.slices):
        return None
    # With the same margin after as many telling lines, none has come or gone.
    margin, before = slices[-1], earlier.slices[-1]
    if margin.outline != before.outline and margin.length != before.length:
        return None
    return replace(earlier, slices=slices), clipping


def _kind(each: Fingerprint) -> tuple[object, ...]:
    return each.version, each.layout, each.encoding, each.shape


def _has_same_outline(clipping: Clipping, known: Fingerprint) -> bool:
    if not known.slices or _digest(clipping.metadata_outline()) != known.digest:
        return False
    pairs = zip(followed(clipping, known), known.slices, strict=True)
    return all(now and now.outline == before.outline for now, before in pairs)


def _read(clipping: Clipping, body: bytes, url: str, hints: Hints | None) -> Reading:
    content_type = f"text/html; charset={clipping.encoding}"
    return extract(clipping.as_page(body), url, content_type=content_type, hints=hints)


def _values(clipping: Clipping, reading: Reading) -> str:
    """Likely rivals and all words on stock count too, since the whole page may weigh them anew."""
    amounts = sorted(
        f"{each.evidence.signal} {each.label} {each.amount} {each.evidence.place}"
        for each in reading.candidates
        if _may_matter(each)
    )
    words = stock_words(clipping.shown, clipping.encoding)
    said = (offers_of(reading), reading.conflict, reading.title, reading.sku, amounts, words)
    return _digest(repr((said, clipping.choices())).encode() + clipping.tags_outline())


def _may_matter(amount: Candidate) -> bool:
    """Advertisements and offers of other things put ever new amounts near a price."""
    if amount.label in ("current", "saving") and amount.evidence.signal == "visible":
        return amount.probability >= _PROBABILITY_MIN
    return amount.label not in ("related", *REMARKS)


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
