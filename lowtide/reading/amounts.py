"""Reads amounts of money as people and programs write them."""

import re
import unicodedata
from collections.abc import Iterator
from decimal import ROUND_HALF_UP, Decimal
from itertools import pairwise
from typing import NamedTuple

from lowtide.reading.currencies import ANY_MARKET, MARK, Market, digits_of
from lowtide.reading.words import BEFORE, fold

AMOUNT_MAX = Decimal(10) ** 13
RANGE_WORDS = ("-", "–", "—", "to", "bis", "à", "~")

_TAX_RATES = [*map(Decimal, (*range(5, 11), *range(12, 26), 27, "5.5", "7.7", "8.1", "25.5"))]
_FREE = re.compile(r"(?i)(?:free|gratis|gratuit|kostenlos|бесплатно|無料)!?")
_MEASURE = re.compile(r" ?(?:ft|[cm]m|kg|ml|lbs?|oz|[GM]B)\b")
_NUMBER = re.compile(
    r"""(?<!\d)(?:
        \d{1,3}(?:[ '’]\d{3}(?!\d))+(?:[.,]\d+)?   # 1 299,00 and 1'299.00
      | \d{1,3}(?:\.\d{3})+,[ ]\d\d(?![\d%])       # 1.837, 32
      | \d+(?:[.,]\d+)+
      | \d+(?:[.,][ ]\d\d(?![\d%]))?               # 119. 95
      | (?<![\w,])[.,]\d\d(?![\d,])                 # .75
    )""",
    re.VERBOSE,
)
_MARK_BEFORE = re.compile(rf"(?<![A-Za-zа-яА-Я])({MARK})[ :]{{0,2}}$")
_MARK_AFTER = re.compile(rf"(?:[.,] ?[-–—]{{1,2}}|[.,])? ?({MARK})(?![A-Za-zа-яА-Я])")
_CODE_AFTER = re.compile(r" ?([A-Z]{3})\b")
_CENTS_AFTER_MARK = re.compile(r" ?(\d\d)(?![\d%]|[.,]\d| ?[^\W\d])")
_ONLY_MARK = re.compile(rf"(?:[.,][-–—] ?)?{MARK}\*?")
# "35만 9,000원", "1.2万円" and "2,5 млн ₽" write part of the number as a word.
_MULTIPLES = dict.fromkeys(("千", "천", "тыс", "тис", "ribu", "rb", "nghìn"), 10**3)
_MULTIPLES |= dict.fromkeys("万萬만", 10**4) | dict.fromkeys(("lakh", "Lakh"), 10**5)
_MULTIPLES |= dict.fromkeys(("млн", "juta", "jt", "triệu"), 10**6) | dict.fromkeys("億亿억", 10**8)
MULTIPLE = re.compile(rf" ?({'|'.join(_MULTIPLES)})(?![a-zа-я])\.?")
_REMAINDER = re.compile(r" ?(\d,\d{3}|\d{1,4})(?![\d.,%])")
# A masked price such as 1XX.XX, or the strip of digits in a rolling counter.
_PLACEHOLDER = re.compile(r"[\d.,]{1,9}(?:[Xx?]{2}|[X?][.,][\dX?])|0\d{5}")
_PLAIN = re.compile(r"\d{1,15}(?:\.\d{1,30})?")
_TRANSLATION = str.maketrans(
    "٫٬．，", ".,.,", "\u200b\u200c\u200d\u200e\u200f\u202a\u202b\u202c\ufeff"
)
_NO_SPACES = str.maketrans("", "", " '’")
_UNTIDY = re.compile(f"[{''.join(map(chr, _TRANSLATION))}⁰¹²³⁴-⁹]")
_RAISED_CENTS = re.compile(r"(?<=\d)[.,]?([⁰¹²³⁴-⁹]{2})")


class Written(NamedTuple):
    """An amount in a text, and where it stands there, mark included."""

    amount: Decimal
    mark: str | None
    currency: str | None
    start: int
    end: int


def tidy(text: str) -> str:
    """One kind of space and one kind of separator, which the patterns here rely on."""
    if not text.isascii() and _UNTIDY.search(text):
        text = text.translate(_TRANSLATION)
        text = _RAISED_CENTS.sub(lambda cents: "." + unicodedata.normalize("NFKC", cents[1]), text)
    return " ".join(text.split())


def is_mark(text: str) -> bool:
    return len(text) < 10 and _ONLY_MARK.fullmatch(text) is not None


def amounts_in(text: str, market: Market, *, marked_only: bool = False) -> Iterator[Written]:
    """Every number in a tidy text that could be money, with its currency mark if it has one."""
    taken = 0
    for number in _NUMBER.finditer(text):
        start, end = number.span()
        if start < taken or text[end : end + 2].lstrip().startswith("%"):
            continue
        if _PLACEHOLDER.match(text, start):
            continue
        digits, mark = number[0], None
        if MULTIPLE.match(text, end):
            digits, end = _multiplied(digits, text, end)
        if start and (before := _MARK_BEFORE.search(text, max(taken, start - 10), start)):
            if before[1].isalpha() and text[end : end + 1].isalpha():
                continue  # a model number such as RS6GA
            mark, start = before[1], before.start()
            # "$20 CAD": the code says which dollar.
            if (code := _CODE_AFTER.match(text, end)) and is_mark(code[1]):
                mark, end = code[1], code.end()
        elif (after := _MARK_AFTER.match(text, end)) and after[1] != "R":
            mark, end = after[1], after.end()
            if mark == "€" and digits.isdigit() and (cents := _CENTS_AFTER_MARK.match(text, end)):
                digits, end = f"{digits}.{cents[1]}", cents.end()
            elif (code := _CODE_AFTER.match(text, end)) and is_mark(code[1]):
                mark, end = code[1], code.end()
        elif marked_only:
            continue
        currency = market.currency_of(mark)
        amount = to_number(digits, currency, market.decimal_mark)
        if amount is not None:
            taken = end
            yield Written(amount, mark, currency, start, end)


def _multiplied(digits: str, text: str, end: int) -> tuple[str, int]:
    """The plain digits of a number that goes on in words at `end`, and where it really ends."""
    total, part = Decimal(0), to_number(digits, None) or Decimal(0)
    for _ in range(3):
        if (word := MULTIPLE.match(text, end)) is None:
            break
        total, part, end = total + part * _MULTIPLES[word[1]], Decimal(0), word.end()
        if len(word[1]) == 1 and (rest := _REMAINDER.match(text, end)):
            part, end = Decimal(rest[1].replace(",", "")), rest.end()
    return str(int(total + part)), end


def read_price(text: str, market: Market = ANY_MARKET) -> Written | None:
    """The amount in a text that is known to be a price. One with a currency mark comes first."""
    text = tidy(text[:1000])
    if _FREE.fullmatch(text):
        return Written(Decimal(0), None, market.currency, 0, len(text))
    found = list(amounts_in(text, market))
    marked = [written for written in found if written.mark]
    if not marked:
        is_measure = found and _MEASURE.match(text, found[0].end)
        return found[0] if found and not is_measure else None
    low, high = found[0], marked[0]
    if low.amount < high.amount and text[low.end : high.start].strip() in RANGE_WORDS:
        return low._replace(mark=high.mark, currency=high.currency)
    for earlier, later in pairwise(marked):
        if later.amount and BEFORE["current"].search(fold(text[earlier.end : later.start])):
            return later  # "Was $120 now $60"
    return marked[0]


def to_number(digits: str, currency: str | None, decimal_mark: str | None = None) -> Decimal | None:
    """Digits with separators as a number, or None if they are a date, a version or the like."""
    digits = digits.translate(_NO_SPACES)
    *groups, last = digits.replace(",", ".").split(".")
    marks = [character for character in digits if character in ".,"]
    if not marks:
        whole, fraction = last, ""
    elif _ends_in_fraction(groups[0], last, marks, currency, decimal_mark):
        whole, fraction = "".join(groups), last
    else:
        groups.append(last)
        whole, fraction = "".join(groups), ""
    # Indian grouping has pairs in the middle: 1,29,999.
    if len(groups) > 1 and (len(groups[-1]) != 3 or any(len(g) not in (2, 3) for g in groups[1:])):
        return None
    if len(whole) > 13 or len(fraction) > 30:
        return None
    return Decimal(f"{whole or 0}.{fraction}" if fraction else whole)


def _ends_in_fraction(
    first: str, last: str, marks: list[str], currency: str | None, decimal_mark: str | None
) -> bool:
    if len(marks) > 1:
        return marks[-1] != marks[-2]
    if len(last) != 3 or len(first) > 3 or not first.strip("0"):
        return True
    return marks[0] == decimal_mark if decimal_mark else digits_of(currency) == 3


def declared_amounts(value: object, market: Market) -> list[Decimal]:
    """What a metadata value may mean, likeliest first.

    The standards want a point before the decimals, but shops also paste in "1.349" for 1,349.
    """
    if isinstance(value, bool) or not isinstance(value, str | int | float | Decimal):
        return []
    text = str(value).strip()
    if not _PLAIN.fullmatch(text):
        signed = text.startswith("-") or re.fullmatch(r"[\d.]+[eE][-+]?\d+", text)
        written = None if signed else read_price(text, market)
        return [written.amount] if written else []
    amount = Decimal(text)
    if amount >= AMOUNT_MAX:
        return []
    readings = [rounded(amount, market.currency)]
    if re.fullmatch(r"[1-9]\d{0,2}\.\d{3}", text) and market.decimal_mark != ".":
        # A third decimal that the currency cannot have is more likely a thousands group.
        grouped = amount != readings[0] and isinstance(value, str)
        readings.insert(0 if grouped else 1, Decimal(text.replace(".", "")))
    return readings


def rounded(amount: Decimal, currency: str | None) -> Decimal:
    """Without the digits that a shop's floating point left beyond the currency's own."""
    step = Decimal(1).scaleb(-digits_of(currency))
    return (
        amount
        if amount % step == 0 and len(str(amount)) < 8
        else amount.quantize(step, ROUND_HALF_UP)
    )


def is_tax(net: Decimal, gross: Decimal) -> bool:
    """Whether one amount is the other plus a usual rate of VAT."""
    # Crowns, yen and the like are shown without a fraction.
    slack = 100 if gross >= 500 and not (net % 1 or gross % 1) else 1
    return any(abs(net * (100 + rate) - 100 * gross) <= slack for rate in _TAX_RATES)
