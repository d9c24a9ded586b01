"""Where a request came from. Forwarding headers count only from the configured proxies."""

from functools import lru_cache
from ipaddress import IPv4Address, IPv4Network, IPv6Address, IPv6Network, ip_address, ip_network

from aiohttp import web

Address = IPv4Address | IPv6Address


def client_address(request: web.BaseRequest, proxies: tuple[str, ...]) -> Address | None:
    """The nearest hop that is not one of our proxies. What lies beyond it is the client's word."""
    address = _parse(request.remote or "")
    hops = ",".join(request.headers.getall("X-Forwarded-For", ())).split(",")
    while address and hops and any(address in proxy for proxy in _networks(proxies)):
        if (earlier := _parse(hops.pop())) is None:
            break
        address = earlier
    return address


def client_network(request: web.BaseRequest, proxies: tuple[str, ...]) -> str:
    """A name for the client's /24 or /48, which is about what one party can have for nothing."""
    address = client_address(request, proxies)
    return address.packed[: 3 if address.version == 4 else 6].hex() if address else ""


@lru_cache(maxsize=8)
def _networks(proxies: tuple[str, ...]) -> list[IPv4Network | IPv6Network]:
    return [ip_network(proxy) for proxy in proxies]


def _parse(hop: str) -> Address | None:
    # Some proxies add the port, as in "192.0.2.1:443" and "[2001:db8::1]:443".
    text = hop.strip()
    if text.startswith("["):
        text = text[1:].partition("]")[0]
    elif text.count(":") == 1:
        text = text.partition(":")[0]
    try:
        address = ip_address(text)
    except ValueError:
        return None
    if isinstance(address, IPv6Address):
        # These spell an IPv4 address, whose holder would otherwise have a /48 for each.
        return address.ipv4_mapped or address.sixtofour or address
    return address
