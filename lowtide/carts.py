"""Links that put something in a cart. Fetching one can reserve stock, so Lowtide never does."""

import re
from urllib.parse import unquote_plus, urlsplit

_ADD = r"(?:add|added)[-_]?(?:to|2)[-_]?(?:cart|basket|bag)|buy[-_]?now"
_ACTION = re.compile(
    rf"(?:{_ADD})(?:\[.*\])?(?:=.*)?|(?:\w+_)?action=(?:{_ADD}|add_product|buy)", re.IGNORECASE
)
# Beside an action these belong to it. Alone, a quantity may select a pack size.
_ARGUMENT = re.compile(r"(?:quantity|qty|_wpnonce)(?:\[.*\])?=.*", re.IGNORECASE)
_CART_PATH = re.compile(r"/(?:cart|basket)/(?:add(?:\.\w+)?(?:/|$)|\d+:\d+)", re.IGNORECASE)
_CART_PAGE = re.compile(r"/(?:cart|basket)(?:\.php)?/?\?|[?&]controller=cart\b", re.IGNORECASE)
_ADDING = re.compile(r"(?:^|&)(?:add=|action=add(?:&|$))", re.IGNORECASE)


def without_cart_action(url: str) -> str:
    """The same link, less any parameters that add to a cart. Nothing else is respelled."""
    if "?" not in url:
        return url
    address, mark, fragment = url.partition("#")
    page, _, query = address.partition("?")
    pairs = query.split("&")
    kept = [pair for pair in pairs if not _ACTION.fullmatch(unquote_plus(pair))]
    if len(kept) == len(pairs):
        return url
    query = "&".join(pair for pair in kept if not _ARGUMENT.fullmatch(unquote_plus(pair)))
    return page + (f"?{query}" if query else "") + mark + fragment


def adds_to_cart(url: str) -> bool:
    """Whether it is the cart's own address for adding, with no product page behind it."""
    parts = urlsplit(url)
    return bool(
        _CART_PATH.search(parts.path) or (_ADDING.search(parts.query) and _CART_PAGE.search(url))
    )
