"""Which addresses may be dialled. Checked as a socket opens, so no name or redirect evades it."""

import socket
from collections.abc import Iterable
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

# Linux would resend a request for minutes, even from a closed socket. When the network came back,
# all such requests would reach the shop at once, long after their tokens.
UNACKNOWLEDGED_S = 8

_NAT64 = ip_network("64:ff9b::/96")
# Older Pythons call these global, though they carry IPv4 addresses or are local.
_NEVER_PUBLIC = [
    ip_network(network)
    for network in ("::/96", "64:ff9b:1::/48", "2002::/16", "fec0::/10", "192.0.0.0/24")
]


class PrivateAddress(OSError):
    REASON = "is not a public address"
    FOR_SHOPS = f"{REASON} (see allow_private in the settings)"
    FOR_CHANNELS = f"{REASON} (see allow_private_channels in the settings)"


class Guard:
    def __init__(
        self, allow_private: Iterable[str], reason: str = PrivateAddress.FOR_SHOPS
    ) -> None:
        self._reason = reason
        self._allowed = [ip_network(network) for network in allow_private]

    def check(self, text: str) -> None:
        address = _unwrap(ip_address(text.partition("%")[0]))
        public = (
            address.is_global
            and not (address.is_multicast or address.is_reserved)
            and not any(address in network for network in _NEVER_PUBLIC)
        )
        if not public and not any(address in network for network in self._allowed):
            raise PrivateAddress(f"{text} {self._reason}")

    def check_host(self, host: str) -> None:
        """Refuse early what is plainly private. Names are judged when their socket opens."""
        if host == "localhost" or host.endswith(".localhost"):
            host = "127.0.0.1"
        try:
            # This reads every numeric spelling, such as 127.1 or 0x7f000001, and asks no server.
            found = socket.getaddrinfo(host, None, flags=socket.AI_NUMERICHOST)
        except (socket.gaierror, UnicodeError):
            return
        self.check(str(found[0][4][0]))

    def open_socket(self, info: tuple[Any, ...]) -> socket.socket:
        family, kind, protocol, _, address = info
        self.check(address[0])
        opened = socket.socket(family, kind, protocol)
        if hasattr(socket, "TCP_USER_TIMEOUT"):
            opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, UNACKNOWLEDGED_S * 1000)
        return opened


def _unwrap(address: IPv4Address | IPv6Address) -> IPv4Address | IPv6Address:
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return IPv4Address(int(address) & 0xFFFFFFFF)
        return address.ipv4_mapped or address
    return address
