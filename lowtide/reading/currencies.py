"""From the mark beside an amount, and the market that a page serves, to an ISO 4217 code."""

import re
from dataclasses import dataclass

from iso4217 import Currency

from lowtide.money import minor_digits
from lowtide.reading.patterns import alternatives

CODES = frozenset(currency.code for currency in Currency if currency.exponent is not None) | {
    # Withdrawn, but still on pages.
    "BGN",
    "HRK",
}

_MARKS_BY_CODE = """
EUR € eur euro euros evro евро; GBP £ gbp; USD usd us$ u$s u$d $us usd$
AUD a$ au$ aud$; NZD nz$; HKD hk$; SGD s$ sg$; TWD nt$; MXN mx$ mxn$; BRL r$; DOP rd$; UYU $u
JPY 円 yen; CNY rmb cn¥; KRW ₩ ￦ 원; INR ₹; RUB ₽ руб руб. р. рублей; UAH ₴ грн грн.; BYN бел.руб.
KZT ₸ тг тг. тенге; PLN zł zl; CZK kč; HUF ft; RON lei; BGN лв лв.; TRY ₺ tl; ILS ₪ ש"ח nis
CHF fr. sfr sfr.; THB ฿ บาท; VND ₫ đ vnđ; PHP ₱; IDR rp rp.; MYR rm; NGN ₦; GHS ₵ gh₵; GEL ₾; AZN ₼
AMD ֏; BDT ৳ tk; KES ksh kshs; PEN s/ s/.; CRC ₡; PYG ₲ gs.; RSD дин дин. din din.; MKD ден; HRK kn
MNT ₮; UZS сум so'm; TND dt د.ت; AED د.إ د.إ. dhs درهم; SAR ر.س ر.س. ريال sr; EGP ج.م ج.م. e£ جنيه
KWD kd د.ك; BHD bd د.ب; QAR qr ر.ق; OMR ر.ع; JOD jd د.ا; DZD دج; MAD dh د.م.; XOF fcfa cfa
ALL lek lekë; CAD c$ ca$ can$ cad$ cdn$
"""
_MARKS = {
    mark: entry.split()[0]
    for entry in re.split(r"[;\n]", _MARKS_BY_CODE)
    for mark in entry.split()[1:]
}

# Marks that several currencies share. A mark's first code is its meaning where nothing else tells.
_SHARED = {
    mark: codes.split()
    for marks, codes in {
        "$ ＄": "USD CAD AUD NZD MXN SGD HKD TWD ARS CLP COP UYU",
        "¥ ￥": "JPY CNY",
        "元": "CNY TWD HKD",
        "kr kr. :-": "SEK DKK NOK ISK",
        "rs rs. ₨": "INR PKR LKR NPR MUR",
        "lei": "RON MDL",
        "руб руб. р. р": "RUB BYN",
        "dh dhs درهم": "AED MAD",
        "r": "ZAR",
    }.items()
    for mark in marks.split()
}
_CROWNS = ("kr", "kr.", ":-")  # no meaning is likely enough to be assumed
_LANGUAGE_REGIONS = {"sv": "SE", "da": "DK", "nb": "NO", "no": "NO", "nn": "NO", "is": "IS"}
_LANGUAGE_REGIONS |= {"ja": "JP", "zh": "CN"}

# In running text these are words, not currencies.
_WORDLIKE = {"ALL", "TOP", "CUP", "SOS", "MOP", "AMD"}


def _mark_pattern() -> str:
    marks = {*_MARKS, *_SHARED} - {"r"}
    marks |= {mark.replace("$", " $") for mark in marks if len(mark) > 2}
    codes = alternatives(dict.fromkeys(sorted(CODES - _WORDLIKE), ""))
    spelled = alternatives(dict.fromkeys(sorted(marks), ""), _in_either_case)
    return f"(?:{codes}|{spelled}|R)"


def _in_either_case(letter: str) -> str:
    """The engine passes over a set at a glance, which it cannot do when it ignores case."""
    return f"[{re.escape(letter + letter.upper())}]"


MARK = _mark_pattern()


@dataclass(frozen=True, slots=True)
class Market:
    """What a page's surroundings say about its money."""

    regions: tuple[str, ...] = ()  # ISO 3166 codes, most telling first
    currency: str | None = None  # declared by the page or set for the shop
    decimal_mark: str | None = None  # known only from a shop's locale setting

    def currency_of(self, mark: str | None) -> str | None:
        if not mark:
            return self.currency
        if mark.upper() in CODES:
            return mark.upper()
        mark = mark.lower().replace(" ", "")
        codes = _SHARED.get(mark)
        if codes is None:
            return _MARKS.get(mark)
        if self.currency in codes:
            return self.currency
        # A national currency's code starts with its country's.
        local = (code for region in self.regions for code in codes if code[:2] == region)
        return next(local, None if mark in _CROWNS else codes[0])

    def is_local(self, code: str | None) -> bool:
        if self.currency or code is None:
            return code == self.currency
        return code[:2] in [region.replace("UK", "GB") for region in self.regions[:1]]


ANY_MARKET = Market()


def code_of(value: object, market: Market) -> str | None:
    """The code for a metadata field, which should hold one but may hold a symbol."""
    if not isinstance(value, str) or not value.strip():
        return None
    return {"RUR": "RUB"}.get(value.strip().upper()) or market.currency_of(value.strip())


def meanings_of(mark: str) -> tuple[str, ...]:
    """Every currency that a mark may stand for, the likeliest first."""
    return tuple(filter(None, _SHARED.get(mark.lower(), [ANY_MARKET.currency_of(mark)])))


def digits_of(code: str | None) -> int:
    try:
        return minor_digits(code) if code else 2
    except ValueError:
        return 2


def region_of(locale: str) -> str | None:
    language, *rest = re.split(r"[-_]", locale.strip())
    region = next((part for part in rest if len(part) == 2), None)
    return region.upper() if region else _LANGUAGE_REGIONS.get(language.lower())


def market_for(locale: str | None, currency: str | None) -> Market:
    """The market that settings describe."""
    if locale is None:
        return Market(currency=currency)
    from babel.numbers import get_decimal_symbol

    region = region_of(locale)
    return Market(
        (region,) if region else (), currency, get_decimal_symbol(locale.replace("-", "_"))
    )
