"""Which hosts have one owner, by the Public Suffix List that comes with `publicsuffixlist`."""

from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from publicsuffixlist import PublicSuffixList


def domain_of(host: str) -> str:
    """The registrable domain of a "host" or "host:port", with that port. An address is its own."""
    name, colon, port = host.partition(":")
    if name.startswith("[") or name.rpartition(".")[2].isdecimal():
        return host
    return (_suffixes().privatesuffix(name) or name) + colon + port


@cache
def _suffixes() -> "PublicSuffixList":
    # Loading takes about 50 ms, which most commands have no need to pay.
    from publicsuffixlist import PublicSuffixList

    return PublicSuffixList()
