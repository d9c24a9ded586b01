"""The ways in which a live page differs at every visit while its offer stays the same."""

import re
from collections.abc import Iterable
from random import Random

from sim.shop.restless.held_out import HELD_OUT
from sim.shop.restless.sentences import NOTICES
from sim.shop.restless.widgets import WIDGETS

KINDS = NOTICES | WIDGETS
"""Each gives markup to put under a page's title. The shortcut was tuned to these."""

EVERY_VISIT = ("viewers", "countdown", "last buyer", "token", "reviews")
"""The others change less often on a live page, or fewer pages have them."""

EVERY_KIND = KINDS | HELD_OUT
_TITLE_END = re.compile(rb"</h1>|<body[^>]*>")


def notices(kinds: Iterable[str], random: Random) -> str:
    return "".join([EVERY_KIND[kind](random) for kind in kinds])


def under_title(page: bytes) -> int:
    """Where the first heading ends."""
    at = page.find(b"</h1>")
    found = _TITLE_END.search(page, max(at, 0))
    return found.end() if found else len(page)


def stirred(page: bytes, kinds: Iterable[str], random: Random) -> bytes:
    at = under_title(page)
    return page[:at] + notices(kinds, random).encode() + page[at:]
