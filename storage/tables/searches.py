"""Gateways write a search and its addresses, in commits that swap the search."""

from lowtide.catalog.finding.search import Address, Search
from storage.ports import Table


def _queued(address: Address) -> str | None:
    search, _, own = address.key.partition("|")
    return None if address.place is None else f"{search}|{address.place:03d}|{own}"


SEARCHES = Table("searches", Search, lambda s: s.id)
SEARCHES_BY_DUE = SEARCHES.time_index("due", lambda s: s.due_at)
ADDRESSES = Table("search_addresses", Address, lambda a: a.key)
ADDRESSES_IN_QUEUE = ADDRESSES.index("queue", _queued)
