"""What a listing's text says about the thing it sells: words, codes, measures, colours, pack."""

import re
import unicodedata
from collections.abc import Mapping
from decimal import Decimal
from typing import NamedTuple

_TEXT_MAX = 1000
_MULTIPACK_MAX = 12  # a larger count, such as 100 sheets, is contents that a title may leave out

_FIELDS = {
    "title": ("title", "name", "product", "product_name"),
    "brand": ("brand", "manufacturer", "maker"),
    "model": ("mpn", "part_number", "modelno", "model", "model_number"),
    "variant": ("variant", "size", "colour", "color"),
    "description": ("description", "details"),
}
_COLOUR_NAMES = """
black blk schwarz noir negro nero; white wht weiss blanc blanco bianco; gray grey grau gris;
silver slv silber; red rot rouge rojo; blue blu blau bleu azul navy; green grun vert verde;
yellow gelb jaune; pink pnk rosa; purple violet; orange; brown braun; gold; cyan; magenta; beige;
clear transparent; stainless; titanium; graphite; bisque; burgundy; teal; tan
"""
_COLOURS = {word: names.split()[0] for names in _COLOUR_NAMES.split(";") for word in names.split()}
_LETTER_SIZES = {"small": "s", "medium": "m", "large": "l"}
# What a unit measures, its size in that dimension's base unit, and its spellings.
_UNIT_NAMES = """
g 1 g gr gram grams; g 1000 kg; g 0.001 mg; g 28.35 oz ounce ounces; g 453.6 lb lbs;
ml 1 ml; ml 10 cl; ml 1000 l litre litres liter liters; ml 29.57 floz;
mm 1 mm; mm 10 cm; mm 1000 m meter meters metre; mm 25.4 inch inches in ' "; mm 304.8 ft feet foot;
mb 1 mb; mb 1000 gb; mb 1000000 tb; w 1 w watt watts; v 1 v volt volts; mah 1 mah;
mp 1 mp megapixel megapixels; mhz 1 mhz; mhz 1000 ghz; port 1 port ports; mbps 1 mbps;
rpm 1 rpm; p 1 p
"""
_UNITS = {
    word: (dimension, Decimal(size))
    for dimension, size, *words in map(str.split, _UNIT_NAMES.split(";"))
    for word in words
}
_MEASURE = re.compile(
    r"(?<![a-z0-9.,])(?:\d{1,3} ?x ?)?(\d{1,7}(?:[.,]\d{1,3})?) ?-? ?(fl\.? ?oz|"
    + "|".join(sorted(_UNITS, key=len, reverse=True))
    + r")(?![a-z0-9]|-\d)"
)
_PACK = re.compile(
    r"(?<![a-z0-9.])(?<![a-z]-)(?:(\d{1,4}) ?[-/]? ?(?:er[- ]?)?"
    r"(?:packs?|pk|pcs|count|ct|stuck|stk)\b(?! of \d+\b(?! ?[a-z]))"
    r"|(?:pack|set|box|case|lot|paquete|confezione) (?:of|de|da) (\d{1,4})\b"
    r"|(\d{1,3}) ?x ?\d+(?:[.,]\d+)? ?(?:g|kg|ml|cl|l|oz)\b|^(\d{1,2}) ?x [a-z]"
    r"|(twin|double|dual|duo|two|doppel|triple|three|four|six)[- ]?pack\b)"
)
_PACK_WORDS = {"triple": 3, "three": 3, "four": 4, "six": 6}
_WORD = re.compile(r"\d+(?:\.\d+)?|[^\W\d_]+")


class Traits(NamedTuple):
    words: list[str]  # of the title; letters and digits are split
    all_words: frozenset[str]
    squeezed: str  # the title and model without spaces or punctuation
    all_squeezed: str
    brand: str
    model: str
    codes: frozenset[str]  # what look like model numbers
    measures: dict[str, set[Decimal]]  # by dimension
    colours: frozenset[str]
    pack: int | None
    price: float | None


def fold(text: str) -> str:
    text = text[:_TEXT_MAX].casefold()
    if not text.isascii():
        text = unicodedata.normalize("NFKD", text.replace("×", "x"))
        text = "".join(each for each in text if not unicodedata.combining(each))
    return text.strip()


def squeeze(text: str) -> str:
    return re.sub(r"[\W_]+", "", text)


def words_in(folded: str) -> list[str]:
    """Letters and digits are split."""
    return _WORD.findall(folded)


def plain_words(folded: str) -> set[str]:
    """Without packs and measures, whose spellings vary, and with one name for a colour or size."""
    words = words_in(_MEASURE.sub(" ", _PACK.sub(" ", folded)))
    return {_COLOURS.get(word) or _LETTER_SIZES.get(word, word) for word in words}


def without_brand(folded: str, brand: str) -> str:
    """A brand such as Red Wing names no colour."""
    whole = r"[\W_]*(?:and )?".join(map(re.escape, words_in(brand)))
    return re.sub(rf"\b{whole}\b", " ", folded, count=1) if whole else folded


def colours_in(folded: str) -> frozenset[str]:
    return frozenset(_COLOURS[word] for word in words_in(folded) if word in _COLOURS)


def pack_in(folded: str) -> int | None:
    found = _PACK.search(folded)
    if found is None:
        return None
    count = found[found.lastindex or 0]
    return (int(count) or None) if count.isdigit() else _PACK_WORDS.get(count, 2)


def packs_differ(left: Traits, right: Traits) -> bool:
    """A listing that names no pack is a single, unless it has the other's count in other words."""
    if left.pack and right.pack:
        return left.pack != right.pack
    pack, silent = (left.pack, right) if left.pack else (right.pack, left)
    return pack is not None and 1 < pack <= _MULTIPACK_MAX and str(pack) not in silent.all_words


def measures_in(folded: str) -> dict[str, set[Decimal]]:
    measures: dict[str, set[Decimal]] = {}
    for number, unit in _MEASURE.findall(folded):
        dimension, size = _UNITS["floz" if unit.startswith("fl") else unit]
        number = re.sub(r"^([1-9]\d*),(?=\d{3})", r"\1", number).replace(",", ".")
        measures.setdefault(dimension, set()).add(Decimal(number) * size)
    return measures


def measures_agree(left: Traits, right: Traits) -> list[bool]:
    """For each dimension that both give. Converted units are rounded, hence the 2% of slack."""
    return [
        any(abs(a - b) * 50 <= a for a in sizes for b in right.measures[dimension])
        for dimension, sizes in left.measures.items()
        if dimension in right.measures
    ]


def traits_of(fields: Mapping[str, object]) -> Traits:
    given = {str(name).lower(): fold(str(value)) for name, value in fields.items() if value}
    title, brand, model, variant, description = (
        [given[name] for name in names if given.get(name)] for names in _FIELDS.values()
    )
    name = re.sub(r"(?<=\d) \.(?=\d)", ".", " ".join([*title[:1], *variant] or description))
    words, code = _WORD.findall(name), squeeze("".join(model[:1]))
    rest = " ".join([*brand, *model, *description])
    codes = {
        squeezed
        for token in _MEASURE.sub(" ", name).split()
        if _is_code(squeezed := squeeze(token))
    }
    colours = colours_in(without_brand(name, "".join(brand[:1])))
    if not colours and description:
        colours = frozenset(_COLOURS[w] for w in description[0].split()[-3:] if w in _COLOURS)
    pack = given.get("pack", "")
    return Traits(
        words,
        frozenset(words + _WORD.findall(rest)),
        squeeze(name) + " " + code,
        squeeze(name) + " " + squeeze(rest),
        squeeze("".join(brand[:1])),
        code,
        frozenset(codes | {code} if len(code) > 2 else codes),
        measures_in(name),
        colours,
        int(pack) if pack.isdecimal() else pack_in(name),
        _price(given.get("price", "")),
    )


def _is_code(token: str) -> bool:
    return len(token) > 3 and not token.isalpha()


def _price(text: str) -> float | None:
    found = re.search(r"\d{1,12}(?:\.\d+)?", re.sub(r",(?=\d{3})", "", text))
    return (float(found[0]) or None) if found else None
