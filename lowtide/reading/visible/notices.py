"""Tells which currency an amount is in, when its own mark is shared or missing."""

import re

from stringzilla import find  # type: ignore[import-not-found,import-untyped,unused-ignore]

from lowtide.reading.currencies import CODES, code_of
from lowtide.reading.model import Landmark
from lowtide.reading.parsing.page import Page
from lowtide.reading.visible.mentions import Mention
from lowtide.reading.visible.surroundings import Surroundings

_USES_MAX = 20
_NAMES = {
    "USD": "US dollars",
    "CAD": "Canadian",
    "AUD": "Australian",
    "NZD": "New Zealand",
    "SGD": "Singapore",
    "HKD": "Hong Kong",
    "MXN": "pesos mexicanos",
}
_LEADS_UP = re.compile(
    rb"(?i)\b(?:prices?|pricing|amounts|orders|payments|transactions|charged|billed|currency"
    rb"|precios|prix|priser|preise|prezzi|prijzen)\b"
    rb"(?:[\w ]{0,40} (?:in|en|i)|:) (?:<\w+>)?\$?$"
)
_ICON = re.compile(r'class="[^"]*\b(?:\w*icon|fa|bi|currency|symbol)[-_]+(?:\w+-)?([a-z]{3,6})\b')
_ICON_NAMES = {"rupee": "INR", "riyal": "SAR", "dirham": "AED", "euro": "EUR", "ruble": "RUB"}
# Languages whose shops nearly all use one currency, by the country that stands for them.
_COUNTRIES = {"nl": "NL", "de": "DE", "fr": "FR", "it": "IT", "fi": "FI", "pl": "PL", "cs": "CZ"}
_COUNTRIES |= {"sk": "SK", "hu": "HU", "el": "GR", "tr": "TR", "uk": "UA", "ko": "KR", "ja": "JP"}


def named_currency(page: Page, codes: tuple[str, ...]) -> str | None:
    """The one of some currencies that a notice such as "All prices are in AUD" names."""
    named = {}
    for code in codes:
        for needle in filter(None, (code, _NAMES.get(code))):
            at = -1
            for _ in range(_USES_MAX):
                if (at := find(page.html, needle.encode(), at + 1)) < 0:
                    break
                if notice := _LEADS_UP.search(page.html[max(at - 70, 0) : at]):
                    named[code] = notice[0].decode(errors="replace") + needle
    if len(named) != 1:
        return _selected_currency(page, codes)
    code, words = named.popitem()
    page.landmarks.append(Landmark("value", words))
    return code


def _selected_currency(page: Page, codes: tuple[str, ...]) -> str | None:
    for node in page.checked:
        code = node.attrs.get("value") or node.text().strip()[:3]
        if code in codes and node.parent and (name := node.parent.attrs.get("name")):
            page.landmarks.append(Landmark("tag", f'name="{name}"'))
            return code
    return None


def drawn_currency(price: Mention, around: Surroundings) -> str | None:
    """The currency whose sign stands beside a bare number as an icon, or by a style sheet."""
    for element in price.element.lineage(2):
        signs = [*around.styles.added_to(element.node), element.node.attrs.get("data-currency")]
        if drawn := next(filter(None, (code_of(sign, around.page.market) for sign in signs)), None):
            return drawn
        for name in _ICON.findall((element.node.html or "")[:1000]):
            if (code := _ICON_NAMES.get(name, name.upper())) in CODES:
                return str(code)
    return None


def local_currency(page: Page) -> str | None:
    """The currency of the shop's country, for a page that names none at all."""
    from babel.numbers import get_territory_currencies

    language = page.language.lower()
    if language[:2] in ("", "en"):
        return None  # templates say English wherever they are used
    for region in (*page.market.regions, _COUNTRIES.get(language, "")):
        if codes := get_territory_currencies(region):
            return codes[0]
    return None
