"""The numbers that say how two listings agree and differ. Each is the same in either order.

What is measured from one listing to the other is taken both ways, as `min_NAME` and `max_NAME`.
"""

from collections.abc import Iterable
from difflib import SequenceMatcher
from math import log

from lowtide.catalog.likeness.traits import Traits, measures_agree

_CODES_MAX = 8


def features(left: Traits, right: Traits) -> dict[str, float]:
    one, other = _found_in(left, right), _found_in(right, left)
    agree = measures_agree(left, right)
    priced = left.price is not None and right.price is not None
    gap = abs(log(left.price / right.price)) if left.price and right.price else 0
    models = bool(left.model and right.model)
    colours = bool(left.colours and right.colours)
    return {
        **{f"min_{name}": min(one[name], other[name]) for name in one},
        **{f"max_{name}": max(one[name], other[name]) for name in one},
        **_codes(left, right),
        "shared_trigrams": _overlap(_grams(left.squeezed), _grams(right.squeezed)),
        "both_have_model": models,
        "same_model": models and left.model == right.model,
        "model_nearness": models and _nearness(left.model, right.model),
        "measures_agreeing": min(sum(agree), 3) / 3,
        "a_measure_differs": not all(agree),
        "same_colours": colours and left.colours == right.colours,
        "no_shared_colour": colours and not left.colours & right.colours,
        "one_names_no_colour": bool(left.colours) != bool(right.colours),
        "pack_differs": (left.pack or 1) != (right.pack or 1),
        "both_priced": priced,
        "price_gap": min(gap, 1.5),
        "small_price_gap": min(gap, 0.3) / 0.3,
    }


def _found_in(own: Traits, other: Traits) -> dict[str, float]:
    """How much of one listing the other bears out."""

    def known(word: str) -> bool:
        return word in other.all_words or (len(word) > 3 and word in other.all_squeezed)

    words = dict.fromkeys(own.words)
    letters = [word for word in words if word.isalpha() and len(word) > 2]
    missing = [word for word in words if not known(word)]
    numbers = [word for word in words if word[0].isdigit()]
    codes = [code for code in own.codes if code in other.squeezed]
    brand = own.brand or "".join(own.words[:1])
    return {
        # With no vocabulary to count in, a word's length stands in for its rarity.
        "text_found": 1 - _weight(missing) / max(_weight(words), 1),
        "words_found": sum(map(known, letters)) / max(len(letters), 1),
        "words_missing": min(sum(not known(word) for word in letters), 4) / 4,
        "a_word_missing": any(not known(word) for word in letters),
        "numbers_missing": min(sum(word not in other.all_words for word in numbers), 3) / 3,
        "a_number_missing": any(word not in other.all_words for word in numbers),
        "a_long_number_missing": any(
            len(word) > 2 and word not in other.all_squeezed for word in numbers
        ),
        "numbers_found": min(sum(word in other.all_words for word in numbers), 3) / 3,
        "short_words_missing": min(sum(len(word) < 3 and word.isalpha() for word in missing), 2)
        / 2,
        "has_code": bool(own.codes),
        "longest_code_found": min(max(map(len, codes), default=0), 8) / 8,
        "a_code_missing": any(code not in other.all_squeezed for code in own.codes),
        "all_codes_missing": bool(own.codes)
        and not any(code in other.all_squeezed for code in own.codes),
        "model_found": len(own.model) > 2 and own.model in other.all_squeezed,
        "model_missing": len(own.model) > 2 and own.model not in other.all_squeezed,
        "last_word_missing": bool(own.words)
        and own.words[-1].isalpha()
        and not known(own.words[-1]),
        "last_code_found": _last_code(own) in other.squeezed,
        "brand_found": brand[:5] in other.all_squeezed,
        "trigrams_found": _contained(_grams(own.squeezed), _grams(other.all_squeezed)),
        "title_length": min(len(words), 20) / 20,
        "has_brand": bool(own.brand),
        "alone_has_code": bool(own.codes) and not other.codes,
        "all_found": all(map(known, words)),
    }


def _codes(left: Traits, right: Traits) -> dict[str, float]:
    """The two nearest model numbers: a longer spelling of one code, or a sibling's code?"""
    pairs = [
        (_nearness(a, b), a, b) if (len(a), a) <= (len(b), b) else (_nearness(a, b), b, a)
        for a in sorted(left.codes)[:_CODES_MAX]
        for b in sorted(right.codes)[:_CODES_MAX]
    ]
    near, short, long = max(pairs, default=(0.0, "", ""))
    rivals = [
        (a, b)
        for nearness, a, b in pairs
        if nearness > 0.55 and not {a, b} & left.codes & right.codes and not _within(a, b)
    ]
    close = 0.55 < near < 1
    return {
        "code_nearness": near,
        "same_code": near == 1,
        "same_code_length": near == 1 and min(len(short), 10) / 10,
        "near_code_contained": close and short in long,
        "near_code_abbreviated": close and _within(short, long),
        "near_code_same_digits": close and _digits(short) == _digits(long),
        "near_code_other_digits": close and _digits(short) != _digits(long),
        "near_code_same_length": close and len(short) == len(long),
        "near_code_shared_start": close and _shared_start(short, long) / len(short),
        "sibling_codes": bool(rivals),
        "sibling_codes_other_digits": any(_digits(a) != _digits(b) for a, b in rivals),
    }


def _last_code(traits: Traits) -> str:
    return max(traits.codes, key=lambda code: (traits.squeezed.rfind(code), code), default="?")


def _nearness(a: str, b: str) -> float:
    return SequenceMatcher(None, min(a, b)[:40], max(a, b)[:40]).ratio()


def _shared_start(short: str, long: str) -> int:
    return next((at for at, each in enumerate(short) if each != long[at]), len(short))


def _within(short: str, long: str) -> bool:
    rest = iter(long)
    return all(character in rest for character in short)


def _digits(code: str) -> str:
    return "".join(filter(str.isdigit, code))


def _weight(words: Iterable[str]) -> int:
    return sum(min(len(word), 8) for word in words)


def _grams(text: str) -> set[str]:
    return {text[at : at + 3] for at in range(len(text) - 2)}


def _overlap(a: set[str], b: set[str]) -> float:
    return len(a & b) / max(len(a | b), 1)


def _contained(a: set[str], b: set[str]) -> float:
    return len(a & b) / max(len(a), 1)
