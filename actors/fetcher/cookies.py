"""The cookies that shops set during one visit. They are dropped when it ends."""

from collections.abc import Mapping

from aiohttp import CookieJar
from yarl import URL

_COOKIE_BYTES_MAX = 4096
_COOKIES_MAX = 50  # from one answer


class Cookies:
    """Each shop has its own jar, since a jar would take a cookie for all of `co.uk`."""

    def __init__(self) -> None:
        self._jars: dict[str, CookieJar] = {}
        # Most visits make one request, so cookies are parsed only when another follows.
        self._unread: dict[str, list[tuple[str, Mapping[str, str]]]] = {}

    def keep(self, shop: str, url: str, headers: Mapping[str, str]) -> None:
        if "set-cookie" in headers:
            self._unread.setdefault(shop, []).append((url, headers))

    def header(self, shop: str, url: str, configured: str) -> str:
        """The operator's cookies choose the market, so the shop cannot overrule them."""
        for source, headers in self._unread.pop(shop, ()):
            # `unsafe` only admits a host that is an IP address.
            jar = self._jars.setdefault(shop, CookieJar(unsafe=True, quote_cookie=False))
            jar.update_cookies_from_headers(_set_cookies(headers), URL(source, encoded=True))
        if shop not in self._jars:
            return configured
        taken = {pair.partition("=")[0].strip() for pair in configured.split(";")}
        found = self._jars[shop].filter_cookies(URL(url, encoded=True))
        pairs = [f"{name}={each.coded_value}" for name, each in found.items() if name not in taken]
        return "; ".join(filter(None, [configured, *pairs]))


def _set_cookies(headers: Mapping[str, str]) -> list[str]:
    values = [value for name, value in headers.items() if name.lower() == "set-cookie"]
    return [
        value
        for value in values[:_COOKIES_MAX]
        if len(value) <= _COOKIE_BYTES_MAX and value.isascii() and value.isprintable()
    ]
